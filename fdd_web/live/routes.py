"""The health check, and the parts of pages that assets/live.js keeps fresh. Hundreds of tiles are too many for Dash."""

import time
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson
from dash import html
from flask import Blueprint, current_app, render_template
from flask.typing import ResponseReturnValue

from fdd_core.live import health, journal
from fdd_core.live.loop import INBOX, Monitor
from fdd_core.live.runner import TREND
from fdd_core.live.status import UNIT_STATES, unit_states
from fdd_core.model.diagnosis import duration
from fdd_core.workspace.workspace import Workspace
from fdd_web.access import requires
from fdd_web.context import current_workspace
from fdd_web.live import words

SHARED_FOR = 0.2  # seconds for which all browsers get the same overview
KEPT_TILES = 1024
TREND_LIMIT = 45  # the limit's height in a tile's trend, of 100
SHOWN_ALARMS = 3
PROBLEMS = "/live/problems"

routes = Blueprint("live", __name__, template_folder="templates")


def kept_fresh(address: str, **props: Any) -> html.Div:
    """A place on a page that shows what a route answers, again and again."""
    return html.Div(**{"data-fresh": address}, key=address, **props)  # type: ignore[arg-type]


def watched_folders() -> tuple[Path, ...]:
    monitor = _monitor()
    return monitor.folders if monitor else (current_workspace().folder(INBOX),)


def _monitor() -> Monitor | None:
    return current_app.extensions.get("monitor")


def _problems() -> list[str]:
    monitor = _monitor()
    return health.problems(monitor) if monitor else []


@routes.get("/health")
@requires("public")
def health_check() -> ResponseReturnValue:
    monitor = _monitor()
    report = health.report(monitor) if monitor else {"status": "failing", "problems": ["Monitoring has not started."]}
    return report, 503 if report["status"] == "failing" else 200


@routes.get(PROBLEMS)
@requires("viewer")
def problems() -> str:
    """For pages that would otherwise look calm while nothing is monitored."""
    return _render("live/problems.html")


@routes.get("/live/tiles")
@requires("viewer")
def tiles() -> str:
    return _tiles(current_workspace(), int(time.monotonic() / SHARED_FOR))


@lru_cache(maxsize=1)
def _tiles(workspace: Workspace, _moment: int) -> str:
    units = unit_states(workspace)
    counts = {state: count for state in UNIT_STATES if (count := sum(unit["state"] == state for unit in units))}
    shown = (unit | {"age": unit["age"] and int(unit["age"])} for unit in units)
    return _render("live/tiles.html", tiles=[_tile(orjson.dumps(unit)) for unit in shown], counts=counts)


@lru_cache(maxsize=KEPT_TILES)
def _tile(unit: bytes) -> str:
    """Drawn once for each state of a unit, since the overview is asked for far more often than a unit changes."""
    template = current_app.jinja_env.get_template("live/tile.html")
    return template.render(unit=orjson.loads(unit), words=words, age=_age, trend=_trend)


@routes.get("/live/units/<int(max=1000000000000):unit_id>")
@requires("viewer")
def strip(unit_id: int) -> str:
    workspace = current_workspace()
    alarms = journal.find_alarms(workspace, journal.AlarmFilter(unit_id, states=journal.OPEN), SHOWN_ALARMS + 1)
    return _render("live/strip.html", units=unit_states(workspace, unit_id), alarms=alarms, most=SHOWN_ALARMS)


def _render(template: str, **values: Any) -> str:
    return render_template(template, problems=_problems(), words=words, age=_age, **values)


def _age(seconds: float) -> str:
    return duration(int(seconds), 1)


def _trend(severities: list[float | None]) -> str:
    """An SVG path in a box of TREND by 100, with the newest at the right and a break at each gap.

    Above the limit the scale tightens, so that a severe fault still has a shape.
    """
    path, pen = [], "M"
    for x, severity in enumerate(severities, TREND + 1 - len(severities)):
        if severity is not None:
            height = max(TREND_LIMIT * severity, 2) if severity <= 1 else 100 - (100 - TREND_LIMIT) / severity**0.5
            path.append(f"{pen}{x},{100 - int(height)}")
        pen = "M" if severity is None else "L"
    return "".join(path)
