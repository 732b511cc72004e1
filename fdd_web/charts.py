"""Charts that look alike, work in both themes and keep users' text as text.

Figures are plain dicts, which are many times quicker to build than plotly's objects; `graph` takes either.
Text and grid lines take their colours from the style sheet.
"""

import html
from typing import Any

import numpy as np
from dash import dcc

Figure = dict[str, Any]
Trace = dict[str, Any]

# Mid tones, legible on both backgrounds. Red and amber are kept for what needs attention.
LINE = "#4c86c0"
QUIET = "#8a94a0"
BAND = "rgba(138, 148, 160, 0.22)"
ALARM = "#e5484d"
ALARM_SHADE = "rgba(229, 72, 77, 0.13)"
WARNING = "#d98a06"
HIGH, LOW = "#dd6b3d", "#3f8fd6"
SERIES = [LINE, "#3aa392", "#9a76c9", "#b39136", "#c9709d", "#6f9c45", "#5fb0cf", QUIET]
CLEAR = "rgba(0, 0, 0, 0)"

LIMIT = {"color": ALARM, "width": 1, "dash": "dash"}

CONFIG: Any = {
    "showSendToCloud": False,
    "displaylogo": False,
    "showTips": False,
    "modeBarButtonsToRemove": ["autoScale2d", "zoomIn2d", "zoomOut2d"],
}
_AXIS = {"automargin": True, "zeroline": False, "title": {"standoff": 6}}
TEMPLATE = {
    "layout": {
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": QUIET},
        "colorway": SERIES,
        "margin": {"l": 48, "r": 12, "t": 12, "b": 32},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "modebar": {"bgcolor": CLEAR, "color": QUIET, "activecolor": LINE},
        "hoverlabel": {"bgcolor": "#22272e", "bordercolor": "#22272e", "font": {"color": "#fff"}, "namelength": -1},
    }
}


def plain(text: object) -> str:
    """Text for a Plotly label or hover template, both of which would otherwise read markup in it."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def figure(traces: list[Trace], **layout: Any) -> Figure:
    return {"data": traces, "layout": {"template": TEMPLATE, "showlegend": False, **layout}}


def graph(figure_: Any = None, /, height: int | str = 280, toolbar: bool = True, **props: Any) -> dcc.Graph:
    """`props` are dcc.Graph's, such as `id`."""
    config = CONFIG | {"displayModeBar": "hover" if toolbar else False}
    props.setdefault("figure", figure([]) if figure_ is None else figure_)
    return dcc.Graph(config=config, responsive=True, style={"height": height}, **props)


def on_severity_axis(severity: Any) -> Any:
    """Even near the limit and logarithmic far above it, so that both can be read."""
    return np.arcsinh(np.maximum(severity, 0))


def level(y: float, **line: Any) -> dict[str, Any]:
    return {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": LIMIT | line}


def severity_axis(severity: np.ndarray) -> dict[str, Any]:
    """For values from `on_severity_axis`."""
    highest = np.nanmax(severity, initial=1.4)
    room = np.arcsinh(highest) / 5  # that a label needs on the lowest of the charts
    ticks = [0, 1]
    for tick in (3, 10, 30, 100, 1000, 10_000, 100_000, 1_000_000):
        if tick < highest and np.arcsinh(tick) - np.arcsinh(ticks[-1]) > room:
            ticks.append(tick)
    ticks = ticks[1:] if np.arcsinh(1) < room else ticks
    words = ["limit 1" if tick == 1 else f"{tick:,}" for tick in ticks]
    return {"range": [-0.12, 1.1 * np.arcsinh(highest)], "tickvals": np.arcsinh(ticks).tolist(), "ticktext": words}


def low_to_high(clear: float) -> list[list[Any]]:
    """A colour scale that is clear this far to each side of its middle."""
    return [[0, LOW], [0.5 - clear, LOW + "00"], [0.5 + clear, HIGH + "00"], [1, HIGH]]


def shortened(name: str, letters: int) -> str:
    """A label. Names often differ only at their ends."""
    return plain(name if len(name) <= letters else f"{name[: letters // 2 - 2]}…{name[-letters // 2 - 1 :]}")


def downsample(values: np.ndarray, most: int = 2000) -> np.ndarray:
    """Positions of at most `most` points that draw like the whole series: each stretch's lowest, highest and a gap."""
    count = len(values)
    if count <= most:
        return np.arange(count)
    width = -(-count // ((most - 2) // 3))
    stretches = np.pad(np.asarray(values, dtype=float), (0, -count % width), mode="edge").reshape(-1, width)
    gaps = np.isnan(stretches)
    starts = np.arange(0, count, width)
    lowest = starts + np.where(gaps, np.inf, stretches).argmin(axis=1)
    highest = starts + np.where(gaps, -np.inf, stretches).argmax(axis=1)
    first_gaps = (starts + gaps.argmax(axis=1))[gaps.any(axis=1)]
    return np.unique(np.concatenate([[0, count - 1], lowest, highest, first_gaps]))
