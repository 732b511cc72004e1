"""Between users' tables and the arrays that a model works on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fdd_core.data.dataset import label_of
from fdd_core.errors import InputError
from fdd_core.stored import Stored

UNKNOWN = -1
# Historians write values such as 1e38 for "no reading", and their squares would overflow.
LARGEST_READING = 1e30


@dataclass(frozen=True)
class Samples:
    """Consecutive samples of one batch or stretch of time."""

    values: np.ndarray  # samples x tags, NaN in gaps
    phase: np.ndarray  # index into Layout.phases, or UNKNOWN
    mode: np.ndarray  # index into Layout.modes, or UNKNOWN
    quality: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice) -> "Samples":
        quality = None if self.quality is None else self.quality[rows]
        return Samples(self.values[rows], self.phase[rows], self.mode[rows], quality)


def _names(column: pd.Series | None) -> list[str]:
    return [] if column is None else [str(name) for name in column.dropna().unique()]


def _codes(column: pd.Series | None, names: list[str], count: int) -> np.ndarray:
    if column is None or not names:
        return np.full(count, UNKNOWN, dtype=np.int64)
    return pd.Index(names).get_indexer(column.astype("str")).astype(np.int64)


def listed(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


@dataclass(frozen=True)
class Layout(Stored):
    tags: list[str]
    states: dict[str, list[str]]  # for tags with named states; a new state gets the next number
    phases: list[str]
    modes: list[str]

    @classmethod
    def learn(cls, frame: pd.DataFrame, tags: list[str]) -> Self:
        states = {tag: _names(frame[tag]) for tag in tags if frame[tag].dtype.kind not in "fiub"}
        return cls(tags, states, _names(frame.get("phase")), _names(frame.get("mode")))

    @cached_property
    def _by_plain_name(self) -> dict[str, str]:
        return {tag.strip().casefold(): tag for tag in self.tags}

    def match(self, names: Any) -> dict[str, Any]:
        """Tag -> which of these names means it: itself, or else one that differs only in case or outer spaces."""
        exact = set(self.tags)
        loose = {self._by_plain_name.get(str(name).strip().casefold()): name for name in names if name not in exact}
        return {tag: tag if tag in names else loose[tag] for tag in self.tags if tag in names or tag in loose}

    def encode(self, frame: pd.DataFrame) -> Samples:
        columns = self.match(frame.columns)
        if absent := [tag for tag in self.tags if tag not in columns]:
            raise InputError(f"The data lacks tags that the model needs: {listed(absent)}. Export them too.")
        values = np.empty((len(frame), len(self.tags)))
        plain = [tag not in self.states for tag in self.tags]
        numbers = frame[[columns[tag] for tag in self.tags if tag not in self.states]]
        if any(kind.kind not in "fiub" for kind in numbers.dtypes):
            numbers = numbers.apply(pd.to_numeric, errors="coerce")  # a tag that only says "Bad Input" is all gaps
        values[:, slice(None) if all(plain) else plain] = numbers.to_numpy(float, na_value=np.nan)
        for tag, states in self.states.items():
            column = frame[columns[tag]]
            codes = _codes(column, states, len(frame))
            values[:, self.tags.index(tag)] = np.where(column.isna(), np.nan, np.where(codes < 0, len(states), codes))
        values[np.abs(values) > LARGEST_READING] = np.nan
        count = len(frame)
        return Samples(
            values, _codes(frame.get("phase"), self.phases, count), _codes(frame.get("mode"), self.modes, count)
        )

    def encode_one(self, readings: Mapping[str, Any], phase: Any, mode: Any) -> Samples:
        values = np.array([[self._number(tag, readings.get(tag)) for tag in self.tags]])
        return Samples(values, self._code(phase, self.phases), self._code(mode, self.modes))

    def _number(self, tag: str, reading: Any) -> float:
        if tag in self.states:
            states = self.states[tag]
            return math.nan if pd.isna(reading) else float(states.index(reading) if reading in states else len(states))
        try:
            number = float(reading)
        except (TypeError, ValueError, OverflowError):
            return math.nan
        return number if abs(number) <= LARGEST_READING else math.nan

    @staticmethod
    def _code(value: Any, names: list[str]) -> np.ndarray:
        label = label_of(value) if names else None
        return np.array([names.index(label) if label in names else UNKNOWN], dtype=np.int64)
