"""Lays out the screens' Plotly figures for SVG, so that a report prints and opens without JavaScript.

It knows what those figures use: lines, bands, bars, markers, levels and shaded spans.
"""

import html
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fdd_web.charts import LINE

LEFT, RIGHT, TOP, BOTTOM = 66, 20, 10, 34
LETTER = 6.2  # pixels


@dataclass(frozen=True)
class Axis:
    spec: dict[str, Any]
    low: float
    high: float
    start: float  # pixels
    end: float

    @classmethod
    def fitted(cls, spec: dict[str, Any], series: list[Any], start: float, end: float) -> Self:
        values = np.concatenate([_numbers(it, spec) for it in ([spec["range"]] if "range" in spec else series)])
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0, 1)
        margin = (abs(high) / 100 or 1) if high == low else 0 if "range" in spec else (high - low) / 16
        return cls(spec, low - margin, high + margin, start, end)

    def pixels(self, values: Any) -> np.ndarray:
        share = (_numbers(values, self.spec) - self.low) / (self.high - self.low)
        return (self.start + share * (self.end - self.start)).round(1)

    def ticks(self, room: float | None = None) -> list[tuple[float, str]]:
        """Pixels and words. Without `room` for each, the words are side by side and take what they need."""
        most = max(2, int(abs(self.end - self.start) / (room or 85)))
        if "tickvals" in self.spec:
            values = self.spec["tickvals"]
            words = [html.unescape(str(text)) for text in self.spec.get("ticktext", values)]
        elif self.spec.get("type") == "date":
            values = np.linspace(self.low, self.high, 2 * most + 1)[1::2].astype("int64").astype("M8[ms]")
            hours = (self.high - self.low) / 3_600_000
            words = list(
                pd.DatetimeIndex(values).strftime("%d %b %H:%M" if hours > 24 else "%H:%M" if hours > 0.2 else "%X")
            )
        else:
            rough = (self.high - self.low) / most
            step = next(it for it in 10.0 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10]) if it >= 0.8 * rough)
            values = step * np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1)
            words = [f"{value:z.7g}" for value in values]
        needed = len(words) * (room / 3 if room else LETTER * (max(map(len, words), default=0) + 2))
        return list(zip(self.pixels(values).tolist(), words, strict=True))[
            :: int(needed / abs(self.end - self.start)) + 1
        ]

    @property
    def title(self) -> str:
        return html.unescape((self.spec.get("title") or {}).get("text", ""))


def _numbers(values: Any, spec: dict[str, Any]) -> np.ndarray:
    return np.array(values, dtype="M8[ms]").astype(float) if spec.get("type") == "date" else np.array(values, float)


def drawing(figure: dict[str, Any], width: int, height: int) -> dict[str, Any]:
    """What the template's `chart` needs: axes, and SVG elements as (name, attributes, text)."""
    traces, layout = figure["data"], figure["layout"]
    shapes = layout.get("shapes", [])
    levels = [shape["y0"] for shape in shapes if shape.get("xref") == "paper"]
    x = Axis.fitted(layout.get("xaxis", {}), [trace["x"] for trace in traces], LEFT, width - RIGHT)
    y = Axis.fitted(layout.get("yaxis", {}), [levels, *(trace["y"] for trace in traces)], height - BOTTOM, TOP)
    elements = [element for shape in shapes for element in _shape(shape, x, y)]
    for before, trace in zip([dict[str, Any](), *traces], traces, strict=False):
        elements += _trace(trace, before, x, y)
    return {"width": width, "height": height, "x": x, "y": y, "elements": elements}


Element = tuple[str, dict[str, Any], str]


def _shape(shape: dict[str, Any], x: Axis, y: Axis) -> list[Element]:
    if shape.get("xref") == "paper":
        return [_line(np.array([x.start, x.end]), y.pixels([shape["y0"]] * 2), shape["line"])]
    left, right = x.pixels([shape["x0"], shape["x1"]])
    return [_box(left, max(right, left + 1), y.end, y.start, shape["fillcolor"])]


def _trace(trace: dict[str, Any], before: dict[str, Any], x: Axis, y: Axis) -> list[Element]:
    across, up, mode = x.pixels(trace["x"]), y.pixels(trace["y"]), trace.get("mode", "")
    if trace.get("type") == "bar":
        half, base = 0.35 * np.diff(x.pixels([0, 1]))[0], y.pixels([0])[0]
        return [_box(at - half, at + half, top, base, LINE) for at, top in zip(across, up, strict=True)]
    if trace.get("fill") == "tonexty":
        outline = np.r_[across, x.pixels(before["x"])[::-1]], np.r_[up, y.pixels(before["y"])[::-1]]
        known = ~np.isnan(outline[1])
        return [("path", {"d": _path(outline[0][known], outline[1][known]), "fill": trace["fillcolor"]}, "")]
    line = trace.get("line", {})
    elements = [_line(across, up, line)] if "lines" in mode and line.get("width") != 0 else []
    return elements + (_markers(trace, across, up) if "markers" in mode else [])


def _markers(trace: dict[str, Any], across: np.ndarray, up: np.ndarray) -> list[Element]:
    marker, elements = trace.get("marker", trace.get("line", {})), list[Element]()
    texts = trace["text"] if "text" in trace["mode"] else ""
    looks = np.broadcast_arrays(across, up, marker.get("color", LINE), marker.get("symbol", "circle"), texts)
    for x, y, colour, symbol, text in zip(*(column.tolist() for column in looks), strict=True):
        if not np.isnan(y):
            outline = "m0 -4l4 7h-8z" if symbol.startswith("triangle") else "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0"
            fill = "none" if symbol.endswith("open") else colour
            elements.append(("path", {"d": f"M{x} {y}{outline}", "stroke": colour, "fill": fill}, ""))
            elements += [("text", {"x": x, "y": y - 7}, html.unescape(text))] if text else []
    return elements


def _box(left: float, right: float, top: float, bottom: float, colour: str) -> Element:
    return "path", {"d": f"M{left:.1f} {top}H{right:.1f}V{bottom}H{left:.1f}z", "fill": colour}, ""


def _line(across: np.ndarray, up: np.ndarray, line: dict[str, Any]) -> Element:
    dashes = {"dash": "5 4", "dot": "2 2"}.get(line.get("dash", ""))
    stroke = {"stroke": line.get("color", LINE), "stroke-width": line.get("width", 1.5), "stroke-dasharray": dashes}
    return "path", {"d": _path(across, up), "fill": "none", **stroke}, ""


def _path(across: np.ndarray, up: np.ndarray) -> str:
    """The pen lifts at each NaN."""
    known = ~np.isnan(up)
    pens = np.where(np.r_[False, known][:-1], "L", "M")
    return "".join(f"{pen}{x:g} {y:g}" for pen, x, y in zip(pens[known], across[known], up[known], strict=True))
