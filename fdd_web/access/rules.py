"""Who may call what. Every callback and route declares it here; the gate denies whatever has not."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

import dash
from dash._callback import GLOBAL_CALLBACK_LIST

Role = Literal["viewer", "operator", "engineer"]
Rule = Role | Literal["public", "token"]
View = TypeVar("View", bound=Callable[..., Any])

# By the id under which a browser asks for a callback. Dash itself declares the one that routes between pages.
CALLBACK_ROLES: dict[str, Role] = {".._pages_content.children..._pages_store.data..": "viewer"}


def callback(*dash_args: Any, role: Role, **kwargs: Any) -> Callable[[View], View]:
    """`dash.callback`, for those who have at least `role`."""
    register = dash.callback(*dash_args, **kwargs)
    CALLBACK_ROLES[GLOBAL_CALLBACK_LIST[-1]["output"]] = role
    return register


def requires(rule: Rule) -> Callable[[View], View]:
    """Declare who may call a Flask view: a least role, holders of an API "token", or the "public"."""

    def declare(view: View) -> View:
        view.access_rule = rule  # type: ignore[attr-defined]
        return view

    return declare
