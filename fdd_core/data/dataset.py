"""The table that everything downstream works on."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.errors import InputError

ROLES = ("time", "batch", "phase", "mode")
_SPELLINGS = {
    "time": r"time|timestamp|datetime|date|tstamp",
    "batch": r"(batch|lot)(id|no|nr|number|name)?",
    "phase": r"(phase|step|stage)(id|no|nr|number|name)?",
    "mode": r"(mode|grade|recipe)(id|no|nr|number|name)?",
    "counter": r"(sample|row|index)(id|no|nr|number)?|unnamed0",
}


def role_of(column: str) -> str | None:
    """The role that a column's name gives it: one of ROLES, "counter", or None for a tag."""
    plain = re.sub(r"[\W_]", "", column.lower())
    return next((role for role, pattern in _SPELLINGS.items() if re.fullmatch(pattern, plain)), None)


def label_of(value: Any) -> str | None:
    """A batch, phase, mode or state as text, so that 7, 7.0 and "7" are one label. None for an empty cell."""
    if isinstance(value, str):
        text = value.strip()
        return (text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text) or None
    if pd.isna(value):
        return None
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def labels_of(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    labels = pd.array([label_of(value) for value in values], dtype="str")
    return pd.Series(labels.take(codes, allow_fill=True), index=column.index, copy=False)


def micros(times: pd.Series) -> np.ndarray:
    """Real times as microseconds since 1970 (UTC, or wall clock where there is no zone); elapsed times likewise."""
    if times.dtype.kind == "M":
        return pd.DatetimeIndex(times).as_unit("us").asi8
    return np.round(times.to_numpy(float) * 1e6).astype(np.int64)


def times_like(stamps: np.ndarray, like: pd.Series) -> pd.Series:
    """The reverse of `micros`."""
    if like.dtype.kind != "M":
        return pd.Series(stamps / 1e6)
    times = pd.Series(stamps.view("M8[us]"))
    return times if like.dt.tz is None else times.dt.tz_localize("UTC").dt.tz_convert(like.dt.tz)


@dataclass(frozen=True)
class Dataset:
    """Samples in time order. Role columns carry the names in ROLES; every other column is a tag.

    `time` holds datetimes, or elapsed time as numbers. `batch`, `phase` and `mode` hold text; a row with no batch
    lies between batches. A tag holds floats with NaN for a gap, or named states as a categorical.
    """

    frame: pd.DataFrame
    units: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Dataset":
        columns: dict[str, pd.Series] = {}
        for label, column in frame.items():
            role = role_of(str(label))
            name = role or str(label)
            if name in columns:
                raise InputError(f"Two columns are named {name!r}. Rename or remove one of them.")
            if role != "counter":
                columns[name] = labels_of(column) if role in ROLES[1:] else column
        return cls(pd.DataFrame(columns, copy=False))

    @property
    def tags(self) -> list[str]:
        return [name for name in self.frame.columns if name not in ROLES]

    @property
    def has_real_times(self) -> bool:
        return "time" in self.frame and self.frame["time"].dtype.kind == "M"

    @cached_property
    def period(self) -> float | None:
        """Typical seconds between samples; None where the table has no real times."""
        if not self.has_real_times:
            return None
        stamps = micros(self.frame["time"])
        # Batches that ran side by side interleave, so steps are taken within each.
        runs = list(self.batch_rows().values()) or [slice(None)]
        steps = np.concatenate([np.diff(stamps[rows]) for rows in runs])
        steps = steps[steps > 0]
        return float(np.quantile(steps, 0.5, method="lower")) / 1e6 if len(steps) else None

    def batch_rows(self) -> dict[str, np.ndarray]:
        """Row positions of each batch, in order of first appearance. Continuous data has none."""
        if "batch" not in self.frame:
            return {}
        codes, names = pd.factorize(self.frame["batch"])
        order = np.argsort(codes, kind="stable")
        edges = np.searchsorted(codes[order], np.arange(len(names) + 1))
        return {str(name): order[edges[i] : edges[i + 1]] for i, name in enumerate(names)}

    def with_frame(self, frame: pd.DataFrame) -> "Dataset":
        """Other rows or columns, with the same units and descriptions."""
        return Dataset(frame, self.units, self.descriptions)
