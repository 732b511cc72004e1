"""The form that sets up a unit. A model and a source are enough; the rest starts as the training data had it."""

import json
from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, ctx, dcc, html, set_props

from fdd_core.data.rules import TESTS, Condition, CutRule
from fdd_core.errors import InputError
from fdd_core.live import units
from fdd_core.live.alarms import PRIORITIES
from fdd_core.live.settings import UnitSettings
from fdd_core.live.sources import SOURCES, folders, source_kind
from fdd_core.live.sources.files import FileSource
from fdd_core.model.diagnosis import duration
from fdd_core.workspace import imports, models, preparation
from fdd_web.access import allowed, callback, record, user_name
from fdd_web.context import current_workspace, href, navigate, whole_number
from fdd_web.data.rule_form import hidden_rows, rule_form
from fdd_web.live import connection
from fdd_web.live.form_fields import CUT, FORM, NUMBERS, OWN, Filled, labelled, select, source_field, text_input
from fdd_web.live.routes import watched_folders
from fdd_web.widgets import page_header, panel

SPARE_RECIPES = 3
# What a tag means carries over from the training file; how a file is laid out need not.
_CARRIED_OVER = ("columns", "day_first", "timezone", "good_quality", "cell_units")


def new_unit(model: models.ModelRecord, source: str) -> units.Unit:
    """A unit that is not saved yet, with the id 0."""
    workspace = current_workspace()
    rule = preparation.rule_of(workspace, model.dataset_id) if model.dataset_id else CutRule()
    settings = UnitSettings(cutting=CutRule() if "table" in (rule.by, rule.phases_by) else rule)
    name, source = units.free_name(workspace, model.name), source_kind(source).name
    return units.Unit(0, name, source, _like_training(model), settings, True, 0, {units.ANY_RECIPE: model.id})


def _like_training(model: models.ModelRecord) -> dict[str, Any]:
    imported = imports.history(current_workspace(), model.dataset_id) if model.dataset_id else []
    profile = imported[-1]["profile"] if imported else {}
    names = [*_CARRIED_OVER, *["hold"] * (profile.get("layout") == "wide")]
    reading = {name: profile[name] for name in names if profile.get(name) not in (None, {})}
    return {"reading": json.dumps(reading) if reading else None, "file_is_batch": profile.get("files") == "batches"}


def unit_form(unit: units.Unit) -> html.Div:
    if not allowed("engineer"):
        raise InputError("Setting up a unit needs the role engineer. Ask an engineer, or sign in with another account.")
    labels = {it.id: it.label for it in models.records(current_workspace())}
    kinds = {name: source_kind(name).title for name in SOURCES}
    by_recipe_only = {"": "None: only the recipes' own"} if unit.id else {}
    main = [
        labelled("Model", select("model", labels | by_recipe_only, unit.models.get(units.ANY_RECIPE, ""))),
        labelled("Name of the unit", text_input(OWN, "name", unit.name)),
        labelled("Source", select("source", kinds, unit.source)),
    ]
    source = panel(None, html.Div(main, className="live-fields"), html.Div(_source(unit, unit.source), id="unit-kind"))
    more = [
        html.Details([html.Summary("Alarms: delays and priority"), _alarms(unit)]),
        html.Details([html.Summary("Idling, cleaning and recipes"), _recipes(unit, labels)]),
    ]
    return html.Div(
        [
            _header(unit),
            html.Div([html.Div([source, *more]), connection.connection_panel(unit)], className="live-columns"),
            html.Details([html.Summary("Cutting the stream into batches and phases"), _cutting(unit)]),
            dcc.Store(id="unit-edited", data=unit.id or None),
        ],
        className="unit-form",
        key=f"{unit.id} {unit.model_id} {unit.source} {unit.revision}",
    )


def _header(unit: units.Unit) -> html.Div:
    save = dbc.Button("Save" if unit.id else "Start monitoring", id="unit-save")
    if not unit.id:
        lead = "Pick a model and where its values come from. The server then monitors it, with or without a browser."
        return page_header("Add a unit", save, lead=lead, back=("Overview", "/"))
    question = f"Delete {unit.name} and its recorded samples? Its alarms stay in the journal."
    delete = html.Button("Delete", className="btn btn-outline-secondary")
    lead = "Another model or alarm policy takes effect between batches."
    back = (unit.name, href("/unit", id=unit.id))
    return page_header(
        "Set-up", dcc.ConfirmDialogProvider(delete, id="unit-delete", message=question), save, lead=lead, back=back
    )


def _source(unit: units.Unit, name: str) -> list[Any]:
    kind, is_own = source_kind(name), name == unit.source or not unit.id
    values = unit.source_settings if is_own else {}
    stored = units.stored_secrets(current_workspace(), unit.id) if is_own else []
    fields = {it: source_field(it, values.get(it.name), it.name in stored) for it in kind.settings}
    parts: list[Any] = [html.P(kind.purpose, className="quiet mb-2")]
    if kind is FileSource:
        watched = watched_folders()
        where = f" It reads in {', '.join(map(str, watched))}. Add folders with fdd serve --watch-folder FOLDER."
        offered = [html.Option(value=path) for path in folders.suggestions(watched)]
        parts = [html.P(kind.purpose + where, className="quiet mb-2"), html.Datalist(offered, id="offered-path")]
    parts += [field for setting, field in fields.items() if not setting.advanced]
    if kind.browses_into:
        parts.append(connection.browser())
    if advanced := [field for setting, field in fields.items() if setting.advanced]:
        parts.append(html.Details([html.Summary("More settings of this source"), *advanced]))
    return parts


def _alarms(unit: units.Unit) -> html.Section:
    values = vars(unit.settings) | vars(unit.settings.policy)
    priority = select("priority", {name: name.capitalize() for name in PRIORITIES}, unit.settings.priority)
    fields = [labelled(it.label, text_input(OWN, it.name, values[it.name]), it.help) for it in NUMBERS]
    fields.insert(0, labelled("Priority", priority, "Of its process alarms."))
    return panel(None, html.Div(fields, className="live-fields"), html.Div(id="unit-delays", className="quiet"))


def _recipes(unit: units.Unit, labels: dict[int, str]) -> html.Section:
    idle = (unit.settings.idle_when or [Condition("", "<")])[0]
    condition = [
        text_input(OWN, "idle tag", idle.tag, placeholder="Tag", list="source-tags"),
        select("idle test", {test: test for test in TESTS}, idle.test),
        text_input(OWN, "idle value", idle.value, placeholder="Value"),
    ]
    recipes: list[tuple[str, Any]] = [(recipe, model_id) for recipe, model_id in unit.models.items() if recipe]
    choices = {"": "No model"} | {str(model_id): label for model_id, label in labels.items()}
    rows = [
        html.Div(
            [
                text_input(OWN, f"recipe {i}", name, placeholder="Recipe"),
                select(f"model {i}", choices, it),
            ],
            className="pair",
        )
        for i, (name, it) in enumerate(recipes + [("", "")] * SPARE_RECIPES)
    ]
    tag = text_input(OWN, "recipe_tag", unit.settings.recipe_tag, list="source-tags")
    return panel(
        None,
        labelled("Idle, cleaning or shut down while", html.Div(condition, className="pair"), "Nothing is scored then."),
        labelled("Tag with the recipe", tag, "Its value picks a model below. Other recipes get the unit's own."),
        *rows,
    )


def _cutting(unit: units.Unit) -> html.Div:
    """The data set screen's own form, under other ids and without its tables of past times."""
    tags = [*connection.wanted_tags(unit.models.values()), *unit.settings.cutting.tags, "batch", "phase"]
    form = rule_form(unit.settings.cutting, list(dict.fromkeys(tags)), real_times=True)
    parts: list[Any] = list(form._traverse())
    for part in parts:
        if getattr(part, "className", "") == "cut-part for-table":
            part.children = None
        if isinstance(getattr(part, "id", None), dict):
            part.id = {f"unit-{group}": key for group, key in part.id.items()}
    return form


@callback(Output({"unit-cut-row": ALL}, "hidden"), Input({CUT: ALL}, "value"), role="engineer")
def _show_rows(_values: list[Any]) -> list[bool]:
    form = {it["id"][CUT]: it.get("value") for it in ctx.inputs_list[0]}
    return hidden_rows([it["id"]["unit-cut-row"] for it in ctx.outputs_list], form)


@callback(
    Output("unit-delays", "children"),
    *(Input({OWN: name}, "value") for name in ("on_delay", "off_delay", "model")),
    role="engineer",
)
def _delays_as_times(on: str, off: str, model: str) -> str:
    if not (str(on).isdecimal() and str(off).isdecimal() and model):
        return ""
    period = models.load(current_workspace(), whole_number(model)).period
    return f"An alarm is raised after {duration(int(on), period)}, and clears after {duration(int(off), period)}."


@callback(
    Input({OWN: "model"}, "value"),
    Input({OWN: "source"}, "value"),
    State("unit-edited", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _choose(model: str, source: str, unit_id: int | None) -> None:
    if unit_id is None:
        navigate(href("/units/new", source=source, model=model), replace=True)
    elif ctx.triggered_id == {OWN: "source"}:
        set_props("unit-kind", {"children": _source(units.get(current_workspace(), unit_id), source)})


@callback(Input("unit-save", "n_clicks"), *FORM, prevent_initial_call=True, role="engineer")
def _save(clicks: int | None, *_: Any) -> None:
    if not clicks:
        return
    workspace, form, user = current_workspace(), Filled.read(), user_name()
    kind, values, context = connection.opened(form)
    kind(values, context).close()  # a path outside the watched folders is refused now rather than later
    name, chosen = form.own["name"] or "", form.models
    with workspace.transaction():
        described = (name, form.source, form.source_settings)
        unit_id = form.unit_id or units.add(workspace, *described, chosen[units.ANY_RECIPE], form.settings, user)
        units.update(workspace, unit_id, *described, form.settings)
        before = units.get(workspace, unit_id).models
        for recipe in [*chosen, *(before.keys() - chosen.keys())]:
            if chosen.get(recipe) != before.get(recipe):
                units.deploy(workspace, unit_id, chosen.get(recipe), user, recipe)
                label = models.get(workspace, chosen[recipe]).label if recipe in chosen else "no model"
                record("deployed model", f"{label} on {name} {recipe}".strip())
        record("changed unit" if form.unit_id else "added unit", name)
    navigate(href("/unit", id=unit_id))


@callback(
    Input("unit-delete", "submit_n_clicks"), State("unit-edited", "data"), prevent_initial_call=True, role="engineer"
)
def _delete(clicks: int | None, unit_id: int) -> None:
    if clicks:
        name = units.get(current_workspace(), unit_id).name
        units.delete(current_workspace(), unit_id)
        record("deleted unit", name)
        navigate("/")
