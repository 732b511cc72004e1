"""Cutting batches and phases with a timeline that previews the rule, and marking stretches by dragging."""

import base64
import tempfile
from pathlib import Path
from typing import Any

import dash_bootstrap_components as dbc
import numpy as np
from dash import ALL, MATCH, Input, Output, State, ctx, dcc, html, no_update, set_props

from fdd_core.data.cutting import cut
from fdd_core.data.dataset import Dataset
from fdd_core.data.exports.spans import spans_within
from fdd_core.data.rules import CutRule, Span
from fdd_core.errors import InputError
from fdd_core.workspace import datasets, preparation
from fdd_web import charts
from fdd_web.access import allowed, callback, record
from fdd_web.context import current_workspace, navigate
from fdd_web.data import lines, rule_form
from fdd_web.data.timeline import timeline
from fdd_web.data.words import dataset_address, for_the_screen
from fdd_web.widgets import aria, button, icon, panel
from fdd_web.words import counted, length

_FORM = [({"cut": ALL}, "value"), ({"spans": ALL}, "rowData")]
_MARK_AS = {"batch": "Batch", "phase": "Phase", "normal": "Normal", "excluded": "Excluded"}

lines.keep_zoom("cut-timeline", "cut-zoom")


def cutting_screen(data: datasets.DatasetRecord) -> list[Any]:
    workspace = current_workspace()
    rule = preparation.rule_of(workspace, data.id)
    columns = [*preparation.uncut(workspace, data.id, []).frame.columns, *data.tags]
    shown = next((tag for tag in rule.tags if tag in data.tags), data.tags[0])
    tools = [
        html.Span(id="cut-summary", role="status"),
        dcc.Dropdown(data.tags, shown, id="cut-shown", clearable=False),
        dbc.Button("Apply the cuts", id="cut-apply", color="primary", disabled=True),
    ]
    marking = [
        html.Span("Drag across the chart to choose a stretch:", className="quiet"),
        *(dbc.Input(id=f"stretch-{end}", placeholder=end.title(), size="sm") for end in ("start", "end")),
        html.Span("Mark it as", className="quiet"),
        *(button(words, {"mark-as": kind}, "engineer", size="sm") for kind, words in _MARK_AS.items()),
    ]
    marks = [vars(span) for span in preparation.marks(workspace, data.id)]
    return [
        panel(
            "Timeline",
            charts.graph(height=230, id="cut-timeline"),
            html.Div(marking, className="actions marking"),
            html.Div(id="marked", className="actions"),
            tools=html.Div(tools, className="actions one-line cut-tools"),
        ),
        rule_form.rule_form(rule, columns, data.start is not None),
        dcc.Store(id="marks", data=marks),
        dcc.Store(id="cut-zoom"),
    ]


def _rule(controls: list[dict[str, Any]], tables: list[Any], data: datasets.DatasetRecord) -> CutRule:
    return rule_form.rule_of_form(_form(controls), tables, data.start is not None)


def _form(controls: list[dict[str, Any]]) -> dict[str, Any]:
    return {control["id"]["cut"]: control.get("value") for control in controls}


@callback(
    Output("cut-timeline", "figure"),
    Output("cut-summary", "children"),
    Output("cut-apply", "disabled"),
    Output("marked", "children"),
    Output({"cut-row": ALL}, "hidden"),
    *(Input(*it) for it in _FORM),
    Input("cut-shown", "value"),
    Input("marks", "data"),
    Input("cut-zoom", "data"),
    Input({"spans": ALL}, "cellValueChanged"),
    State("dataset-id", "data"),
    role="viewer",
)
def _preview(_values: Any, tables: Any, shown: str, marks: Any, relayout: Any, _edits: Any, dataset_id: int) -> Any:
    workspace, window = current_workspace(), lines.zoomed(relayout)
    data, spans = datasets.get(workspace, dataset_id), [Span(**span) for span in marks]
    try:
        rule = _rule(ctx.inputs_list[0], tables, data)
        dataset = cut(preparation.uncut(workspace, dataset_id, [shown, *rule.tags]), rule)
        summary: Any = _summary(dataset, spans)
        finds_none = rule.by != "none" and dataset.frame["batch"].isna().all()
        ready = rule != preparation.rule_of(workspace, dataset_id) and not finds_none and allowed("engineer")
    except InputError as error:
        dataset, ready = preparation.uncut(workspace, dataset_id, [shown]), False
        summary = html.Span(str(error), className="concern")
    spans = [] if "batch" in dataset.frame else spans
    hidden = rule_form.hidden_rows([row["id"]["cut-row"] for row in ctx.outputs_list[4]], _form(ctx.inputs_list[0]))
    return timeline(dataset, shown, spans, window), summary, not ready, _chips(spans), hidden


def _summary(dataset: Dataset, marks: list[Span]) -> str:
    if "batch" not in dataset.frame:
        share = preparation.training_rows(dataset, marks).mean()
        return f"Continuous data. A model learns from {f'{share:.0%}' if marks else 'all'} of it."
    sizes = [len(rows) for rows in dataset.batch_rows().values()]
    if not sizes:
        return "This rule finds no batch."
    shortest, usual, longest = (length(it, dataset.period) for it in (min(sizes), np.median(sizes), max(sizes)))
    phases = f", {counted(dataset.frame['phase'].nunique(), 'phase')}" if "phase" in dataset.frame else ""
    lengths = f" of {usual}" if shortest == longest else f", typically {usual} ({shortest} to {longest})"
    return f"{counted(len(sizes), 'batch', 'batches')}{lengths}{phases}."


def _chips(marks: list[Span]) -> list[html.Span]:
    chips = []
    for position, span in enumerate(marks):
        remove = html.Button(
            icon("x"), id={"unmark": position}, disabled=not allowed("engineer"), **aria(label="Remove this mark")
        )
        chips.append(html.Span([f"{span.name.title()}: {span.start} to {span.end}", remove], className="mark-chip"))
    return chips


@callback(
    Output("stretch-start", "value"),
    Output("stretch-end", "value"),
    Input("cut-timeline", "selectedData"),
    prevent_initial_call=True,
    role="viewer",
)
def _dragged(selection: dict[str, Any] | None) -> Any:
    if not (ends := (selection or {}).get("range", {}).get("x")):
        return no_update
    return [end[:19] if isinstance(end, str) else f"{end:.6g}" for end in sorted(ends)]


@callback(
    Input({"mark-as": ALL}, "n_clicks"),
    State("stretch-start", "value"),
    State("stretch-end", "value"),
    State({"spans": ALL}, "rowData"),
    State("dataset-id", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _mark(clicks: list[int | None], start: str | None, end: str | None, tables: list[Any], dataset_id: int) -> None:
    if not any(clicks):
        return
    if not (start and end):
        raise InputError("No stretch is chosen. Drag across the timeline, or type its start and end.")
    workspace, kind = current_workspace(), ctx.triggered_id["mark-as"]
    data = datasets.get(workspace, dataset_id)
    edges = [rule_form.moment(it, data.start is not None) for it in (start, end)]
    if kind in preparation.MARKS:
        if data.batch_count:
            raise InputError("This data is cut into batches. Choose the good batches when you fit a model.")
        _save_marks(data, [*preparation.marks(workspace, dataset_id), Span(kind, *edges)])
    else:
        rows = tables[kind == "phase"] or []
        span = Span(str(len(rows) + 1), *edges)
        span.check()
        set_props({"spans": kind}, {"rowData": [*rows, vars(span)]})
        set_props({"cut": "by" if kind == "batch" else "phases_by"}, {"value": "table"})


@callback(Input({"unmark": ALL}, "n_clicks"), State("dataset-id", "data"), prevent_initial_call=True, role="engineer")
def _unmark(clicks: list[int | None], dataset_id: int) -> None:
    if any(clicks):
        marks = preparation.marks(current_workspace(), dataset_id)
        kept = [span for position, span in enumerate(marks) if position != ctx.triggered_id["unmark"]]
        _save_marks(datasets.get(current_workspace(), dataset_id), kept)


def _save_marks(data: datasets.DatasetRecord, marks: list[Span]) -> None:
    preparation.set_marks(current_workspace(), data.id, marks)
    record("marked stretches", data.name)
    set_props("marks", {"data": [vars(span) for span in marks]})


@callback(
    Output({"spans": MATCH}, "rowData"),
    Input({"spans": MATCH, "part": "file"}, "contents"),
    State("dataset-id", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _load_table(contents: str, dataset_id: int) -> list[dict[str, Any]]:
    workspace = current_workspace()
    with tempfile.TemporaryDirectory(dir=workspace.folder("jobs")) as scratch:
        file = Path(scratch, "The table")
        file.write_bytes(base64.b64decode(contents.partition(",")[2]))
        try:
            spans = spans_within(file, ctx.triggered_id["spans"], datasets.load(workspace, dataset_id, []))
        except InputError as error:
            raise InputError(for_the_screen(error)) from error
    return [vars(span) for span in spans]


@callback(
    Output({"spans": MATCH}, "deleteSelectedRows"),
    Input({"spans": MATCH, "part": "remove"}, "n_clicks"),
    prevent_initial_call=True,
    role="viewer",
)
def _remove_spans(_clicks: int) -> bool:
    return True


@callback(
    Input("cut-apply", "n_clicks"),
    *(State(*it) for it in _FORM),
    State("dataset-id", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _apply(_clicks: int, _values: Any, tables: Any, dataset_id: int) -> None:
    data = datasets.get(current_workspace(), dataset_id)
    job_id = preparation.start_cutting(current_workspace(), dataset_id, _rule(ctx.states_list[0], tables, data))
    record("cut data set", data.name)
    navigate(dataset_address(dataset_id, "batches", job=job_id))
