"""The workspace's data sets: samples in Parquet, and rows that lists can show without opening it."""

import json
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fdd_core.data.dataset import ROLES, Dataset
from fdd_core.errors import InputError
from fdd_core.workspace.names import checked_name
from fdd_core.workspace.workspace import Workspace

ROW_GROUP = 16_384  # rows; a batch is read without the groups that it does not touch


@dataclass(frozen=True)
class DatasetRecord:
    id: int
    name: str
    created: float
    revision: int
    rows: int
    batch_count: int  # 0 for continuous data
    period: float | None
    start: str | None
    end: str | None
    roles: list[str]
    tags: list[str]
    units: dict[str, str]
    descriptions: dict[str, str]


@dataclass(frozen=True)
class BatchRecord:
    name: str
    rows: int
    start: str | None
    end: str | None
    first_row: int
    last_row: int


def add(workspace: Workspace, dataset: Dataset, name: str) -> int:
    """Store a data set and give its id. A name that is taken gets a number; nothing is replaced."""
    with storing(workspace, dataset, name=name) as dataset_id:
        return dataset_id


@contextmanager
def storing(
    workspace: Workspace,
    dataset: Dataset,
    name: str = "",
    replaces: DatasetRecord | None = None,
    last_step: Callable[[], AbstractContextManager[Any]] = nullcontext,
) -> Iterator[int]:
    """Store a new data set, or new samples for one. What is done inside, given its id, is committed with it."""
    name = replaces.name if replaces else checked_name(name, "data set")
    summary, batch_list = _summary(dataset), _batch_records(dataset)
    with tempfile.TemporaryDirectory(dir=workspace.folder("jobs")) as scratch:
        draft = Path(scratch, "samples.parquet")
        table = pa.Table.from_pandas(dataset.frame, preserve_index=False)
        pq.write_table(table, draft, row_group_size=ROW_GROUP, use_dictionary=False)
        with last_step(), workspace.transaction() as connection:
            if replaces and get(workspace, replaces.id).revision != replaces.revision:
                raise InputError(f"{name} was changed by someone else meanwhile. Open it and try again.")
            summary |= {"batch_count": len(batch_list), "revision": replaces.revision + 1 if replaces else 1}
            dataset_id = _update(connection, replaces.id, summary) if replaces else _insert(connection, name, summary)
            connection.execute("DELETE FROM dataset_batches WHERE dataset_id = ?", (dataset_id,))
            connection.executemany(
                "INSERT INTO dataset_batches VALUES (:id, :first_row, :last_row, :name, :rows, :start, :end)",
                [vars(batch) | {"id": dataset_id} for batch in batch_list],
            )
            folder(workspace, dataset_id).mkdir(exist_ok=True)
            draft.replace(_file(workspace, get(workspace, dataset_id)))
            yield dataset_id
    if replaces:
        with suppress(PermissionError):  # Windows keeps a file that a page is still reading
            _file(workspace, replaces).unlink()


def records(workspace: Workspace) -> list[DatasetRecord]:
    """Every data set, the newest first."""
    return [_record(row) for row in workspace.query("SELECT * FROM datasets ORDER BY id DESC")]


def find(workspace: Workspace, dataset_id: int | None) -> DatasetRecord | None:
    rows = workspace.query("SELECT * FROM datasets WHERE id = ?", (dataset_id,))
    return _record(rows[0]) if rows else None


def get(workspace: Workspace, dataset_id: int) -> DatasetRecord:
    if not (record := find(workspace, dataset_id)):
        raise InputError(f"This workspace has no data set {dataset_id}; it may have been deleted. Choose another.")
    return record


def batches(workspace: Workspace, dataset_id: int) -> list[BatchRecord]:
    """The batches in order; none for continuous data."""
    return [BatchRecord(*row) for row in workspace.query(f"{_SELECT_BATCHES} ORDER BY first_row", (dataset_id,))]


def load(workspace: Workspace, dataset_id: int, tags: Sequence[str] | None = None) -> Dataset:
    """All the samples: of every tag, or of those named, with the role columns."""
    record = get(workspace, dataset_id)
    with pq.ParquetFile(_file(workspace, record)) as file:
        return _dataset(file.read(_columns(record, tags)), record)


def load_batch(workspace: Workspace, dataset_id: int, batch: str) -> Dataset:
    record = get(workspace, dataset_id)
    found = workspace.query(f"{_SELECT_BATCHES} AND name = ?", (dataset_id, batch))
    if not found:
        raise InputError(f"{record.name} has no batch {batch!r}. Choose another.")
    dataset = load_rows(workspace, dataset_id, found[0]["first_row"], found[0]["last_row"] + 1)
    return dataset.with_frame(dataset.frame[dataset.frame["batch"] == batch].reset_index(drop=True))


def load_rows(workspace: Workspace, dataset_id: int, start: int, stop: int) -> Dataset:
    record = get(workspace, dataset_id)
    with pq.ParquetFile(_file(workspace, record)) as file:
        groups = range(start // ROW_GROUP, min(-(-stop // ROW_GROUP), file.num_row_groups))
        return _dataset(file.read_row_groups(groups).slice(start % ROW_GROUP, stop - start), record)


def rename(workspace: Workspace, dataset_id: int, name: str) -> None:
    get(workspace, dataset_id)
    try:
        with workspace.transaction() as connection:
            _update(connection, dataset_id, {"name": checked_name(name, "data set")})
    except sqlite3.IntegrityError as error:
        raise InputError(f"Another data set is named {name.strip()!r}. Choose another name.") from error


def describe(
    workspace: Workspace, dataset_id: int, tag: str, unit: str | None = None, description: str | None = None
) -> None:
    """Set a tag's unit, its description or both. Empty text removes one."""
    with workspace.transaction() as connection:
        record = get(workspace, dataset_id)
        if tag not in record.tags:
            raise InputError(f"{record.name} has no tag {tag!r}. Choose another.")
        for column, text in (("units", unit), ("descriptions", description)):
            if text is not None:
                texts = getattr(record, column) | {tag: text.strip()}
                _update(connection, dataset_id, {column: json.dumps({key: it for key, it in texts.items() if it})})


def delete(workspace: Workspace, dataset_id: int) -> None:
    """Removes the samples and the original files. Models fitted on them stay."""
    get(workspace, dataset_id)
    with workspace.transaction() as connection:
        connection.execute("DELETE FROM datasets WHERE id = ?", (dataset_id,))
    shutil.rmtree(folder(workspace, dataset_id), ignore_errors=True)


def detail(workspace: Workspace, dataset_id: int, kind: str, default: Any = None) -> Any:
    rows = workspace.query("SELECT detail FROM dataset_details WHERE dataset_id = ? AND kind = ?", (dataset_id, kind))
    return json.loads(rows[0][0]) if rows else default


def set_detail(workspace: Workspace, dataset_id: int, kind: str, value: Any) -> None:
    with workspace.transaction() as connection:
        get(workspace, dataset_id)
        connection.execute("REPLACE INTO dataset_details VALUES (?, ?, ?)", (dataset_id, kind, json.dumps(value)))


def folder(workspace: Workspace, dataset_id: int) -> Path:
    return workspace.folder("datasets") / str(int(dataset_id))


_SELECT_BATCHES = f"SELECT {', '.join(BatchRecord.__dataclass_fields__)} FROM dataset_batches WHERE dataset_id = ?"
_JSON_COLUMNS = ("roles", "tags", "units", "descriptions")


def _file(workspace: Workspace, record: DatasetRecord) -> Path:
    return folder(workspace, record.id) / f"samples-{record.revision}.parquet"


def _record(row: sqlite3.Row) -> DatasetRecord:
    return DatasetRecord(**dict(row) | {name: json.loads(row[name]) for name in _JSON_COLUMNS})


def _columns(record: DatasetRecord, tags: Sequence[str] | None) -> list[str] | None:
    if unknown := set(tags or ()) - {*record.tags, *record.roles}:
        raise InputError(f"{record.name} has no tag {min(unknown)!r}. Choose another.")
    return None if tags is None else list(dict.fromkeys([*record.roles, *tags]))


def _dataset(table: pa.Table, record: DatasetRecord) -> Dataset:
    return Dataset(table.to_pandas(split_blocks=True, self_destruct=True), record.units, record.descriptions)


def _insert(connection: sqlite3.Connection, name: str, summary: Mapping[str, Any]) -> int:
    taken = {row[0] for row in connection.execute("SELECT name FROM datasets")}
    free = next(it for it in (f"{name} ({n})" if n > 1 else name for n in count(1)) if it not in taken)
    row = {**summary, "name": free, "created": time.time()}
    sql = f"INSERT INTO datasets ({', '.join(row)}) VALUES (:{', :'.join(row)}) RETURNING id"
    return connection.execute(sql, row).fetchone()[0]


def _update(connection: sqlite3.Connection, dataset_id: int, fields: Mapping[str, Any]) -> int:
    assignments = ", ".join(f"{name} = ?" for name in fields)
    connection.execute(f"UPDATE datasets SET {assignments} WHERE id = ?", (*fields.values(), dataset_id))
    return dataset_id


def _summary(dataset: Dataset) -> dict[str, Any]:
    frame = dataset.frame
    span = (frame["time"].min(), frame["time"].max()) if dataset.has_real_times else (None, None)
    lists = ([role for role in ROLES if role in frame], dataset.tags, dataset.units, dataset.descriptions)
    summary = {"rows": len(frame), "period": dataset.period, "start": _iso(span[0]), "end": _iso(span[1])}
    return summary | {name: json.dumps(value) for name, value in zip(_JSON_COLUMNS, lists, strict=True)}


def _batch_records(dataset: Dataset) -> list[BatchRecord]:
    times = dataset.frame["time"].array if dataset.has_real_times else np.full(len(dataset.frame), None)
    return [
        BatchRecord(name, len(rows), _iso(times[rows[0]]), _iso(times[rows[-1]]), int(rows[0]), int(rows[-1]))
        for name, rows in dataset.batch_rows().items()
    ]


def _iso(stamp: pd.Timestamp | None) -> str | None:
    return None if stamp is None or pd.isna(stamp) else stamp.isoformat()
