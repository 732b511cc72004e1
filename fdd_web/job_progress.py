"""A job's progress bar and Cancel button. Keep the job's id in the page's address, and it survives a reload."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import MATCH, Input, Output, State, ctx, dcc, html

from fdd_core.errors import InputError
from fdd_core.workspace import jobs
from fdd_web.access import callback, record
from fdd_web.context import current_workspace, navigate, refresh, whole_number
from fdd_web.widgets import button


def job_of(kind: str, job: str | None) -> jobs.Job | None:
    """The job that a page's address names."""
    found = jobs.get(current_workspace(), whole_number(job)) if job else None
    if found and found.kind != kind:
        raise InputError("This link is to other work. Start again from the menu.")
    return found


def job_progress(job_id: int, then: str | None = None) -> html.Div:
    """When the job is done the browser goes to `then`, in which {result} stands for the job's result.

    Without `then`, and when the job fails or is cancelled, the page is built anew: its layout should look at the
    job's state. For a job that failed or was cancelled, this shows why.
    """
    job = jobs.get(current_workspace(), job_id)
    if job.gave_up:
        colour = "danger" if job.state == "failed" else "secondary"
        return html.Div(dbc.Alert([html.Strong(f"{job.title}: "), job.message], color=colour), className="job-ended")
    cancel = button("Cancel", _id("cancel", job_id), "engineer", size="sm")
    return html.Div(
        [
            html.Div([html.H2(job.title), cancel], className="panel-head"),
            html.Div(_bar(job), id=_id("bar", job_id), role="status"),
            dcc.Interval(id=_id("tick", job_id), interval=300),
            dcc.Store(id=_id("then", job_id), data=then),
        ],
        className="panel job-progress",
    )


def _id(part: str, job_id: Any) -> dict[str, Any]:
    return {"job-part": part, "job": job_id}


def _bar(job: jobs.Job) -> list[Any]:
    bar = dbc.Progress(value=max(4, 100 * job.fraction), striped=True, animated=True)
    return [bar, html.Div(job.message or "Working…", className="quiet mt-2")]


@callback(
    Output(_id("bar", MATCH), "children"),
    Output(_id("tick", MATCH), "max_intervals"),
    Input(_id("tick", MATCH), "n_intervals"),
    State(_id("tick", MATCH), "id"),
    State(_id("then", MATCH), "data"),
    running=[(Output(_id("tick", MATCH), "disabled"), True, False)],
    prevent_initial_call=True,
    role="viewer",
)
def _follow(_ticks: int, tick: dict[str, Any], then: str | None) -> tuple[list[Any], int]:
    job = jobs.get(current_workspace(), tick["job"])
    if job.state == "done" and then:
        navigate(then.replace("{result}", str(job.result)), replace=True)
    elif job.state != "running":
        refresh()
    return _bar(job), -1 if job.state == "running" else 0


@callback(
    Output(_id("cancel", MATCH), "disabled"),
    Input(_id("cancel", MATCH), "n_clicks"),
    prevent_initial_call=True,
    role="engineer",
)
def _cancel(clicks: int | None) -> bool:
    if clicks:
        job = jobs.get(current_workspace(), ctx.triggered_id["job"])
        jobs.cancel(current_workspace(), job.id)
        record("cancelled", job.title)
    return bool(clicks)
