"""Values that another system sends over HTTP. They wait in the database, so what was acknowledged is never lost."""

import time
from collections import Counter, defaultdict
from typing import Any

import orjson

from fdd_core.live.allowance import Allowance
from fdd_core.live.sources.base import Context, Delivery, Observation, Source, Status
from fdd_core.live.sources.messages import Refused, read_message, too_frequent
from fdd_core.workspace.workspace import Workspace

PUSH_BURST, PUSHES_PER_SECOND = 500, 50
BYTE_BURST, BYTES_PER_SECOND = 20e6, 1e6
MOST_PUSHES_WAITING, MOST_BYTES_WAITING = 20_000, 256 * 2**20
BYTES_PER_POLL = 2**18  # so that one unit's backlog does not hold up the others

# By workspace and unit, and in memory: a flood of bad messages must not become a flood of writes.
_refusals: dict[tuple[Workspace, int | None], Counter[str]] = defaultdict(Counter)
_pushes = Allowance(PUSH_BURST, PUSHES_PER_SECOND)
_bytes = Allowance(BYTE_BURST, BYTES_PER_SECOND)


def accept(workspace: Workspace, unit_id: int, payload: bytes) -> int:
    """The number of values, once they are on disk. Otherwise Refused, and none is kept."""
    unit = (workspace, unit_id)
    try:
        if not (_pushes.take(unit) and _bytes.take(unit, len(payload))):
            raise too_frequent()
        observations = read_message(payload, time.time())
        _store(workspace, unit_id, orjson.dumps([tuple(observation) for observation in observations]).decode())
    except Refused as refusal:
        _refusals[unit][refusal.reason] += 1
        raise
    return len(observations)


def _store(workspace: Workspace, unit_id: int, observations: str) -> None:
    with workspace.transaction() as connection:
        waiting = "SELECT count(*), total(size) FROM push_inbox WHERE unit_id = ?"
        pushes, size = connection.execute(waiting, (unit_id,)).fetchone()
        if pushes >= MOST_PUSHES_WAITING or size >= MOST_BYTES_WAITING:
            raise Refused("backlog full", "The unit is paused or far behind. Resume it, then send this again.")
        connection.execute(
            "INSERT INTO push_inbox (unit_id, size, observations) VALUES (?, ?, ?)",
            (unit_id, len(observations), observations),
        )


class PushSource(Source):
    """Its cursor is the id of the last push that it delivered."""

    name = "push"
    title = "HTTP push"
    purpose = "Another system sends the values. Save the unit, then make its token under Settings, API tokens."

    def __init__(self, values: dict[str, Any], context: Context, cursor: Any = None) -> None:
        super().__init__(values, context, cursor)
        assert context.workspace
        self._workspace = context.workspace
        self._last: int = cursor or 0
        if context.unit_id is None:
            self.status = Status(True, "Save the unit first. Then make its token under Settings, API tokens.")
        else:
            self.status = Status(True, f"Listening at /api/v1/units/{context.unit_id}/samples.")

    def poll(self) -> Delivery:
        self.refused = _refusals[self._workspace, self.context.unit_id].copy()
        ids = self._next_ids()
        if not ids:
            return Delivery()
        rows = self._workspace.query(
            "SELECT observations FROM push_inbox WHERE unit_id = ? AND id BETWEEN ? AND ? ORDER BY id",
            (self.context.unit_id, ids[0], ids[-1]),
        )
        self._last = ids[-1]
        observations = [Observation(*values) for (text,) in rows for values in orjson.loads(text)]
        return Delivery(observations, cursor=self._last, more=bool(self._next_ids()))

    def _next_ids(self) -> list[int]:
        waiting = "SELECT id, size FROM push_inbox WHERE unit_id = ? AND id > ? ORDER BY id LIMIT 500"
        ids, taken = [], 0
        for push_id, size in self._workspace.query(waiting, (self.context.unit_id, self._last)):
            if taken >= BYTES_PER_POLL:
                break
            ids.append(push_id)
            taken += size
        return ids

    def committed(self, cursor: Any) -> None:
        if cursor and not self.context.testing:
            # The newest stays, for "test connection" to show.
            self._workspace.query("DELETE FROM push_inbox WHERE unit_id = ? AND id < ?", (self.context.unit_id, cursor))
