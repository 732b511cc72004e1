"""Questions to the alarm journal. Answers are plain dicts with the columns of schema/live.sql."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from fdd_core.errors import InputError
from fdd_core.workspace.workspace import Workspace

STATES = ("unacknowledged", "acknowledged", "returned", "shelved", "closed")
OPEN = ("unacknowledged", "acknowledged", "returned")
Record = dict[str, Any]

_SEARCHED = "unit || ' ' || tag || ' ' || sentence || ' ' || coalesce(batch, '') || ' ' || coalesce(model, '')"


@dataclass(frozen=True)
class AlarmFilter:
    unit_id: int | None = None
    run_id: int | None = None
    states: Sequence[str] = ()
    priority: str | None = None
    kind: str | None = None
    since: float | None = None
    until: float | None = None
    text: str = ""  # every word must occur in the alarm or in what people wrote about it

    def where(self) -> tuple[str, list[Any]]:
        tests = {
            "unit_id = ?": self.unit_id,
            "run_id = ?": self.run_id,
            "priority = ?": self.priority,
            "kind = ?": self.kind,
            "raised_at >= ?": self.since,
            "raised_at < ?": self.until,
        }
        clauses = [clause for clause, value in tests.items() if value is not None]
        values: list[Any] = [value for value in tests.values() if value is not None]
        if self.states:
            clauses.append(f"state IN ({', '.join('?' * len(self.states))})")
            values += self.states
        for word in self.text[:200].split():
            clauses.append(
                f"(instr(lower({_SEARCHED}), lower(?)) OR id IN (SELECT alarm_id FROM alarm_events"
                " WHERE event IN ('commented', 'shelved') AND instr(lower(text), lower(?))))"
            )
            values += [word, word]
        return " AND ".join(clauses) or "1", values


def records(workspace: Workspace, query: str, values: Sequence[Any] = ()) -> list[Record]:
    return [dict(row) for row in workspace.query(query, values)]


def find_alarms(workspace: Workspace, wanted: AlarmFilter, limit: int = 100, offset: int = 0) -> list[Record]:
    """Newest first. A limit of -1 gives all."""
    where, values = wanted.where()
    query = f"SELECT * FROM alarms WHERE {where} ORDER BY id DESC LIMIT ? OFFSET ?"
    return records(workspace, query, [*values, limit, offset])


def count_alarms(workspace: Workspace, wanted: AlarmFilter) -> int:
    where, values = wanted.where()
    return workspace.query(f"SELECT count(*) FROM alarms WHERE {where}", values)[0][0]


def get_alarm(workspace: Workspace, alarm_id: int) -> Record:
    """One alarm with its `suspects`: each tag's contribution and deviation when it was raised, worst first."""
    query = "SELECT alarms.*, suspects FROM alarms LEFT JOIN alarm_diagnoses ON alarm_id = id WHERE id = ?"
    if not (found := records(workspace, query, (str(alarm_id),))):
        raise InputError(f"There is no alarm {alarm_id}. Check the link, or search the journal.")
    return found[0] | {"suspects": orjson.loads(found[0]["suspects"] or "[]")}


def alarm_history(workspace: Workspace, alarm_id: int) -> list[Record]:
    return records(workspace, "SELECT * FROM alarm_events WHERE alarm_id = ? ORDER BY id", (alarm_id,))


def events_after(workspace: Workspace, event_id: int, limit: int = 100) -> list[Record]:
    """The next events, oldest first, each with its alarm's unit, priority, sentence and present state."""
    query = (
        "SELECT alarm_events.*, unit_id, unit, kind, tag, priority, sentence, batch, state"
        " FROM alarm_events JOIN alarms ON alarms.id = alarm_id WHERE alarm_events.id > ?"
        " ORDER BY alarm_events.id LIMIT ?"
    )
    return records(workspace, query, (event_id, limit))


def last_event_id(workspace: Workspace) -> int:
    return workspace.query("SELECT coalesce(max(id), 0) FROM alarm_events")[0][0]


def alarm_counts(workspace: Workspace, wanted: AlarmFilter, seconds: float) -> dict[float, int]:
    """Alarms in each interval of `seconds` that had any, by the interval's start."""
    where, values = wanted.where()
    query = f"SELECT CAST(raised_at / ? AS INTEGER) AS bin, count(*) FROM alarms WHERE {where} GROUP BY bin"
    return {interval * seconds: count for interval, count in workspace.query(query, [seconds, *values])}


def worst_offenders(workspace: Workspace, wanted: AlarmFilter, limit: int = 10) -> list[Record]:
    where, values = wanted.where()
    query = (
        f"SELECT unit, kind, tag, count(*) AS alarms, sum(repeats) AS repeats FROM alarms WHERE {where}"
        " GROUP BY unit, kind, tag ORDER BY alarms DESC, repeats DESC LIMIT ?"
    )
    return records(workspace, query, [*values, limit])


def comments(workspace: Workspace) -> dict[int, str]:
    """All that people wrote, by alarm, a comment to a line."""
    query = (
        "SELECT alarm_id, group_concat(user || ': ' || text, char(10)) FROM alarm_events"
        " WHERE event IN ('commented', 'shelved') GROUP BY alarm_id"
    )
    return dict(map(tuple, workspace.query(query)))
