"""Choosing the models, marking the test batches and adding faults."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, ctx, dcc, html, set_props

from fdd_core.errors import InputError
from fdd_core.evaluation.injection import KINDS, USUAL_SIZE
from fdd_core.workbench.store import lessons
from fdd_core.workbench.store.sources import DatasetSource
from fdd_core.workbench.store.standing import BAD, Standing
from fdd_core.workspace import comparisons, datasets, jobs, models
from fdd_core.workspace.comparisons import FAULTY, LEFT_OUT, NORMAL
from fdd_web.access import allowed, callback, record
from fdd_web.context import current_workspace, href, navigate
from fdd_web.data.words import dataset_address
from fdd_web.tables import column, table
from fdd_web.widgets import button, field, panel
from fdd_web.words import to_the_minute
from fdd_web.workbench.listing import TICKS

TRAINED = "Training, not tested"
STATES = [NORMAL, FAULTY, LEFT_OUT]
USUAL_MODELS = 4
_MARKING = (
    "Tick batches to mark several, or click a cell to change it. A fault starts at a clock time (14:30), a time into "
    "the batch (25 min) or a sample number; left empty, the whole batch is faulty. Marks are kept with the data set."
)


def form(asked: dict[str, Any]) -> html.Div:
    """`asked` holds any of the arguments of an earlier comparison."""
    workspace = current_workspace()
    all_models, all_data = models.records(workspace), datasets.records(workspace)
    chosen = [it for it in all_models if it.id in asked.get("model_ids", ())] or all_models[:1]
    if len(chosen) == 1 and "add" not in asked:
        rivals = [it for it in all_models if it.tags == chosen[0].tags and it != chosen[0]]
        for rival in rivals:
            if len(chosen) < USUAL_MODELS and _can_be_tested([*chosen, rival], all_data):
                chosen.append(rival)
    data_ids = [it.id for it in all_data if it.id in asked.get("dataset_ids", ())] or _usual_data(chosen, all_data)
    model_choice = _many("compare-models", {it.id: _label(it) for it in all_models}, [it.id for it in chosen])
    data_choice = _many("compare-data", {it.id: it.name for it in all_data}, data_ids)
    run = button("Compare", "compare-run", "engineer", "play-fill", primary=True)
    options = TICKS | {"singleClickEdit": True, "stopEditingWhenCellsLoseFocus": True}
    marks = table([], [], height="calc(100vh - 250px)", options=options, id="compare-marks", getRowId="params.data.key")
    states = [button(state, {"compare-mark": state}, "engineer", size="sm") for state in STATES]
    several = html.Div([html.Span("Count the ticked as", className="quiet"), *states], className="actions")
    choices = panel("Models and data", field("Models", model_choice), field("Test data", data_choice))
    return html.Div(
        [
            html.Div([choices, _added_faults(asked), run]),
            panel(
                "What happened in the test data?",
                html.Div(id="compare-notice"),
                html.P(_MARKING, className="quiet"),
                marks,
                tools=several,
            ),
        ],
        className="compare-form",
    )


def _label(model: models.ModelRecord) -> str:
    return model.label if model.method in model.label else f"{model.label} ({model.method})"


def _many(name: str, labels: dict[Any, str], values: list[Any], placeholder: str = "Choose…") -> dcc.Dropdown:
    options: Any = [{"label": words, "value": key} for key, words in labels.items()]
    return dcc.Dropdown(options, values, id=name, multi=True, placeholder=placeholder)


def _usual_data(chosen: list[models.ModelRecord], all_data: list[datasets.DatasetRecord]) -> list[int]:
    """The newest that has the models' tags, and preferably one that trained none of them."""
    trained = {model.dataset_id for model in chosen}
    suitable = (it.id for it in all_data if all(model.suits(it.tags) for model in chosen))
    return sorted(suitable, key=trained.__contains__)[:1]


def _can_be_tested(chosen: list[models.ModelRecord], all_data: list[datasets.DatasetRecord]) -> bool:
    usual = _usual_data(chosen, all_data)
    return any(not _all_training(data, chosen) for data in all_data if data.id in usual)


def _trained_batches(data: datasets.DatasetRecord, chosen: list[models.ModelRecord]) -> set[str]:
    """They are known here by name; the comparison itself also knows them by their samples."""
    own = [model for model in chosen if model.dataset_id == data.id]
    return {name for model in own for name in models.summary(current_workspace(), model.id)["batches"]}


def _all_training(data: datasets.DatasetRecord, chosen: list[models.ModelRecord]) -> bool:
    workspace = current_workspace()
    if data.batch_count:
        return {it.name for it in datasets.batches(workspace, data.id)} <= _trained_batches(data, chosen)
    return any(it.dataset_id == data.id and models.summary(workspace, it.id)["samples"] >= data.rows for it in chosen)


def _nothing_to_test(all_data: list[datasets.DatasetRecord], chosen: list[models.ModelRecord]) -> dbc.Alert | None:
    """A fit takes all its data unless told otherwise, so this is what most people meet first."""
    if not all_data or not all(_all_training(data, chosen) for data in all_data):
        return None
    data = all_data[0]
    if data.batch_count:
        own = [model for model in chosen if model.dataset_id == data.id]
        model = max(own, key=lambda it: len(_trained_batches(data, [it])))
        way = dcc.Link(
            f"refit {model.label} with some batches held back", href("/models/new", refit=model.id, hold="back")
        )
    else:
        way = dcc.Link("mark only a part as normal, and refit", dataset_address(data.id, "batches"))
    words = ["All of this data was used for training, so nothing is left to test. Choose other data, or ", way, "."]
    return dbc.Alert(words, color="warning", className="py-2")


def _added_faults(asked: dict[str, Any]) -> html.Section:
    options = [{"label": words, "value": kind} for kind, words in KINDS.items()]
    kinds = dbc.Checklist(options, asked.get("add", list(KINDS)), id="compare-kinds", inline=True, className="mb-2")
    size = dbc.Input(id="compare-size", type="number", value=asked.get("size", USUAL_SIZE), step="any")
    tags = asked.get("add_to", [])
    return panel(
        "Add faults to the normal tests",
        kinds,
        field("Size", size, "In standard deviations; the normal band is 3 wide on each side."),
        field("On these tags", _many("compare-tags", {tag: tag for tag in tags}, tags, "All, one at a time")),
    )


def _rows(data: datasets.DatasetRecord, chosen: list[models.ModelRecord]) -> list[dict[str, Any]]:
    workspace, trained = current_workspace(), _trained_batches(data, chosen)
    marks, bad, rows = comparisons.marks(workspace, data.id), _known_as_bad(data, chosen), []
    whole = [("", data.start, data.rows)]
    for name, start, count in [(it.name, it.start, it.rows) for it in datasets.batches(workspace, data.id)] or whole:
        row = {"key": f"{data.id}/{name}", "data_id": data.id, "batch": name, "data": data.name, "samples": count}
        row |= {"name": name or data.name, "began": to_the_minute(start)}
        row |= {"state": FAULTY if name in bad else NORMAL, "start": "", "cause": ""} | marks.get(name, {})
        rows.append(row | ({"state": TRAINED} if name in trained else {}))
    return sorted(rows, key=lambda row: row["state"] == TRAINED)


def _known_as_bad(data: datasets.DatasetRecord, chosen: list[models.ModelRecord]) -> set[str]:
    """Rejected, excluded, off specification or given a cause: an alarm in such a batch is no false one."""
    source = DatasetSource(current_workspace(), data.id)
    standings = [Standing.of(source, model.id) for model in chosen]
    bad = {name for name in source.names() if any(standing.of_batch(name) in BAD for standing in standings)}
    return bad | {lesson.batch for lesson in lessons.of_source(source.workspace, source.key)}


def _columns(tags: list[str], several: bool, timed: bool) -> list[dict[str, Any]]:
    editable = {"function": f"params.data.state != '{TRAINED}'"} if allowed("engineer") else False
    edited: dict[str, Any] = {"editable": editable, "cellDataType": "text", "cellClass": "compare-editable"}

    def among(values: list[str]) -> dict[str, Any]:
        return edited | {"cellEditor": "agSelectCellEditor", "cellEditorParams": {"values": values}}

    return [
        column("data", "Data set", hide=not several),
        column("name", "Batch", flex=2, tooltipField="name"),
        column("began", "Start", hide=not timed, minWidth=150),
        column("samples", "Samples", ",", maxWidth=95),
        column("state", "Count as", minWidth=165, **among(STATES)),
        column("start", "Faulty from", **edited),
        column("cause", "True cause", flex=1.5, **among(["", *tags])),
    ]


@callback(
    Output("compare-marks", "rowData"),
    Output("compare-marks", "columnDefs"),
    Output("compare-tags", "options"),
    Output("compare-notice", "children"),
    Input("compare-models", "value"),
    Input("compare-data", "value"),
    role="viewer",
)
def _list_tests(model_ids: list[int] | None, data_ids: list[int] | None) -> tuple[Any, ...]:
    workspace = current_workspace()
    chosen = [models.get(workspace, model_id) for model_id in model_ids or ()]
    data = [datasets.get(workspace, data_id) for data_id in data_ids or ()]
    tags = list(dict.fromkeys(tag for it in data for tag in it.tags))
    rows = [row for it in data for row in _rows(it, chosen)]
    watched = list(dict.fromkeys(tag for model in chosen for tag in model.tags))
    return rows, _columns(tags, len(data) > 1, any(it.start for it in data)), watched, _nothing_to_test(data, chosen)


@callback(
    Output("compare-marks", "rowTransaction"),
    Input("compare-marks", "cellValueChanged"),
    prevent_initial_call=True,
    role="engineer",
)
def _mark(changes: list[dict[str, Any]]) -> dict[str, Any]:
    """Giving a start or a cause says that the batch is faulty. Each change is kept at once."""
    updated = []
    for change in changes:
        row = change["data"]
        if change["colId"] != "state" and row[change["colId"]] and row["state"] == NORMAL:
            updated.append(row := row | {"state": FAULTY})
        _keep([row])
    return {"update": updated}


@callback(
    Input({"compare-mark": ALL}, "n_clicks"),
    State("compare-marks", "selectedRows"),
    prevent_initial_call=True,
    role="engineer",
)
def _mark_ticked(clicks: list[int | None], ticked: list[dict[str, Any]] | None) -> None:
    if not any(clicks):
        return
    rows = [row | {"state": ctx.triggered_id["compare-mark"]} for row in ticked or () if row["state"] != TRAINED]
    if not rows:
        raise InputError("No test batch is ticked. Tick some in the table first; Shift ticks a range.")
    _keep(rows)
    set_props("compare-marks", {"rowTransaction": {"update": rows}, "deselectAll": True})


def _keep(rows: list[dict[str, Any]]) -> None:
    workspace = current_workspace()
    for data_id in {row["data_id"] for row in rows}:
        own = [row for row in rows if row["data_id"] == data_id and row["state"] != TRAINED]
        marks = {row["batch"]: {key: str(row[key] or "") for key in ("state", "start", "cause")} for row in own}
        with workspace.transaction():
            comparisons.set_marks(workspace, data_id, comparisons.marks(workspace, data_id) | marks)


@callback(
    Input("compare-run", "n_clicks"),
    State("compare-models", "value"),
    State("compare-data", "value"),
    State("compare-kinds", "value"),
    State("compare-size", "value"),
    State("compare-tags", "value"),
    running=[(Output("compare-run", "disabled"), True, False)],
    prevent_initial_call=True,
    role="engineer",
)
def _start(clicks: int, model_ids: list[int], data_ids: list[int], kinds: list[str], size: Any, tags: Any) -> None:
    if not clicks:
        return
    if not model_ids or not data_ids:
        raise InputError("Choose at least one model and one data set to test it on.")
    if kinds and not (size and size > 0):
        raise InputError("Give the added faults a size above 0, such as 4.")
    chosen = [models.get(current_workspace(), model_id) for model_id in model_ids]
    shown = (row for data_id in data_ids for row in _rows(datasets.get(current_workspace(), data_id), chosen))
    _keep([row for row in shown if row["state"] == FAULTY])
    asked = {"model_ids": model_ids, "dataset_ids": data_ids, "add": kinds, "size": size or USUAL_SIZE}
    job = jobs.start(
        current_workspace(), comparisons.KIND, "Comparing", comparisons.run_as_job, **asked, add_to=tags or []
    )
    record("compared models", ", ".join(it.label for it in chosen))
    navigate(href("/compare", job=job))
