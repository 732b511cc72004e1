"""Charts of batches, for the screen and for reports."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.model.diagnosis import BAND
from fdd_core.model.model import Model
from fdd_core.model.replay import Replay
from fdd_core.workbench.quality import Specification
from fdd_core.workbench.store.lab import Outlook
from fdd_web import charts
from fdd_web.charts import LIMIT, Figure, Trace, level, on_severity_axis, plain, severity_axis
from fdd_web.monitor.lines import Window
from fdd_web.workbench.words import prediction_words

COURSE_AXIS = {"title": {"text": "Course of the batch (%)"}, "range": [-1, 101]}
BELOW_TOOLBAR = {"t": 28}  # or it would hide the very points that stand out
MOST_NAMED = 30  # batches along an axis


def band(x: Any, low: Any, high: Any, colour: str = charts.BAND, **style: Any) -> list[Trace]:
    edge = {"x": x, "mode": "lines", "line": {"width": 0}, "hoverinfo": "skip", "showlegend": False}
    return [edge | {"y": low}, edge | {"y": high, "fill": "tonexty", "fillcolor": colour, **style}]


def severity_by_batch(
    names: Sequence[str], severities: Sequence[float | None], keys: Sequence[str], grey: Sequence[bool] | None = None
) -> Figure:
    """A point for each batch, which carries its key. Those over the limit are triangles."""
    severity = np.array(severities, dtype=float)
    over, step = severity > 1, -(-len(names) // MOST_NAMED) or 1
    colours = np.where(over, charts.ALARM, np.where(grey or [False], charts.QUIET + "90", charts.LINE)).tolist()
    points = {
        "x": list(range(len(names))),
        "y": on_severity_axis(severity).tolist(),
        "mode": "markers",
        "marker": {"color": colours, "symbol": np.where(over, "triangle-up", "circle").tolist(), "size": 8},
        "customdata": list(keys),
        "text": [f"{plain(name)}<br>Severity {value:.2f}" for name, value in zip(names, severity, strict=True)],
        "hovertemplate": "%{text}<extra></extra>",
    }
    labels = [charts.shortened(name, 14) for name in names[::step]]
    return charts.figure(
        [points],
        xaxis={"tickvals": points["x"][::step], "ticktext": labels, "showgrid": False, "range": [-1, len(names)]},
        yaxis=severity_axis(severity) | {"title": {"text": "Severity"}},
        shapes=[level(on_severity_axis(1))],
        margin=BELOW_TOOLBAR,
    )


def control_chart(replay: Replay, window: Window, statistic: str = "severity") -> Figure:
    """The severity or one of the method's statistics, with its limit and the alarms."""
    values, axis = replay.scores[statistic].to_numpy(float), {}
    if statistic == "severity":
        values, limit, axis = on_severity_axis(values), on_severity_axis(1), severity_axis(values)
    else:
        limit = replay.scores[f"{statistic}_limit"].iloc[0]
    shade = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "fillcolor": charts.ALARM_SHADE, "line": {"width": 0}}
    spans = [window.timeline.plotted(window.timeline.x[[alarm.start, alarm.end]]) for alarm in replay.alarms[:300]]
    return charts.figure(
        [window.line(values, line={"color": charts.LINE, "width": 1.5}, hoverinfo="x")],
        xaxis=window.axis(),
        yaxis=axis,
        shapes=[*(shade | {"x0": x0, "x1": x1} for x0, x1 in spans), level(float(limit))],
    )


def normal_band(model: Model, tag: str, grade: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per cent of the course, and the tag's usual value and half its band there."""
    reference, index = model.scorer.detector.reference, model.tags.index(tag)
    positions = np.arange(len(reference.grades[grade].centre))
    usual = reference.at(np.full_like(positions, grade), positions, positions)
    return 100 * usual.progress, usual.centre[:, index], BAND * usual.scale[:, index]


def overlay(replays: Mapping[str, Replay], tag: str) -> Figure:
    """One tag of several runs in the normal band. Batches are aligned, so that like is compared with like."""
    first = next(iter(replays.values()))
    model, traces = first.model, []
    if model.is_batch:
        course, centre, reach = normal_band(model, tag, int(first.step.placement.grade[-1]))
        normal = band(course, centre - reach, centre + reach)
    else:
        rows = charts.downsample(first.expected[tag].to_numpy(), 300)
        normal = band(rows + 1, first.low[tag].to_numpy()[rows], first.high[tag].to_numpy()[rows])
    for number, (name, replay) in enumerate(replays.items()):
        values = replay.values[tag].mask(replay.filled[tag]).to_numpy()
        rows = charts.downsample(values, 500)
        x = 100 * replay.step.placement.progress[rows] if model.is_batch else rows + 1
        line = {"color": colour_of(number), "width": 1.6, "dash": "dot" if number % 2 else "solid"}
        traces.append({"x": x, "y": values[rows], "mode": "lines", "line": line, "name": plain(name)})
    axis = COURSE_AXIS if model.is_batch else {"title": {"text": "Sample"}}
    return charts.figure([*normal, *traces], xaxis=axis, hovermode="x")


def colour_of(number: int) -> str:
    return [charts.LINE, charts.HIGH, *charts.SERIES[1:]][number % (len(charts.SERIES) + 1)]


def differences_map(differences: pd.DataFrame) -> Figure:
    """`differences` is segments x tags, in standard deviations."""
    reach = float(np.clip(np.abs(differences.to_numpy()).max(), 3, 10))
    cells = {
        "type": "heatmap",
        "x": np.linspace(0, 100, len(differences) + 1),
        "z": differences.to_numpy().T.round(1).tolist(),
        "zmin": -reach,
        "zmax": reach,
        "colorscale": charts.low_to_high(0.02),
        "colorbar": {"thickness": 8, "outlinewidth": 0, "tickvals": [-reach, reach], "ticktext": ["low", "high"]},
        "ygap": 2,
        "hovertemplate": "%{z} standard deviations<extra></extra>",
    }
    return charts.figure([cells], xaxis=COURSE_AXIS, yaxis=named_axis(differences.columns, autorange="reversed"))


def named_axis(names: Any, **more: Any) -> dict[str, Any]:
    """Names at 0, 1, 2... Plotly would take names such as 7 or 2024-01 for numbers or dates."""
    words = [charts.shortened(name, 28) for name in names]
    return {"tickvals": list(range(len(words))), "ticktext": words, "showgrid": False, **more}


def quality_traces(window: Window, table: pd.DataFrame, limits: Specification) -> list[Trace]:
    """The prediction in its interval, between the specification limits."""
    predicted = table["predicted"].to_numpy()
    rows = window.pick(predicted, 400)
    rows = rows[~np.isnan(predicted[rows])]  # Plotly would fill across a gap
    x = window.timeline.plotted(window.timeline.x[rows])
    line = {"color": charts.SERIES[1], "width": 1.8}
    ends = {"x": window.timeline.plotted(window.range), "mode": "lines", "line": LIMIT, "hoverinfo": "skip"}
    return [
        *band(x, table["low"].to_numpy()[rows], table["high"].to_numpy()[rows], charts.SERIES[1] + "33"),
        window.line(predicted, line=line, hovertemplate="Predicted %{y:.5~g}<extra></extra>"),
        *(ends | {"y": [limit, limit]} for limit in (limits.low, limits.high) if limit is not None),
    ]


def quality_courses(
    replay: Replay, window: Window, outlook: Outlook | None, lab: Mapping[str, float], running: bool
) -> dict[str, Figure]:
    """By caption, each quality that can be predicted. A dot at the end is the lab's result."""
    if outlook is None:
        return {}
    figures, end = {}, window.timeline.plotted(window.timeline.x[-1:])
    for name, table in outlook.predictor.predict(replay, finished=not running).items():
        if outlook.predictor.qualities[name].usable.any():
            limits, dot = outlook.specification(name), {"color": charts.HIGH, "size": 9}
            result = {
                "x": end,
                "y": [lab.get(name)],
                "mode": "markers",
                "marker": dot,
                "name": "Lab",
                "cliponaxis": False,
            }
            figures[f"{name}: {prediction_words(table.iloc[-1], limits)}"] = charts.figure(
                [*quality_traces(window, table, limits), result], xaxis=window.axis(), yaxis={"exponentformat": "e"}
            )
    return figures
