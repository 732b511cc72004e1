"""How each unit is doing, for the overview, the health check and other systems."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from fdd_core.live.alarms import PRIORITIES
from fdd_core.live.journal import Record, records
from fdd_core.workspace.workspace import Workspace

# Worst first. Only "normal" means healthy.
UNIT_STATES = ("alarm", "stopped", "no data", "data alert", "waiting", "normal", "idle", "paused")
# The loop writes a unit's status at least every HEARTBEAT seconds; one older than STALE is not believed.
HEARTBEAT = 5.0
STALE = 30.0


@dataclass
class UnitStatus:
    state: str = "waiting"
    message: str = "Waiting for the first sample."
    batch: str | None = None
    model_id: int | None = None
    progress: float | None = None  # share of a normal batch
    severity: float | None = None
    trend: list[float | None] = field(default_factory=list)
    suspect: str | None = None
    sample_time: float | None = None  # the newest sample's own time
    received_at: float | None = None  # when the source last delivered, by this machine's clock
    connected: bool = False
    source_text: str = ""
    refused: dict[str, int] = field(default_factory=dict)  # by reason
    unsaved: str = ""  # why its samples and alarms are not reaching the disk
    out_of_service: list[str] = field(default_factory=list)


# Statuses that could not be written, as on a full disk, so that this process's pages still show the present.
UNSAVED: dict[tuple[Path, int], Record] = {}


def unit_states(workspace: Workspace, unit_id: int | None = None) -> list[Record]:
    """Worst first: `id`, `name`, `source`, `priority`, the counts `unacknowledged` and `shelved`, the `age` of the data
    in seconds, and UnitStatus's fields.
    """
    query = (
        "SELECT id, name, source, enabled, updated_at, status,"
        " (SELECT count(*) FROM alarms WHERE state IN ('unacknowledged', 'returned') AND alarms.unit_id = units.id)"
        " AS unacknowledged,"
        " (SELECT count(*) FROM alarms WHERE state = 'shelved' AND alarms.unit_id = units.id) AS shelved,"
        " json_extract(settings, '$.priority') AS priority"
        " FROM units LEFT JOIN unit_status ON unit_id = id WHERE coalesce(?, id) = id"
    )
    now = time.time()
    saved = records(workspace, query, (unit_id,))
    states = [_believed(unit | UNSAVED.get((workspace.path, unit["id"]), {}), now) for unit in saved]
    return sorted(states, key=_urgency)


def _urgency(unit: Record) -> tuple[Any, ...]:
    """Not by severity, or the tiles would change places under the pointer."""
    priority = PRIORITIES.index(unit["priority"]) if unit["state"] == "alarm" else 0
    return UNIT_STATES.index(unit["state"]), not unit["unacknowledged"], -priority, unit["name"].casefold()


def _believed(record: Record, now: float) -> Record:
    unit = record | vars(UnitStatus()) | orjson.loads(record["status"] or "{}")
    del unit["status"]
    unit["age"] = None if unit["received_at"] is None else max(0.0, now - unit["received_at"])
    if not unit["enabled"]:
        unit.update(state="paused", message="Monitoring is paused.", severity=None, suspect=None)
    elif unit["updated_at"] is not None and now - unit["updated_at"] > STALE:
        unit.update(state="stopped", message="Nothing is monitoring this unit now.", severity=None, suspect=None)
    return unit
