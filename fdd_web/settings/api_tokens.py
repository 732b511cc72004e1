"""Tokens for other systems."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, dcc, html
from flask import request

from fdd_core.live.sources.push import PushSource
from fdd_core.live.units import names as unit_names
from fdd_web.access import callback, record, tokens
from fdd_web.context import current_workspace, refresh, whole_number
from fdd_web.settings.parts import confirmed_button, list_and_form, pressed, rows_table
from fdd_web.widgets import empty_state, field, local_time, panel

READ = "read"


def layout() -> dbc.Row:
    units = unit_names(current_workspace())
    pushed = current_workspace().query("SELECT id FROM units WHERE source = ? ORDER BY name", (PushSource.name,))
    uses = [{"label": _use(unit, units), "value": str(unit or READ)} for unit in [None, *(row[0] for row in pushed)]]
    return list_and_form(
        [html.Div(id="token-made"), panel(None, html.Div(_listed(), id="token-list"))],
        "Make a token",
        field("Name", dbc.Input(id="token-name", value="", placeholder="The system that will use it")),
        field("It may", dbc.Select(uses, READ, id="token-use"), "To push, a unit needs HTTP push as its source."),
        dbc.Button("Make token", id="token-add"),
    )


def _use(unit_id: int | None, units: dict[int, str]) -> str:
    return f"Push values to {units.get(unit_id, 'a deleted unit')}" if unit_id else "Read unit states and alarms"


def _listed() -> Any:
    units = unit_names(current_workspace())
    rows = [
        [
            token.name,
            _use(token.unit_id, units),
            local_time(token.created),
            confirmed_button(
                "Revoke", token.name, "It stops working at once.", {"type": "token-revoke", "key": token.name}
            ),
        ]
        for token in tokens.listed(current_workspace())
    ]
    advice = "A token lets another system read unit states and alarms, or push values to one unit."
    return rows_table(["Token", "It may", "Made", ""], rows) if rows else empty_state("No tokens", advice, symbol="key")


def _made(secret: str, unit_id: int | None) -> html.Section:
    call = f'curl -H "Authorization: Bearer {secret}" {request.host_url}api/v1/units'
    if unit_id:
        call += f"/{unit_id}/samples --data-binary @sample.json"
    return panel(
        "Copy the token now: it is shown only once",
        html.P(
            [html.Code(secret, id="token-secret"), dcc.Clipboard(content=secret, title="Copy")], className="actions"
        ),
        html.Div('With {"Temperature": 71.5} in sample.json:' if unit_id else "To try it:", className="quiet"),
        html.Code(call),
        className="new-token",
    )


@callback(
    Output("token-made", "children"),
    Output("token-list", "children"),
    Output("token-name", "value"),
    Input("token-add", "n_clicks"),
    State("token-name", "value"),
    State("token-use", "value"),
    prevent_initial_call=True,
    role="engineer",
)
def add(_clicks: int, name: str, use: str) -> tuple[Any, Any, str]:
    unit_id = None if use == READ else whole_number(use)
    secret = tokens.create(current_workspace(), name, unit_id)
    record("made token", f"{name} ({_use(unit_id, unit_names(current_workspace()))})")
    return _made(secret, unit_id), _listed(), ""


@callback(Input({"type": "token-revoke", "key": ALL}, "submit_n_clicks"), prevent_initial_call=True, role="engineer")
def revoke(_clicks: list[int]) -> None:
    name = pressed()
    tokens.revoke(current_workspace(), name)
    record("revoked token", name)
    refresh()
