"""Asks the whole app for every route and callback as each kind of caller, and prints the answers as JSON.

It is a program of its own because a process can hold one Dash app. What lies behind the gate is replaced by a
marker, so nothing is fitted or deleted.
"""

import dis
import functools
import inspect
import json
import sys

from dash import Input, Output
from fdd_app.app import create_app

from fdd_core.workspace.workspace import Workspace
from fdd_web.access import accounts, record, tokens
from fdd_web.access.rules import CALLBACK_ENDPOINT, CALLBACK_ROLES, ROLES, rule_of

LET_IN = 299
PASSWORD = "three plain words"


def signed_in_callers(app, workspace):
    callers = {name: app.server.test_client() for name in ("nobody", "reading token", "pushing token", *ROLES)}
    for role in reversed(ROLES):
        accounts.add(workspace, role, role, PASSWORD)
        callers[role].post("/login", data={"name": role, "password": PASSWORD})
    for name, unit_id in (("reading token", None), ("pushing token", 1)):
        callers[name].environ_base["HTTP_AUTHORIZATION"] = f"Bearer {tokens.create(workspace, name, unit_id)}"
    return callers


def records(function, depth=3):
    """Whether it writes to the audit trail, itself or through the plain functions that it calls."""
    function = inspect.unwrap(function)
    used = [function.__globals__.get(it.argval) for it in dis.get_instructions(function) if it.opname == "LOAD_GLOBAL"]
    if any(it is record for it in used):
        return True
    return depth > 0 and any(records(it, depth - 1) for it in used if inspect.isfunction(it))


def walk(workspace):
    app = create_app(workspace)
    server, views = app.server, app.server.view_functions
    server.add_url_rule("/planted", "planted", lambda: "")
    app.callback(Output("planted", "children"), Input("planted", "title"))(lambda title: title)
    callers = signed_in_callers(app, workspace)
    for endpoint, view in views.items():
        views[endpoint] = functools.wraps(view)(lambda **_: ("", LET_IN))

    def let_in(path, **request):
        return [name for name, client in callers.items() if client.open(path, **request).status_code == LET_IN]

    for route in server.url_map.iter_rules():
        if route.endpoint == CALLBACK_ENDPOINT:
            continue
        _, path = route.build(dict.fromkeys(route.arguments, 1))
        rule = rule_of(route.endpoint, views[route.endpoint])
        for method in route.methods - {"OPTIONS", "HEAD"}:
            changes = method != "GET"
            yield {"name": f"{method} {route}", "rule": rule, "changes": changes, "let in": let_in(path, method=method)}
    for output, entry in app.callback_map.items():
        if function := entry.get("callback"):  # the others run in the browser
            yield {
                "name": "planted" if output == "planted.children" else f"{function.__module__}.{function.__name__}",
                "rule": CALLBACK_ROLES.get(output),
                "changes": records(function),
                "let in": let_in(CALLBACK_ENDPOINT, method="POST", json={"output": output}),
            }


if __name__ == "__main__":
    print(json.dumps(list(walk(Workspace(sys.argv[1])))))
