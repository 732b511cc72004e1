"""The table that everything downstream works on."""

import re
from dataclasses import dataclass, field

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
                columns[name] = column.astype("str") if role in ROLES[1:] else column
        return cls(pd.DataFrame(columns, copy=False))

    @property
    def tags(self) -> list[str]:
        return [name for name in self.frame.columns if name not in ROLES]

    @property
    def period(self) -> float | None:
        """Typical seconds between samples; None where the table has no real times."""
        if "time" not in self.frame or self.frame["time"].dtype.kind != "M":
            return None
        steps = self.frame["time"].diff().dt.total_seconds()
        return float(steps[steps > 0].median()) if (steps > 0).any() else None

    def batch_rows(self) -> dict[str, np.ndarray]:
        """Row positions of each batch, in order of first appearance. Continuous data has none."""
        if "batch" not in self.frame:
            return {}
        codes, names = pd.factorize(self.frame["batch"])
        order = np.argsort(codes, kind="stable")
        edges = np.searchsorted(codes[order], np.arange(len(names) + 1))
        return {str(name): order[edges[i] : edges[i + 1]] for i, name in enumerate(names)}
