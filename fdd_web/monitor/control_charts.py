"""The stack of charts on one time axis: severity, the method's statistics, quality, mode, data and the heat map."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fdd_core.data.spells import spells
from fdd_core.methods.base import Statistic
from fdd_core.model.replay import Replay
from fdd_core.model.watches import PACE, WATCHES
from fdd_web import charts
from fdd_web.charts import LIMIT, Trace, on_severity_axis, plain, severity_axis
from fdd_web.monitor.lines import Window

MARGIN = {"l": 142, "r": 6, "t": 6, "b": 38}  # pixels; the left holds each chart's name
GAP = 9
FITS_A_SCREEN = 520
HEAT_TAGS, HEAT_CELLS = 8, 300
SERIES = {"color": charts.LINE, "width": 1.4}


@dataclass(frozen=True)
class Chart:
    title: str
    height: int  # at least; all grow alike to fill the screen
    traces: list[Trace]
    axis: dict[str, Any] = field(default_factory=dict)
    labels: list[dict[str, Any]] = field(default_factory=list)
    shaded: bool = False


def control_charts(
    replay: Replay, window: Window, view: str | None, forecasts: Sequence[tuple[str, list[Trace]]] = ()
) -> dict[str, Any]:
    """The figure, the least height that it needs, and the heat map's tags. `forecasts` are more titles and traces."""
    heat_map, tags = _heat_map(replay, window, view)
    stack = [
        *_mode_strip(replay, window),
        _severity(replay, window),
        *(_statistic(replay, window, statistic) for statistic in _shown_statistics(replay)),
        *(_quality(replay, window, name) for name in replay.model.summary["qualities"] if _predicts(replay, name)),
        *(Chart(title, 56, traces, {"exponentformat": "e"}) for title, traces in forecasts),
        *_data_strip(replay, window),
        heat_map,
    ]
    height = sum(chart.height + GAP for chart in stack) - GAP
    figure = _stacked(stack, height, window, _alarm_spans(replay, window))
    margin = figure["layout"]["margin"]
    heat = {"heatTags": tags, "heatShare": heat_map.height / height}
    return {"figure": figure, "height": height + margin["t"] + margin["b"], **heat}


def _stacked(stack: list[Chart], height: int, window: Window, alarms: list[list[Any]]) -> dict[str, Any]:
    traces, notes, shaded, top = [], [], [], 1.0
    layout: dict[str, Any] = {"xaxis": window.axis(anchor=f"y{len(stack)}", automargin=False), "margin": MARGIN}
    if height > FITS_A_SCREEN:  # the stack will scroll, which would hide times at its foot
        layout["xaxis"] |= {"anchor": "y", "side": "top"}
        layout["margin"] = MARGIN | {"t": MARGIN["b"]}
    for number, chart in enumerate(stack, 1):
        suffix, bottom = "" if number == 1 else str(number), max(0.0, top - chart.height / height)
        axis = {"domain": [bottom, top], "fixedrange": True, "automargin": False, "nticks": 4, "tickfont": {"size": 10}}
        layout[f"yaxis{suffix}"] = axis | chart.axis
        traces += [trace | {"yaxis": f"y{suffix}"} for trace in chart.traces]
        notes += [_title(chart.title, top), *(label | {"yref": f"y{suffix}"} for label in chart.labels)]
        shaded += [bottom, top] if chart.shaded else []
        top = bottom - GAP / height
    shade = {"type": "rect", "yref": "paper", "y0": min(shaded), "y1": max(shaded), "layer": "below"}
    shapes = [shade | {"x0": x0, "x1": x1, "fillcolor": charts.ALARM_SHADE, "line": {"width": 0}} for x0, x1 in alarms]
    return charts.figure(traces, **layout, annotations=notes, shapes=shapes, hovermode="x")


def _title(text: str, top: float) -> dict[str, Any]:
    first, *rest = text.split("\n")
    lines = [f"<b>{plain(line)}</b>" for line in textwrap.wrap(first, 15, max_lines=3, placeholder="…")]
    place = {"xref": "paper", "x": 0, "xanchor": "left", "xshift": -MARGIN["l"], "yref": "paper", "y": top, "yshift": 3}
    words = "<br>".join([*lines, *map(plain, rest)]) or " "
    return place | {"text": words, "yanchor": "top", "align": "left", "showarrow": False, "font": {"size": 11}}


def _alarm_spans(replay: Replay, window: Window) -> list[list[Any]]:
    """Alarms too close to tell apart on the screen share one span."""
    x, (low, high), spans = window.timeline.x, window.range, list[list[float]]()
    half = max(window.timeline.step, (high - low) / 500) / 2
    for alarm in replay.alarms:
        start, end = x[alarm.start] - half, x[alarm.end] + half
        if spans and start < spans[-1][1] + 2 * half:
            spans[-1][1] = end
        elif end > low and start < high:
            spans.append([start, end])
    return [window.timeline.plotted(span) for span in spans]


def _limit_line(window: Window, limit: float) -> Trace:
    x = window.timeline.plotted(window.range)
    return {"x": x, "y": [limit, limit], "mode": "lines", "line": LIMIT, "hoverinfo": "skip"}


def _severity(replay: Replay, window: Window) -> Chart:
    line = window.line(replay.step.severity, line=SERIES | {"width": 2})
    severity = line["y"]
    line |= {
        "y": on_severity_axis(severity),
        "customdata": severity.round(2),
        "hovertemplate": "Severity %{customdata}<extra></extra>",
    }
    return Chart("Severity", 78, [_limit_line(window, on_severity_axis(1)), line], severity_axis(severity), shaded=True)


def _shown_statistics(replay: Replay) -> list[Statistic]:
    """What is watched beside the method is charted only near its limit; the pace, as soon as it moves."""
    scores = replay.scores
    return [
        it
        for it in replay.model.statistics
        if it not in WATCHES or (scores[it.name] > (0 if it.name == PACE else scores[f"{it.name}_limit"] / 2)).any()
    ]


def _statistic(replay: Replay, window: Window, statistic: Statistic) -> Chart:
    limit = float(replay.scores[f"{statistic.name}_limit"].iloc[0])
    hover = f"{plain(statistic.label)} %{{y:.4~g}}<br>Limit {limit:.4g}<extra></extra>"
    line = window.line(replay.scores[statistic.name].to_numpy(float), line=SERIES, hovertemplate=hover)
    highest, axis = np.nanmax(line["y"], initial=limit), dict[str, Any]()
    if statistic.alarms and 0 < 20 * limit < highest:
        decades = np.log10([limit / 30, highest * 1.5])
        axis = {"type": "log", "range": decades, "dtick": np.ceil((decades[1] - decades[0]) / 4)}
    height, axis["nticks"] = (30, 3) if statistic in WATCHES else (44, 4)
    return Chart(statistic.label, height, [_limit_line(window, limit), line], axis, shaded=True)


def _predicts(replay: Replay, quality: str) -> bool:
    return f"predicted {quality}" in replay.scores


def _quality(replay: Replay, window: Window, name: str) -> Chart:
    unit = plain(replay.model.units.get(name, ""))
    predicted = replay.scores[f"predicted {name}"].to_numpy(float)
    traces = [
        window.line(
            predicted,
            line=SERIES | {"color": charts.SERIES[1]},
            hovertemplate=f"Predicted %{{y:.4~g}} {unit}<extra></extra>",
        )
    ]
    if name in replay.frame and replay.frame[name].dtype.kind == "f":
        style = {"marker": {"color": charts.QUIET, "size": 4}, "hovertemplate": "Measured %{y:.4~g}<extra></extra>"}
        traces.insert(0, window.markers(replay.frame[name].to_numpy(float), **style))
    correlation = replay.model.summary.get("held_out_correlation", {}).get(name)
    skill = "" if correlation is None else f"\nheld-out r = {correlation:.2f}"
    return Chart(f"Predicted {name}{skill}", 44, traces, shaded=True)


def _cells(edges: list[Any], rows: np.ndarray, z: np.ndarray, **style: Any) -> Trace:
    """`z` is strips x cells."""
    cells = np.ascontiguousarray(np.where(rows < 0, np.nan, z))
    return {"type": "heatmap", "x": edges, "z": cells, "showscale": False, "hoverongaps": False, **style}


def _mode_strip(replay: Replay, window: Window) -> list[Chart]:
    if "mode" not in replay.scores:
        return []
    names = replay.model.summary["modes"]
    edges, rows = window.cells(np.zeros(len(replay)), HEAT_CELLS)
    modes = replay.scores["mode"].to_numpy()[rows]
    scale = [[index / (len(names) - 1), charts.SERIES[index % len(charts.SERIES)]] for index in range(len(names))]
    codes = np.array([[names.index(mode) for mode in modes]])
    strip = _cells(edges, rows, codes, zmin=0, zmax=len(names) - 1, colorscale=scale, opacity=0.3)
    strip |= {"text": [[plain(mode) for mode in modes]], "hovertemplate": "%{text}<extra></extra>"}
    labels = [
        {"text": plain(modes[first]), "x": edges[(first + last + 1) // 2], "y": 0, "showarrow": False}
        for first, last in spells(modes)
        if last - first > len(modes) / 12
    ]
    return [Chart("Mode", 18, [strip], {"visible": False}, labels)]


def _data_strip(replay: Replay, window: Window) -> list[Chart]:
    """Where readings were filled in or frozen."""
    bad = replay.step.gaps + replay.frozen.to_numpy().sum(axis=1)
    if not bad.any():
        return []
    edges, rows = window.cells(bad, HEAT_CELLS)
    scale = [[0, charts.WARNING + "55"], [1, charts.WARNING]]
    counts = np.where(bad[rows] > 0, bad[rows], np.nan)[None]
    strip = _cells(edges, rows, counts, zmin=1, zmax=max(2, len(replay.model.tags) // 2), colorscale=scale)
    strip["hovertemplate"] = "Tags filled in or frozen: %{z}<extra></extra>"
    return [Chart("Gaps, frozen", 10, [strip], {"visible": False})]


def _heat_map(replay: Replay, window: Window, view: str | None) -> tuple[Chart, list[str]]:
    """Each tag's blame beside the worst tag's, faded where the sample is within limits; signed by high or low."""
    severity = np.nan_to_num(replay.step.severity).clip(0)
    edges, rows = window.cells(severity, HEAT_CELLS)
    blame = np.nan_to_num(replay.contributions(view).to_numpy()[rows]).clip(0)
    heat = np.sqrt(blame / (blame.max(axis=1, keepdims=True) + 1e-300)) * np.minimum(severity[rows, None], 1) ** 2
    worst = _in_order_of_onset(heat, replay.step.alarm[rows] & (rows >= 0))
    signed = (heat * np.where(replay.deviations.to_numpy()[rows] < 0, -1, 1))[:, worst].T.round(2)
    tags = [replay.model.tags[index] for index in worst]
    trace = _cells(edges, rows, signed, zmin=-1, zmax=1, colorscale=charts.low_to_high(0.05), ygap=2, hoverinfo="none")
    axis = {
        "range": [len(tags) - 0.5, -0.5],
        "tickvals": list(range(len(tags))),
        "ticktext": [charts.shortened(tag, 22) for tag in tags],
        "tickfont": {"size": 11},
        "showgrid": False,
        "ticks": "",
    }
    return Chart("", 12 * len(tags), [trace], axis), tags


def _in_order_of_onset(heat: np.ndarray, alarm: np.ndarray) -> np.ndarray:
    """The tags with the most blame, and those blamed when the first alarm came, in the order that they went off."""
    weight = (heat**2).sum(axis=0)
    if not alarm.any():
        return np.argsort(-weight, kind="stable")[:HEAT_TAGS]
    during = heat[alarm]
    weight[during[0] > 0.9 * during[0].max()] += len(heat)
    worst = np.argsort(-weight, kind="stable")[:HEAT_TAGS]
    strong = during[:, worst] > 0.7
    return worst[np.argsort(np.where(strong.any(axis=0), strong.argmax(axis=0), len(during)), kind="stable")]
