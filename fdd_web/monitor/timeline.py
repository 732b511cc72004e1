"""The horizontal axis that all of a run's charts share: real time where the data has it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fdd_web.words import counted, time_span

OUTAGE = 10  # a step this many times the usual one breaks the line
DAY = 86_400_000


@dataclass(frozen=True)
class Timeline:
    x: np.ndarray  # one for each sample, rising: milliseconds on the plant's clock, elapsed time, or sample numbers
    is_time: bool
    title: str = ""

    @classmethod
    def of(cls, times: pd.Series | None, count: int) -> Self:
        if times is not None and times.dtype.kind == "M" and times.is_monotonic_increasing:
            clock, title = times.dt.tz_localize(None), ""
            if not clock.is_monotonic_increasing:  # the clocks went back, so keep to the offset of the start
                clock, title = clock.iloc[0] + (times - times.iloc[0]), f"Times are in UTC{times.iloc[0]:%z}"
            return cls(clock.to_numpy("datetime64[ms]").astype(float), True, title)
        if times is not None and times.dtype.kind in "iuf" and times.is_monotonic_increasing:
            return cls(times.to_numpy(float), False, "Time")
        return cls(np.arange(1.0, count + 1), False, "Sample")

    @cached_property
    def step(self) -> float:
        steps = np.diff(self.x)
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1000.0 if self.is_time else 1.0

    @cached_property
    def stretch(self) -> np.ndarray:
        """For each sample, the number of outages before it."""
        return np.cumsum(np.diff(self.x, prepend=self.x[0]) > OUTAGE * self.step)

    def row_near(self, x: float) -> int:
        after = min(int(np.searchsorted(self.x, x)), len(self.x) - 1)
        return after - 1 if after and x - self.x[after - 1] < self.x[after] - x else after

    def rows_between(self, low: float | None, high: float | None) -> slice:
        """The samples in a window, with one more at each side so that lines reach its edges."""
        first = 0 if low is None else max(0, int(np.searchsorted(self.x, low)) - 1)
        stop = len(self.x) if high is None else min(len(self.x), int(np.searchsorted(self.x, high)) + 1)
        return slice(first, max(stop, first + 1))

    def plotted(self, x: Any) -> Any:
        """Values as Plotly takes them. It would shift bare milliseconds by the browser's time zone."""
        x = np.asarray(x, dtype=float)
        return (
            np.datetime_as_string(x.astype("int64").astype("datetime64[ms]")).tolist() if self.is_time else x.tolist()
        )

    def label(self, row: int) -> str:
        if not self.is_time:
            return f"{self.title.lower()} {self.x[row]:.10g}"
        day = "%d %b " if self.x[-1] - self.x[0] > DAY else ""
        return pd.Timestamp(self.x[row], unit="ms").strftime(day + ("%H:%M:%S" if self.step < 60_000 else "%H:%M"))

    def duration(self, first: int, last: int) -> str:
        if not self.is_time:
            return counted(last - first + 1, "sample")
        return time_span((self.x[last] - self.x[first] + self.step) / 1000)
