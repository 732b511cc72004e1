"""For how long live samples and closed alarms are kept. By default, for ever."""

from fdd_core.errors import InputError
from fdd_core.live import history
from fdd_core.live.journal import records
from fdd_core.workspace.workspace import Workspace

KINDS = ("samples", "alarms")
DAY = 86_400
_AT_ONCE = 100  # the loop calls again, and meanwhile serves the units


def days_kept(workspace: Workspace) -> dict[str, float | None]:
    saved = dict(map(tuple, workspace.query("SELECT name, value FROM live_settings")))
    return {kind: saved.get(f"keep {kind}") for kind in KINDS}


def keep_for(workspace: Workspace, samples: float | None, alarms: float | None) -> None:
    """Days; None keeps for ever."""
    if any(days is not None and not days >= 1 for days in (samples, alarms)):
        raise InputError("Keep things for a day at least, or leave the field empty to keep them for ever.")
    workspace.query("REPLACE INTO live_settings VALUES ('keep samples', ?), ('keep alarms', ?)", (samples, alarms))


def prune(workspace: Workspace, now: float) -> None:
    days = days_kept(workspace)
    if days["samples"]:
        query = "SELECT id, unit_id FROM runs WHERE archived AND ended_at < ? LIMIT ?"
        if old := records(workspace, query, (now - days["samples"] * DAY, _AT_ONCE)):
            with workspace.transaction() as db:
                db.executemany("DELETE FROM runs WHERE id = :id", old)
            for run in old:
                history.file_of(workspace, run).unlink(missing_ok=True)
    if days["alarms"]:
        workspace.query(
            "DELETE FROM alarms WHERE id IN (SELECT id FROM alarms INDEXED BY alarms_by_time"
            " WHERE raised_at < ?1 AND state = 'closed' AND max(returned_at, acknowledged_at) < ?1 LIMIT ?2)",
            (now - days["alarms"] * DAY, _AT_ONCE),
        )
