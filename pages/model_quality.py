"""End quality: lab results in, specification limits, and how well each quality can be predicted mid-batch."""

import base64
import tempfile
from pathlib import Path
from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import ALL, Input, State, ctx, dcc, html
from werkzeug.utils import secure_filename

from fdd_core.errors import InputError
from fdd_core.workbench.quality import FEWEST_RESULTS, Specification, lab_table
from fdd_core.workbench.store import lab, tasks
from fdd_core.workspace import jobs, models
from fdd_web import charts
from fdd_web.access import allowed, callback, record
from fdd_web.context import current_workspace, navigate, notify, refresh, whole_number
from fdd_web.job_progress import job_of, job_progress
from fdd_web.widgets import button, empty_state, panel, status
from fdd_web.workbench import frame, model_figures, words
from fdd_web.workbench.frame import QUALITY, Place

dash.register_page(__name__, path=QUALITY, name="End quality")

LARGEST_FILE = 10_000_000
NEEDED = (
    "Give a table with a batch column and a column for each quality, such as moisture or viscosity. With results for "
    f"{FEWEST_RESULTS} batches or more, good and bad, FDD learns to predict them while a batch is running."
)


def layout(model: str | None = None, source: str | None = None, job: str | None = None) -> list[Any]:
    workspace = current_workspace()
    outlook = lab.outlook(workspace, models.load(workspace, whole_number(model)))
    place, learning = Place.of(model, source), job_of(tasks.QUALITY, job)
    results = lab.results(workspace, place.source.key)
    forecasts = outlook.predictor.qualities if outlook else {}
    if not place.model.is_batch:
        raise InputError("End quality needs a batch model. Cut the data into batches and fit one.")
    if not (results or outlook):
        return [
            *frame.head(place, QUALITY),
            empty_state("No lab results yet", NEEDED, _upload(True), symbol="eyedropper"),
        ]
    learn = button(
        "Learn again" if outlook else "Learn to predict",
        "quality-learn",
        "engineer",
        primary=not outlook,
        disabled=not results,
    )
    parts = frame.head(place, QUALITY, _upload(False), learn)
    if learning and learning.state != "done":
        parts.append(job_progress(learning.id))
    limits = lab.specifications(workspace, place.record.id)
    return parts + [
        _quality(name, results.get(name, {}), forecasts.get(name), limits.get(name, Specification()))
        for name in dict.fromkeys([*results, *forecasts])
    ]


def _upload(primary: bool) -> dcc.Upload:
    words_ = button("Add lab results", "quality-upload-button", "engineer", "upload", primary)
    return dcc.Upload(words_, id="quality-upload", disabled=not allowed("engineer"), max_size=5 * LARGEST_FILE)


def _quality(name: str, results: dict[str, float], forecast: Any, limits: Specification) -> html.Section:
    if forecast is None:
        state, sentence, figures = status("Not learnt", "unknown"), "Press Learn to see if it can be predicted.", []
    else:
        state = status("Predicted") if forecast.usable.any() else status("No skill", "unknown")
        sentence = words.skill_sentence(forecast)
        figures = [model_figures.skill_course(forecast), model_figures.predicted_against_measured(forecast)]
    span = (
        f"{len(results)} results, from {min(results.values()):.4g} to {max(results.values()):.4g}." if results else ""
    )
    boxes = [
        dbc.InputGroup(
            [
                dbc.InputGroupText(side.capitalize()),
                dbc.Input(
                    {"limit": side, "quality": name}, value=value, type="number", step="any", placeholder="no limit"
                ),
            ],
            size="sm",
            className="limit",
        )
        for side, value in vars(limits).items()
    ]
    about = [
        html.Div([html.H2(name), state], className="actions mb-2"),
        html.P([sentence, " ", html.Span(span, className="quiet")]),
        html.Div("Specification", className="quiet"),
        html.Div([*boxes, button("Save", {"save-limits": name}, "engineer", size="sm")], className="actions"),
    ]
    return panel(
        None, html.Div(about), *(charts.graph(it, 170, toolbar=False) for it in figures), className="quality-row"
    )


def _learn(place: Place) -> None:
    arguments = {"model_id": place.record.id, "source": place.source.key}
    job = jobs.start(current_workspace(), tasks.QUALITY, "Learning end quality", tasks.learn_quality, **arguments)
    record("learnt end quality", f"{place.record.label} from {place.source.name}")
    navigate(place.link(QUALITY, job=job), replace=True)


@callback(
    Input("quality-upload", "contents"),
    State("quality-upload", "filename"),
    State("workbench-place", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _add_results(contents: str | None, filename: str, query: dict[str, Any]) -> None:
    if not contents:
        return
    workspace, place, content = current_workspace(), Place.of(**query), base64.b64decode(contents.partition(",")[2])
    if len(content) > LARGEST_FILE:
        raise InputError("Lab results are one row a batch, and this file is over 10 MB. Choose the lab's table.")
    with tempfile.TemporaryDirectory(dir=workspace.folder("jobs")) as scratch:
        (file := Path(scratch, secure_filename(f"lab {filename[-80:]}"))).write_bytes(content)
        table = lab_table(file)
    matched = place.source.matching(list(table.index))
    lab.add_results(workspace, place.source.key, table)
    record("added lab results", f"{place.source.name}: {len(table)} batches")
    notify(f"Added {', '.join(table.columns)} for {len(table)} batches, of which {place.source.name} has {matched}.")
    if matched >= FEWEST_RESULTS and lab.outlook(workspace, place.model) is None:
        _learn(place)
    else:
        refresh()


@callback(
    Input("quality-learn", "n_clicks"), State("workbench-place", "data"), prevent_initial_call=True, role="engineer"
)
def _learn_again(clicks: int | None, query: dict[str, Any]) -> None:
    if clicks:
        _learn(Place.of(**query))


@callback(
    Input({"save-limits": ALL}, "n_clicks"),
    State({"limit": "low", "quality": ALL}, "value"),
    State({"limit": "high", "quality": ALL}, "value"),
    State("workbench-place", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _specify(clicks: list[int | None], lows: list[Any], highs: list[Any], query: dict[str, Any]) -> None:
    if any(clicks):
        names = [box["id"]["quality"] for box in ctx.states_list[0]]
        limits = {
            name: Specification(*(None if value in (None, "") else float(value) for value in pair))
            for name, *pair in zip(names, lows, highs, strict=True)
        }
        lab.specify(current_workspace(), query["model"], limits)
        changed = "; ".join(f"{name} {it.low} to {it.high}" for name, it in limits.items() if it != Specification())
        record("set specification", f"{Place.of(**query).record.name}: {changed or 'none'}")
        notify("The specification limits were saved.")
