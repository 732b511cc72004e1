"""What people say of batches: accepted or rejected, comments, and why a model was fitted without one."""

import sqlite3
import time
from collections.abc import Mapping, Sequence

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
    return {batch: judgement for batch, judgement in workspace.query(query, (source,))}


def exclusions(workspace: Workspace, model_id: int) -> list[sqlite3.Row]:
    return workspace.query("SELECT * FROM exclusions WHERE model_id = ? ORDER BY time, rowid", (model_id,))


def exclude(workspace: Workspace, model_id: int, parent_id: int, reasons: Mapping[str, str], user: str) -> None:
    """Record why a new version lacks these batches, along with its parent's reasons."""
    with workspace.transaction() as connection:
        connection.execute(
            "INSERT INTO exclusions SELECT ?, batch, reason, user, time FROM exclusions WHERE model_id = ?",
            (model_id, parent_id),
        )
        rows = [(model_id, batch, reason, user, time.time()) for batch, reason in reasons.items()]
        connection.executemany("REPLACE INTO exclusions VALUES (?, ?, ?, ?, ?)", rows)
