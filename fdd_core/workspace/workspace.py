"""The folder that holds everything a server knows, and its database."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fdd_core.errors import InputError

DATABASE = "workspace.sqlite"
SCHEMA = Path(__file__).with_name("schema")

# MIGRATIONS[n] holds the statements that take format n + 1 to n + 2. New tables need none: add them to schema/.
MIGRATIONS: list[list[str]] = []
FORMAT = 1 + len(MIGRATIONS)


class Workspace:
    """Opens the folder, making it if need be. Threads may share one: each gets a connection of its own."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._local = threading.local()
        try:
            self._prepare()
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path / DATABASE} cannot be opened ({error}). Restore a backup, or choose another workspace."
            ) from error

    def folder(self, name: str) -> Path:
        """The subfolder for one kind of file."""
        (self.path / name).mkdir(exist_ok=True)
        return self.path / name

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commits all that is done inside, or none of it. One inside another is part of the outer one."""
        connection = self._connection
        if connection.in_transaction:
            yield connection
            return
        # Taking the write lock at once makes writers queue; one that read first could only fail.
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            yield connection

    def query(self, sql: str, params: Sequence[Any] | Mapping[str, Any] = ()) -> list[sqlite3.Row]:
        return self._connection.execute(sql, params).fetchall()

    def close(self) -> None:
        """Close the calling thread's connection. The next use opens another."""
        self._connection.close()
        del self._local.connection

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self.path / DATABASE, timeout=30, isolation_level=None)
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA foreign_keys = ON")
            self._local.connection = connection
        return self._local.connection

    def _prepare(self) -> None:
        if self._format() != FORMAT:
            self.query("PRAGMA journal_mode = WAL")
            self._migrate()
        for script in sorted(SCHEMA.glob("*.sql")):
            self._connection.executescript(script.read_text(encoding="utf-8"))

    def _format(self) -> int:
        found = self.query("PRAGMA user_version")[0][0]
        if found > FORMAT:
            raise InputError(f"The workspace {self.path} was written by a newer FDD. Upgrade FDD to open it.")
        return found

    def _migrate(self) -> None:
        with self.transaction() as connection:
            found = self._format() or FORMAT  # a new database reads 0, and schema/ builds it up to date
            for migration in MIGRATIONS[found - 1 :]:
                for statement in migration:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {FORMAT}")
