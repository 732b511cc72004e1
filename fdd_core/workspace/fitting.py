"""Fitting a model on a stored data set, as a job.

Settings hold `method`, and any of `tags`, `batches`, `quality` (columns), `quality_table` (the id of a data set with
a row per batch) and `options`. They are stored with the model, so that a refit can start from them.
"""

from typing import Any

import fdd_core
from fdd_core.evaluation import kneader
from fdd_core.workspace import datasets, jobs, models, preparation
from fdd_core.workspace.names import checked_name
from fdd_core.workspace.workspace import Workspace

KIND = "fit"


def start(
    workspace: Workspace, name: str, dataset_id: int, settings: dict[str, Any], parent_id: int | None = None
) -> int:
    """The id of the job, whose result is the new model's id."""
    name = checked_name(name, "model")
    return jobs.start(
        workspace,
        KIND,
        f"Fitting {name}",
        fit,
        name=name,
        dataset_id=dataset_id,
        settings=settings,
        parent_id=parent_id,
    )


def rehearse() -> None:
    """A tiny fit, which loads the numerical code, or compiles it after an install."""
    batches = kneader.simulate(5)
    few_rows = batches.with_frame(batches.frame[::10].reset_index(drop=True))
    fdd_core.fit(few_rows).contributions(few_rows)


def fit(job: jobs.RunningJob, name: str, dataset_id: int, settings: dict[str, Any], parent_id: int | None) -> int:
    job.progress(0, "Reading the data")
    workspace, table = job.workspace, settings.get("quality_table")
    model = fdd_core.fit(
        preparation.training_data(workspace, dataset_id),
        settings["method"],
        datasets.load(workspace, table) if table else settings.get("quality"),
        tags=settings.get("tags"),
        batches=settings.get("batches"),
        progress=job.progress,
        **settings.get("options", {}),
    )
    with job.finishing():
        return models.add(workspace, model, name, dataset_id, settings, parent_id)
