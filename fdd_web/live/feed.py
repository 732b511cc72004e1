"""The monitor's feed for a unit: its newest run, or an earlier one."""

from collections.abc import Hashable

from fdd_core.errors import InputError
from fdd_core.live import history
from fdd_core.live.status import unit_states
from fdd_core.model.layout import listed
from fdd_web.context import whole_number
from fdd_web.monitor import Feed, Run

_NOT_CURRENT = ("stopped", "no data", "paused")


class UnitFeed(Feed):
    """Its query holds the unit's `id`, and may name a `run`."""

    kind = "unit"
    live = True
    waiting = "No sample has been scored yet. The charts begin with the first one; the line above says how it stands."
    _run_id: int | None
    _growing: bool

    def version(self) -> Hashable:
        if not (found := unit_states(self.workspace, whole_number(self.query.get("id")))):
            raise InputError("This unit has been deleted. Go back to the overview.")
        unit, asked = found[0], whole_number(self.query["run"]) if "run" in self.query else None
        newest = self.workspace.query(
            "SELECT id, ended_at IS NULL, coalesce(samples - 1, (SELECT max(row) FROM live_samples WHERE run_id = id))"
            " FROM runs WHERE unit_id = ? AND id <= ? ORDER BY id DESC LIMIT 1",
            (unit["id"], asked or 2**62),
        )
        self._run_id, self._growing, last_row = newest[0] if newest else (None, False, None)
        if asked and asked != self._run_id:
            raise InputError("These samples are no longer kept. Choose another batch.")
        self._notices = []
        self._stale = bool(self._growing) and unit["state"] in _NOT_CURRENT
        if self._stale:
            self._notices.append(f"These charts are not current. {unit['message']}")
        if self._growing and unit["out_of_service"]:
            self._notices.append(f"Out of service, and scored as a gap: {listed(unit['out_of_service'])}.")
        return self._run_id, self._growing, last_row, *self._notices

    def read(self) -> Run | None:
        if self._run_id is None:
            return None
        run = history.get(self.workspace, self._run_id)
        title = f"Batch {run['name']}" if run["is_batch"] else f"From {run['name']}"
        replay = history.replay(self.workspace, run["id"])
        return Run(title, replay, bool(self._growing), self._notices, {"run": run["id"]}, self._stale)
