"""Review a model: which training batches are odd and why, what it takes for normal, and how its limits were set."""

from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import Input, Output, State, ctx, dcc, html, no_update

from fdd_core.model.model import Model
from fdd_core.workbench.store import surveys, tasks
from fdd_core.workbench.store.notes import LONGEST_TEXT
from fdd_core.workspace import datasets, models
from fdd_web import charts
from fdd_web.access import callback, record, user_name
from fdd_web.context import current_workspace, href, navigate, whole_number
from fdd_web.job_progress import job_of, job_progress
from fdd_web.training import odd_batches
from fdd_web.widgets import button, link_button, page_header, panel
from fdd_web.workbench import frame, model_figures, words
from fdd_web.workbench.differences import differences
from fdd_web.workbench.frame import REVIEW, Place, labelled
from fdd_web.workbench.listing import listing
from fdd_web.workbench.written import exclusion_rows

dash.register_page(__name__, path=REVIEW, name="Review")

TAGS_AT_FIRST, MOST_TAGS = 4, 24
VIEWS = {"batches": "Training data", "tags": "Tags", "limits": "Limits"}


def layout(model: str | None = None, view: str = "batches", job: str | None = None) -> list[Any]:
    stored = models.get(current_workspace(), whole_number(model))
    fitted, refit = models.load(current_workspace(), stored.id), job_of(tasks.REFIT, job)
    view = view if view in VIEWS else "batches"
    views = [
        link_button(name, href(REVIEW, model=stored.id, view=key), active=key == view, size="sm")
        for key, name in VIEWS.items()
    ]
    parts: list[Any] = [
        page_header(stored.label, frame.model_report_button(stored.id), back=("Models", "/models")),
        frame.tabs(stored.id, REVIEW, tools=dbc.ButtonGroup(views)),
        dcc.Store(id="review-model", data=stored.id),
        job_progress(refit.id, then=f"{REVIEW}?model={{result}}") if refit else None,
    ]
    if refit and not refit.gave_up:
        return parts
    return parts + (
        _training(stored, fitted) if view == "batches" else _tags(fitted) if view == "tags" else _limits(fitted)
    )


def _training(stored: models.ModelRecord, model: Model) -> list[Any]:
    workspace, summary = current_workspace(), model.summary
    if not datasets.find(workspace, stored.dataset_id):
        advice = "The training data is not in this workspace, so its batches cannot be plotted or excluded."
        return [dbc.Alert(advice, color="secondary"), _severity(model)]
    place, survey = (
        Place.of(stored.id, f"data:{stored.dataset_id}"),
        surveys.find(workspace, stored.id, stored.dataset_id or 0),
    )
    if survey is None:
        return [frame.surveying(place)]
    if survey.score_map is None:
        advice = (
            f"{place.source.name} has changed since the fit, and no longer holds the training data. Refit the model."
        )
        return [dbc.Alert(advice, color="secondary"), _severity(model)]
    figure = model_figures.score_plot(survey, survey.score_map, odd_batches(summary))
    figure["layout"]["dragmode"] = "lasso"
    key = "Dashed: 95% ellipse · ▲ odd · ○ not trained on"
    scores = panel("Score plot", charts.graph(figure, 270, id="review-scores"), tools=_note(key))
    excluded = exclusion_rows(stored.id)
    return [
        html.Div([scores, _severity(model, survey)], className="side-by-side"),
        _selection(place, survey),
        listing("Excluded batches", "exclusions", excluded) if excluded else None,
        _alignment(survey, model) if model.is_batch else None,
    ]


def _severity(model: Model, survey: surveys.Survey | None = None) -> html.Section:
    figure = model_figures.held_out_severity(model.summary, survey)
    figure["layout"] |= {"dragmode": "select"} if model.is_batch else {}
    chart = charts.graph(figure, 270, id="review-held-out")
    note = (
        "Each is judged by a fit that did not see it"
        if model.is_batch
        else "Of each block as a whole, not of its samples"
    )
    return panel("Held-out severity", chart, tools=_note(note))


def _note(text: str) -> html.Span:
    return html.Span(text, className="quiet")


def _selection(place: Place, survey: surveys.Survey) -> html.Section:
    options: Any = [{"label": batch.name, "value": batch.key} for batch in survey.batches]
    hint = "Click or lasso points above, or choose here"
    controls = [labelled("Selected", dcc.Dropdown(options, [], multi=True, id="review-selected", placeholder=hint))]
    if place.model.is_batch:
        reason = dbc.Input("review-reason", placeholder="Reason for excluding them", maxlength=LONGEST_TEXT)
        controls += [
            labelled("Reason", reason),
            button("Exclude and refit", "review-exclude", "engineer", primary=True),
        ]
    else:
        controls.append(
            link_button("Mark stretches to exclude", href("/data/set", data=place.source.id, tab="batches"))
        )
    odd = odd_batches(place.model.summary)
    all_odd = button(f"Select the odd ones ({len(odd)})", "review-odd", "viewer", size="sm") if odd else None
    form = html.Div(controls, className="actions even")
    return panel("Why do they differ?", form, html.Div(id="review-why"), tools=all_odd)


def _alignment(survey: surveys.Survey, model: Model) -> html.Div:
    reached = {batch.key: course[-1] for batch, course in zip(survey.batches, survey.courses, strict=True)}
    table = words.held_out_table(model.summary).rename(columns={"Held out": "Batch"})
    table["% reached"] = (100 * table["Batch"].map(reached)).round()
    poorly = table["Batch"][
        (table["Off pace (SD)"] > words.OFF_PACE) | (table["% reached"] < 100 * words.LEAST_REACHED)
    ]
    by_clock = model.summary["alignment"] == "clock"
    note = "By the clock: the batches are of one length" if by_clock else "Amber: far off pace, or ended early"
    chart = panel("Alignment", charts.graph(model_figures.alignment(survey, set(poorly)), 300), tools=_note(note))
    rows = table.sort_values("Severity", ascending=False).to_dict("records")
    return html.Div(
        [chart, listing("Each training batch, held out", "training", rows, height=300)], className="side-by-side"
    )


def _tags(model: Model) -> list[Any]:
    summary = model.summary
    if model.is_batch:
        choice = dcc.Dropdown(
            model.tags, model.tags[:TAGS_AT_FIRST], multi=True, id="review-tags", placeholder="Choose tags"
        )
        bands = panel("Normal bands", labelled("Tags", choice), html.Div(id="review-bands", className="chart-grid"))
    else:
        bands = listing("Normal bands", "normal-bands", words.ranges_table(model).to_dict("records"))
    height = 90 + 18 * min(len(summary["varying_tags"]), model_figures.MOST_TAGS)
    figures = {
        "Explained variance": summary.get("explained_variance") and model_figures.explained_variance,
        "Loadings": summary.get("loadings") and model_figures.loadings,
        "Normalised mutual information (NMI)": summary.get("nmi") and model_figures.mutual_information,
    }
    own = [panel(title, charts.graph(draw(summary), max(height, 260))) for title, draw in figures.items() if draw]
    none = html.P(
        f"The method {summary['method']} has no components, so it has no loadings to show.", className="quiet"
    )
    return [bands, html.Div(own, className="side-by-side") if own else none]


def _limits(model: Model) -> list[Any]:
    return [
        panel("How the limits were set", *map(html.P, words.how_limits_were_set(model))),
        listing("Limits", "limits", words.limits_table(model).to_dict("records")),
    ]


@callback(
    Output("review-selected", "value"),
    Input("review-scores", "clickData"),
    Input("review-scores", "selectedData"),
    Input("review-held-out", "clickData"),
    Input("review-held-out", "selectedData"),
    State("review-selected", "options"),
    prevent_initial_call=True,
    role="viewer",
)
def _pick(*given: Any) -> Any:
    known, points = {option["value"] for option in given[-1]}, (ctx.triggered[0]["value"] or {}).get("points", [])
    return [point["customdata"] for point in points if point.get("customdata") in known] or no_update


@callback(Input("review-odd", "n_clicks"), State("review-model", "data"), prevent_initial_call=True, role="viewer")
def _pick_odd(clicks: int | None, model_id: int) -> None:
    if clicks:
        dash.set_props("review-selected", {"value": odd_batches(models.summary(current_workspace(), model_id))})


@callback(
    Output("review-why", "children"), Input("review-selected", "value"), State("review-model", "data"), role="viewer"
)
def _explain(batches: list[str] | None, model_id: int) -> Any:
    dataset_id = models.get(current_workspace(), model_id).dataset_id
    return differences(Place.of(model_id, f"data:{dataset_id}"), batches) if batches else None


@callback(
    Output("review-bands", "children"), Input("review-tags", "value"), State("review-model", "data"), role="viewer"
)
def _bands(tags: list[str] | None, model_id: int) -> list[Any]:
    model = models.load(current_workspace(), model_id)
    return [
        frame.captioned(words.tag_title(model, tag), model_figures.tag_band(model, tag))
        for tag in (tags or [])[:MOST_TAGS]
    ]


@callback(
    Input("review-exclude", "n_clicks"),
    State("review-selected", "value"),
    State("review-reason", "value"),
    State("review-model", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _exclude(clicks: int | None, batches: list[str] | None, reason: str, model_id: int) -> None:
    if clicks:
        job = tasks.start_refit_without(current_workspace(), model_id, batches or [], reason, user_name())
        label = models.get(current_workspace(), model_id).label
        record("refitted model", f"{label} without {', '.join(batches or [])}: {reason}")
        navigate(href(REVIEW, model=model_id, job=job))
