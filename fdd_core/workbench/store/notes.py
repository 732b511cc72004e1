"""What people say of batches: whether they were good, and comments."""

import sqlite3
import time
from collections.abc import Sequence

from fdd_core.errors import InputError
from fdd_core.workspace.workspace import Workspace

ACCEPTED, REJECTED = "accepted", "rejected"
LONGEST_TEXT = 2000


def checked(text: str | None, if_empty: str | None = None) -> str:
    text = (text or "").strip()
    if if_empty and not text:
        raise InputError(if_empty)
    if len(text) > LONGEST_TEXT:
        raise InputError(f"The text is too long. Keep it under {LONGEST_TEXT:,} characters.")
    return text


def add(
    workspace: Workspace,
    source: str,
    batches: Sequence[str],
    user: str,
    judgement: str | None,
    comment: str | None = "",
) -> None:
    if judgement not in (ACCEPTED, REJECTED, None):
        raise InputError(f"A batch is {ACCEPTED} or {REJECTED}, not {judgement!r}.")
    if not batches:
        raise InputError("No batch is selected. Tick some in the table first.")
    comment = checked(comment, None if judgement else "The comment is empty. Write something first.")
    with workspace.transaction() as connection:
        connection.executemany(
            "INSERT INTO batch_notes (source, batch, judgement, comment, user, time) VALUES (?, ?, ?, ?, ?, ?)",
            [(source, batch, judgement, comment, user, time.time()) for batch in batches],
        )


def of_batch(workspace: Workspace, source: str, batch: str) -> list[sqlite3.Row]:
    return workspace.query("SELECT * FROM batch_notes WHERE source = ? AND batch = ? ORDER BY id", (source, batch))


def judgements(workspace: Workspace, source: str) -> dict[str, str]:
    query = "SELECT batch, judgement FROM batch_notes WHERE source = ? AND judgement IS NOT NULL ORDER BY id"
    return {row["batch"]: row["judgement"] for row in workspace.query(query, (source,))}
