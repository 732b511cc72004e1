"""The frame around every page: navigation, theme, and how errors are shown.

A page joins the navigation through its own registration:

    dash.register_page(__name__, path="/data", name="Data", nav="top", order=3, icon="table")

`nav` is "top", "side" or absent; `icon` is a Bootstrap icon; `role` hides the link from those below it.
A layout gets the query values that it names, as text, and may raise InputError.
"""

import inspect
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import ClientsideFunction, Dash, Input, dcc, html
from flask import Blueprint, Response, has_request_context, request, send_from_directory

from fdd_web.access import allowed, requires
from fdd_web.access.identity import signed_in_account
from fdd_web.context import explain, notify
from fdd_web.widgets import error_state, icon

STYLESHEETS: list[Any] = ["/bootstrap/css/bootstrap.min.css", "/bootstrap/css/font/bootstrap-icons.min.css"]
ROUTING_INPUTS: dict[str, Any] = {"_refresh": Input("refresh", "data")}

routes = Blueprint("shell", __name__)


@routes.get("/bootstrap/<path:name>")
@requires("public")
def bootstrap(name: str) -> Response:
    """Bootstrap as the Bootstrap-Flask package ships it, so that no page needs the internet."""
    package = find_spec("flask_bootstrap")
    assert package and package.origin
    return send_from_directory(Path(package.origin).parent / "static" / "bootstrap5", name, max_age=86400)


def install(app: Dash) -> None:
    for page in dash.page_registry.values():
        page["title"] = f"{page['name']} · FDD"
        if callable(page["layout"]):
            page["layout"] = _guarded(page["layout"])
    app.layout = _frame
    app.server.after_request(_cache_scripts)
    app.clientside_callback(ClientsideFunction("shell", "navigate"), Input("navigation", "data"))


def _cache_scripts(response: Response) -> Response:
    """Megabytes of scripts are fetched and compiled once. An asset's address changes when the file does."""
    if request.path.startswith("/assets/") and "m" in request.args and response.status_code in (200, 304):
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
    elif request.path.startswith("/_dash-component-suites/") and response.status_code == 304:
        response.headers["Cache-Control"] = "no-cache"
    return response


def show_error(error: Exception) -> None:
    """Dash's handler for whatever a callback raises. The outputs stay as they were."""
    notify(explain(error), problem=True)


def _guarded(layout: Callable[..., Any]) -> Callable[..., Any]:
    parameters = inspect.signature(layout).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())

    def guarded(_refresh: Any = None, **query: Any) -> Any:
        try:
            return layout(**{name: value for name, value in query.items() if takes_any or name in parameters})
        except Exception as error:
            return error_state(explain(error))

    return guarded


def _links(place: str) -> list[dbc.NavLink]:
    return [
        dbc.NavLink(
            [icon(page.get("icon", "dot")), page["name"]],
            href=page["path"],
            active="exact" if page["path"] == "/" else "partial",
        )
        for page in dash.page_registry.values()
        if page.get("nav") == place and ("role" not in page or (has_request_context() and allowed(page["role"])))
    ]


def _frame() -> html.Div:
    theme = html.Button(icon("circle-half"), id="theme-switch", className="nav-link", title="Light or dark")
    account = signed_in_account()
    who = dbc.NavLink([icon("person"), account.name], href="/account", active="exact") if account else None
    bar = [
        dcc.Link([icon("activity"), "FDD"], href="/", className="brand"),
        dbc.Nav(_links("top")),
        dbc.Nav([*_links("side"), who, theme], className="ms-auto side"),
    ]
    return html.Div(
        [
            html.Header(bar, className="top-bar"),
            html.Main(dash.page_container),
            dbc.Toast(id="message", is_open=False, dismissable=True, className="corner-message"),
            dcc.Store(id="navigation"),
            dcc.Store(id="refresh"),
        ]
    )
