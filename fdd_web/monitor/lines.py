"""A run's series as Plotly traces, never with more points than a screen can show."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fdd_web.charts import Trace, downsample
from fdd_web.monitor.timeline import Timeline

MOST_POINTS = 1500


@dataclass(frozen=True)
class Window:
    """The part of a run that is in view. `low` and `high` are None where it is not zoomed."""

    timeline: Timeline
    low: float | None = None
    high: float | None = None

    @property
    def rows(self) -> slice:
        return self.timeline.rows_between(self.low, self.high)

    @property
    def range(self) -> tuple[float, float]:
        x, margin = self.timeline.x, self.timeline.step / 2
        return x[0] - margin if self.low is None else self.low, x[-1] + margin if self.high is None else self.high

    def axis(self, **more: Any) -> dict[str, Any]:
        title = {"text": self.timeline.title, "font": {"size": 11}}
        kind = "date" if self.timeline.is_time else "linear"
        return {"type": kind, "range": self.timeline.plotted(self.range), "title": title, **more}

    def pick(self, values: np.ndarray, most: int = MOST_POINTS) -> np.ndarray:
        """The rows that draw `values` faithfully."""
        rows = self.rows
        return rows.start + downsample(values[rows], most)

    def line(self, values: np.ndarray, rows: np.ndarray | None = None, **style: Any) -> Trace:
        """A line that breaks at outages."""
        rows = self.pick(values) if rows is None else rows
        breaks = np.flatnonzero(np.diff(self.timeline.stretch[rows])) + 1
        x = self.timeline.x[np.insert(rows, breaks, rows[breaks])]
        return {"x": self.timeline.plotted(x), "y": np.insert(values[rows], breaks, np.nan), "mode": "lines", **style}

    def markers(self, values: np.ndarray, **style: Any) -> Trace:
        """A point for each value that is not NaN."""
        rows = self.rows.start + np.flatnonzero(~np.isnan(values[self.rows]))
        rows = rows[downsample(values[rows], MOST_POINTS // 3)]
        return {"x": self.timeline.plotted(self.timeline.x[rows]), "y": values[rows], "mode": "markers", **style}

    def cells(self, weight: np.ndarray, most: int) -> tuple[list[Any], np.ndarray]:
        """Equal cells of time for a heat map: their edges, and each one's weightiest row, or -1 if it has none."""
        x, step = self.timeline.x[self.rows], self.timeline.step
        width = step * np.ceil((x[-1] - x[0] + step) / step / most)
        cell = ((x - x[0] + step / 2) // width).astype(int)
        order = np.lexsort((-np.nan_to_num(weight[self.rows]), cell))
        found, firsts = np.unique(cell[order], return_index=True)
        rows = np.full(cell[-1] + 1, -1)
        rows[found] = self.rows.start + order[firsts]
        return self.timeline.plotted(x[0] - step / 2 + width * np.arange(len(rows) + 1)), rows
