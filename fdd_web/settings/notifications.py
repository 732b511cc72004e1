"""Who is told of alarms."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, dcc, html

from fdd_core.live.alarms import PRIORITIES
from fdd_core.live.notifications import receivers, sending
from fdd_core.live.notifications.receivers import Receiver
from fdd_core.live.units import names as unit_names
from fdd_web.access import callback, record
from fdd_web.context import current_workspace, notify, refresh
from fdd_web.settings.parts import (
    confirmed_button,
    list_and_form,
    pressed,
    row_button,
    rows_table,
)
from fdd_web.widgets import empty_state, field, local_time, panel, status

EXAMPLES = {
    "E-mail": "mailtos://USER:PASSWORD@mail.plant.example?from=fdd@plant.example&to=shift@plant.example",
    "Teams": "the link of a Teams workflow that posts to a channel",
    "Webhook": "jsons://HOST/PATH",
}


def layout() -> dbc.Row:
    units = unit_names(current_workspace())
    rows = [_row(receiver, units) for receiver in receivers.listed(current_workspace())]
    advice = "Add a receiver to send each new alarm, with its diagnosis and a link, by e-mail, Teams or webhook."
    listed = (
        rows_table(["Receiver", "Units", "Priority", "Last message", ""], rows)
        if rows
        else empty_state("Nobody is notified yet", advice, symbol="bell")
    )
    examples = [html.Div([html.B(f"{name}: "), example]) for name, example in EXAMPLES.items()]
    return list_and_form(
        panel(None, listed),
        "Add a receiver",
        field("Name", dbc.Input(id="receiver-name", value="", placeholder="Night shift")),
        field(
            "Address",
            dbc.Input(id="receiver-address", value="", autoComplete="off"),
            [*examples, "It is never shown again."],
        ),
        field(
            "Units",
            dcc.Dropdown(
                [{"label": name, "value": unit} for unit, name in units.items()],
                [],
                id="receiver-units",
                multi=True,
                placeholder="All units",
            ),
        ),
        field("Priority", dbc.Select({name: _from(name) for name in PRIORITIES}, "low", id="receiver-priority")),
        dbc.Button("Add receiver", id="receiver-add"),
    )


def _from(priority: str) -> str:
    return {PRIORITIES[0]: "All alarms", PRIORITIES[-1]: "Critical only"}.get(priority, f"{priority.title()} and above")


def _row(receiver: Receiver, units: dict[int, str]) -> list[Any]:
    last: Any
    if receiver.problem:
        last = [status("Failing; FDD keeps trying", "warning"), html.Div(receiver.problem, className="quiet")]
    else:
        last = local_time(receiver.sent_at) if receiver.sent_at else "None yet"
    buttons = [
        row_button("Send a test", receiver.name, id={"type": "receiver-test", "key": receiver.id}),
        confirmed_button(
            "Remove", receiver.name, "It gets no more alarms.", {"type": "receiver-remove", "key": receiver.id}
        ),
    ]
    return [
        [receiver.name, html.Div(receiver.service, className="quiet")],
        ", ".join(units.get(unit, "a deleted unit") for unit in receiver.unit_ids) or "All",
        _from(receiver.least_priority),
        last,
        html.Div(buttons, className="actions"),
    ]


@callback(
    Input("receiver-add", "n_clicks"),
    State("receiver-name", "value"),
    State("receiver-address", "value"),
    State("receiver-units", "value"),
    State("receiver-priority", "value"),
    running=[(Output("receiver-add", "disabled"), True, False)],
    prevent_initial_call=True,
    role="engineer",
)
def add(_clicks: int, name: str, address: str, unit_ids: list[int] | None, priority: str) -> None:
    receivers.add(current_workspace(), name, address, unit_ids or [], priority)
    record("added receiver", name)
    notify(f"{name} is told of alarms from now on. Send a test to be sure.")
    refresh()


@callback(
    Input({"type": "receiver-test", "key": ALL}, "n_clicks"),
    running=[(Output({"type": "receiver-test", "key": ALL}, "disabled"), True, False)],
    prevent_initial_call=True,
    role="engineer",
)
def send_test(_clicks: list[int]) -> None:
    receiver = receivers.get(current_workspace(), pressed())
    record("sent a test to", receiver.name)
    receivers.tell(current_workspace(), receiver.id, sending.TEST)
    notify(f"{receiver.name} took the test message.")


@callback(Input({"type": "receiver-remove", "key": ALL}, "submit_n_clicks"), prevent_initial_call=True, role="engineer")
def remove(_clicks: list[int]) -> None:
    receiver = receivers.get(current_workspace(), pressed())
    receivers.remove(current_workspace(), receiver.id)
    record("removed receiver", receiver.name)
    refresh()
