"""Writes a unit's events to the workspace. It remembers nothing, so a transaction that failed can be tried again."""

import json
import sqlite3
from collections.abc import Iterable
from datetime import datetime
from itertools import count, groupby
from typing import Any

import orjson

from fdd_core.live import alarms
from fdd_core.live.events import Ended, Event, Raised, Returned, Scored, Started
from fdd_core.live.units import Unit
from fdd_core.workspace import models
from fdd_core.workspace.workspace import Workspace

REPEAT_WITHIN = 600.0  # seconds, or the samples below if they take longer
REPEAT_WITHIN_SAMPLES = 30


class Recorder:
    def __init__(self, workspace: Workspace, unit: Unit, period: float | None) -> None:
        self._workspace, self._unit = workspace, unit
        self._repeat_within = max(REPEAT_WITHIN, REPEAT_WITHIN_SAMPLES * (period or 0))

    def write(self, db: sqlite3.Connection, events: Iterable[Event]) -> None:
        for kind, same in groupby(events, type):
            group: list[Any] = list(same)
            if kind is Scored:
                self._scored(db, group)
                continue
            handle: Any = {Started: self._started, Ended: self._ended, Raised: self._raised, Returned: self._returned}
            for event in group:
                handle[kind](db, event)

    def _open_run(self, db: sqlite3.Connection) -> sqlite3.Row | None:
        newest = "SELECT id, name, is_batch, model_id, ended_at FROM runs WHERE unit_id = ? ORDER BY id DESC LIMIT 1"
        run = db.execute(newest, (self._unit.id,)).fetchone()
        return run if run and run["ended_at"] is None else None

    def _started(self, db: sqlite3.Connection, event: Started) -> None:
        wish = event.batch or f"{datetime.fromtimestamp(event.time):%Y-%m-%d %H:%M:%S}"
        taken = "SELECT 1 FROM runs WHERE unit_id = ? AND name = ?"
        names = (f"{wish} ({n})" if n > 1 else wish for n in count(1))
        run = {
            "unit_id": self._unit.id,
            "name": next(name for name in names if not db.execute(taken, (self._unit.id, name)).fetchone()),
            "is_batch": event.batch is not None,
            "recipe": event.recipe,
            "model_id": event.model_id,
            "columns": json.dumps(event.columns),
            "policy": json.dumps(vars(event.policy)),
            "timed": event.timed,
            "started_at": event.time,
            "start_state": event.start_state,
        }
        db.execute(f"INSERT INTO runs ({', '.join(run)}) VALUES (:{', :'.join(run)})", run)
        db.execute(
            "UPDATE deployments SET effective_at = coalesce(effective_at, :started_at) WHERE id = (SELECT max(id)"
            " FROM deployments WHERE unit_id = :unit_id AND model_id = :model_id AND recipe IN (:recipe, ''))",
            run,
        )

    def _scored(self, db: sqlite3.Connection, samples: list[Scored]) -> None:
        run = self._open_run(db)
        assert run
        db.executemany(
            "INSERT INTO live_samples VALUES (?, ?, ?, ?, ?, ?)",
            [(run["id"], it.row, it.time, orjson.dumps(it.values).decode(), it.severity, it.alarm) for it in samples],
        )
        if alarming := [it.severity for it in samples if it.alarm and it.severity == it.severity]:
            for alarm_id in self._standing(db, alarms.PROCESS, ""):
                alarms.note_peak(self._workspace, alarm_id, max(alarming))

    def _ended(self, db: sqlite3.Connection, event: Ended) -> None:
        if run := self._open_run(db):
            db.execute(
                "UPDATE runs SET (ended_at, samples, peak) ="
                " (SELECT ?2, count(*), max(severity) FROM live_samples WHERE run_id = ?1) WHERE id = ?1",
                (run["id"], event.time),
            )

    def _standing(self, db: sqlite3.Connection, kind: str, tag: str) -> list[int]:
        """Without a tag, all of the kind."""
        query = (
            "SELECT id FROM alarms INDEXED BY alarms_standing"
            " WHERE unit_id = ?1 AND kind = ?2 AND returned_at IS NULL AND ?3 IN (tag, '')"
        )
        return [alarm_id for (alarm_id,) in db.execute(query, (self._unit.id, kind, tag))]

    def _raised(self, db: sqlite3.Connection, event: Raised) -> None:
        if self._standing(db, event.kind, event.tag):
            return
        unit, run = self._unit, self._open_run(db)
        occurrence = alarms.Occurrence(
            unit_id=unit.id,
            unit=unit.name,
            kind=event.kind,
            priority=self._priority(event),
            sentence=event.sentence,
            raised_at=event.time,
            tag=event.tag,
            batch=run["name"] if run and run["is_batch"] else None,
            run_id=run["id"] if run else None,
            row=event.row,
            model_id=run["model_id"] if run else None,
            model=models.get(self._workspace, run["model_id"]).label if run else None,
            peak=event.severity,
            suspects=event.suspects,
        )
        alarm_id = alarms.raise_alarm(self._workspace, occurrence, self._repeat_within)
        if event.severity is not None:
            alarms.note_peak(self._workspace, alarm_id, event.severity)

    def _priority(self, event: Raised) -> str:
        """One bad tag leaves the rest watched. Anything else leaves the unit blind, which matters more."""
        if event.kind == alarms.PROCESS:
            return self._unit.settings.priority
        return "low" if event.tag else min("medium", self._unit.settings.priority, key=alarms.PRIORITIES.index)

    def _returned(self, db: sqlite3.Connection, event: Returned) -> None:
        for alarm_id in self._standing(db, event.kind, event.tag):
            alarms.return_alarm(self._workspace, alarm_id, event.time, event.reason)
