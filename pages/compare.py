"""Which model should I trust on my plant?"""

from typing import Any

import dash
import dash_bootstrap_components as dbc

from fdd_core.workspace import comparisons, jobs, models
from fdd_web.compare.form import form
from fdd_web.compare.result import result
from fdd_web.context import current_workspace, href, whole_number
from fdd_web.demo import demo_button
from fdd_web.job_progress import job_of, job_progress
from fdd_web.widgets import empty_state, link_button, local_time, page_header

dash.register_page(__name__, path="/compare", name="Compare", nav="top", order=5, icon="bar-chart-steps")


def layout(id: str | None = None, job: str | None = None, like: str | None = None, model: str | None = None) -> Any:
    """`id` shows a result; `like` fills the form as an earlier one was, and `model` starts it with that model."""
    workspace = current_workspace()
    if id:
        return result(whole_number(id))
    if not models.records(workspace):
        advice = "Fit two or more models on the same tags, holding some good batches back, and test them here."
        return empty_state(
            "There is no model to compare", advice, demo_button(), link_button("Fit a model", "/models/new")
        )
    lead = "Which model should you trust? Test them side by side on data that none of them was trained on."
    header = page_header("Compare models", *_earlier(), lead=lead)
    if comparing := job_of(comparisons.KIND, job):
        progress = job_progress(comparing.id, then="/compare?id={result}")
        return [header, progress, form(comparing.arguments) if comparing.gave_up else None]
    if like:
        return [header, form(comparisons.request(workspace, whole_number(like)))]
    return [header, form({"model_ids": [whole_number(model)]} if model else {})]


def _earlier() -> list[dbc.DropdownMenu]:
    workspace = current_workspace()
    links = {href("/compare", job=it.id): "Running now…" for it in jobs.running(workspace, comparisons.KIND)}
    for it in comparisons.records(workspace):
        links[href("/compare", id=it.id)] = f"{local_time(it.created)} · {it.title}"
    items = [dbc.DropdownMenuItem(words, href=address, className="compare-earlier") for address, words in links.items()]
    menu = dbc.DropdownMenu(items, label="Earlier comparisons", color="outline-secondary", align_end=True)
    return [menu] if items else []
