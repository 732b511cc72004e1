"""The demo's kneader as a live unit."""

from fdd_core.live import units
from fdd_core.workspace import demo
from fdd_core.workspace.jobs import RunningJob

HEAD_START = 90  # samples, so that the charts have something to show


def start_as_job(job: RunningJob, user: str) -> int:
    workspace = job.workspace
    job.progress(0, "Simulating the plant")
    model_id = demo.load(workspace, "kneader", job.progress).model_id
    name = units.free_name(workspace, "Demo kneader")
    seed = 1 + len(units.names(workspace))
    return units.add(workspace, name, "simulator", {"head_start": HEAD_START, "seed": seed}, model_id, user=user)
