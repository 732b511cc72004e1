"""The HTTP API for other systems. docs/api.md promises these fields, so each is named here."""

import sqlite3
from datetime import UTC, datetime
from typing import Any

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from fdd_core.errors import InputError
from fdd_core.live import journal
from fdd_core.live.sources import push
from fdd_core.live.sources.messages import LARGEST_MESSAGE, Refused
from fdd_core.live.status import unit_states
from fdd_web.access import requires
from fdd_web.access.gate import refuse
from fdd_web.context import current_workspace

MOST_ROWS = 1000
_LARGEST_ID = 2**62
_STATUS_OF_REFUSAL = {"too large": 413, "too frequent": 429, "backlog full": 503}

_UNIT = "id name source state message batch progress severity suspect sample_time age connected unacknowledged refused"
_ALARM = (
    "id unit_id unit kind tag priority state sentence batch model peak repeats"
    " raised_at returned_at acknowledged_at acknowledged_by shelved_until"
)
_EVENT = "id event time user text alarm_id unit_id unit kind tag priority sentence batch state"
_TIMES = {"time", "sample_time", "raised_at", "returned_at", "acknowledged_at", "shelved_until"}

routes = Blueprint("api", __name__, url_prefix="/api/v1")


@routes.get("/units")
@requires("token")
def units() -> ResponseReturnValue:
    return {"units": [_shown(unit, _UNIT) for unit in unit_states(current_workspace())]}


@routes.get("/alarms")
@requires("token")
def alarms() -> ResponseReturnValue:
    asked = request.args.getlist("state")
    states = [state for name in asked for state in (journal.OPEN if name == "open" else [name])]
    if not set(states) <= set(journal.STATES):
        raise InputError(f"There is no such state. Choose from open, {', '.join(journal.STATES)}.")
    wanted = journal.AlarmFilter(unit_id=_number("unit"), states=sorted(set(states)))
    found = journal.find_alarms(current_workspace(), wanted, _limit(), _number("offset") or 0)
    return {"alarms": [_shown(alarm, _ALARM) for alarm in found]}


@routes.get(f"/alarms/<int(max={_LARGEST_ID}):alarm_id>")
@requires("token")
def alarm(alarm_id: int) -> ResponseReturnValue:
    try:
        return _shown(journal.get_alarm(current_workspace(), alarm_id), f"{_ALARM} suspects")
    except InputError as error:
        refuse(404, str(error))


@routes.get("/events")
@requires("token")
def events() -> ResponseReturnValue:
    after = _number("after") or 0
    found = journal.events_after(current_workspace(), after, _limit())
    return {"events": [_shown(event, _EVENT) for event in found], "next": found[-1]["id"] if found else after}


@routes.post(f"/units/<int(max={_LARGEST_ID}):unit_id>/samples")
@requires("push")
def samples(unit_id: int) -> ResponseReturnValue:
    workspace = current_workspace()
    if not workspace.query("SELECT 1 FROM units WHERE id = ? AND source = ?", (unit_id, push.PushSource.name)):
        refuse(404, f"There is no unit {unit_id} that takes pushes. Set the unit's source to HTTP push.")
    try:
        return {"accepted": push.accept(workspace, unit_id, request.stream.read(LARGEST_MESSAGE + 1))}
    except sqlite3.OperationalError as error:
        return {"error": f"The values could not be stored ({error}). Send them again later."}, 503


@routes.errorhandler(InputError)
def _refused(error: InputError) -> ResponseReturnValue:
    status = _STATUS_OF_REFUSAL.get(error.reason, 400) if isinstance(error, Refused) else 400
    return {"error": str(error)}, status, {"Retry-After": "1"} if status in (429, 503) else {}


def _shown(record: journal.Record, fields: str) -> dict[str, Any]:
    return {name: _iso(record[name]) if name in _TIMES else record[name] for name in fields.split()}


def _iso(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _number(name: str) -> int | None:
    text = request.args.get(name)
    if text is not None and not (text.isdecimal() and len(text) < 19):
        raise InputError(f"{name} must be a whole number.")
    return None if text is None else int(text)


def _limit() -> int:
    return min(_number("limit") or 100, MOST_ROWS)
