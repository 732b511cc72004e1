"""Whether monitoring works, for a supervisor program and for the overview."""

import logging
import shutil
import time
from collections import Counter
from logging.handlers import RotatingFileHandler
from typing import Any

from fdd_core.live.loop import Monitor
from fdd_core.live.status import STALE, unit_states
from fdd_core.workspace.workspace import Workspace

LOW_DISK = 200 * 2**20  # bytes
LOG_BYTES, LOG_FILES = 5 * 2**20, 5


def problems(monitor: Monitor) -> list[str]:
    """What is wrong with the server itself, as opposed to the plant or one unit's source."""
    free = shutil.disk_usage(monitor.workspace.path).free
    found = {
        monitor.problem: bool(monitor.problem),
        "The monitoring loop has stalled. Restart the server.": time.monotonic() - monitor.ticked_at > STALE,
        f"The workspace's disk has only {free // 2**20} MB left. Free some space.": free < LOW_DISK,
    }
    return [text for text, is_so in found.items() if is_so]


def report(monitor: Monitor) -> dict[str, Any]:
    """Counts only, with no name or value, since anyone may ask."""
    states = Counter(unit["state"] for unit in unit_states(monitor.workspace))
    found = problems(monitor)
    state = "failing" if found else "degraded" if states["stopped"] or states["no data"] else "ok"
    return {"status": state, "problems": found, "standing_by": monitor.standing_by, "units": dict(states)}


def log_to_workspace(workspace: Workspace) -> None:
    """Warnings, and what happens to units, go to logs/fdd.log. The console keeps to warnings."""
    for console in logging.root.handlers:
        console.setLevel(logging.WARNING)
    file = RotatingFileHandler(workspace.folder("logs") / "fdd.log", "a", LOG_BYTES, LOG_FILES, "utf-8", delay=True)
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.root.addHandler(file)
    logging.getLogger("fdd_core.live").setLevel(logging.INFO)
