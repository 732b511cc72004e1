"""The audit trail: who did what. Entries are only ever added."""

import sqlite3
import time

from fdd_core.workspace.workspace import Workspace


def add(workspace: Workspace, who: str, action: str, subject: str) -> None:
    with workspace.transaction() as connection:
        connection.execute(
            "INSERT INTO audit_trail (time, who, action, subject) VALUES (?, ?, ?, ?)",
            (time.time(), who, action, subject),
        )


def entries(workspace: Workspace, containing: str = "", limit: int = -1) -> list[sqlite3.Row]:
    """The newest first."""
    return workspace.query(
        """SELECT time, who, action, subject FROM audit_trail
        WHERE instr(lower(who || ' ' || action || ' ' || subject), lower(?)) ORDER BY id DESC LIMIT ?""",
        (containing.strip(), limit),
    )
