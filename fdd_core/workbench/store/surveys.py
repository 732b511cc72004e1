"""Every batch of a data set as one model scores it, kept so that lists need not score them again."""

from dataclasses import dataclass

import numpy as np
import orjson

from fdd_core.errors import InputError
from fdd_core.model.fitting import Progress
from fdd_core.model.replay import Replay
from fdd_core.workbench.profiles import profile_of
from fdd_core.workbench.runs import Scored, pieces_of, rows_named
from fdd_core.workbench.score_map import FEWEST_BATCHES, ScoreMap
from fdd_core.workspace import datasets, models
from fdd_core.workspace.jobs import RunningJob
from fdd_core.workspace.workspace import Workspace

STRETCHES, FEWEST_ROWS_A_STRETCH = 150, 3  # into which continuous data is cut
COURSE_POINTS = 25
QUICK_CELLS, QUICK_BATCHES = 400_000, 150  # up to here, a page can wait for its survey


@dataclass(frozen=True)
class Survey:
    batches: list[Scored]
    score_map: ScoreMap | None  # where the data set holds the training batches
    courses: list[list[float]]  # each batch's progress at evenly spaced samples, its first and last among them


def find(workspace: Workspace, model_id: int, dataset_id: int) -> Survey | None:
    """None if it has to be made first, by `make_as_job`."""
    record = datasets.get(workspace, dataset_id)
    rows = workspace.query(
        "SELECT survey FROM surveys WHERE model_id = ? AND dataset_id = ? AND revision = ?",
        (model_id, dataset_id, record.revision),
    )
    if rows:
        plain = orjson.loads(rows[0][0])
        score_map = plain["score_map"] and ScoreMap(**plain["score_map"])
        return Survey([Scored(**it) for it in plain["batches"]], score_map, plain["courses"])
    quick = record.rows * len(record.tags) <= QUICK_CELLS and record.batch_count <= QUICK_BATCHES
    return make(workspace, model_id, dataset_id) if quick else None


def make(workspace: Workspace, model_id: int, dataset_id: int, progress: Progress | None = None) -> Survey:
    model, record = models.load(workspace, model_id), datasets.get(workspace, dataset_id)
    if model.is_batch != bool(record.batch_count):
        raise InputError(f"The model is of {model.summary['kind']} data, and {record.name} is not. Choose other data.")
    batches, profiles, courses, done = [], [], [], 0
    stretch = max(FEWEST_ROWS_A_STRETCH, -(-record.rows // STRETCHES))
    for key, run in pieces_of(datasets.load(workspace, dataset_id), stretch):
        name = key if model.is_batch else rows_named(key)
        if progress:
            progress(done / record.rows, f"Scoring {name}")
        replay, done = model.replay(run), done + len(run.frame)
        trained = model.trained_on(run) and name not in model.summary["left_out_batches"]
        batches.append(Scored.of(key, name, replay, trained, model_id))
        profiles.append(_profile(replay))
        along = np.linspace(0, len(replay) - 1, COURSE_POINTS).round().astype(int)
        courses.append(replay.step.placement.progress[along].round(3).tolist())
    learnt = np.array([batch.trained for batch in batches])
    score_map = ScoreMap.of(np.array(profiles), learnt) if learnt.sum() >= FEWEST_BATCHES else None
    survey = Survey(batches, score_map, courses)
    stored = (model_id, dataset_id, record.revision, orjson.dumps(survey).decode())
    workspace.query("REPLACE INTO surveys VALUES (?, ?, ?, ?)", stored)
    return survey


def make_as_job(job: RunningJob, model_id: int, dataset_id: int) -> None:
    make(job.workspace, model_id, dataset_id, job.progress)


def _profile(replay: Replay) -> np.ndarray:
    if replay.model.is_batch:
        return profile_of(replay)[:, : len(replay.model.tags) + 1].astype(np.float32)
    return profile_of(replay)[0]  # a stretch makes no progress
