"""How units and alarms are put on a screen."""

from datetime import datetime

from dash import html

from fdd_core.live.journal import Record
from fdd_web.context import href
from fdd_web.widgets import status

UNIT_LOOKS = {  # the level, and a Bootstrap icon so that colour never stands alone
    "alarm": ("alarm", "exclamation-triangle-fill"),
    "stopped": ("warning", "x-octagon-fill"),
    "no data": ("warning", "plug-fill"),
    "data alert": ("warning", "exclamation-diamond-fill"),
    "waiting": ("unknown", "hourglass-split"),
    "normal": ("normal", "check-circle"),
    "idle": ("unknown", "moon"),
    "paused": ("unknown", "pause-circle"),
}
ALARM_STATES = {
    "unacknowledged": "Unacknowledged",
    "acknowledged": "Acknowledged",
    "returned": "Returned, unacknowledged",
    "shelved": "Shelved",
    "closed": "Closed",
}
KINDS = {
    "process": "Process",
    "missing": "Missing tag",
    "frozen": "Frozen tag",
    "silent": "Silent source",
    "no model": "No model",
    "stopped": "Stopped",
}


def moment(seconds: float | None) -> str:
    return "" if seconds is None else f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"


def alarm_link(alarm_id: int) -> str:
    return href("/journal", alarm=alarm_id)


def alarm_status(alarm: Record) -> html.Span:
    level = {"unacknowledged": "alarm", "closed": "normal", "shelved": "unknown"}.get(alarm["state"], "warning")
    return status(ALARM_STATES[alarm["state"]], level)
