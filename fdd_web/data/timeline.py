"""One tag over the whole data set, with the batches, phases and marked stretches drawn over it."""

from typing import Any

import numpy as np
import pandas as pd

from fdd_core.data.dataset import Dataset
from fdd_core.data.rules import Span
from fdd_web import charts
from fdd_web.data import lines

MOST_BANDS = 3000
_BATCH_SHADES = ("rgba(76, 134, 192, 0.16)", "rgba(76, 134, 192, 0.32)")
_MARK_SHADES = {"normal": "rgba(58, 163, 146, 0.25)", "excluded": "rgba(217, 138, 6, 0.28)"}


def timeline(dataset: Dataset, tag: str, marks: list[Span], window: list[float] | None) -> dict[str, Any]:
    x = lines.positions(dataset)
    values, y_axis = lines.values_of(dataset.frame[tag])
    traces = []
    if "batch" in dataset.frame:
        runs = _runs(dataset.frame["batch"], x)
        traces += [_bands(runs.iloc[i::2], shade, 0.08, 1) for i, shade in enumerate(_BATCH_SHADES)]
        traces.append(_labels(runs, "Batch ", written=len(runs) <= 14 and runs["name"].str.len().max() < 9))
    if "phase" in dataset.frame:
        runs = _runs(dataset.frame["phase"], x)
        colours = pd.factorize(runs["name"])[0] % len(charts.SERIES)
        traces += [_bands(runs[colours == i], charts.SERIES[i], 0, 0.06) for i in np.unique(colours)]
        traces.append(_labels(runs, "Phase ", written=False, height=0.03))
    for name, shade in _MARK_SHADES.items():
        edges = [(name, *map(lines.position_of, (it.start, it.end))) for it in marks if it.name == name]
        runs = pd.DataFrame(edges, columns=["name", "start", "end"])
        traces += [_bands(runs, shade, 0, 1), _labels(runs, "", written=True)]
    traces.append(lines.trend(dataset, x, values, window) | {"yaxis": "y2"})
    return charts.figure(
        traces,
        xaxis=lines.x_axis(dataset),
        yaxis={"range": [0, 1], "visible": False, "fixedrange": True},
        yaxis2={"overlaying": "y", "fixedrange": True, "tickmode": "array" if y_axis else "auto", **y_axis},
        dragmode="select",
        selectdirection="h",
        hovermode="closest",
        uirevision="kept",
        selectionrevision=len(marks),
    )


def _runs(labels: pd.Series, x: np.ndarray) -> pd.DataFrame:
    """Each unbroken run of one label."""
    codes, names = pd.factorize(labels)
    starts = np.flatnonzero(np.diff(codes, prepend=-2))
    ends = np.r_[starts[1:], len(codes)] - 1
    named = np.flatnonzero(codes[starts] >= 0)[:MOST_BANDS]
    return pd.DataFrame({"name": names[codes[starts[named]]], "start": x[starts[named]], "end": x[ends[named]]})


def _bands(runs: pd.DataFrame, colour: str, low: float, high: float) -> dict[str, Any]:
    """Rectangles as one filled line: a thousand of Plotly's shapes would take seconds to draw."""
    start, end = runs["start"].to_numpy(float), runs["end"].to_numpy(float)
    corners = np.column_stack([start, start, end, end, np.full(len(runs), np.nan)]).ravel()
    style = {"fill": "toself", "fillcolor": colour, "mode": "none", "hoverinfo": "skip"}
    return {"type": "scatter", "x": corners.tolist(), "y": [low, high, high, low, None] * len(runs), **style}


def _labels(runs: pd.DataFrame, prefix: str, written: bool, height: float = 0.95) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "markers+text" if written else "markers",
        "x": ((runs["start"] + runs["end"]) / 2).tolist(),
        "y": [height] * len(runs),
        "text": [charts.plain(name) for name in runs["name"]],
        "marker": {"color": charts.CLEAR},
        "hovertemplate": prefix + "%{text}<extra></extra>",
    }
