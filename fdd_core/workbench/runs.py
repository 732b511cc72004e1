"""A table as its separate runs, and a scored run as one line of a list."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from fdd_core.data.dataset import Dataset
from fdd_core.data.reading import Data, as_dataset
from fdd_core.model.replay import Replay

WHOLE = "all samples"
CELLS_A_PIECE = 2_000_000


def runs_in(data: Data) -> Iterator[tuple[str, Dataset]]:
    """Each batch by name. Continuous data is one run."""
    dataset = as_dataset(data)
    if not (batches := dataset.batch_rows()):
        yield WHOLE, dataset
    for name, rows in batches.items():
        yield name, dataset.with_frame(dataset.frame.iloc[rows])


def pieces_of(data: Dataset, rows: int | None = None) -> Iterator[tuple[str, Dataset]]:
    """Each batch by name, or continuous data in stretches named "FIRST:STOP", by default as long as memory likes."""
    if "batch" in data.frame:
        yield from runs_in(data)
        return
    rows = rows or max(CELLS_A_PIECE // data.frame.shape[1], 1)
    for first in range(0, len(data.frame), rows):
        piece = data.frame.iloc[first : first + rows]
        yield f"{first}:{first + len(piece)}", data.with_frame(piece)


def rows_named(key: str) -> str:
    first, _, stop = key.partition(":")
    return f"Rows {int(first) + 1:,} to {int(stop):,}"


@dataclass(frozen=True)
class Scored:
    key: str  # by which its source finds it
    name: str
    start: str | None
    samples: int
    seconds: float | None
    severity: float | None  # the verdict on a finished batch
    alarms: int
    suspect: str  # the tag most to blame, where something was wrong
    trained: bool = False
    model_id: int | None = None

    @classmethod
    def of(cls, key: str, name: str, replay: Replay, trained: bool = False, model_id: int | None = None) -> Self:
        times, start, seconds = replay.frame.get("time"), None, None
        if times is not None and times.dtype.kind == "M":
            start, seconds = f"{times.min():%Y-%m-%d %H:%M}", (times.max() - times.min()).total_seconds()
        verdict = replay.verdict["severity"] if replay.model.is_batch else np.nan
        suspect = str(replay.contributions().mean().idxmax()) if verdict > 1 or replay.alarms else ""
        severity = None if np.isnan(verdict) else verdict
        return cls(key, name, start, len(replay), seconds, severity, len(replay.alarms), suspect, trained, model_id)

    @property
    def verdict(self) -> str:
        if self.severity is None:
            return "Not judged"
        return "Abnormal" if self.severity > 1 else "Normal, with alarms" if self.alarms else "Normal"
