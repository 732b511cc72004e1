"""Accounts and their roles."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, ctx, dcc, html, no_update

from fdd_core.errors import InputError
from fdd_web.access import accounts, audit, callback, record, user_name
from fdd_web.access.accounts import SHORTEST_PASSWORD, Account
from fdd_web.access.rules import ROLE_HELP, ROLES
from fdd_web.context import current_workspace, href, notify, refresh
from fdd_web.settings.parts import confirmed_button, list_and_form, password_input, pressed, row_button, rows_table
from fdd_web.widgets import empty_state, field, panel

PASSWORD_HINT = f"At least {SHORTEST_PASSWORD} characters."


def layout() -> dbc.Row:
    rows = [_row(account) for account in accounts.listed(current_workspace())]
    advice = "Only this computer can open FDD. To share it, add an account for yourself; then everybody must sign in."
    listed = (
        rows_table(["Account", "Role", "New password", ""], rows)
        if rows
        else empty_state("There is no sign-in yet", advice, symbol="people")
    )
    roles = [html.Div([html.B(f"{role}: "), words]) for role, words in ROLE_HELP.items()]
    return list_and_form(
        panel(None, listed),
        "Add an account",
        field("Name", dbc.Input(id="account-name", value="", autoComplete="off")),
        field("Role", dbc.Select(list(ROLES), "viewer" if rows else "engineer", id="account-role"), roles),
        field("Password", password_input("account-password"), PASSWORD_HINT),
        field("Password again", password_input("account-again")),
        dbc.Button("Add account", id="account-add"),
        dcc.Location(id="account-leave", refresh=True),
    )


def confirmed(password: str, again: str) -> str:
    if password != again:
        raise InputError("The two passwords differ. Type them again.")
    return password


def _row(account: Account) -> list[Any]:
    name = account.name
    if name == user_name():  # nobody can lock themselves out from here
        return [f"{name} (you)", account.role, dcc.Link("Change yours", href="/account"), None]
    password = [
        password_input({"type": "account-new-password", "key": name}, size="sm", placeholder="Type one"),
        row_button("Set password", name, id={"type": "account-reset", "key": name}),
    ]
    return [
        name,
        dbc.Select(list(ROLES), account.role, id={"type": "account-role", "key": name}, size="sm"),
        html.Div(password, className="actions"),
        confirmed_button("Remove", name, "They are signed out at once.", {"type": "account-remove", "key": name}),
    ]


@callback(
    Output("account-leave", "href"),
    Input("account-add", "n_clicks"),
    State("account-name", "value"),
    State("account-role", "value"),
    State("account-password", "value"),
    State("account-again", "value"),
    prevent_initial_call=True,
    role="engineer",
)
def add(_clicks: int, name: str, role: str, password: str, again: str) -> Any:
    workspace = current_workspace()
    who, is_first = user_name(), not accounts.exist(workspace)  # the first account ends the local user's rights
    accounts.add(workspace, name.strip(), role, confirmed(password, again))
    audit.add(workspace, who, "added account", f"{name.strip()} ({role})")
    if is_first:
        return href("/login", next=href("/settings", tab="accounts"))
    refresh()
    return no_update


@callback(Input({"type": "account-role", "key": ALL}, "value"), prevent_initial_call=True, role="engineer")
def set_role(_roles: list[str]) -> None:
    name, role = pressed(), ctx.triggered[0]["value"]
    if accounts.get(current_workspace(), name).role != role:
        accounts.set_role(current_workspace(), name, role)
        record("set the role of", f"{name} ({role})")
        notify(f"{name} now has the role {role}.")


@callback(
    Input({"type": "account-reset", "key": ALL}, "n_clicks"),
    State({"type": "account-new-password", "key": ALL}, "value"),
    prevent_initial_call=True,
    role="engineer",
)
def set_password(_clicks: list[int], _passwords: list[str]) -> None:
    name = pressed()
    typed = {state["id"]["key"]: state.get("value") for state in ctx.states_list[0]}
    accounts.set_password(current_workspace(), name, typed[name] or "")
    record("set the password of", name)
    notify(f"{name} has a new password, and is signed out everywhere.")
    refresh()


@callback(Input({"type": "account-remove", "key": ALL}, "submit_n_clicks"), prevent_initial_call=True, role="engineer")
def remove(_clicks: list[int]) -> None:
    name = pressed()
    accounts.remove(current_workspace(), name)
    record("removed account", name)
    refresh()
