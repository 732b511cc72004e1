"""The workbench's long work, as tasks for `jobs.start`."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from fdd_core.errors import InputError
from fdd_core.workbench.backtest import backtest
from fdd_core.workbench.profiles import profile_of
from fdd_core.workbench.quality import EndQuality
from fdd_core.workbench.store import lab, notes
from fdd_core.workbench.store.sources import open_source
from fdd_core.workspace import fitting, jobs, models
from fdd_core.workspace.workspace import Workspace

BACKTEST, REFIT, QUALITY = "backtest", "refit", "quality"


def start_refit_without(workspace: Workspace, model_id: int, batches: Sequence[str], reason: str, user: str) -> int:
    """The reason is stored in the new version's settings, where `standing.exclusions` finds it."""
    record, trained = models.get(workspace, model_id), models.summary(workspace, model_id)["batches"]
    if not (leaving := [batch for batch in batches if batch in trained]):
        raise InputError("None of the selected batches is in the model. Select some that it was trained on.")
    why = {"reason": notes.checked(reason, "Say why these batches are excluded."), "user": user, "time": time.time()}
    changes = {
        "batches": [batch for batch in trained if batch not in leaving],
        "excluded": [{"batch": batch, **why} for batch in leaving],
    }
    return start_refit(workspace, model_id, f"data:{record.dataset_id}", changes)


def start_refit(workspace: Workspace, model_id: int, source: str, changes: dict[str, Any]) -> int:
    title = f"Refitting {models.get(workspace, model_id).name} on {len(changes['batches'])} batches"
    return jobs.start(workspace, REFIT, title, refit, model_id=model_id, source=source, changes=changes)


def refit(job: jobs.RunningJob, model_id: int, source: str, changes: dict[str, Any]) -> int:
    record, summary = models.get(job.workspace, model_id), models.summary(job.workspace, model_id)
    # An uploaded model has no settings from the form, only those that it settled on.
    own = record.settings or {"options": summary["settings"], "quality": summary["qualities"]}
    settings = own | {"method": record.method, "tags": record.tags, "excluded": []} | changes
    return fitting.fit(job, record.name, open_source(job.workspace, source).dataset_id(), settings, record.id)


def learn_quality(job: jobs.RunningJob, model_id: int, source: str) -> None:
    model, table = models.load(job.workspace, model_id), pd.DataFrame(lab.results(job.workspace, source))
    (count, runs), profiles = open_source(job.workspace, source).past(), {}
    for done, run in enumerate(runs):
        job.progress(0.3 * done / count, f"Aligning {run.name}")
        if run.name in table.index:
            profiles[run.name] = profile_of(model.replay(run.data))
    predictor = EndQuality.from_profiles(
        model, profiles, table, lambda done, text: job.progress(0.3 + 0.7 * done, text)
    )
    with job.finishing():
        lab.keep_predictor(job.workspace, model_id, source, predictor)


def run_backtest(job: jobs.RunningJob, old: int, new: int, source: str, recipe: str | None) -> list[dict[str, Any]]:
    (count, runs), outcomes = open_source(job.workspace, source).past(recipe), list[dict[str, Any]]()
    if not count:
        raise InputError("There is no finished batch to test on yet. Choose a data set, or wait for one.")
    for outcome in backtest([models.load(job.workspace, old), models.load(job.workspace, new)], runs):
        job.progress(len(outcomes) / count, f"{len(outcomes)} of {count} done")
        outcomes.append(asdict(outcome))
    return outcomes
