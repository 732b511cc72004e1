"""API tokens. One either reads every unit, or pushes values to a single unit."""

import hashlib
import secrets
import time
from dataclasses import dataclass

from fdd_core.errors import InputError
from fdd_core.workspace.workspace import Workspace

_SELECT = "SELECT name, unit_id, created FROM api_tokens"


@dataclass(frozen=True)
class Token:
    name: str
    unit_id: int | None  # None: it reads
    created: float


def digest(secret: str) -> str:
    """For random keys, which are too long to guess and so need no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create(workspace: Workspace, name: str, unit_id: int | None = None) -> str:
    """The token itself, which cannot be had again."""
    name, secret = name.strip(), "fdd_" + secrets.token_urlsafe(32)
    if not 0 < len(name) <= 100:
        raise InputError("A token needs a name of up to 100 characters. Name the system that will use it.")
    with workspace.transaction() as connection:
        if workspace.query(f"{_SELECT} WHERE name = ?", (name,)):
            raise InputError(f"There is already a token named {name}. Choose another name, or revoke that one.")
        connection.execute("INSERT INTO api_tokens VALUES (?, ?, ?, ?)", (name, digest(secret), unit_id, time.time()))
    return secret


def revoke(workspace: Workspace, name: str) -> None:
    with workspace.transaction() as connection:
        if not connection.execute("DELETE FROM api_tokens WHERE name = ?", (name,)).rowcount:
            raise InputError(f"There is no token named {name!r}; it may have been revoked already.")


def listed(workspace: Workspace) -> list[Token]:
    return [Token(*row) for row in workspace.query(f"{_SELECT} ORDER BY name")]


def find(workspace: Workspace, secret: str) -> Token | None:
    rows = workspace.query(f"{_SELECT} WHERE token_hash = ?", (digest(secret),))
    return Token(*rows[0]) if rows else None
