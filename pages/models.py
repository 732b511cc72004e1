"""The list of models."""

from typing import Any

import dash

from fdd_core.workspace import datasets, fitting, jobs, models
from fdd_web.context import current_workspace, href
from fdd_web.demo import demo_button
from fdd_web.job_progress import job_progress
from fdd_web.models.files import summary_address
from fdd_web.tables import column, table
from fdd_web.widgets import button, empty_state, link_button, local_time, page_header

dash.register_page(__name__, path="/models", name="Models", nav="top", order=4, icon="box")

COLUMNS = [
    column("name", "Model", link="summary", flex=2, filter=True),
    column("method", "Method"),
    column("data", "Training data", flex=2),
    column("tags", "Tags", number=",", maxWidth=90),
    column("rate", "False alarms to expect", number=".1%", minWidth=190),
    column("added", "Added", minWidth=160),
    column("open", "", link="monitor", sortable=False, maxWidth=100),
]


def layout() -> list[Any]:
    workspace = current_workspace()
    upload = button("Upload", "upload-model", "engineer", "upload")
    fit = link_button("Fit a model", "/models/new", "plus-lg", primary=True)
    header = page_header("Models", upload, fit, lead="A model learns normal operation from good data.")
    fits = [job_progress(job.id) for job in jobs.running(workspace, fitting.KIND)]
    names = {data.id: data.name for data in datasets.records(workspace)}
    rows = [_row(record, names) for record in models.records(workspace)]
    if not rows and not fits:
        advice = "Fit one on data of normal operation, upload a model file, or try a simulated plant."
        return [header, empty_state("There is no model yet", advice, demo_button(primary=False), symbol="box")]
    return [header, *fits, table(rows, COLUMNS, id="model-list") if rows else None]


def _row(record: models.ModelRecord, data_names: dict[int, str]) -> dict[str, Any]:
    return {
        "name": record.label,
        "summary": summary_address(record.id),
        "method": record.method,
        "data": data_names.get(record.dataset_id, "(deleted)") if record.dataset_id else "(uploaded)",
        "tags": len(record.tags),
        "rate": record.false_alarm_rate,
        "added": local_time(record.created),
        "open": "Monitor",
        "monitor": href("/monitor", model=record.id),
    }
