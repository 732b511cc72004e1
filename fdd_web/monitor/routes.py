"""What the monitor asks the server. These are plain routes, since a click must not wait for Dash to redraw a page."""

import hashlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson
from flask import Blueprint, Response, render_template, request

from fdd_core.errors import InputError
from fdd_web.access import requires
from fdd_web.context import current_workspace, explain, whole_number
from fdd_web.monitor import explanation
from fdd_web.monitor.control_charts import control_charts
from fdd_web.monitor.events import Event, events_of
from fdd_web.monitor.feed import Feed, Run, open_feed, run_of
from fdd_web.monitor.lines import Window
from fdd_web.workbench import in_monitor

SCREEN_STATE = {
    "known",
    "from",
    "to",
    "view",
    "tag",
    "trace",
    "row",
    "at",
    "until",
}  # the rest of a query is the feed's
WHOLE_BATCH = "all"
MOST_EVENTS = 200
PACE_READINGS = 200

routes = Blueprint("monitor", __name__, template_folder="templates")


@routes.get("/feeds/<kind>/charts")
@requires("viewer")
def charts(kind: str) -> Response:
    return _answer(kind, _charts)


@routes.get("/feeds/<kind>/diagnosis")
@requires("viewer")
def diagnosis(kind: str) -> Response:
    return _answer(kind, _diagnosis)


def _answer(kind: str, build: Callable[[Feed, Run], dict[str, Any]]) -> Response:
    answer: dict[str, Any] = {}
    try:
        query = {name: value for name, value in request.args.items() if name not in SCREEN_STATE}
        feed = open_feed(current_workspace(), kind, query)
        answer["live"] = feed.live
        version = feed.version()
        stamp = hashlib.sha256(repr(version).encode()).hexdigest()[:16]
        if stamp == request.args.get("known"):
            answer["unchanged"] = True
        elif run := run_of(feed, version):
            answer |= build(feed, run) | {"version": stamp}
        else:
            answer["waiting"] = feed.waiting
    except Exception as error:
        answer["problem"] = explain(error)
    return Response(orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), mimetype="application/json")


def _number(name: str) -> float | None:
    number = request.args.get(name, type=float)
    return number if number is not None and math.isfinite(number) else None


def _window(run: Run) -> Window:
    low, high, x = _number("from"), _number("to"), run.timeline.x
    zoomed = low is not None and high is not None and low < high and low < x[-1] and high > x[0]
    return Window(run.timeline, low, high) if zoomed else Window(run.timeline)


def _view(run: Run) -> str:
    """A link may name a view of another model."""
    names = [view.name for view in run.replay.model.views]
    return request.args["view"] if request.args.get("view") in names else names[0]


def _verdict(run: Run) -> float | None:
    return run.replay.verdict["severity"] if run.replay.model.is_batch and not run.growing else None


def _charts(feed: Feed, run: Run) -> dict[str, Any]:
    replay, timeline, window, events = run.replay, run.timeline, _window(run), events_of(run.replay)
    x, rows = timeline.x, window.rows
    in_view = [event for event in events if event.end >= rows.start and event.start < rows.stop]
    listed = _most_important(in_view, newest=run.growing)
    paced = np.unique(np.linspace(0, len(x) - 1, PACE_READINGS * replay.model.is_batch).astype(int))
    filled = replay.filled.to_numpy().mean()
    return control_charts(replay, window, _view(run), in_monitor.quality_charts(replay, window)) | {
        "heading": render_template("monitor/heading.html", run=run, verdict=_verdict(run), filled=filled),
        "events": render_template(
            "monitor/events.html", run=run, events=listed, unlisted=len(events) - len(listed), verdict=_verdict(run)
        ),
        "spans": {kind: [[x[it.start], x[it.end]] for it in events if it.kind == kind] for kind in ("alarm", "data")},
        "pace": [[x[row], explanation.pace_words(replay, row)] for row in paced],
        "first": x[0],
        "last": x[-1],
        "range": window.range,
        "step": timeline.step,
        "unit": None if timeline.is_time else timeline.title,
        "growing": run.growing,
        "stale": run.stale,
        "pin": run.pin,
    }


def _most_important(events: list[Event], newest: bool) -> list[Event]:
    """Alarms come before the rest, so that a flood of data alerts hides none."""
    ranked = sorted(events, key=lambda event: (event.kind != "alarm", -event.start if newest else event.start))
    return sorted(ranked[:MOST_EVENTS], key=lambda event: event.start, reverse=newest)


def _row(run: Run) -> int | None:
    """The sample asked for; None for the batch as a whole."""
    asked, at, last = request.args.get("row"), _number("at"), len(run.replay) - 1
    if asked == WHOLE_BATCH:
        return None if _verdict(run) is not None else last
    if asked is None:
        return last if at is None else run.timeline.row_near(at)
    if whole_number(asked) > last:
        raise InputError(f"{run.title} has only {last + 1} samples. Click a point of a chart.")
    return int(asked)


def _diagnosis(feed: Feed, run: Run) -> dict[str, Any]:
    replay, timeline, view, row = run.replay, run.timeline, _view(run), _row(run)
    if row is None:
        (sentence, suspects), severity, notes = explanation.whole_batch(replay, view), replay.verdict["severity"], []
    else:
        found = replay.diagnose(row, view)
        sentence, suspects, severity, notes = found.sentence, found.suspects, found.severity, feed.notes(run, row)
    tag = request.args["tag"] if request.args.get("tag") in replay.model.tags else suspects[0].tag
    until = _number("until")
    last_row = len(replay) - 1 if until is None or row is None else max(row, timeline.row_near(until))
    html = render_template(
        "monitor/diagnosis.html",
        when="of the whole batch" if row is None else f"at {timeline.label(row)}",
        sentence=sentence,
        notes=[*notes, *in_monitor.notes(feed, run, row, last_row)],
        severity=severity,
        views=replay.model.views,
        view=view,
        bars=explanation.bars(replay, suspects),
        unlisted=max(0, len(suspects) - explanation.MOST_BARS),
        tag=tag,
    )
    return {
        "html": html,
        "trace": explanation.tag_trace(
            replay, _window(run), tag, row, last_row, request.args.get("trace") == "deviation"
        ),
        "row": WHOLE_BATCH if row is None else row,
        "x": None if row is None else timeline.x[row],
    }
