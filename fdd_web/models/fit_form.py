"""The fit form. Its methods and options come from the methods' own declarations."""

from dataclasses import dataclass, field
from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, ctx, dcc, html

from fdd_core.errors import InputError
from fdd_core.methods import METHODS
from fdd_core.methods.options import Option, resolve
from fdd_core.model.settings import method_named, options_of
from fdd_core.workspace import datasets, fitting, jobs, preparation
from fdd_web import widgets
from fdd_web.access import allowed, callback, record
from fdd_web.context import current_workspace, href, navigate
from fdd_web.data.words import dataset_address
from fdd_web.tables import column, table
from fdd_web.widgets import panel
from fdd_web.words import counted, to_the_minute

GRID_HEIGHT = "max(300px, 100vh - 230px)"
CHOOSABLE = {"rowSelection": {"mode": "multiRow"}}


@dataclass(frozen=True)
class Draft:
    """What the form starts from: the arguments of `fitting.start`."""

    name: str
    dataset_id: int
    settings: dict[str, Any] = field(default_factory=dict)
    parent_id: int | None = None


def fit_form(draft: Draft) -> html.Div:
    data = datasets.get(current_workspace(), draft.dataset_id)
    if allowed("engineer"):
        jobs.get_ready(current_workspace(), fitting.KIND, fitting.rehearse)
    panels = [_choices(draft, data), _batches(draft, data), _tags(draft, data)]
    return html.Div([*panels, dcc.Store(id="fit-draft", data=vars(draft))], className="fit-form")


def _choices(draft: Draft, data: datasets.DatasetRecord) -> html.Section:
    all_data = datasets.records(current_workspace())
    sources: Any = [{"label": it.name, "value": it.id} for it in all_data]
    methods = [
        {"label": f"{name}: {method.title}", "value": name}
        for name, method in sorted(METHODS.items(), key=lambda item: item[0] != "auto")
        if data.batch_count or not method.needs_batches
    ]
    chosen = draft.settings.get("method", "auto")
    purpose, options, hidden = _method_parts(chosen, draft.settings)
    return panel(
        "Model",
        widgets.field("Data set", dcc.Dropdown(sources, data.id, id="fit-data", clearable=False), _stretches(data)),
        widgets.field("Name", dbc.Input(id="fit-name", value=draft.name), "A name in use makes a new version."),
        widgets.field("Method", dbc.Select(methods, chosen, id="fit-method"), html.Span(purpose, id="fit-purpose")),
        html.Div(_quality_fields(draft, data, all_data), id="fit-qualities", hidden=hidden),
        widgets.button("Fit the model", "fit-start", "engineer", primary=True, className="mb-3 w-100"),
        html.Details([html.Summary("Advanced options"), html.Div(options, id="fit-options", className="mt-2")]),
    )


def _stretches(data: datasets.DatasetRecord) -> list[Any] | None:
    """Which rows of continuous data the model will learn from."""
    if data.batch_count:
        return None
    marks = [span.name for span in preparation.marks(current_workspace(), data.id)]
    normal, excluded = (counted(marks.count(name), "stretch", "stretches") for name in ("normal", "excluded"))
    words = (
        f"It learns from the {normal} marked normal" if "normal" in marks else f"It learns from all {data.rows:,} rows"
    )
    less = f", less {excluded} excluded. " if "excluded" in marks else ". "
    return [words + less, dcc.Link("Mark stretches or cut batches", href=dataset_address(data.id, "batches"))]


def _quality_fields(draft: Draft, data: datasets.DatasetRecord, all_data: list[datasets.DatasetRecord]) -> list[Any]:
    tables: Any = [{"label": it.name, "value": it.id} for it in all_data if it.rows == it.batch_count]
    columns = dcc.Dropdown(data.tags, draft.settings.get("quality"), id="fit-quality", multi=True)
    per_batch = dcc.Dropdown(tables, draft.settings.get("quality_table"), id="fit-quality-table")
    hint = ["A data set with one row for each batch. ", dcc.Link("Import one", href="/data"), "."]
    return [
        widgets.field("Quality columns", columns, "Lab samples may be sparse. Monitoring does not need them."),
        html.Div(widgets.field("Or a table of lab results", per_batch, hint), hidden=not data.batch_count),
    ]


def _method_parts(name: str, settings: dict[str, Any]) -> tuple[str, list[html.Label], bool]:
    method = method_named(name)
    given = settings.get("options", {}) if name == settings.get("method") else {}
    fields = [_option_field(option, given.get(option.name, option.default)) for option in options_of(method)]
    has_quality = name == settings.get("method") and (settings.get("quality") or settings.get("quality_table"))
    return method.purpose, fields, not (method.needs_quality or has_quality)


def _option_field(option: Option, value: Any) -> html.Label:
    key = {"fit-option": option.name}
    control: Any
    if option.kind is bool:
        control = dbc.Switch(id=key, value=bool(value))
    elif option.choices:
        control = dbc.Select(list(option.choices), value, id=key)
    else:  # as text, since a number box turns a typing error into "not given"
        control = dbc.Input(id=key, value="" if value is None else str(value), placeholder="Chosen from the data")
    return html.Label(widgets.field(option.label, control, option.help), className="d-block")


def _choosable(name: str, rows: list[dict[str, Any]], columns: list[dict[str, Any]], chosen: list[str] | None) -> Any:
    wanted = set(chosen or ())
    selected = [row for row in rows if chosen is None or row["name"] in wanted]
    return table(rows, columns, GRID_HEIGHT, CHOOSABLE, id=name, selectedRows=selected, getRowId="params.data.name")


def _batches(draft: Draft, data: datasets.DatasetRecord) -> html.Section:
    rows = [
        {"name": batch.name, "start": to_the_minute(batch.start), "rows": batch.rows}
        for batch in datasets.batches(current_workspace(), data.id)
    ]
    columns = [
        column("name", "Batch", filter=True),
        column("start", "Start", hide=data.start is None, minWidth=160),
        column("rows", "Samples", number=",", maxWidth=95),
    ]
    grid = _choosable("fit-batches", rows, columns, draft.settings.get("batches"))
    count = html.Span(id="fit-batch-count", className="quiet")
    return panel("Good batches", grid, tools=count, hidden=not data.batch_count)


def _tags(draft: Draft, data: datasets.DatasetRecord) -> html.Section:
    rows = [{"name": tag, "unit": data.units.get(tag), "description": data.descriptions.get(tag)} for tag in data.tags]
    columns = [
        column("name", "Tag", filter=True, minWidth=170),
        column("unit", "Unit", hide=not data.units, maxWidth=80),
        column("description", "Description", hide=not data.descriptions, tooltipField="description"),
    ]
    grid = _choosable("fit-tags", rows, columns, draft.settings.get("tags"))
    return panel("Tags to watch", grid, tools=html.Span(id="fit-tag-count", className="quiet"))


@callback(
    Output("fit-batch-count", "children"),
    Output("fit-tag-count", "children"),
    Input("fit-batches", "selectedRows"),
    Input("fit-tags", "selectedRows"),
    role="viewer",
)
def _count(batches: list[Any] | None, tags: list[Any] | None) -> tuple[str, str]:
    return f"{len(batches or ())} chosen; untick any that went wrong", f"{len(tags or ())} chosen"


@callback(
    Output("fit-purpose", "children"),
    Output("fit-options", "children"),
    Output("fit-qualities", "hidden"),
    Input("fit-method", "value"),
    State("fit-draft", "data"),
    prevent_initial_call=True,
    role="viewer",
)
def _choose_method(name: str, draft: dict[str, Any]) -> tuple[str, list[html.Label], bool]:
    return _method_parts(name, draft["settings"])


@callback(Input("fit-data", "value"), State("fit-draft", "data"), prevent_initial_call=True, role="viewer")
def _choose_data(dataset_id: int, draft: dict[str, Any]) -> None:
    navigate(href("/models/new", data=dataset_id, refit=draft["parent_id"]), replace=True)


@callback(
    Input("fit-start", "n_clicks"),
    State("fit-draft", "data"),
    State("fit-name", "value"),
    State("fit-method", "value"),
    State("fit-batches", "selectedRows"),
    State("fit-tags", "selectedRows"),
    State("fit-qualities", "hidden"),
    State("fit-quality", "value"),
    State("fit-quality-table", "value"),
    State({"fit-option": ALL}, "value"),
    running=[(Output("fit-start", "disabled"), True, False)],
    prevent_initial_call=True,
    role="engineer",
)
def _start(
    _clicks: int,
    draft: dict[str, Any],
    name: str | None,
    method: str,
    batches: list[dict[str, Any]] | None,
    tags: list[dict[str, Any]] | None,
    without_quality: bool,
    quality: list[str] | None,
    quality_table: int | None,
    _options: list[Any],
) -> None:
    workspace = current_workspace()
    data = datasets.get(workspace, draft["dataset_id"])
    settings: dict[str, Any] = {"method": method, "options": _changed_options(method, ctx.states_list[-1])}
    settings["tags"] = _in_order(data.tags, tags)
    if data.batch_count:
        settings["batches"] = _in_order([batch.name for batch in datasets.batches(workspace, data.id)], batches)
    if not without_quality:
        if quality and quality_table:
            raise InputError("Both quality columns and a table of lab results are chosen. Clear one of them.")
        settings |= {"quality": quality, "quality_table": quality_table}
    job_id = fitting.start(workspace, name or "", data.id, settings, draft["parent_id"])
    record("fitted model", name or "")
    navigate(href("/models/new", job=job_id))


def _in_order(names: list[str], selected: list[dict[str, Any]] | None) -> list[str]:
    """The order of the clicks must not change the model."""
    chosen = {row["name"] for row in selected or ()}
    return [name for name in names if name in chosen]


def _changed_options(method: str, controls: list[dict[str, Any]]) -> dict[str, Any]:
    declared = options_of(method_named(method))
    given = {control["id"]["fit-option"]: control.get("value") for control in controls}
    values = resolve(declared, {name: value for name, value in given.items() if value != ""})
    return {option.name: values[option.name] for option in declared if values[option.name] != option.default}
