"""The one-click demo."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import MATCH, Input, Output, ctx

from fdd_core.workspace import demo, fitting, jobs
from fdd_web.access import allowed, callback, record
from fdd_web.context import current_workspace, href, navigate
from fdd_web.widgets import button

KIND = "demo"


def demo_button(name: str = "kneader", words: str = "Load the demo plant", primary: bool = True) -> dbc.Button:
    """Loads one of demo.PLANTS and opens its faulty data in the monitor."""
    if allowed("engineer") and not demo.find(current_workspace(), name):
        jobs.get_ready(current_workspace(), KIND, fitting.rehearse)
    return button(words, {"demo": name}, "engineer", "play-circle", primary, className="opens-monitor")


@callback(
    Output({"demo": MATCH}, "disabled"), Input({"demo": MATCH}, "n_clicks"), prevent_initial_call=True, role="engineer"
)
def _open_demo(clicks: Any) -> bool:
    if not clicks:
        return False
    workspace, name = current_workspace(), ctx.triggered_id["demo"]
    if demo.find(workspace, name):
        navigate(href("/monitor", demo=name))
    else:
        navigate(href("/demo", job=jobs.start(workspace, KIND, "Loading the demo", demo.load_as_job, name=name)))
        record("loaded demo", name)
    return True
