"""Charts of a model, for the screen and for reports."""

from collections.abc import Collection
from typing import Any

import numpy as np

from fdd_core.model.model import Model
from fdd_core.workbench.profiles import SEGMENTS
from fdd_core.workbench.quality import QualityForecast
from fdd_core.workbench.score_map import ScoreMap
from fdd_core.workbench.store.surveys import Survey
from fdd_web import charts
from fdd_web.charts import Figure, level, plain
from fdd_web.workbench.batch_figures import BELOW_TOOLBAR, COURSE_AXIS, band, named_axis, normal_band, severity_by_batch

MOST_LABELS = 12
LABEL_SIZE = np.array([0.07, 0.14])  # as shares of the plot's width and height
MOST_TAGS = 40  # along one axis
MOST_COMPONENTS = 10


def score_plot(survey: Survey, score_map: ScoreMap, odd: Collection[str]) -> Figure:
    """Batches that the model did not learn from are hollow, and `odd` ones are triangles."""
    scores, angle = np.array(score_map.scores), np.linspace(0, 2 * np.pi, 90)
    distance = ((scores / score_map.radii) ** 2).sum(axis=1)
    is_odd = [batch.name in odd for batch in survey.batches]
    order = sorted(range(len(scores)), key=lambda it: (not is_odd[it], not survey.batches[it].trained, -distance[it]))
    labelled = _to_label(scores, [index for index in order if distance[index] > 1 or is_odd[index]])
    ellipse = {"x": score_map.radii[0] * np.cos(angle), "y": score_map.radii[1] * np.sin(angle), "mode": "lines"}
    points = {
        "x": scores[:, 0].tolist(),
        "y": scores[:, 1].tolist(),
        "mode": "markers+text",
        "text": [charts.shortened(it.name, 24) if index in labelled else "" for index, it in enumerate(survey.batches)],
        "textposition": "top center",
        "hovertext": [plain(batch.name) for batch in survey.batches],
        "hoverinfo": "text",
        "customdata": [batch.key for batch in survey.batches],
        "cliponaxis": False,
        "marker": {
            "size": 9,
            "color": [charts.ALARM if flag else charts.LINE for flag in is_odd],
            "symbol": [
                ("triangle-up" if flag else "circle") + ("" if batch.trained else "-open")
                for batch, flag in zip(survey.batches, is_odd, strict=True)
            ],
        },
    }
    x, y = (
        {"title": {"text": f"Pattern {number} ({share:.0%} of variation)"}, "zeroline": True}
        for number, share in enumerate(score_map.shares, 1)
    )
    outline = {"line": {"color": charts.QUIET, "width": 1, "dash": "dash"}, "hoverinfo": "skip"}
    return charts.figure([ellipse | outline, points], xaxis=x, yaxis=y, margin=BELOW_TOOLBAR)


def _to_label(scores: np.ndarray, wanted: list[int]) -> set[int]:
    """Those of `wanted`, in its order, whose label would not cover an earlier one."""
    room, chosen = LABEL_SIZE * np.ptp(scores, axis=0), list[int]()
    for index in wanted:
        if len(chosen) < MOST_LABELS and (np.abs(scores[chosen] - scores[index]) > room).any(axis=1).all():
            chosen.append(index)
    return set(chosen)


def held_out_severity(summary: dict[str, Any], survey: Survey | None = None) -> Figure:
    """A batch that the fit left out was in no refit, so its severity is the survey's."""
    severities = {run["name"]: run["severity"] for run in summary["held_out"]}
    severities |= (
        {it.name: it.severity for it in survey.batches if it.name in summary["left_out_batches"]} if survey else {}
    )
    names = [name for name in summary["batches"] or severities if name in severities]
    return severity_by_batch(names, [severities[name] for name in names], names)


def alignment(survey: Survey, marked: Collection[str]) -> Figure:
    """Each batch's progress against its age. All of one colour are one trace, which draws quickly."""
    traces = []
    for is_marked, colour in ((False, charts.LINE + "70"), (True, charts.WARNING)):
        x, y, names = list[float | None](), list[float | None](), list[str]()
        for batch, course in zip(survey.batches, survey.courses, strict=True):
            if batch.trained and (batch.name in marked) == is_marked:
                x += [*np.linspace(1, batch.samples, len(course)).round().tolist(), None]
                y += [*(round(100 * share) for share in course), None]
                names += [plain(batch.name)] * (len(course) + 1)
        line = {"color": colour, "width": 1 + is_marked}
        traces.append({"x": x, "y": y, "text": names, "mode": "lines", "line": line, "hoverinfo": "text"})
    return charts.figure(traces, xaxis={"title": {"text": "Samples since the start"}}, yaxis=COURSE_AXIS)


def explained_variance(summary: dict[str, Any]) -> Figure:
    shares = summary["explained_variance"]
    numbers, percent = list(range(1, len(shares) + 1)), 100 * np.array(shares)
    hover = {"hovertemplate": "%{y:.1f}%<extra></extra>"}
    bars = {"type": "bar", "x": numbers, "y": percent, "marker": {"color": charts.LINE}, **hover}
    total = {"x": numbers, "y": percent.cumsum(), "mode": "lines+markers", "line": {"color": charts.QUIET}, **hover}
    ticks = numbers[:: -(-len(numbers) // 15)]
    x = {
        "title": {"text": "Component"},
        "tickvals": ticks,
        "range": [0.4, max(len(shares), 4) + 0.6],
        "showgrid": False,
    }
    return charts.figure([bars, total], xaxis=x, yaxis={"title": {"text": "Each and in total (%)"}, "range": [0, 103]})


def loadings(summary: dict[str, Any]) -> Figure:
    table = np.array(summary["loadings"])[:MOST_COMPONENTS]
    tags = np.sort(np.argsort(-np.abs(table).max(axis=0))[:MOST_TAGS])
    x = {"title": {"text": "Component"}, "dtick": 1, "showgrid": False}
    cells = _cells(table[:, tags].T, x0=1, zmid=0, colorscale=charts.low_to_high(0.001))
    return charts.figure([cells], xaxis=x, yaxis=_tag_axis(summary, tags, autorange="reversed"))


def mutual_information(summary: dict[str, Any]) -> Figure:
    table = np.array(summary["nmi"])
    tags = np.sort(np.argsort(-table.sum(axis=0))[:MOST_TAGS])
    cells = _cells(table[np.ix_(tags, tags)], zmin=0, colorscale=[[0, charts.LINE + "00"], [1, charts.LINE]])
    return charts.figure([cells], xaxis=_tag_axis(summary, tags), yaxis=_tag_axis(summary, tags, autorange="reversed"))


def _cells(table: np.ndarray, **style: Any) -> dict[str, Any]:
    look = {"xgap": 1, "ygap": 1, "colorbar": {"thickness": 8, "outlinewidth": 0}}
    return {"type": "heatmap", "z": table.round(3).tolist(), "hovertemplate": "%{z}<extra></extra>", **look, **style}


def _tag_axis(summary: dict[str, Any], tags: np.ndarray, **more: Any) -> dict[str, Any]:
    return named_axis([summary["varying_tags"][tag] for tag in tags], **more)


def tag_band(model: Model, tag: str) -> Figure:
    """Of a batch model, with a band for each grade."""
    traces, grades = [], model.summary["modes"] or ["Usual course"]
    for grade, name in enumerate(grades):
        course, centre, reach = normal_band(model, tag, grade)
        rows, colour = charts.downsample(centre, 300), charts.SERIES[grade % len(charts.SERIES)]
        traces += band(course[rows], (centre - reach)[rows], (centre + reach)[rows], colour + "30")
        line = {"color": colour, "width": 1.4}
        traces.append({"x": course[rows], "y": centre[rows], "mode": "lines", "line": line, "name": plain(name)})
    return charts.figure(traces, xaxis=COURSE_AXIS, showlegend=len(grades) > 1)


def skill_course(forecast: QualityForecast) -> Figure:
    line = {
        "x": 100 * np.arange(1, SEGMENTS + 1) / SEGMENTS,
        "y": 100 * forecast.skill.clip(0),
        "mode": "lines+markers",
        "line": {"color": charts.SERIES[1]},
        "marker": {"size": 5, "color": charts.SERIES[1]},
        "customdata": forecast.error,
        "hovertemplate": "Skill %{y:.0f}%, typical error %{customdata:.3~g}<extra></extra>",
    }
    y = {"title": {"text": "Held-out skill (%)"}, "range": [-3, 103]}
    least = level(100 * forecast.least_skill, color=charts.QUIET)
    return charts.figure([line], xaxis=COURSE_AXIS, yaxis=y, shapes=[least])


def predicted_against_measured(forecast: QualityForecast) -> Figure:
    ends = [forecast.measured.min(), forecast.measured.max()]
    equal = {"x": ends, "y": ends, "mode": "lines", "line": {"color": charts.QUIET, "width": 1}, "hoverinfo": "skip"}
    points = {"x": forecast.measured, "y": forecast.held_out, "mode": "markers", "marker": {"color": charts.SERIES[1]}}
    points |= {"hovertext": [plain(name) for name in forecast.batches], "hoverinfo": "text"}
    x, y = ({"title": {"text": words}, "exponentformat": "e"} for words in ("Lab result", "Predicted, held out"))
    return charts.figure([equal, points], xaxis=x, yaxis=y)
