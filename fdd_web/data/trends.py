"""A data set's tags as charts: all batches overlaid, or trends over time."""

import html as markup
from typing import Any

from dash import ALL, Input, Output, State, ctx, dcc, html, no_update

from fdd_core.data.dataset import Dataset
from fdd_core.workspace import datasets
from fdd_web import charts
from fdd_web.access import callback
from fdd_web.context import current_workspace
from fdd_web.data import lines
from fdd_web.widgets import field, panel

FIRST_TAGS, MOST_TAGS = 6, 24
TREND_HEIGHT = 130

lines.keep_zoom("trend-chart", "trend-zoom")


def trends(record: datasets.DatasetRecord, tag: str | None) -> list[Any]:
    first = [tag] if tag in record.tags else record.tags[: FIRST_TAGS if record.batch_count else 4]
    options = [{"label": _title(record, it), "value": it} for it in record.tags]
    hint = f"Up to {MOST_TAGS} at a time." if len(options) > MOST_TAGS else None
    kind = "overlay" if record.batch_count else "trend"
    fields = [field("Tags", dcc.Dropdown(options, first, multi=True, id=f"{kind}-tags"), hint)]
    if not record.batch_count:
        return [
            html.Div(fields, className="trend-choices"),
            panel(None, charts.graph(id="trend-chart"), dcc.Store("trend-zoom")),
        ]
    names = [batch.name for batch in datasets.batches(current_workspace(), record.id)]
    fields.append(field("Highlight a batch", dcc.Dropdown(names, id="overlay-batch", placeholder="Or click its line")))
    return [html.Div(fields, className="trend-choices"), html.Div(id="overlay-charts", className="overlay-charts")]


def _title(record: datasets.DatasetRecord, tag: str) -> str:
    described = f"{tag}: {record.descriptions[tag]}" if tag in record.descriptions else tag
    return f"{described} [{record.units[tag]}]" if tag in record.units else described


def _load(dataset_id: int, tags: list[str] | None) -> tuple[datasets.DatasetRecord, Dataset]:
    workspace = current_workspace()
    return datasets.get(workspace, dataset_id), datasets.load(workspace, dataset_id, (tags or [])[:MOST_TAGS])


@callback(
    Output("overlay-charts", "children"),
    Input("overlay-tags", "value"),
    Input("overlay-batch", "value"),
    State("dataset-id", "data"),
    role="viewer",
)
def _overlays(tags: list[str], chosen: str | None, dataset_id: int) -> list[Any]:
    record, dataset = _load(dataset_id, tags)
    batches = dataset.batch_rows()
    ages, axis_title = lines.ages_in_batch(dataset, batches)
    panels = []
    for position, tag in enumerate(dataset.tags):
        values, y_axis = lines.values_of(dataset.frame[tag])
        quiet = {"color": charts.QUIET if chosen else charts.LINE, "width": 0.8}
        traces = [lines.overlay(batches, ages, values, line=quiet, opacity=0.6)]
        if chosen in batches:
            traces.append(lines.overlay({chosen: batches[chosen]}, ages, values, line={"color": charts.HIGH}))
        figure = charts.figure(traces, xaxis={"title": {"text": axis_title}}, yaxis=y_axis, hovermode="closest")
        panels.append(panel(_title(record, tag), charts.graph(figure, height=200, id={"overlay": position})))
    return panels or [html.P("Choose the tags to draw.", className="quiet")]


@callback(
    Output("overlay-batch", "value"), Input({"overlay": ALL}, "clickData"), prevent_initial_call=True, role="viewer"
)
def _highlight(_clicks: list[Any]) -> Any:
    click = ctx.triggered[0]["value"] if ctx.triggered else None
    return markup.unescape(click["points"][0]["text"]) if click else no_update


@callback(
    Output("trend-chart", "figure"),
    Output("trend-chart", "style"),
    Input("trend-tags", "value"),
    Input("trend-zoom", "data"),
    State("dataset-id", "data"),
    role="viewer",
)
def _trends(tags: list[str], relayout: dict[str, Any] | None, dataset_id: int) -> Any:
    record, dataset = _load(dataset_id, tags)
    height = max(len(dataset.tags), 2) * TREND_HEIGHT
    return trend_figure(record, dataset, lines.zoomed(relayout)), {"height": height}


def trend_figure(record: datasets.DatasetRecord, dataset: Dataset, window: list[float] | None) -> dict[str, Any]:
    """A strip for each tag, on one time axis."""
    x, count = lines.positions(dataset), len(dataset.tags)
    traces, titles, axes = [], [], {}
    for position, tag in enumerate(dataset.tags):
        values, y_axis = lines.values_of(dataset.frame[tag])
        number, top = position + 1 if position else "", 1 - (position + 0.17) / count
        traces.append(lines.trend(dataset, x, values, window) | {"yaxis": f"y{number}"})
        axes[f"yaxis{number}"] = y_axis | {"domain": [max(1 - (position + 1) / count, 0), top], "fixedrange": True}
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "xanchor": "left", "yanchor": "bottom"}
        titles.append({"text": f"<b>{charts.plain(_title(record, tag))}</b>", "showarrow": False, **place})
    x_axis = lines.x_axis(dataset) | {"anchor": "free", "position": 0}
    return charts.figure(traces, xaxis=x_axis, annotations=titles, uirevision="kept", **axes)
