"""Long work, each piece in a process of its own. Progress and outcome are in the database, so any page can follow them.

A task is a module-level function `task(job: RunningJob, **arguments)`; its arguments and result are JSON values.
"""

import json
import logging
import os
import pkgutil
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fdd_core.errors import InputError
from fdd_core.workspace.workspace import Workspace

REPORT_EVERY = 0.1  # seconds
CANCEL_CHECK_EVERY = 0.2
STANDBY_LIFE = 600
INTERRUPTED = "The server stopped before this was done. Start it again."

_standing_by: dict[tuple[Path, str], subprocess.Popen] = {}  # by workspace and kind of job
_standby_lock = threading.Lock()


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    title: str
    arguments: dict[str, Any]
    state: str  # running, done, failed or cancelled
    fraction: float
    message: str
    result: Any
    started: float

    @property
    def gave_up(self) -> bool:
        return self.state in ("failed", "cancelled")


class RunningJob:
    """What a task is given. It should write into `folder`, and move what it keeps into place as its last step."""

    def __init__(self, workspace: Workspace, job_id: int) -> None:
        self.workspace = workspace
        self.id = job_id
        self.folder = _scratch(workspace, job_id)  # removed however the job ends
        self.folder.mkdir(exist_ok=True)
        self._reported = 0.0

    def progress(self, fraction: float, text: str = "") -> None:
        if time.monotonic() - self._reported < REPORT_EVERY:
            return
        self._reported = time.monotonic()
        if not _update(self.workspace, self.id, fraction=min(fraction, 0.99), message=text):
            sys.exit()  # cancelled, or given up by a server that restarted

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """A transaction for storing the outcome: a cancelled job stores nothing, and a later cancel is too late."""
        with self.workspace.transaction():
            if not _update(self.workspace, self.id, fraction=1):
                sys.exit()
            yield


def start(workspace: Workspace, kind: str, title: str, task: Callable[..., Any], /, **arguments: Any) -> int:
    with workspace.transaction() as connection:
        (job_id,) = connection.execute(
            "INSERT INTO jobs (kind, title, task, arguments, started) VALUES (?, ?, ?, ?, ?) RETURNING id",
            (kind, title, _name_of(task), json.dumps(arguments), time.time()),
        ).fetchone()
    threading.Thread(target=_supervise, args=(workspace, kind, job_id), daemon=True).start()
    return job_id


def get_ready(workspace: Workspace, kind: str, rehearsal: Callable[[], Any]) -> None:
    """While the user fills in a form, the next job's process starts and rehearses: it imports, and compiles."""
    with _standby_lock:
        if (workspace.path, kind) not in _standing_by:
            process = _standing_by[workspace.path, kind] = _process(workspace, _name_of(rehearsal))
            dismissal = threading.Timer(STANDBY_LIFE, _dismiss, (workspace, kind, process))
            dismissal.daemon = True
            dismissal.start()


def get(workspace: Workspace, job_id: int) -> Job:
    rows = workspace.query("SELECT * FROM jobs WHERE id = ?", (job_id,))
    if not rows:
        raise InputError(f"This workspace has no job {job_id}. Start the work again.")
    return _job(rows[0])


def running(workspace: Workspace, kind: str) -> list[Job]:
    return [_job(row) for row in workspace.query("SELECT * FROM jobs WHERE kind = ? AND state = 'running'", (kind,))]


def wait(workspace: Workspace, job_id: int) -> Job:
    while (job := get(workspace, job_id)).state == "running":
        time.sleep(REPORT_EVERY)
    return job


def cancel(workspace: Workspace, job_id: int) -> None:
    with workspace.transaction():
        if get(workspace, job_id).fraction < 1:
            _update(workspace, job_id, state="cancelled", message="Cancelled.")


def mark_interrupted(workspace: Workspace) -> None:
    """For a server that is starting: jobs that still count as running were cut short."""
    for row in workspace.query("SELECT id FROM jobs WHERE state = 'running'"):
        _update(workspace, row["id"], state="failed", message=INTERRUPTED)
    shutil.rmtree(workspace.folder("jobs"), ignore_errors=True)


def _job(row: sqlite3.Row) -> Job:
    fields = {name: row[name] for name in Job.__dataclass_fields__}
    return Job(**fields | {name: json.loads(row[name]) for name in ("arguments", "result")})


def _scratch(workspace: Workspace, job_id: int) -> Path:
    return workspace.folder("jobs") / str(job_id)


def _update(workspace: Workspace, job_id: int, **fields: Any) -> bool:
    """Change a running job. One that has ended stays as it ended, and the answer is False."""
    assignments = ", ".join(f"{name} = ?" for name in fields)
    with workspace.transaction() as connection:
        sql = f"UPDATE jobs SET {assignments} WHERE id = ? AND state = 'running'"
        return connection.execute(sql, (*fields.values(), job_id)).rowcount > 0


def _name_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__name__}"


def _process(workspace: Workspace, *rehearsal: str) -> subprocess.Popen:
    """It reads its job's id from its input, and ends if that closes first, as it does when the server stops."""
    # It imports from where this process does, and (-P) not from the working folder, where users' files lie.
    command = [sys.executable, "-P", "-m", __name__, str(workspace.path), *rehearsal]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, env=environment)


def _dismiss(workspace: Workspace, kind: str, process: subprocess.Popen) -> None:
    with _standby_lock:
        if _standing_by.get((workspace.path, kind)) is not process:
            return
        del _standing_by[workspace.path, kind]
    process.communicate()


def _supervise(workspace: Workspace, kind: str, job_id: int) -> None:
    with _standby_lock:
        ready = _standing_by.pop((workspace.path, kind), None)
    try:
        with ready if ready and ready.poll() is None else _process(workspace) as process:
            assert process.stdin
            process.stdin.write(b"%d\n" % job_id)
            while process.poll() is None:
                if get(workspace, job_id).state == "cancelled":
                    process.kill()
                time.sleep(CANCEL_CHECK_EVERY)
    finally:
        shutil.rmtree(_scratch(workspace, job_id), ignore_errors=True)
        message = "The work stopped unexpectedly, perhaps for lack of memory. Try again with less data."
        _update(workspace, job_id, state="failed", message=message)


def _work(workspace: Workspace, job_id: int) -> None:
    (row,) = workspace.query("SELECT task, arguments FROM jobs WHERE id = ?", (job_id,))
    try:
        result = pkgutil.resolve_name(row["task"])(RunningJob(workspace, job_id), **json.loads(row["arguments"]))
        _update(workspace, job_id, state="done", fraction=1, message="", result=json.dumps(result))
    except (InputError, OSError) as error:
        _update(workspace, job_id, state="failed", message=str(error))
    except KeyboardInterrupt:  # Ctrl+C reaches the server and its jobs alike
        _update(workspace, job_id, state="failed", message=INTERRUPTED)
    except Exception as error:
        logging.exception("Job %s failed", job_id)
        message = f"FDD could not finish this ({type(error).__name__}). The server's log has the details."
        _update(workspace, job_id, state="failed", message=message)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        for name in sys.argv[2:]:
            with suppress(Exception):  # whatever is wrong, the job itself will report
                pkgutil.resolve_name(name)()
        if line := sys.stdin.readline():
            _work(Workspace(sys.argv[1]), int(line))
