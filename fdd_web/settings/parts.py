"""What the tabs share: a short list with buttons in its rows, and beside it a form that adds to it."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import ctx, dcc, html
from dash.exceptions import PreventUpdate

from fdd_web.widgets import aria, panel, plain_table


def list_and_form(listed: Any, title: str, *form: Any) -> dbc.Row:
    return dbc.Row([dbc.Col(listed, lg=8), dbc.Col(panel(title, *form), lg=4)], className="g-3")


def rows_table(headers: list[str], rows: list[list[Any]]) -> dbc.Table:
    return plain_table(headers, rows, className="settings-table")


def row_button(words: str, subject: str, **props: Any) -> html.Button:
    label = aria(label=f"{words}: {subject}")
    return html.Button(words, className="btn btn-sm btn-outline-secondary", **label, **props)


def confirmed_button(words: str, subject: str, consequence: str, id: dict[str, Any]) -> dcc.ConfirmDialogProvider:
    return dcc.ConfirmDialogProvider(row_button(words, subject), id=id, message=f"{words} {subject}? {consequence}")


def pressed() -> Any:
    """The key in the id of the row's control that was used. Dash also calls back when rows merely appear."""
    if len(ctx.triggered) != 1 or not ctx.triggered[0]["value"] or ctx.triggered_id is None:
        raise PreventUpdate
    return ctx.triggered_id["key"]


def password_input(id: str | dict[str, Any], new: bool = True, **props: Any) -> dbc.Input:
    completion = "new-password" if new else "current-password"
    return dbc.Input(id=id, type="password", value="", autoComplete=completion, **props)
