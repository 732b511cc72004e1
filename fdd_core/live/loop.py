"""The monitoring loop: one thread that steps every unit, and saves all that they found in one transaction."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import orjson

from fdd_core.live import alarms, history, retention, units
from fdd_core.live.backup import LOCK
from fdd_core.live.runner import Runner
from fdd_core.live.status import UNSAVED
from fdd_core.workspace.workspace import Workspace

TICK = 0.2  # seconds between polls
SAVE_EVERY = 0.2  # within a long round, so that the first units' samples need not wait for the last one's
CHORES_EVERY = 1.0
RETRY_SAVING_AFTER, RETRY_ARCHIVING_AFTER = 1.0, 300.0
INBOX = "incoming"  # the folder in the workspace whose files may always be watched

log = logging.getLogger(__name__)


class Monitor:
    """Runs in a thread for the length of a `with` block; or call `tick` yourself, and `close` at the end.

    One process at a time monitors a workspace. Another stands by, and takes over when the first has gone.
    """

    def __init__(self, workspace: Workspace, folders: Iterable[Path] = ()) -> None:
        self.workspace = workspace
        self.folders = (workspace.folder(INBOX), *(Path(folder).resolve() for folder in folders))
        self.problem = ""  # why nothing can be saved
        self.standing_by = False
        self.ticked_at = time.monotonic()
        self._runners: dict[int, Runner] = {}
        self._lock: sqlite3.Connection | None = None
        self._archive_after: dict[int, float] = {}  # by run, where it failed
        self._chores_at = self._save_at = 0.0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="monitor", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stop.is_set():
            began = time.monotonic()
            try:
                more = self.tick()
            except Exception:
                log.exception("The monitoring loop failed, and goes on")
                more = self._stop.wait(CHORES_EVERY)
            # Even with a backlog it pauses a moment, or other writers would never get the database.
            self._stop.wait(0.002 if more else max(0.002, began + TICK - time.monotonic()))
        self.close()

    def tick(self) -> bool:
        """One round of all units. True if any has a backlog."""
        more = False
        if self._take_lock():
            self._follow_units()
            saved_at = time.monotonic()
            for runner in list(self._runners.values()):
                more |= runner.step()
                if time.monotonic() - saved_at > SAVE_EVERY:
                    self._save()
                    saved_at = time.monotonic()
            self._save()
            more |= not self.problem and self._chores()
        self.ticked_at = time.monotonic()
        return more

    def close(self) -> None:
        for unit_id in list(self._runners):
            self._drop(unit_id)
        if self._lock:
            self._lock.close()
            self._lock = None

    def _take_lock(self) -> bool:
        """SQLite's file lock works on every system, and goes with the process however that ends."""
        if self._lock is None:
            lock = sqlite3.connect(self.workspace.path / LOCK, timeout=0, isolation_level=None)
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
                self._lock, self.standing_by = lock, False
            except sqlite3.OperationalError as error:
                lock.close()
                if not self.standing_by:
                    log.warning("Another server seems to monitor this workspace (%s). This one stands by.", error)
                self.standing_by = True
        return self._lock is not None

    def _follow_units(self) -> None:
        wanted = dict(map(tuple, self.workspace.query("SELECT id, revision FROM units WHERE enabled")))
        for unit_id in self._runners.keys() - wanted.keys():
            if not self.problem:  # a paused unit may still hold what could not be saved
                self._drop(unit_id)
        for unit_id, revision in wanted.items():
            runner = self._runners.get(unit_id)
            try:
                if runner is None:
                    self._runners[unit_id] = Runner(self.workspace, units.get(self.workspace, unit_id), self.folders)
                elif runner.unit.revision != revision:
                    runner.reconfigure(units.get(self.workspace, unit_id))
            except Exception as error:
                if (self.workspace.path, unit_id) not in UNSAVED:
                    log.exception("Unit %s cannot be started", unit_id)
                self._show(unit_id, {"state": "stopped", "message": f"The unit cannot be started: {error}"})

    def _drop(self, unit_id: int) -> None:
        self._runners.pop(unit_id).close()
        UNSAVED.pop((self.workspace.path, unit_id), None)

    def _show(self, unit_id: int, status: object) -> None:
        UNSAVED[self.workspace.path, unit_id] = {"status": orjson.dumps(status), "updated_at": time.time()}

    def _save(self) -> None:
        due = [runner for runner in self._runners.values() if runner.has_news]
        if due and time.monotonic() >= self._save_at:
            try:
                self._write(due)
                self.problem = ""
            except sqlite3.OperationalError as error:  # the disk is full or failing; units go on in memory
                if not self.problem:
                    log.error("Nothing can be saved: %s", error)
                self.problem = f"Samples and alarms are not being saved ({error}). Free some disk space."
                self._save_at = time.monotonic() + RETRY_SAVING_AFTER
        for runner in due if self.problem else ():
            runner.status.unsaved = self.problem
            self._show(runner.unit.id, runner.status)

    def _write(self, due: list[Runner]) -> None:
        failed: dict[Runner, Exception] = {}
        with self.workspace.transaction() as db:
            for runner in due:
                db.execute("SAVEPOINT unit")
                try:
                    runner.write(db)
                except sqlite3.OperationalError:
                    raise
                except Exception as error:
                    db.execute("ROLLBACK TO unit")
                    failed[runner] = error
                db.execute("RELEASE unit")
        for runner in due:
            UNSAVED.pop((self.workspace.path, runner.unit.id), None)
            if runner in failed:
                self._restart(runner, failed[runner])
            else:
                runner.written()

    def _restart(self, runner: Runner, error: Exception) -> None:
        """Its memory is ahead of the disk for good, so it starts again from there."""
        self._drop(runner.unit.id)
        if runner.unit.id in units.names(self.workspace):  # else it was deleted during this round
            self._runners[runner.unit.id] = Runner(self.workspace, runner.unit, self.folders)
            self._runners[runner.unit.id].fail(error)

    def _chores(self) -> bool:
        """A little at a time, so that no unit waits. True if there is more to do."""
        now = time.monotonic()
        waiting = [it for it in history.unarchived(self.workspace) if now >= self._archive_after.get(it, 0)]
        try:
            if waiting:
                self._archive_after[waiting[0]] = now + RETRY_ARCHIVING_AFTER
                history.archive(self.workspace, waiting[0])
                del self._archive_after[waiting[0]]
            if now >= self._chores_at:
                self._chores_at = now + CHORES_EVERY
                alarms.expire_shelves(self.workspace, time.time())
                retention.prune(self.workspace, time.time())
        except Exception:
            log.exception("Archiving or pruning failed. The samples stay in the database.")
        return len(waiting) > 1
