"""The unit form's "test connection", its table of tags, and the tag browser."""

from collections.abc import Iterable
from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, dcc, html, set_props

from fdd_core.errors import InputError
from fdd_core.live import units
from fdd_core.live.names import LABELS, TagNames
from fdd_core.live.probe import Probe, probe
from fdd_core.live.settings import UnitSettings
from fdd_core.live.sources import source_kind
from fdd_core.live.sources.base import Context
from fdd_core.workspace import models
from fdd_web.access import callback
from fdd_web.context import current_workspace
from fdd_web.live.form_fields import CUT, FORM, MAP, SOURCE, Filled, text_input
from fdd_web.live.routes import watched_folders
from fdd_web.live.words import moment
from fdd_web.settings.parts import pressed
from fdd_web.widgets import icon, panel, status

SMALL: dict[str, Any] = {"color": "secondary", "outline": True, "size": "sm"}


def wanted_tags(model_ids: Iterable[int]) -> list[str]:
    return list(dict.fromkeys(tag for it in model_ids for tag in models.get(current_workspace(), it).tags))


def _used_tags(model_ids: Iterable[int], settings: UnitSettings) -> list[str]:
    return [tag for tag in dict.fromkeys([*wanted_tags(model_ids), *settings.steering_tags]) if tag not in LABELS]


def connection_panel(unit: units.Unit) -> html.Section:
    advice = html.P("Test the connection to see its values. Tags of the same name need no mapping.", className="quiet")
    table = _tag_table(_used_tags(unit.models.values(), unit.settings), unit.settings.tag_map, None)
    test = dbc.Button([icon("plug"), "Test connection"], id="unit-test", **SMALL)
    return panel("Tags", dbc.Spinner(html.Div([advice, table], id="unit-tested"), delay_show=300), tools=test)


def _tag_table(tags: list[str], tag_map: dict[str, str], tested: Probe | None) -> html.Div:
    found = tested.match(tags, tag_map) if tested else {}
    rows = []
    for tag in [*tags, *LABELS]:
        name = text_input(MAP, tag, found.get(tag, tag_map.get(tag, tag)), size="sm", list="source-tags")
        label = html.Label([html.Span(f"In the source: {tag}", className="visually-hidden"), name], className="w-100")
        value = _value(tested, tag, found) if tested and tested.values else ""
        rows.append(html.Tr([html.Td(f"{tag} (if any)" if tag in LABELS else tag), html.Td(label), html.Td(value)]))
    head = html.Thead(html.Tr([html.Th(words) for words in ("Tag", "In the source", "Value now")]))
    offered = html.Datalist([html.Option(value=tag) for tag in (tested.values if tested else ())], id="source-tags")
    return html.Div([dbc.Table([head, html.Tbody(rows)], size="sm"), offered], className="tag-map")


def _value(tested: Probe, tag: str, found: dict[str, str]) -> Any:
    if tag in found:
        value = tested.values[found[tag]]
        return (
            status("No good value", "warning")
            if value is None
            else f"{value:g}"
            if type(value) is float
            else str(value)
        )
    if tag in LABELS:
        return ""
    guess = tested.lookalike(tag, found.values())
    return [status("Not found", "warning"), html.Div(f"Is it {guess}?", className="quiet") if guess else None]


def opened(form: Filled) -> tuple[Any, dict[str, Any], Context]:
    """The kind of source, its checked values, and a context for trying it."""
    workspace, kind, settings = current_workspace(), source_kind(form.source), form.settings
    values = kind.check(units.with_secrets(workspace, form.unit_id, form.source, form.source_settings))
    names = TagNames(_used_tags(form.models.values(), settings), settings.tag_map)
    period = models.load(workspace, next(iter(form.models.values()))).period or settings.period
    return kind, values, Context(workspace, form.unit_id, names.at_source, period, watched_folders(), testing=True)


@callback(
    Output("unit-tested", "children"), Input("unit-test", "n_clicks"), *FORM, prevent_initial_call=True, role="engineer"
)
def _test(*_: Any) -> list[Any]:
    form = Filled.read()
    tags, tag_map = _used_tags(form.models.values(), form.settings), form.settings.tag_map
    try:
        tested = probe(*opened(form))
    except InputError as refusal:
        return [dbc.Alert(str(refusal), color="warning", className="py-2"), _tag_table(tags, tag_map, None)]
    for key in form.cutting:
        if key.endswith("tag"):
            set_props({CUT: key}, {"options": sorted({*tested.values, *tags, form.cutting[key] or tags[0]})})
    found = len(tested.match(tags, tag_map).keys() & tags)
    words = f"{found} of the unit's {len(tags)} tags were found." if tested.values else "No values have come."
    newest = f" The newest values are of {moment(tested.time)}." if tested.time else ""
    refused = "".join(f" Refused as {reason}: {count}." for reason, count in tested.refused.items())
    colour = "secondary" if found == len(tags) else "warning"
    told = dbc.Alert(f"{tested.status.text} {words}{newest}{refused}", color=colour, className="py-2")
    return [told, _tag_table(tags, tag_map, tested)]


def browser() -> html.Div:
    start = dbc.Button([icon("diagram-3"), "Browse for tags"], id={"type": "unit-node", "key": "top"}, **SMALL)
    return html.Div([start, html.Div(id="unit-nodes", className="tag-browser"), dcc.Store(id="unit-trail", data=[])])


@callback(
    Input({"type": "unit-node", "key": ALL}, "n_clicks"),
    State("unit-trail", "data"),
    *FORM,
    prevent_initial_call=True,
    role="engineer",
)
def _browse(_clicks: list[int], trail: list[str], *_: Any) -> None:
    """A key is "top", "up", "open ID" or "pick ID". The trail holds the folders on the way down."""
    action, _space, node = pressed().partition(" ")
    form = Filled.read()
    kind, values, context = opened(form)
    if action == "pick":
        lines = dict.fromkeys([*(form.source_settings[kind.browses_into] or "").splitlines(), node])
        set_props({SOURCE: kind.browses_into}, {"value": "\n".join(lines)})
        return
    trail = {"top": [], "up": trail[:-1], "open": [*trail, node]}[action]
    entries = {"up": ("arrow-90deg-up", "Up")} if trail else {}
    for entry in kind.browse(values, context, trail[-1] if trail else None):
        entries[f"{'open' if entry.is_folder else 'pick'} {entry.id}"] = (
            "folder" if entry.is_folder else "plus",
            entry.label,
        )
    buttons = [
        dbc.Button([icon(symbol), label], id={"type": "unit-node", "key": key}, **SMALL)
        for key, (symbol, label) in entries.items()
    ]
    set_props("unit-nodes", {"children": buttons})
    set_props("unit-trail", {"data": trail})
