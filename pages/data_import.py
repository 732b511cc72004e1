"""Importing an upload: the import screen, and then the import's progress."""

from typing import Any

import dash

from fdd_core.errors import InputError
from fdd_core.workspace import datasets, imports, jobs, preparation
from fdd_web.access import allowed
from fdd_web.context import current_workspace, whole_number
from fdd_web.data.import_screen import import_screen
from fdd_web.data.uploads import drop_zone
from fdd_web.job_progress import job_of, job_progress
from fdd_web.widgets import page_header

dash.register_page(__name__, path="/data/import", name="Import")

# What an appended file must share with the data set. Its separator and the like may differ.
KEPT_SETTINGS = ("day_first", "timezone", "columns", "cell_units")


def layout(upload: str = "", into: str | None = None, job: str | None = None) -> Any:
    workspace = current_workspace()
    if not allowed("engineer"):
        raise InputError("Importing needs the role engineer. Ask an engineer, or sign in with another account.")
    if importing := job_of(imports.KIND, job):
        return _progress(importing)
    if not into:
        return import_screen(upload, {})
    data = datasets.get(workspace, whole_number(into))
    earlier = [entry["profile"] for entry in imports.history(workspace, data.id)]
    start = {key: it[key] for it in earlier[-1:] for key in KEPT_SETTINGS}
    if "batch" not in preparation.uncut(workspace, data.id, []).frame:
        start["files"] = "pieces"
    return import_screen(upload, start, data.name, data.id)


def _progress(job: jobs.Job) -> list[Any]:
    given = job.arguments
    progress = job_progress(job.id, then="/data/set?data={result}&tab=tags&imported=1")
    if not job.gave_up:
        return [page_header("Import", back=("Data", "/data")), progress]
    if job.state == "cancelled":
        imports.discard(current_workspace(), given["token"])
    if given["token"] in imports.waiting(current_workspace()):
        return [progress, *import_screen(given["token"], given["profile"], given["name"], given["into"])]
    again = drop_zone("Nothing was stored. Drop the files to try again.", into=given["into"])
    return [page_header("Import", back=("Data", "/data")), progress, again]
