"""Who may call what. Every callback and route declares it here; the gate denies whatever has not."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args

import dash
from dash._callback import GLOBAL_CALLBACK_LIST

Role = Literal["viewer", "operator", "engineer"]
Rule = Role | Literal["public", "token", "push"]
ROLES: tuple[Role, ...] = get_args(Role)  # each may do all that the ones before it may
ROLE_HELP: dict[Role, str] = {
    "viewer": "sees units, alarms, data and models",
    "operator": "also acknowledges, shelves and comments on alarms",
    "engineer": "also imports, fits, deploys, deletes and changes settings",
}
View = TypeVar("View", bound=Callable[..., Any])

# By the id under which a browser asks for a callback. Dash itself declares the one that routes between pages.
CALLBACK_ROLES: dict[str, Role] = {".._pages_content.children..._pages_store.data..": "viewer"}

_DASH_PAGES = {"/", "/<path:path>", "/_dash-layout", "/_dash-dependencies", "/_reload-hash"}
_DASH_FILES = {"/_dash-component-suites/<string:package_name>/<path:fingerprinted_path>", "/_favicon.ico"}
CALLBACK_ENDPOINT = "/_dash-update-component"


def callback(*dash_args: Any, role: Role, **kwargs: Any) -> Callable[[View], View]:
    """`dash.callback`, for those who have at least `role`."""
    register: Any = dash.callback(*dash_args, **kwargs)
    CALLBACK_ROLES[GLOBAL_CALLBACK_LIST[-1]["output"]] = role
    return register


def requires(rule: Rule) -> Callable[[View], View]:
    """Declare who may call a Flask view: a least role, the "public", viewers and holders of a reading "token", or
    the holder of the token that may "push" to the view's `unit_id`."""

    def declare(view: View) -> View:
        view.access_rule = rule  # type: ignore[attr-defined]
        return view

    return declare


def rule_of(endpoint: str, view: Callable[..., Any]) -> Rule | None:
    """Who may call a route; None if nobody said."""
    if endpoint in _DASH_PAGES or endpoint == CALLBACK_ENDPOINT:
        return "viewer"
    if endpoint in _DASH_FILES or endpoint.rpartition(".")[2] == "static":
        return "public"  # scripts and styles, which hold no data and which the sign-in page needs
    return getattr(view, "access_rule", None)
