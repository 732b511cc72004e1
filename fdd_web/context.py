"""What a layout, callback or route can reach: the workspace, and the browser's address and message corner."""

import logging
import time
from typing import Any
from urllib.parse import urlencode

from dash import set_props
from flask import Flask, current_app

from fdd_core.errors import InputError
from fdd_core.workspace.workspace import Workspace


def attach(server: Flask, workspace: Workspace) -> None:
    server.config["WORKSPACE"] = workspace


def current_workspace() -> Workspace:
    return current_app.config["WORKSPACE"]


def href(path: str, **query: Any) -> str:
    """An address with the query values that are not None, escaped."""
    given = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
    return f"{path}?{given}" if given else path


def whole_number(text: Any) -> int:
    """An id or position from an address."""
    if not (str(text).isdecimal() and len(str(text)) < 19):
        raise InputError(f"This link is damaged: {text!r} should be a number. Start again from the menu.")
    return int(text)


def navigate(address: str, replace: bool = False) -> None:
    """From a callback: go to another page. With `replace`, the Back button skips this one."""
    set_props("navigation", {"data": {"address": address, "replace": replace, "at": time.time()}})


def refresh() -> None:
    """From a callback: build the current page anew."""
    set_props("refresh", {"data": time.time()})


def notify(text: str, problem: bool = False) -> None:
    """From a callback: a message in the corner. A problem stays until it is closed; raising InputError shows one."""
    style = {"icon": "danger", "header": "Not done"} if problem else {"icon": "success", "header": "Done"}
    set_props("message", {"children": text, "is_open": True, "duration": None if problem else 4000, **style})


def explain(error: Exception) -> str:
    """What to tell the user. Anything but a refusal of their input goes to the log too."""
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger(__name__).error("A request failed", exc_info=error)
    if isinstance(error, OSError):
        return f"A file could not be read or written: {error.strerror}."
    return "FDD ran into a fault of its own. Try again; the server's log has the details."
