"""Comparisons of the workspace's models: running one as a job, and keeping its result."""

import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import pandas as pd

from fdd_core.errors import InputError
from fdd_core.evaluation.cases import Case, Mark, cases_of, marked
from fdd_core.evaluation.comparison import Comparison, compare
from fdd_core.workspace import datasets, models
from fdd_core.workspace.jobs import RunningJob
from fdd_core.workspace.workspace import Workspace

KIND = "compare"
NORMAL, FAULTY, LEFT_OUT = "Normal", "Faulty", "Leave out"
_TABLES = ("tests", "outcomes", "biases")
_WITH_BLANKS = ("onset", "delay_samples", "delay_seconds", "cause_rank", "smallest_bias")
_MARKS = "test_marks"
_ROW_GROUP = 50_000


@dataclass(frozen=True)
class ComparisonRecord:
    id: int
    title: str
    created: float


def marks(workspace: Workspace, dataset_id: int) -> dict[str, dict[str, str]]:
    """Batch ("" for continuous data) -> its `state`, `start` and `cause`. A batch with no entry is normal."""
    return datasets.detail(workspace, dataset_id, _MARKS, {})


def set_marks(workspace: Workspace, dataset_id: int, by_batch: dict[str, dict[str, str]]) -> None:
    datasets.set_detail(workspace, dataset_id, _MARKS, by_batch)


def mark_faults(workspace: Workspace, dataset_id: int, faults: dict[str, tuple[int, str]]) -> None:
    """Mark known faults, given each batch's first faulty row and its cause."""
    known = {batch: {"state": FAULTY, "start": str(row + 1), "cause": cause} for batch, (row, cause) in faults.items()}
    set_marks(workspace, dataset_id, known)


def run_as_job(
    job: RunningJob, model_ids: list[int], dataset_ids: list[int], add: list[str], size: float, add_to: list[str]
) -> int:
    workspace = job.workspace
    job.progress(0, "Reading the data")
    chosen = {}
    for record in (models.get(workspace, model_id) for model_id in model_ids):
        name = f"{record.label} ({record.id})" if record.label in chosen else record.label
        chosen[name] = models.load(workspace, record.id)
    cases = [case for dataset_id in dataset_ids for case in _cases(workspace, dataset_id, len(dataset_ids) > 1)]
    comparison = compare(chosen, cases, add, size, add_to, job.progress)
    title = f"{', '.join(datasets.get(workspace, it).name for it in dataset_ids)} ({', '.join(chosen)})"
    request = {"model_ids": model_ids, "dataset_ids": dataset_ids, "add": add, "size": size, "add_to": add_to}
    return _store(job, comparison, title, request)


def records(workspace: Workspace, limit: int = 20) -> list[ComparisonRecord]:
    """The newest first."""
    rows = workspace.query("SELECT id, title, created FROM comparisons ORDER BY id DESC LIMIT ?", (limit,))
    return [ComparisonRecord(*row) for row in rows]


def get(workspace: Workspace, comparison_id: int) -> ComparisonRecord:
    return ComparisonRecord(*_row(workspace, "id, title, created", comparison_id))


def request(workspace: Workspace, comparison_id: int) -> dict[str, Any]:
    return orjson.loads(_row(workspace, "request", comparison_id)[0])


def load(workspace: Workspace, comparison_id: int) -> Comparison:
    """Without its traces, which `traces` reads a test at a time."""
    result = orjson.loads(_row(workspace, "result", comparison_id)[0])
    tests, outcomes, biases = (
        pd.DataFrame(result[name]).astype({column: float for column in _WITH_BLANKS if column in result[name]})
        for name in _TABLES
    )
    return Comparison(tests, outcomes, biases, result["left_out"])


def traces(workspace: Workspace, comparison_id: int, test: int) -> pd.DataFrame:
    return pd.read_parquet(_file(workspace, comparison_id), filters=[("number", "==", test)])


def delete(workspace: Workspace, comparison_id: int) -> None:
    with workspace.transaction() as connection:
        connection.execute("DELETE FROM comparisons WHERE id = ?", (comparison_id,))
    _file(workspace, comparison_id).unlink(missing_ok=True)


def _cases(workspace: Workspace, dataset_id: int, with_data_name: bool) -> list[Case]:
    record, by_batch, cases = datasets.get(workspace, dataset_id), marks(workspace, dataset_id), []
    for case in cases_of(datasets.load(workspace, dataset_id), record.name):
        mark = by_batch.get(case.name if record.batch_count else "", {"state": NORMAL})
        if with_data_name and record.batch_count:
            case = Case(f"{record.name}, {case.name}", case.data)
        if mark["state"] == FAULTY:
            case = marked(case, Mark(mark["start"], (mark["cause"],) if mark["cause"] else ()))
        cases += [case] * (mark["state"] != LEFT_OUT)
    return cases


def _store(job: RunningJob, comparison: Comparison, title: str, asked: dict[str, Any]) -> int:
    assert comparison.traces is not None
    draft = job.folder / "traces.parquet"
    comparison.traces.to_parquet(draft, row_group_size=_ROW_GROUP)
    result = {name: getattr(comparison, name).to_dict("list") for name in _TABLES} | {"left_out": comparison.left_out}
    with job.workspace.transaction() as connection:
        (comparison_id,) = connection.execute(
            "INSERT INTO comparisons (title, created, request, result) VALUES (?, ?, ?, ?) RETURNING id",
            (title, time.time(), orjson.dumps(asked).decode(), orjson.dumps(result).decode()),
        ).fetchone()
        draft.replace(_file(job.workspace, comparison_id))
    return comparison_id


def _file(workspace: Workspace, comparison_id: int) -> Path:
    return workspace.folder("comparisons") / f"{int(comparison_id)}.parquet"


def _row(workspace: Workspace, columns: str, comparison_id: int) -> sqlite3.Row:
    rows = workspace.query(f"SELECT {columns} FROM comparisons WHERE id = ?", (comparison_id,))
    if not rows:
        raise InputError(f"This workspace has no comparison {comparison_id}; it may have been deleted. Run another.")
    return rows[0]
