"""Why a sample, or a whole batch, is off: a sentence, a bar for each tag, and one tag's trace in its normal band."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fdd_core.model.diagnosis import Suspect, Wording, duration
from fdd_core.model.replay import Replay
from fdd_web import charts
from fdd_web.charts import plain
from fdd_web.monitor.lines import Window

EARLY_END = 0.85
MOST_BARS = 60
TRACE_POINTS = 600


@dataclass(frozen=True)
class Bar:
    tag: str
    description: str
    share: float  # of all the blame; negative where a tag lowers the statistic
    left: float  # where the bar begins and how long it is, as shares of the track
    width: float
    is_off: bool  # by itself, and not only against the other tags
    side: str  # high, low or none
    deviation: str


def whole_batch(replay: Replay, view: str | None = None) -> tuple[str, list[Suspect]]:
    """The verdict on a finished batch in words, and its tags by their mean contribution."""
    blame = replay.contributions(view).mean()
    values, expected = replay.values.mean(), replay.expected.mean()
    off = dict(zip(replay.model.tags, replay.step.streaks.off.max(axis=0).tolist(), strict=True))
    suspects = [
        Suspect(tag, blame[tag], values[tag], expected[tag], values[tag] - expected[tag], off[tag], False)
        for tag in blame.sort_values(ascending=False, kind="stable").index
    ]
    severity = replay.verdict["severity"]
    if np.isnan(severity):
        return "No tag has a reading, so this batch cannot be judged.", suspects
    if severity <= 1:
        return "As a whole, this batch is like the good ones.", suspects
    progress = replay.scores["progress"].iloc[-1] if replay.model.is_batch else 1
    early = f" It ended at {progress:.0%} of its usual course." if progress < EARLY_END else ""
    return f"As a whole, this batch is unlike the good ones.{early} {suspects[0].tag} differs most.", suspects


def bars(replay: Replay, suspects: list[Suspect]) -> list[Bar]:
    blame = np.nan_to_num([suspect.contribution for suspect in suspects])
    shares, shown = blame / (np.abs(blame).sum() or 1), blame[:MOST_BARS]
    least = min(shown.min(), 0)
    track = (max(shown.max(), 0) - least) or 1
    return [
        Bar(
            suspect.tag,
            replay.model.descriptions.get(suspect.tag, ""),
            share,
            (min(amount, 0) - least) / track,
            abs(amount) / track,
            suspect.since > 0,
            *_deviation(replay, suspect),
        )
        for suspect, amount, share in zip(suspects, shown, shares, strict=False)
    ]


def _deviation(replay: Replay, suspect: Suspect) -> tuple[str, str]:
    if np.isnan(suspect.value):
        return "none", "no reading"
    if suspect.tag in replay.model.scorer.layout.states:
        return "none", "unusual state" if suspect.since else ""
    if abs(suspect.deviation) <= 1e-9 * abs(suspect.expected):  # rounding
        return "none", "frozen" if suspect.frozen else "as usual"
    side = "high" if suspect.deviation > 0 else "low"
    size = Wording(replay.model.units, {}, None, str).amount(suspect.tag, abs(suspect.deviation))
    return side, f"frozen, {side}" if suspect.frozen else f"{size} {side}"


def pace_words(replay: Replay, row: int) -> str:
    """How far a batch has come, and whether it is on time."""
    progress, lag = replay.step.placement.progress[row], round(float(replay.step.placement.lag[row]))
    timing = f"{duration(abs(lag), replay.model.period)} {'behind' if lag > 0 else 'ahead'}"
    return f"{progress:.0%} done, {timing if abs(lag) > 1 else 'on time'}"


def tag_trace(
    replay: Replay, window: Window, tag: str, row: int | None, last_row: int, relative: bool = False
) -> dict[str, Any]:
    """The tag up to `last_row`, inside its normal band. Filled points are hollow, and `row` is marked.

    `relative` takes the normal course away, which can dwarf a deviation.
    """
    base = replay.expected[tag].to_numpy() if relative else 0.0
    values, low, high = (table[tag].to_numpy(float) - base for table in (replay.values, replay.low, replay.high))
    values[last_row + 1 :] = np.nan
    filled, unit = replay.filled[tag].to_numpy(), replay.model.units.get(tag, "")
    measured = np.where(filled, np.nan, values)
    rows = np.union1d(window.pick(values, TRACE_POINTS), window.pick(measured, TRACE_POINTS // 3))
    reading = f"%{{y:.5~g}} {plain(unit)}<extra></extra>"
    quiet = {"line": {"width": 0}, "connectgaps": True, "hoverinfo": "skip"}
    hollow = {"symbol": "circle-open", "size": 5, "color": charts.WARNING}
    traces = [
        window.line(low, rows, **quiet, showlegend=False),
        window.line(high, rows, **quiet, fill="tonexty", fillcolor=charts.BAND, name="normal band"),
        window.line(measured, rows, line={"color": charts.LINE, "width": 1.6}, hovertemplate=reading, showlegend=False),
        window.markers(np.where(filled, values, np.nan), marker=hollow, name="filled in", hovertemplate=f"~{reading}"),
    ]
    at = [] if row is None else window.timeline.plotted(window.timeline.x[[row]])
    cursor = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": charts.QUIET, "width": 1.5}}
    states = None if relative else replay.model.scorer.layout.states.get(tag)
    named = {"tickvals": list(range(len(states))), "ticktext": [plain(state) for state in states]} if states else {}
    title = {"text": f"<b>{plain(tag)}</b> {plain(unit)}", "font": {"size": 12}, "x": 0, "y": 1, "pad": {"t": 8}}
    return charts.figure(
        traces,
        title=title | {"yanchor": "top"},
        xaxis=window.axis(fixedrange=True, nticks=6, title=None, tickfont={"size": 10}),
        yaxis={"fixedrange": True, "nticks": 5, "tickfont": {"size": 10}, **named},
        shapes=[cursor | {"x0": x, "x1": x} for x in at],
        margin={"l": 36, "r": 4, "t": 30, "b": 20},
        showlegend=True,
        legend={
            "yanchor": "top",
            "bgcolor": charts.CLEAR,
            "font": {"size": 10},
            "itemclick": False,
            "itemdoubleclick": False,
        },
        hovermode="x",
    )
