"""A unit's runs: its batches, or stretches of continuous running. A finished one moves from SQLite to Parquet."""

import json
import os
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fdd_core.data.dataset import Dataset, labels_of
from fdd_core.errors import InputError
from fdd_core.live import units
from fdd_core.live.journal import Record, records
from fdd_core.model.alarms import AlarmPolicy
from fdd_core.model.model import Model
from fdd_core.model.replay import Replay
from fdd_core.workspace import datasets, models
from fdd_core.workspace.workspace import Workspace

# Beside the tags in a run's table, under names that no tag has. Times are seconds since 1970, UTC.
TIME, SEVERITY, ALARM = "\ttime", "\tseverity", "\talarm"


class _AsScored(Dataset):
    """Samples that were scored one by one. However their times are spaced, a replay must not resample them."""

    period = None  # type: ignore[assignment]


def finished(workspace: Workspace, unit_id: int, limit: int = -1) -> list[Record]:
    """Newest first, with `duration` in seconds, the count of process `alarms`, and the `verdict`.

    The verdict is "normal" or "abnormal" by `severity`, and None for a continuous stretch or a batch without data.
    """
    query = (
        "SELECT id, name, is_batch, recipe, model_id, started_at, ended_at, ended_at - started_at AS duration,"
        " samples, peak, severity, CASE WHEN severity > 1 THEN 'abnormal' WHEN severity <= 1 THEN 'normal' END"
        " AS verdict, (SELECT count(*) FROM alarms WHERE run_id = runs.id AND kind = 'process') AS alarms"
        " FROM runs WHERE unit_id = ? AND ended_at IS NOT NULL ORDER BY id DESC LIMIT ?"
    )
    return records(workspace, query, (unit_id, limit))


def get(workspace: Workspace, run_id: int) -> Record:
    if not (found := records(workspace, "SELECT * FROM runs WHERE id = ?", (run_id,))):
        raise InputError("These samples are no longer kept: they passed the retention time, or the unit was deleted.")
    return found[0]


def file_of(workspace: Workspace, run: Record) -> Path:
    return units.folder(workspace, run["unit_id"]) / f"{run['id']}.parquet"


def table(workspace: Workspace, run_id: int) -> pd.DataFrame:
    """The run as it was recorded: TIME, SEVERITY, ALARM, the tags, `phase` and `mode`."""
    rows = workspace.query("SELECT time, severity, alarm, sample FROM live_samples WHERE run_id = ?", (run_id,))
    run = get(workspace, run_id)  # after the samples, which leave in the transaction that sets `archived`
    if run["archived"]:
        return pq.read_table(file_of(workspace, run)).to_pandas()
    times, severities, alarms, samples = zip(*rows, strict=True)
    cells = np.array(orjson.loads(f"[{','.join(samples)}]"), dtype=object)
    labelled = {*models.load(workspace, run["model_id"]).scorer.layout.states, "phase", "mode"}
    columns: dict[str, Any] = {TIME: times, SEVERITY: np.array(severities, float), ALARM: np.array(alarms, bool)}
    for name, values in zip(json.loads(run["columns"]), cells.T, strict=True):
        columns[name] = labels_of(pd.Series(values)) if name in labelled else _numbers(values)
    return pd.DataFrame(columns)


def _numbers(values: np.ndarray) -> np.ndarray:
    try:
        return values.astype(float)
    except ValueError:
        return pd.to_numeric(values, errors="coerce").astype(float)


def _samples(run: Record, recorded: pd.DataFrame) -> pd.DataFrame:
    """As a data set has them. Times are the server's local ones, as at the start of the run."""
    offset = datetime.fromtimestamp(run["started_at"]).astimezone().utcoffset()
    roles: dict[str, Any] = {}
    if run["timed"]:
        roles["time"] = (recorded[TIME].to_numpy() * 1e6).round().astype("int64").view("M8[us]") + np.timedelta64(
            offset
        )
    if run["is_batch"]:
        roles["batch"] = run["name"]
    unused = [role for role in ("phase", "mode") if recorded[role].isna().all()]
    tags = recorded.drop(columns=[TIME, SEVERITY, ALARM, *unused])
    return pd.concat([pd.DataFrame(roles, index=recorded.index), tags], axis=1)


def load(workspace: Workspace, run_id: int) -> Dataset:
    run = get(workspace, run_id)
    model = models.load(workspace, run["model_id"])
    return Dataset(_samples(run, table(workspace, run_id)), model.units, model.descriptions)


def replay(workspace: Workspace, *run_ids: int, model: Model | None = None) -> Replay:
    """A run, or consecutive stretches, with the very scores that they had live; or as another model scores them."""
    first = get(workspace, run_ids[0])
    frame = pd.concat([load(workspace, run_id).frame for run_id in run_ids], ignore_index=True)
    policy = AlarmPolicy(**json.loads(first["policy"]))
    if model is not None:
        return model.replay(Dataset(frame), policy)
    return models.load(workspace, first["model_id"]).replay(_AsScored(frame), policy, first["start_state"])


def unarchived(workspace: Workspace) -> list[int]:
    return [run_id for (run_id,) in workspace.query("SELECT id FROM runs WHERE ended_at IS NOT NULL AND NOT archived")]


def archive(workspace: Workspace, run_id: int) -> None:
    """Judge a finished run and move its samples. They leave the database only once the file is safely on disk."""
    run = get(workspace, run_id)
    judged = run["is_batch"] and models.load(workspace, run["model_id"]).is_batch
    severity = replay(workspace, run_id).verdict["severity"] if judged else None
    target = file_of(workspace, run)
    target.parent.mkdir(exist_ok=True)
    with target.open("wb") as file:
        pq.write_table(pa.Table.from_pandas(table(workspace, run_id), preserve_index=False), file, compression="zstd")
        file.flush()
        os.fsync(file.fileno())
    with workspace.transaction():
        workspace.query("UPDATE runs SET archived = 1, severity = ? WHERE id = ?", (severity, run_id))
        workspace.query("DELETE FROM live_samples WHERE run_id = ?", (run_id,))


def as_dataset(workspace: Workspace, unit_id: int) -> int:
    """The id of an ordinary data set with the unit's finished runs, brought up to date. Batches keep their names."""
    unit = units.get(workspace, unit_id)
    linked = workspace.query("SELECT dataset_id, last_run_id FROM unit_datasets WHERE unit_id = ?", (unit_id,))
    dataset_id, last_run_id = linked[0] if linked else (None, 0)
    new = [run["id"] for run in reversed(finished(workspace, unit_id)) if run["id"] > last_run_id]
    if not new:
        if dataset_id is None:
            raise InputError(f"{unit.name} has not finished a batch or stretch yet. Try again when it has.")
        return dataset_id
    record = datasets.get(workspace, dataset_id) if dataset_id else None
    parts = [datasets.load(workspace, record.id)] if record else []
    parts += [load(workspace, run_id) for run_id in new]
    frame = pd.concat([part.frame for part in parts], ignore_index=True)
    frame = frame.astype({tag: "category" for tag in Dataset(frame).tags if frame[tag].dtype.kind != "f"})
    with datasets.storing(workspace, parts[0].with_frame(frame), f"{unit.name}: live history", record) as dataset_id:
        workspace.query("REPLACE INTO unit_datasets VALUES (?, ?, ?)", (unit_id, dataset_id, new[-1]))
    return dataset_id
