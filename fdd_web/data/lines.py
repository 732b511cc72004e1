"""A tag as a line that stays light at a million points, over time or batch upon batch."""

from typing import Any

import numpy as np
import pandas as pd
from dash import ClientsideFunction, Input, Output, clientside_callback

from fdd_core.data.cutting import axis_of
from fdd_core.data.dataset import Dataset, micros
from fdd_core.data.grid import OUTAGE_PERIODS
from fdd_core.data.times import SECOND
from fdd_web import charts

OVERLAY_POINTS = 12_000  # shared among the batches of one chart


def positions(dataset: Dataset) -> np.ndarray:
    """Where each row lies on a chart: milliseconds on the plant's clock, elapsed time, or its number."""
    if dataset.has_real_times:
        return micros(dataset.frame["time"].dt.tz_localize(None)) / 1000
    return axis_of(dataset) / SECOND


def position_of(moment: str | float) -> float:
    return pd.Timestamp(moment).value / 1e6 if isinstance(moment, str) else moment


def x_axis(dataset: Dataset) -> dict[str, Any]:
    if dataset.has_real_times:
        return {"type": "date", "hoverformat": "%Y-%m-%d %H:%M:%S"}
    has_own = "time" in dataset.frame and dataset.frame["time"].is_monotonic_increasing
    return {"title": {"text": "Elapsed time" if has_own else "Row"}}


def values_of(column: pd.Series) -> tuple[np.ndarray, dict[str, Any]]:
    """A tag as numbers, and the y axis that names its states."""
    if column.dtype.kind == "f":
        return column.to_numpy(), {}
    codes, states = pd.factorize(column)
    every = len(states) // 6 + 1
    ticks = {"tickvals": list(range(0, len(states), every)), "ticktext": [charts.plain(it) for it in states[::every]]}
    return np.where(codes < 0, np.nan, codes), ticks


def keep_zoom(graph_id: str, store_id: str) -> None:
    """Only zooms reach the store. A graph also reports each resize, which would cancel a drawing that is under way."""
    zoom = ClientsideFunction("data", "zoom")
    clientside_callback(zoom, Output(store_id, "data"), Input(graph_id, "relayoutData"), prevent_initial_call=True)


def zoomed(relayout: dict[str, Any] | None) -> list[float] | None:
    """The range of x that the user zoomed to."""
    ends = [value for key, value in sorted((relayout or {}).items()) if key in ("xaxis.range[0]", "xaxis.range[1]")]
    return [position_of(end) for end in ends] if len(ends) == 2 else None


def trend(dataset: Dataset, x: np.ndarray, values: np.ndarray, window: list[float] | None) -> dict[str, Any]:
    """Finer inside the window, and broken at outages."""
    rows = charts.downsample(values)
    if window:
        inside = np.flatnonzero((x >= window[0]) & (x <= window[1]))
        rows = np.union1d(rows, inside[charts.downsample(values[inside])])
    outages = np.flatnonzero(np.diff(x) > OUTAGE_PERIODS * 1000 * (dataset.period or np.inf))
    if len(outages) <= len(rows):
        rows = np.union1d(rows, np.r_[outages, outages + 1])
        breaks = np.searchsorted(rows, outages + 1)
        return _line(np.insert(x[rows], breaks, x[outages]), np.insert(values[rows], breaks, np.nan))
    return _line(x[rows], values[rows])


def overlay(batches: dict[str, np.ndarray], ages: np.ndarray, values: np.ndarray, **style: Any) -> dict[str, Any]:
    """All the batches as one line, which a browser draws far quicker than a line each."""
    most = max(OVERLAY_POINTS // len(batches), 14)
    kept = [np.append(rows[charts.downsample(values[rows], most)], -1) for rows in batches.values()]
    rows = np.concatenate(kept)
    names = np.repeat(np.array([charts.plain(name) for name in batches], object), [len(it) for it in kept])
    line = _line(ages[rows], np.where(rows < 0, np.nan, values[rows]))
    return line | {"text": names.tolist(), "hovertemplate": "Batch %{text}: %{y:.5~g}<extra></extra>", **style}


def ages_in_batch(dataset: Dataset, batches: dict[str, np.ndarray]) -> tuple[np.ndarray, str]:
    """How far into its batch each row is, and the title of that axis."""
    ages = np.zeros(len(dataset.frame))
    minutes = micros(dataset.frame["time"]) / (60 * SECOND) if dataset.has_real_times else None
    for rows in batches.values():
        ages[rows] = np.arange(1, len(rows) + 1) if minutes is None else minutes[rows] - minutes[rows[0]]
    return ages.round(3), "Sample" if minutes is None else "Minutes into the batch"


def _line(x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    style = {"line": {"color": charts.LINE, "width": 1.3}, "hovertemplate": "%{x}<br>%{y:.6~g}<extra></extra>"}
    return {"type": "scatter", "mode": "lines", "x": x.tolist(), "y": y.tolist(), **style}
