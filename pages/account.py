"""The signed-in user's own page: sign out, or change the password."""

from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import Input, State, html

from fdd_web.access import accounts, callback, login, record, user_name
from fdd_web.access.identity import signed_in_account
from fdd_web.access.rules import ROLE_HELP, ROLES
from fdd_web.context import current_workspace, href, notify, refresh
from fdd_web.settings.parts import password_input
from fdd_web.settings.people import PASSWORD_HINT, confirmed
from fdd_web.widgets import empty_state, field, icon, link_button, page_header, panel

dash.register_page(__name__, path="/account", name="Your account")


def layout() -> Any:
    account = signed_in_account()
    if account is None:
        add = link_button("Add an account", href("/settings", tab="accounts"), primary=True)
        return empty_state("There is no sign-in", "Only this computer can open FDD.", add, symbol="person")
    button = html.Button([icon("box-arrow-right"), "Sign out"], className="btn btn-primary")
    rights = "; ".join(ROLE_HELP[role] for role in ROLES[: ROLES.index(account.role) + 1])
    form = panel(
        "Change your password",
        field("Present password", password_input("own-present", new=False)),
        field("New password", password_input("own-new"), PASSWORD_HINT),
        field("New password again", password_input("own-again")),
        dbc.Button("Change password", id="own-change", color="secondary", outline=True),
    )
    sign_out = html.Form(button, action="/logout", method="POST")
    return [
        page_header(account.name, sign_out, lead=f"The role {account.role} {rights}."),
        dbc.Row(dbc.Col(form, lg=4)),
    ]


@callback(
    Input("own-change", "n_clicks"),
    State("own-present", "value"),
    State("own-new", "value"),
    State("own-again", "value"),
    prevent_initial_call=True,
    role="viewer",
)
def change_own_password(_clicks: int, present: str, new: str, again: str) -> None:
    account = login.check_password(user_name(), present)
    accounts.set_password(current_workspace(), account.name, confirmed(new, again))
    login.sign_in(account)
    record("set the password of", account.name)
    notify("Your password is changed, and your other browsers are signed out.")
    refresh()
