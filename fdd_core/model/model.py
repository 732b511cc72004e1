"""A fitted model, as users of the library meet it."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import IO, Any

import numpy as np
import pandas as pd

from fdd_core.data.dataset import Dataset
from fdd_core.data.grid import to_period
from fdd_core.data.reading import Data, as_dataset
from fdd_core.errors import InputError
from fdd_core.methods.base import State, Statistic, View
from fdd_core.model import file, provenance
from fdd_core.model.alarms import AlarmPolicy
from fdd_core.model.layout import Samples
from fdd_core.model.replay import Replay, with_roles
from fdd_core.model.scoring import Scorer, Step
from fdd_core.model.stream import Stream, restore
from fdd_core.stored import Stored, to_plain

CELLS_A_STEP = 500_000  # a long run is scored in steps of this size, which bounds the memory


@dataclass(frozen=True, eq=False, repr=False)
class Model(Stored):
    scorer: Scorer
    period: float | None  # seconds between samples
    units: dict[str, str]
    descriptions: dict[str, str]
    fingerprints: np.ndarray  # of the training rows
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Model {self.summary['method']}: {len(self.tags)} tags, {self.summary['samples']} samples>"

    @property
    def tags(self) -> list[str]:
        return list(self.scorer.layout.tags)

    @property
    def is_batch(self) -> bool:
        return self.scorer.is_batch

    @property
    def statistics(self) -> tuple[Statistic, ...]:
        return self.scorer.statistics

    @property
    def views(self) -> tuple[View, ...]:
        return self.scorer.detector.method.views

    @cached_property
    def id(self) -> str:
        """The same for two models exactly when they score alike."""
        plain = to_plain(self.scorer, lambda array: hashlib.sha256(array.tobytes()).hexdigest())
        return hashlib.sha256(json.dumps(plain).encode()).hexdigest()[:16]

    def score(self, data: Data, policy: AlarmPolicy | None = None) -> pd.DataFrame:
        """A row per sample: each statistic and its limit, severity, alarm, and the state of the data."""
        dataset = self._at_own_rate(data)
        count, columns = len(dataset.frame), dict[str, np.ndarray]()
        for rows, step in self._steps(dataset, policy):
            for name, values in step.columns().items():
                if name not in columns:  # rows between batches keep these blanks
                    kind = np.asarray(values).dtype
                    columns[name] = np.full(count, {"f": np.nan, "O": None}.get(kind.kind, 0), dtype=kind)
                columns[name][rows] = values
        return with_roles(dataset.frame, columns)

    def contributions(self, data: Data, statistic: str | None = None) -> pd.DataFrame:
        """Samples x tags. `statistic` names one of `views`; in the default, larger means more to blame."""
        dataset = self._at_own_rate(data)
        blame = np.full((len(dataset.frame), len(self.tags)), np.nan)
        for rows, step in self._steps(dataset, None):
            blame[rows] = step.contributions(statistic)
        return pd.DataFrame(blame, index=dataset.frame.index, columns=self.tags, copy=False)

    def score_batches(self, data: Data) -> pd.DataFrame:
        """A row per finished batch: its statistics and their limits, severity, and the tag most to blame."""
        verdicts = []
        for name, _, samples in self._runs(self._at_own_rate(data)):
            step = self.scorer.step(samples, {}, AlarmPolicy())
            verdict, suspect = step.verdict(), self.tags[int(step.contributions().mean(axis=0).argmax())]
            verdicts.append({"batch": name, **verdict, "abnormal": verdict["severity"] > 1, "suspect": suspect})
        return pd.DataFrame(verdicts)

    def replay(self, data: Data, policy: AlarmPolicy | None = None, state: bytes | None = None) -> Replay:
        """One batch or stretch, with charts' data and diagnoses. `state` is a stream's from just before it."""
        dataset = self._at_own_rate(data)
        (name, rows, samples), *others = self._runs(dataset)
        if others:
            raise InputError(f"A replay takes one batch, and the data has {len(others) + 1}. Choose one of them.")
        saved = restore(self, state)
        run: State = saved["run"] if name in (None, saved["batch"]) else {}
        return Replay(self, dataset.frame.iloc[rows], self.scorer.step(samples, run, policy or AlarmPolicy()))

    def stream(self, policy: AlarmPolicy | None = None, state: bytes | None = None) -> Stream:
        return Stream(self, policy or AlarmPolicy(), state)

    def trained_on(self, data: Data) -> bool:
        """Whether a good part of this batch or stretch was among the training rows, under whatever name."""
        samples = self.scorer.layout.encode(self._at_own_rate(data).frame)
        return provenance.overlaps(self.fingerprints, samples.values)

    def save(self, path: str | PathLike) -> None:
        file.write(self, path)

    def _at_own_rate(self, data: Data) -> Dataset:
        dataset = as_dataset(data)
        return to_period(dataset, self.period) if self.period else dataset

    def _runs(self, dataset: Dataset) -> Iterator[tuple[str | None, np.ndarray, Samples]]:
        samples = self.scorer.layout.encode(dataset.frame)
        batches = dataset.batch_rows()
        if not len(samples) or ("batch" in dataset.frame and not batches):
            raise InputError("The data has no samples to score. Check the export.")
        if not batches:
            yield None, np.arange(len(samples)), samples
        for name, rows in batches.items():
            yield name, rows, samples.take(rows)

    def _steps(self, dataset: Dataset, policy: AlarmPolicy | None) -> Iterator[tuple[np.ndarray, Step]]:
        size = CELLS_A_STEP // len(self.tags)
        for _, rows, samples in self._runs(dataset):
            state: State = {}
            for first in range(0, len(rows), size):
                part = slice(first, first + size)
                yield rows[part], self.scorer.step(samples.take(part), state, policy or AlarmPolicy())


def load(path: str | PathLike | IO[bytes]) -> Model:
    model = file.read(path)
    try:
        if not isinstance(model, Model):
            raise TypeError("the file holds something else")
        model.stream().push(dict.fromkeys(model.tags, 0.0))  # parts that do not fit together fail here, not on duty
    except file.DAMAGE as error:
        raise InputError(file.DAMAGED) from error
    return model
