"""The table that everything downstream works on."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.data import times
from fdd_core.data.cells import Cells, label_of, refuse_infinities, signal_of
from fdd_core.data.clock import Clock
from fdd_core.errors import InputError

__all__ = ["ROLES", "Dataset", "is_measured", "label_of", "labels_of", "micros", "role_of", "times_like"]

ROLES = ("time", "batch", "phase", "mode")
_ID = "(id|no|nr|num|number|nummer|name|code|ref)"
_SPELLINGS = {
    "time": r"(elapsed|batch|clock)?time|timestamp|datetime|date|tstamp",
    "batch": rf"(batch|lot|lote|lotto){_ID}?|(run|chargen?){_ID}|n(o|um[eé]ro)?delote?",
    "phase": rf"(phase|step|stage|schritt|fase|[eé]tape){_ID}?",
    "mode": rf"(mode|grade|recipe|rezept){_ID}?",
    "counter": r"(sample|row|index)(id|no|nr|number)?|unnamed0",
}


@lru_cache(maxsize=16_384)
def role_of(column: str) -> str | None:
    """The role that a column's name gives it: one of ROLES, "counter", or None for a tag."""
    plain = re.sub(r"[\W_]", "", column.lower())
    return next((role for role, pattern in _SPELLINGS.items() if re.fullmatch(pattern, plain)), None)


def is_measured(values: np.ndarray) -> bool:
    """Whether numbers vary as no label does: an ore's grade is a tag, and so is a phase angle."""
    distinct = np.unique(values[np.isfinite(values)])
    return len(distinct) > max(5, len(values) / 2) and bool((distinct != distinct.round()).any())


def labels_of(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    labels = pd.array([label_of(value) for value in values], dtype="str")
    return pd.Series(labels.take(codes, allow_fill=True), index=column.index, copy=False)


def micros(column: pd.Series) -> np.ndarray:
    """Real times as microseconds since 1970 (UTC, or wall clock where there is no zone); elapsed times likewise."""
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column).as_unit("us").asi8
    return np.round(column.to_numpy(float) * 1e6).astype(np.int64)


def times_like(stamps: np.ndarray, like: pd.Series) -> pd.Series:
    """The reverse of `micros`."""
    if like.dtype.kind != "M":
        return pd.Series(stamps / 1e6)
    column = pd.Series(stamps.view("M8[us]"))
    return column if like.dt.tz is None else column.dt.tz_localize("UTC").dt.tz_convert(like.dt.tz)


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
        """A caller's table, with its index and rows as they are. The caller's frame is never changed."""
        names = [str(label).strip() for label in frame.columns]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"Two columns are named {twice!r}. Rename or remove one of them.")
        frame = frame.set_axis(names, axis=1)
        roles = _roles(frame)
        tags = [name for name in names if name not in roles]
        columns = {role: _role_column(frame, name, role, roles) for name, role in roles.items() if role in ROLES}
        if "time" not in columns and isinstance(frame.index, pd.DatetimeIndex):
            columns["time"] = frame.index.array
        table = frame[tags]
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in table.dtypes):
            values = table.to_numpy(float)
            for position in np.flatnonzero(np.isinf(values).any(axis=0)):
                refuse_infinities(tags[position], values[:, position])
            table = pd.DataFrame(values, frame.index, table.columns, copy=True)
        else:
            table = pd.DataFrame({tag: _tag_column(tag, table[tag]) for tag in tags}, frame.index, copy=False)
        for role in reversed([role for role in ROLES if role in columns]):
            table.insert(0, role, columns[role], allow_duplicates=True)
        return cls(table)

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
        runs = list(self.batch_rows().values()) or [np.arange(len(stamps))]
        steps = np.concatenate([np.diff(stamps[rows]) for rows in runs])
        steps = steps[(steps > 0) & (steps < 2**60)] / 1e6
        if not len(steps):
            return None
        usual = float(np.quantile(steps, 0.5, method="lower"))
        if np.mean(steps == usual) > 0.6:
            return usual
        return float(f"{steps[abs(steps / usual - 1) < 0.3].mean():.3g}")  # jitter evens out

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


def _roles(frame: pd.DataFrame) -> dict[str, str]:
    """The columns that are no tags. Where two could play a role, the one that bears its very name does."""
    roles: dict[str, str] = {}
    for name in sorted(frame.columns, key=lambda it: (it not in ROLES, it.lower() not in ROLES)):
        role = role_of(name)
        if role in ROLES[2:] and name != role and frame[name].dtype.kind == "f":
            role = None if is_measured(frame[name].to_numpy(float, na_value=np.nan)[:400]) else role
        if role == "counter" or role == "time" and role in roles.values():
            roles[name] = "counter" if role == "counter" else "other time"
        elif role and role not in roles.values():
            roles[name] = role
    for name, dtype in frame.dtypes.items():
        if name not in roles and (dtype.kind == "M" or name == frame.columns[0] and _holds_times(frame[name])):
            roles[str(name)] = "other time" if "time" in roles.values() else "time"
    if roles.get("Unnamed: 0") and "time" not in roles.values() and _holds_times(frame["Unnamed: 0"]):
        roles["Unnamed: 0"] = "time"
    return roles


def _time_kind(column: pd.Series) -> str | None:
    if column.dtype.kind in "fiub":
        return None
    first = column.dropna().head(1)
    return times.kind_of_time(str(first.iloc[0]).strip()) if len(first) else None


def _holds_times(column: pd.Series) -> bool:
    return _time_kind(column) == "date and time"


def _role_column(frame: pd.DataFrame, name: str, role: str, roles: dict[str, str]) -> Any:
    column = frame[name]
    if role != "time":
        return labels_of(column).array
    if column.dtype.kind in "Mm":
        return (column if column.dtype.kind == "M" else column.dt.total_seconds()).array
    if column.dtype.kind in "fiu":
        time_format = times.format_of_numbers(column.to_numpy(float, na_value=np.nan))
        if time_format == "elapsed":
            return column.to_numpy(float, na_value=np.nan)
    else:
        dates = [it for it in roles if roles[it] == "other time" and _time_kind(frame[it]) != "clock"]
        if _time_kind(column) == "clock" and dates:
            column = frame[dates[0]].astype("str").str.removesuffix(" 00:00:00") + " " + column.astype("str")
        elif clocks := [it for it in roles if roles[it] == "other time" and it not in dates]:
            column = column.astype("str") + " " + frame[clocks[0]].astype("str")
        time_format = {"clock": "clock", None: "elapsed"}.get(_time_kind(column), "text")
    stamps = times.stamps_of(column, time_format)
    if len(column) and not stamps.valid.any() and column.notna().any():
        raise InputError(f"The column {name} holds no times. Convert it with pandas.to_datetime, or drop it.")
    read = stamps.read(stamps.settle(None))
    if stamps.is_elapsed:
        return np.where(stamps.valid, read / times.SECOND, np.nan)
    return Clock("UTC" if stamps.is_utc else None).column(read).array


def _tag_column(tag: str, column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pd.Categorical(labels_of(column))
    return signal_of(tag, Cells.of(column), decimal=None).column()
