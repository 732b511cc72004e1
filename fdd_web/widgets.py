"""The pieces that every screen is built from."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import dash_bootstrap_components as dbc
from dash import dcc, html

from fdd_web.access import allowed
from fdd_web.access.rules import Role


def icon(name: str) -> html.I:
    """One of Bootstrap's icons, as decoration beside words."""
    return html.I(className=f"bi bi-{name}", **aria(hidden="true"))


def aria(**attributes: str) -> dict[str, Any]:
    return {f"aria-{name}": value for name, value in attributes.items()}


def page_header(title: Any, *actions: Any, lead: Any = None, back: tuple[str, str] | None = None) -> html.Div:
    """A page's title, with buttons at the right. `back` is the name and address of the page above."""
    above = dcc.Link([icon("chevron-left"), back[0]], href=back[1], className="back-link") if back else None
    words = html.Div([above, html.H1(title), html.P(lead, className="quiet") if lead else None])
    return html.Div([words, html.Div(list(actions), className="actions")], className="page-header")


def panel(title: Any, *children: Any, tools: Any = None, className: str = "", **props: Any) -> html.Section:
    head = html.Div([html.H2(title), tools], className="panel-head") if title else None
    return html.Section([head, *children], className=f"panel {className}", **props)


def button(
    words: str, name: Any, role: Role = "viewer", symbol: str | None = None, primary: bool = False, **props: Any
) -> dbc.Button:
    """Disabled for those whom the server would refuse. `name` is its id, if it needs one."""
    props["disabled"] = props.get("disabled") or not allowed(role)
    return _button(words, symbol, primary, **props | ({"id": name} if name else {}))


def link_button(words: str, address: str, symbol: str | None = None, primary: bool = False, **props: Any) -> dbc.Button:
    return _button(words, symbol, primary, href=address, **props)


def _button(words: str, symbol: str | None, primary: bool, **props: Any) -> dbc.Button:
    children = [icon(symbol), words] if symbol else words
    return dbc.Button(children, color="primary" if primary else "secondary", outline=not primary, **props)


def delete_button(name: str, question: str) -> dcc.ConfirmDialogProvider:
    """It asks first; a yes counts in its `submit_n_clicks`."""
    return dcc.ConfirmDialogProvider(button("Delete", None, "engineer", "trash"), id=name, message=question)


def plain_table(headers: Iterable[str], rows: Iterable[Iterable[Any]], **props: Any) -> dbc.Table:
    """For a few rows that need no sorting."""
    head = html.Thead(html.Tr([html.Th(header) for header in headers]))
    return dbc.Table([head, html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in rows])], **props)


def tab_bar(links: list[dbc.NavLink], tools: Any = None) -> html.Div:
    return html.Div([dbc.Nav(links), tools], className="tab-bar")


def field(label: str, control: Any, hint: Any = None) -> html.Div:
    """A labelled form control."""
    target = control.id if isinstance(getattr(control, "id", None), str) else None
    return html.Div([dbc.Label(label, html_for=target), control, dbc.FormText(hint)], className="field")


def figure_tile(label: str, value: Any, note: Any = None) -> html.Div:
    """One headline number. Put several in a Div of class "figure-tiles"."""
    parts = [html.Div(label, className="quiet"), html.Div(value, className="value"), html.Div(note, className="quiet")]
    return html.Div(parts, className="panel figure-tile")


def status(words: Any, level: str = "normal") -> html.Span:
    """A state in words, shape and colour. `level` is normal, warning, alarm or unknown."""
    shapes = {
        "normal": "check-circle",
        "warning": "exclamation-diamond-fill",
        "alarm": "exclamation-triangle-fill",
        "unknown": "question-circle",
    }
    return html.Span([icon(shapes[level]), words], className=f"status status-{level}")


def empty_state(title: str, advice: Any, *actions: Any, symbol: str = "inbox") -> html.Div:
    """Nothing to show yet: say so, and say what to do next."""
    parts = [icon(symbol), html.H2(title), html.P(advice), html.Div(list(actions), className="actions")]
    return html.Div(parts, className="empty-state")


def error_state(message: str, *actions: Any) -> html.Div:
    state = empty_state("This cannot be shown", message, *actions, symbol="exclamation-octagon")
    return html.Div(state, className="error-state", role="alert")


def local_time(seconds: float) -> str:
    """Seconds since 1970 on the server's clock."""
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
