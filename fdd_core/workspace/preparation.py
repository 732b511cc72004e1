"""What is done to a stored data set before a fit: its health, its cutting rule, and stretches marked normal or not."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.data.cutting import axis_of, cut, zone_of
from fdd_core.data.dataset import Dataset
from fdd_core.data.health import TagHealth, health_of
from fdd_core.data.rules import CutRule, Span
from fdd_core.errors import InputError
from fdd_core.workspace import datasets, jobs
from fdd_core.workspace.workspace import Workspace

KIND = "cut"
MARKS = ("normal", "excluded")
_CUT_COLUMNS = ["batch", "phase"]


def health(workspace: Workspace, dataset_id: int) -> list[TagHealth]:
    revision, saved = datasets.get(workspace, dataset_id).revision, datasets.detail(workspace, dataset_id, "health", {})
    if saved.get("revision") == revision:
        return [TagHealth(**tag) for tag in saved["tags"]]
    found = health_of(datasets.load(workspace, dataset_id))
    _save_health(workspace, dataset_id, revision, found)
    return found


def _save_health(workspace: Workspace, dataset_id: int, revision: int, found: list[TagHealth]) -> None:
    datasets.set_detail(workspace, dataset_id, "health", {"revision": revision, "tags": [asdict(it) for it in found]})


def rule_of(workspace: Workspace, dataset_id: int) -> CutRule:
    """How the data set was cut, which is also how to cut a live stream of the same plant."""
    return CutRule.from_json(datasets.detail(workspace, dataset_id, "cutting", {}))


def uncut(workspace: Workspace, dataset_id: int, tags: Sequence[str] | None = None) -> Dataset:
    """The data as it was imported: with its own batch and phase columns, if any, and with the id tag."""
    file = _imported_labels(workspace, dataset_id, datasets.get(workspace, dataset_id).revision)
    imported = {str(name): column for name, column in pd.read_parquet(file).items()} if file.exists() else {}
    dataset = datasets.load(workspace, dataset_id, tags and [it for it in tags if it not in (*_CUT_COLUMNS, *imported)])
    if not file.exists():
        return dataset
    return dataset.with_frame(dataset.frame.drop(columns=_CUT_COLUMNS, errors="ignore").assign(**imported))


@contextmanager
def storing(
    job: jobs.RunningJob,
    dataset: Dataset,
    name: str,
    replaces: datasets.DatasetRecord | None,
    rule: CutRule | None = None,
) -> Iterator[int]:
    """A job's last step: store uncut data, cut by `rule` or by the one that it had."""
    workspace, labels = job.workspace, job.folder / "labels.parquet"
    rule = rule or (rule_of(workspace, replaces.id) if replaces else CutRule())
    if rule.cuts:
        # An id is new in every batch, so as a tag it would make every new batch look faulty.
        ids = [rule.tag] if rule.by == "id" and rule.tag in dataset.tags and len(dataset.tags) > 1 else []
        dataset.frame.filter(_CUT_COLUMNS + ids).to_parquet(labels, index=False)
        dataset = dataset.with_frame(cut(dataset, rule).frame.drop(columns=ids))
        if rule.by != "none" and dataset.frame["batch"].isna().all():
            raise InputError("This rule finds no batch. Change it until the timeline shows some.")
    found = health_of(dataset)
    with datasets.storing(workspace, dataset, name, replaces, job.finishing) as dataset_id:
        revision = datasets.get(workspace, dataset_id).revision
        _save_health(workspace, dataset_id, revision, found)
        datasets.set_detail(workspace, dataset_id, "cutting", rule.to_json())
        if rule.cuts:
            labels.replace(_imported_labels(workspace, dataset_id, revision))
        yield dataset_id
    _imported_labels(workspace, dataset_id, revision - 1).unlink(missing_ok=True)


def start_cutting(workspace: Workspace, dataset_id: int, rule: CutRule) -> int:
    rule.check()
    title = f"Cutting {datasets.get(workspace, dataset_id).name}"
    return jobs.start(workspace, KIND, title, run_cutting, dataset_id=dataset_id, rule=rule.to_json())


def run_cutting(job: jobs.RunningJob, dataset_id: int, rule: dict[str, Any]) -> int:
    job.progress(0.2, "Cutting and storing the samples")
    record = datasets.get(job.workspace, dataset_id)
    with storing(job, uncut(job.workspace, dataset_id), record.name, record, CutRule.from_json(rule)):
        return dataset_id


def marks(workspace: Workspace, dataset_id: int) -> list[Span]:
    """The marked stretches of continuous data, each named "normal" or "excluded"."""
    return [Span(**span) for span in datasets.detail(workspace, dataset_id, "stretches", [])]


def set_marks(workspace: Workspace, dataset_id: int, spans: Sequence[Span]) -> None:
    for span in spans:
        span.check()
        if span.name not in MARKS:
            raise InputError(f"A stretch cannot be marked {span.name!r}. Mark it as normal or as excluded.")
    datasets.set_detail(workspace, dataset_id, "stretches", [asdict(span) for span in spans])


def training_rows(dataset: Dataset, spans: Sequence[Span]) -> np.ndarray:
    """The normal stretches, or everything where none is marked, less the excluded ones."""
    stamps, zone = axis_of(dataset), zone_of(dataset)
    marked = {name: np.zeros(len(stamps), bool) for name in MARKS}
    for span in spans:
        start, end = span.stamps(zone)
        marked[span.name] |= (stamps >= start) & (stamps <= end)
    return (marked["normal"] | all(span.name != "normal" for span in spans)) & ~marked["excluded"]


def training_data(workspace: Workspace, dataset_id: int) -> Dataset:
    """What a fit learns from. Marks apply to continuous data; batches are chosen by name."""
    dataset, spans = datasets.load(workspace, dataset_id), marks(workspace, dataset_id)
    if "batch" in dataset.frame or not spans:
        return dataset
    return dataset.with_frame(dataset.frame[training_rows(dataset, spans)].reset_index(drop=True))


def _imported_labels(workspace: Workspace, dataset_id: int, revision: int) -> Path:
    return datasets.folder(workspace, dataset_id) / f"labels-{revision}.parquet"
