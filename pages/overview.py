"""The plant at a glance: a tile for each unit, the worst first."""

from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import Input

from fdd_core.live import demo, units
from fdd_core.workspace import jobs
from fdd_web.access import allowed, callback, record, user_name
from fdd_web.context import current_workspace, href, navigate, whole_number
from fdd_web.demo import demo_button
from fdd_web.job_progress import job_progress
from fdd_web.live.routes import kept_fresh
from fdd_web.widgets import empty_state, icon, link_button, page_header

dash.register_page(__name__, path="/", name="Overview", nav="top", order=0, icon="grid")


def layout(job: str | None = None) -> Any:
    workspace, locked = current_workspace(), not allowed("engineer")
    if job:
        return [page_header("Overview"), job_progress(whole_number(job), then="/unit?id={result}")]
    live_demo = dbc.Button(
        [icon("broadcast"), "Start a live demo"], id="live-demo", color="secondary", outline=True, disabled=locked
    )
    if units.names(workspace):
        add = link_button("Add a unit", "/units/new", "plus-lg", disabled=locked)
        return [page_header("Overview", live_demo, add), kept_fresh("/live/tiles", className="tiles")]
    if workspace.query("SELECT 1 FROM models LIMIT 1"):
        advice = "A unit feeds a model with live data, and is watched day and night whether or not a browser is open."
        add = link_button("Add a unit", "/units/new", "plus-lg", primary=True, disabled=locked)
        return empty_state(
            "No unit is monitored yet", advice, add, live_demo, demo_button(primary=False), symbol="grid"
        )
    advice = (
        "FDD learns from good batches how your plant normally runs, and then says when it strays and which tag is to "
        "blame. Try it on a simulated kneader, or start with your own data."
    )
    own = link_button("Import your data", "/data", "upload")
    return empty_state("Welcome to FDD", advice, demo_button(), live_demo, own, symbol="activity")


@callback(Input("live-demo", "n_clicks"), prevent_initial_call=True, role="engineer")
def _start_demo(clicks: int | None) -> None:
    if clicks:
        job = jobs.start(current_workspace(), "demo", "Starting the live demo", demo.start_as_job, user=user_name())
        record("added unit", "live demo")
        navigate(href("/", job=job))
