"""A consistent copy of a workspace, made while a server uses it."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from fdd_core.errors import InputError
from fdd_core.workspace.workspace import DATABASE, Workspace

LOCK = "monitoring.lock"
_LEFT_OUT = {DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", LOCK, f"{LOCK}-journal", "jobs", "logs"}
Stamps = dict[Path, tuple[int, int]]


def back_up(source: Path, target: Path) -> None:
    """Make `target` a workspace as `source` was at one moment. It appears whole or not at all."""
    source, target = source.resolve(), target.resolve()
    if not (source / DATABASE).is_file():
        raise InputError(f"{source} is no workspace. Name the server's folder with --workspace.")
    if target.exists() or target.is_relative_to(source):
        raise InputError(f"The backup cannot go to {target}. Name a new folder outside the workspace.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{target.name}.unfinished-", dir=target.parent) as scratch:
        draft = Path(scratch, "workspace")
        draft.mkdir(mode=0o700)
        _copy_workspace(source, draft)
        draft.rename(target)


def _copy_workspace(source: Path, target: Path) -> None:
    copied = _copy_files(source, target, {})
    workspace = Workspace(source)
    with closing(workspace), closing(sqlite3.connect(source / DATABASE, isolation_level=None)) as reader:
        # Writers wait only while the moment is fixed and the files that changed since the first pass are copied.
        with workspace.transaction():
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
            present = _copy_files(source, target, copied)
        with closing(sqlite3.connect(target / DATABASE)) as copy:
            reader.backup(copy)
    for gone in copied.keys() - present.keys():
        (target / gone).unlink()


def _copy_files(source: Path, target: Path, copied: Stamps) -> Stamps:
    present = {}
    for file in source.rglob("*"):
        name = file.relative_to(source)
        if name.parts[0] in _LEFT_OUT or not file.is_file():
            continue
        with suppress(FileNotFoundError):  # deleted meanwhile
            stat = file.stat()
            if copied.get(name) != (stamp := (stat.st_size, stat.st_mtime_ns)):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, target / name)
            present[name] = stamp
    return present
