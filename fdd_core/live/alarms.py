"""The life of an alarm, after ISA-18.2. Each step changes its row and appends an event, as one transaction.

    unacknowledged --acknowledge--> acknowledged --return--> closed
    unacknowledged --return-------> returned --acknowledge--> closed

A shelved alarm goes through the same steps out of sight, and shows where it got to when the shelf expires.
"""

import time
from dataclasses import asdict, dataclass, field
from typing import Any

import orjson

from fdd_core.errors import InputError
from fdd_core.live.journal import get_alarm
from fdd_core.workspace.workspace import Workspace

PRIORITIES = ("low", "medium", "high", "critical")
PROCESS = "process"
LONGEST_SHELF = 7 * 24 * 3600
LONGEST_COMMENT = 10_000
_SAME_FAULT_RANKS = 3  # a fault's top suspect may swap places with the next ones


@dataclass(frozen=True)
class Occurrence:
    """What is known when an alarm's condition sets in."""

    unit_id: int
    unit: str
    kind: str
    priority: str
    sentence: str
    raised_at: float
    tag: str = ""
    batch: str | None = None
    run_id: int | None = None
    row: int | None = None
    model_id: int | None = None
    model: str | None = None
    peak: float | None = None
    suspects: list[dict[str, Any]] = field(default_factory=list)


def raise_alarm(workspace: Workspace, occurrence: Occurrence, repeat_within: float = 0) -> int:
    """A new alarm; or the earlier one again, where the same fault is back within `repeat_within` seconds."""
    with workspace.transaction():
        if earlier := _same_fault(workspace, occurrence, repeat_within):
            workspace.query(
                "UPDATE alarms SET returned_at = NULL, acknowledged_at = NULL, acknowledged_by = NULL,"
                " repeats = repeats + 1 WHERE id = ?",
                (earlier,),
            )
            _log(workspace, earlier, "repeated", occurrence.raised_at, text=occurrence.sentence)
            return earlier
        fields = asdict(occurrence)
        suspects = fields.pop("suspects")
        fields["shelved_until"] = workspace.query(
            "SELECT max(shelved_until) FROM alarms WHERE state = 'shelved' AND unit_id = ? AND +kind = ? AND tag = ?",
            (occurrence.unit_id, occurrence.kind, occurrence.tag),
        )[0][0]
        insert = f"INSERT INTO alarms ({', '.join(fields)}) VALUES (:{', :'.join(fields)}) RETURNING id"
        alarm_id = workspace.query(insert, fields)[0][0]
        if suspects:
            workspace.query("INSERT INTO alarm_diagnoses VALUES (?, ?)", (alarm_id, orjson.dumps(suspects).decode()))
        _log(workspace, alarm_id, "raised", occurrence.raised_at, text=occurrence.sentence)
        return alarm_id


def _same_fault(workspace: Workspace, occurrence: Occurrence, within: float) -> int | None:
    tags = [suspect["tag"] for suspect in occurrence.suspects[:_SAME_FAULT_RANKS]] or [occurrence.tag]
    recent = workspace.query(
        "SELECT id, tag, batch, returned_at FROM alarms WHERE unit_id = ? AND kind = ? ORDER BY id DESC LIMIT 100",
        (occurrence.unit_id, occurrence.kind),
    )
    for alarm_id, tag, batch, returned_at in recent:
        related = tag in tags and (batch == occurrence.batch or occurrence.kind != PROCESS)
        if related and returned_at is not None and occurrence.raised_at - returned_at < within:
            return alarm_id
    return None


def note_peak(workspace: Workspace, alarm_id: int, severity: float) -> None:
    workspace.query("UPDATE alarms SET peak = ?2 WHERE id = ?1 AND peak < ?2", (alarm_id, severity))


def return_alarm(workspace: Workspace, alarm_id: int, at: float, reason: str = "") -> None:
    with workspace.transaction():
        if workspace.query(
            "UPDATE alarms SET returned_at = ? WHERE id = ? AND returned_at IS NULL RETURNING id", (at, alarm_id)
        ):
            _log(workspace, alarm_id, "returned", at, text=reason)


def acknowledge(workspace: Workspace, alarm_id: int, user: str) -> None:
    """The first to acknowledge is the one on record."""
    with workspace.transaction():
        get_alarm(workspace, alarm_id)
        now = time.time()
        update = "UPDATE alarms SET acknowledged_at = ?, acknowledged_by = ? WHERE id = ? AND acknowledged_at IS NULL"
        if workspace.query(f"{update} RETURNING id", (now, user, alarm_id)):
            _log(workspace, alarm_id, "acknowledged", now, user)


def shelve(workspace: Workspace, alarm_id: int, user: str, seconds: float, reason: str) -> None:
    """Set an alarm aside for a time, and with it new ones of its unit, kind and tag."""
    with workspace.transaction():
        get_alarm(workspace, alarm_id)
        if not 0 < seconds <= LONGEST_SHELF:
            raise InputError("An alarm is shelved for seven days at most. Choose a shorter time.")
        reason = _checked(reason, "Say why the alarm is shelved, so that the next shift knows.")
        now = time.time()
        workspace.query("UPDATE alarms SET shelved_until = ? WHERE id = ?", (now + seconds, alarm_id))
        _log(workspace, alarm_id, "shelved", now, user, f"For {seconds / 3600:g} h: {reason}")


def unshelve(workspace: Workspace, alarm_id: int, user: str) -> None:
    alarm = get_alarm(workspace, alarm_id)
    sharing = "state = 'shelved' AND unit_id = ? AND kind = ? AND tag = ?"
    _unshelve(workspace, sharing, (alarm["unit_id"], alarm["kind"], alarm["tag"]), time.time(), user, "")


def expire_shelves(workspace: Workspace, now: float) -> None:
    _unshelve(workspace, "state = 'shelved' AND shelved_until <= ?", (now,), now, "", "The shelf time ran out.")


def _unshelve(workspace: Workspace, where: str, values: tuple, at: float, user: str, text: str) -> None:
    with workspace.transaction():
        for (alarm_id,) in workspace.query(
            f"UPDATE alarms SET shelved_until = NULL WHERE {where} RETURNING id", values
        ):
            _log(workspace, alarm_id, "unshelved", at, user, text)


def comment(workspace: Workspace, alarm_id: int, user: str, text: str) -> None:
    with workspace.transaction():
        get_alarm(workspace, alarm_id)
        _log(
            workspace,
            alarm_id,
            "commented",
            time.time(),
            user,
            _checked(text, "The comment is empty. Write something first."),
        )


def _checked(text: str | None, if_empty: str) -> str:
    if not (text := (text or "").strip()):
        raise InputError(if_empty)
    if len(text) > LONGEST_COMMENT:
        raise InputError(f"The text is too long. Keep it under {LONGEST_COMMENT:,} characters.")
    return text


def _log(workspace: Workspace, alarm_id: int, event: str, at: float, user: str = "", text: str = "") -> None:
    workspace.query(
        "INSERT INTO alarm_events (alarm_id, event, time, user, text) VALUES (?, ?, ?, ?, ?)",
        (alarm_id, event, at, user, text),
    )
