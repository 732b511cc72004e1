"""One unit on duty: its source, its watcher, and what has yet to reach the disk."""

import logging
import sqlite3
import time
from pathlib import Path
from typing import Any

import orjson

from fdd_core.errors import InputError
from fdd_core.live import tag_alerts, units
from fdd_core.live.events import Event, Raised, Returned, Scored
from fdd_core.live.recorder import Recorder
from fdd_core.live.silence import SILENT, Silence
from fdd_core.live.sources import source_kind
from fdd_core.live.sources.base import Context, Source
from fdd_core.live.status import HEARTBEAT, UnitStatus
from fdd_core.live.watcher import Watcher
from fdd_core.workspace import models
from fdd_core.workspace.workspace import Workspace

STOPPED = "stopped"
TREND = 60  # samples
FIRST_RETRY, LAST_RETRY = 1.0, 30.0  # seconds
MOST_UNSAVED = 5_000  # events; then a source that can deliver again is left to wait, and any other loses data

log = logging.getLogger(__name__)


class Runner:
    """`step` never raises. After a failure the unit goes back to its last checkpoint and tries again later."""

    def __init__(self, workspace: Workspace, unit: units.Unit, folders: tuple[Path, ...]) -> None:
        self.unit, self._workspace, self._folders = unit, workspace, folders
        saved = workspace.query("SELECT checkpoint, stream FROM unit_checkpoints WHERE unit_id = ?", (unit.id,))
        self._checkpoint: tuple[str, bytes | None] = tuple(saved[0]) if saved else ("{}", None)
        shown = workspace.query("SELECT status FROM unit_status WHERE unit_id = ?", (unit.id,))
        self.status = UnitStatus(**orjson.loads(shown[0][0])) if shown else UnitStatus()
        query = "SELECT kind FROM alarms WHERE unit_id = ? AND returned_at IS NULL"
        standing = {kind for (kind,) in workspace.query(query, (unit.id,))}
        self._silence, self._stopped = Silence(self.status.received_at, SILENT in standing), STOPPED in standing
        self._source: Source | None = None
        self._watcher: Watcher | None = None
        self._cursor: Any = None
        self._origin: list[Any] = []
        self._events: list[Event] = []
        self._moved = False  # the checkpoint is ahead of the disk's
        self._shown: tuple[Any, ...] = ()
        self._status_due = self._retry_at = 0.0
        self._retry = FIRST_RETRY

    def reconfigure(self, unit: units.Unit) -> None:
        """The link to the source stays up, unless its own settings changed."""
        self.unit, self._watcher, self._retry_at, self._status_due = unit, None, 0.0, 0.0

    def step(self) -> bool:
        """Take what has arrived. True if more is waiting."""
        if time.monotonic() < self._retry_at:
            return False
        try:
            return self._step()
        except Exception as error:
            self.fail(error)
            return False

    def _step(self) -> bool:
        if len(self._events) > MOST_UNSAVED:
            raise InputError("Too much is waiting to be saved, so monitoring has stopped. Free some disk space.")
        if self._watcher is None:
            self._open()
        watcher, source = self._watcher, self._source
        assert watcher and source
        delivery = source.poll()
        events = self._silence.follow(watcher, delivery, source.status.text)
        if delivery.cursor is not None:
            self._cursor = delivery.cursor
        if events or delivery.cursor is not None or delivery.observations or delivery.rows:
            checkpoint = {"origin": self._origin, "cursor": self._cursor, "watcher": watcher.state()}
            self._checkpoint = orjson.dumps(checkpoint).decode(), watcher.stream.state() if watcher.stream else None
            self._moved = True
        if self._stopped:
            events.append(Returned(time.time(), STOPPED))
        self._events += events
        self._stopped, self._retry = False, FIRST_RETRY
        self._observe(watcher, source, events)
        return delivery.more

    def _open(self) -> None:
        unit, workspace, kind = self.unit, self._workspace, source_kind(self.unit.source)
        saved = orjson.loads(self._checkpoint[0])
        self._origin = [unit.source, unit.source_settings.get(kind.origin or "")]
        plan = (unit.settings, unit.models, lambda model_id: models.load(workspace, model_id), not kind.redelivers)
        watcher = Watcher(*plan, saved.get("watcher"), self._checkpoint[1])
        if saved.get("origin", self._origin) != self._origin:
            events, watcher, saved = watcher.end("The source was changed."), Watcher(*plan), {}
            self._checkpoint, self._moved = (orjson.dumps({"origin": self._origin}).decode(), None), True
            self._events += events
        self._cursor = saved.get("cursor")
        values = kind.check(units.with_secrets(workspace, unit.id, unit.source, unit.source_settings))
        context = Context(workspace, unit.id, watcher.names.at_source, watcher.period, self._folders)
        old = self._source
        if not (type(old) is kind and old.values == values and set(old.context.tags) >= set(context.tags)):
            self.close()
            self._source = kind(values, context, self._cursor)
        self._watcher = watcher

    def fail(self, error: Exception) -> None:
        expected = isinstance(error, InputError | OSError)
        problem = str(error) if expected else f"FDD ran into a fault of its own ({type(error).__name__}). See the log."
        if problem != self.status.message:
            log.error("Unit %r stopped: %s", self.unit.name, problem, exc_info=None if expected else error)
        self.close()
        if not self._stopped:
            self._events.append(Raised(time.time(), STOPPED, f"Monitoring has stopped. {problem}"))
        self._stopped, self._status_due = True, 0.0
        self._retry_at, self._retry = time.monotonic() + self._retry, min(2 * self._retry, LAST_RETRY)
        self.status.state, self.status.message, self.status.connected = STOPPED, problem, False
        self.status.severity = self.status.suspect = None

    def close(self) -> None:
        source, self._source, self._watcher = self._source, None, None
        if source:
            try:
                source.close()
            except Exception:
                log.exception("The source of unit %r did not close", self.unit.name)

    def _observe(self, watcher: Watcher, source: Source, events: list[Event]) -> None:
        """Bring the status up to date, and have it written if anything that a tile shows has changed."""
        status, stale = self.status, self._silence.is_stale(watcher)
        shown = (source.status, stale, watcher.sample_time)
        if not events and shown == self._shown and time.monotonic() < self._status_due:
            return
        if source.status.text != status.source_text:
            log.info("Unit %r: %s", self.unit.name, source.status.text)
        self._shown, self._status_due, run = shown, 0.0, watcher.running
        severities = [round(event.severity, 2) for event in events if isinstance(event, Scored)]
        status.trend = [*status.trend, *severities][-TREND:]
        status.batch, status.model_id = run and run.batch, run and run.model_id  # type: ignore[assignment]
        if watcher.latest or not watcher.stream:
            status.severity, status.progress = watcher.latest.get("severity"), watcher.latest.get("progress")
        status.sample_time, status.received_at = watcher.sample_time, self._silence.received_at
        status.connected, status.source_text = source.status.connected, source.status.text
        status.refused = dict(watcher.intake.refused + source.refused)
        status.out_of_service = self.unit.settings.out_of_service
        status.state, status.message, status.suspect = self._verdict(watcher, stale)

    def _verdict(self, watcher: Watcher, stale: bool) -> tuple[str, str, str | None]:
        """The state, a sentence, and the top suspect."""
        status, run, stream = self.status, watcher.running, watcher.stream
        blind = stale or not status.connected
        if run and run.alarm and stream:
            if watcher.latest.get("severity", 0) > 1:
                diagnosis = stream.diagnose()
                return "alarm", "No new data. Last seen: " * blind + diagnosis.sentence, diagnosis.suspects[0].tag
            return "alarm", status.message if status.state == "alarm" else "In alarm.", status.suspect
        if stale or (blind and watcher.sample_time is not None):
            return "no data", f"No new data. {status.source_text}", None
        if watcher.sample_time is None or (stream and not watcher.latest):
            return "waiting", f"Waiting for a sample. {status.source_text}", None
        if run is None and watcher.unknown:
            return "data alert", tag_alerts.describe("missing", list(watcher.unknown)), None
        if run is None:
            return "idle", "No batch is running, or the unit is idle.", None
        if stream is None:
            return "data alert", f"Recipe {run.recipe or '(no value)'} has no model.", None
        if alerts := stream.data_alerts() if watcher.latest["data_alert"] else {}:
            kind = next(iter(alerts.values()))[0]
            return "data alert", tag_alerts.describe(kind, [tag for tag in alerts if alerts[tag][0] == kind]), None
        return "normal", "Within limits." if watcher.latest["severity"] <= 1 else "Briefly over the limit.", None

    @property
    def has_news(self) -> bool:
        return self._moved or bool(self._events) or time.monotonic() >= self._status_due

    def write(self, db: sqlite3.Connection) -> None:
        """Samples, scores, alarms and the place to resume from, inside the caller's transaction."""
        Recorder(self._workspace, self.unit, self._watcher.period if self._watcher else None).write(db, self._events)
        if self._moved:
            db.execute("REPLACE INTO unit_checkpoints VALUES (?, ?, ?)", (self.unit.id, *self._checkpoint))
        self.status.unsaved = ""
        status = orjson.dumps(self.status).decode()
        db.execute("REPLACE INTO unit_status VALUES (?, ?, ?)", (self.unit.id, time.time(), status))

    def written(self) -> None:
        for event in self._events:
            if isinstance(event, Raised):
                log.info("Unit %r, %s alarm: %r", self.unit.name, event.kind, event.sentence)
        moved, self._events, self._moved, self._status_due = self._moved, [], False, time.monotonic() + HEARTBEAT
        if moved and self._source:
            try:
                self._source.committed(self._cursor)
            except Exception:
                log.exception("The source of unit %r could not release what is saved", self.unit.name)
