"""Replay a stored batch, or a stretch of continuous data, through a model."""

from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import Input, State, ctx, dcc, html

from fdd_core.errors import InputError
from fdd_core.workbench.runs import rows_named
from fdd_core.workspace import datasets, models
from fdd_core.workspace import demo as demos
from fdd_web.access import callback
from fdd_web.context import current_workspace, href, navigate, whole_number
from fdd_web.demo import demo_button
from fdd_web.monitor import monitor
from fdd_web.monitor.stored import parts_of
from fdd_web.widgets import aria, empty_state, link_button
from fdd_web.workbench.in_monitor import batch_links

dash.register_page(__name__, path="/monitor", name="Monitor", nav="top", order=2, icon="graph-up")


def layout(
    model: str | None = None,
    data: str | None = None,
    batch: str | None = None,
    part: str | None = None,
    demo: str | None = None,
) -> Any:
    workspace = current_workspace()
    if demo and (loaded := demos.find(workspace, str(demo))):
        model, data, batch = str(loaded.model_id), str(loaded.dataset_id), loaded.batch
    all_models, all_data = models.records(workspace), datasets.records(workspace)
    if not all_models:
        advice = "The monitor replays data through a model of normal operation. Fit one, or try a simulated plant."
        return empty_state("There is no model yet", advice, demo_button(), link_button("Fit a model", "/models/new"))
    asked = datasets.get(workspace, whole_number(data)) if data else None
    usual = next((it for it in all_models if asked and it.suits(asked.tags)), all_models[0])
    chosen = models.get(workspace, whole_number(model)) if model else usual
    suitable = [record for record in all_data if chosen.suits(record.tags) or record == asked]
    if not suitable:
        advice = f"No data set has the tags of {chosen.label}. Import the batches to check, or follow a live file."
        state = empty_state("There is nothing to replay", advice, link_button("Import data", "/data", primary=True))
        return [_picker(all_models, chosen, [], None, {}, None), state]
    record = asked or suitable[0]
    runs = _runs(record)
    run = (batch if record.batch_count else part) or next(iter(runs))
    if record.batch_count and run not in runs:
        raise InputError(f"{record.name} has no batch {run!r}, or it was cut anew. Choose one under Monitor.")
    which = {"batch" if record.batch_count else "part": run}
    picker = _picker(all_models, chosen, suitable, record, runs, run)
    return [picker, monitor("stored", model=chosen.id, data=record.id, **which)]


def _runs(record: datasets.DatasetRecord) -> dict[str, str]:
    if record.batch_count:
        return {batch.name: batch.name for batch in datasets.batches(current_workspace(), record.id)}
    return {str(number): rows_named(f"{rows.start}:{rows.stop}") for number, rows in enumerate(parts_of(record))}


def _picker(
    all_models: list[models.ModelRecord],
    model: models.ModelRecord,
    all_data: list[datasets.DatasetRecord],
    data: datasets.DatasetRecord | None,
    runs: dict[str, str],
    run: str | None,
) -> html.Div:
    key = "batch" if data and data.batch_count else "part"
    here = {"model": model.id, "data": data.id if data else None}
    names = list(runs)
    place = names.index(run) if run in runs else 0

    def step(words: str, symbol: str, to: int) -> dbc.Button:
        address = href("/monitor", **here, **{key: names[to]}) if 0 <= to < len(names) else None
        label = [
            html.I(className=f"bi bi-{symbol} m-0", **aria(hidden="true")),
            html.Span(words, className="visually-hidden"),
        ]
        return dbc.Button(label, href=address, disabled=not address, title=words, color="secondary", outline=True)

    steps = [step("Previous", "chevron-left", place - 1), step("Next", "chevron-right", place + 1)]
    return html.Div(
        [
            *_choice("Model", "monitor-model", {it.id: it.label for it in all_models}, model.id),
            *_choice("Data", "monitor-data", {it.id: it.name for it in all_data}, here["data"]),
            html.Div(
                [*_choice(key.capitalize(), "monitor-run", runs, run), dbc.ButtonGroup(steps)],
                className="runs",
                hidden=len(runs) < 2,
            ),
            *batch_links(model.id, data, run),
            dcc.Link("Examples", href="/demo", className="ms-auto me-2"),
            link_button("Follow a live CSV", href("/units/new", source="file", model=model.id), "broadcast"),
            dcc.Store(id="monitor-choice", data=here | {key: run}),
        ],
        className="monitor-picker",
    )


def _choice(label: str, name: str, labels: dict[Any, str], value: Any) -> list[Any]:
    options: Any = [{"label": words, "value": key} for key, words in labels.items()]
    choice = dcc.Dropdown(options, value, id=name, clearable=False, disabled=not options)
    return [html.Label(label, htmlFor=name), html.Div(choice, className="pick")]


@callback(
    Input("monitor-model", "value"),
    Input("monitor-data", "value"),
    Input("monitor-run", "value"),
    State("monitor-choice", "data"),
    prevent_initial_call=True,
    role="viewer",
)
def _choose(model: int, data: int | None, run: str | None, shown: dict[str, Any]) -> None:
    """Another model keeps the batch if it can score it, so that two models are quick to compare."""
    workspace = current_workspace()
    if ctx.triggered_id == "monitor-run":
        query = shown | {"batch" if "batch" in shown else "part": run}
    elif ctx.triggered_id == "monitor-data":
        query = {"model": model, "data": data}
    elif data and models.get(workspace, model).suits(datasets.get(workspace, data).tags):
        query = shown | {"model": model}
    else:
        query = {"model": model}
    navigate(href("/monitor", **query))
