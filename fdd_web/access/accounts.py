"""Accounts, and the browsers that are signed in to them."""

import re
import secrets
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from werkzeug.security import check_password_hash, generate_password_hash

from fdd_core.errors import InputError
from fdd_core.workspace.workspace import Workspace
from fdd_web.access.rules import ROLES, Role
from fdd_web.access.tokens import digest

SHORTEST_PASSWORD, LONGEST_PASSWORD = 10, 1000
IDLE_LIMIT = 12 * 3600  # seconds; a control-room screen that keeps asking stays signed in
NOTE_USE_EVERY = 600


@dataclass(frozen=True)
class Account:
    name: str
    role: Role


def exist(workspace: Workspace) -> bool:
    return bool(workspace.query("SELECT 1 FROM accounts LIMIT 1"))


def listed(workspace: Workspace) -> list[Account]:
    return [Account(*row) for row in workspace.query("SELECT name, role FROM accounts ORDER BY name")]


def find(workspace: Workspace, name: str) -> Account | None:
    rows = workspace.query("SELECT name, role FROM accounts WHERE name = ?", (name,))
    return Account(*rows[0]) if rows else None


def get(workspace: Workspace, name: str) -> Account:
    if account := find(workspace, name):
        return account
    raise InputError(f"There is no account named {name!r}. `fdd user list` shows them all.")


def add(workspace: Workspace, name: str, role: str, password: str) -> None:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
        raise InputError(f"{name!r} cannot name an account. Use up to 64 letters, digits and . _ - @, with no spaces.")
    row = (name, _checked(role), _hashed(password))
    with workspace.transaction() as connection:
        if find(workspace, name):
            raise InputError(f"There is already an account named {name}. Choose another name.")
        connection.execute("INSERT INTO accounts VALUES (?, ?, ?)", row)
        _keep_an_engineer(workspace)


def remove(workspace: Workspace, name: str) -> None:
    with workspace.transaction() as connection:
        connection.execute("DELETE FROM accounts WHERE name = ?", (get(workspace, name).name,))
        _keep_an_engineer(workspace)


def set_role(workspace: Workspace, name: str, role: str) -> None:
    with workspace.transaction() as connection:
        connection.execute("UPDATE accounts SET role = ? WHERE name = ?", (_checked(role), get(workspace, name).name))
        _keep_an_engineer(workspace)


def set_password(workspace: Workspace, name: str, password: str) -> None:
    """Also signs the account out everywhere."""
    row = (_hashed(password), get(workspace, name).name)
    with workspace.transaction() as connection:
        connection.execute("UPDATE accounts SET password_hash = ? WHERE name = ?", row)
        connection.execute("DELETE FROM sign_ins WHERE account = ?", (name,))


def password_is_right(workspace: Workspace, name: str, password: str) -> bool:
    rows = workspace.query("SELECT password_hash FROM accounts WHERE name = ?", (name,))
    return check_password_hash(rows[0][0] if rows else _decoy(), password) and bool(rows)


def sign_in(workspace: Workspace, name: str) -> str:
    """The key that the browser shows from now on."""
    key = secrets.token_urlsafe(32)
    with workspace.transaction() as connection:
        connection.execute("DELETE FROM sign_ins WHERE seen < ?", (time.time() - IDLE_LIMIT,))
        connection.execute("INSERT INTO sign_ins VALUES (?, ?, ?)", (digest(key), name, time.time()))
    return key


def sign_out(workspace: Workspace, key: str) -> None:
    with workspace.transaction() as connection:
        connection.execute("DELETE FROM sign_ins WHERE key_hash = ?", (digest(key),))


def signed_in(workspace: Workspace, key: str) -> Account | None:
    rows = workspace.query(
        "SELECT name, role, seen FROM sign_ins JOIN accounts ON name = account WHERE key_hash = ? AND seen >= ?",
        (digest(key), time.time() - IDLE_LIMIT),
    )
    if not rows:
        return None
    name, role, seen = rows[0]
    if time.time() - seen > NOTE_USE_EVERY:
        # A full disk must not blank the screens that report it.
        with suppress(sqlite3.OperationalError), workspace.transaction() as connection:
            connection.execute("UPDATE sign_ins SET seen = ? WHERE key_hash = ?", (time.time(), digest(key)))
    return Account(name, role)


def _checked(role: str) -> str:
    if role not in ROLES:
        raise InputError(f"There is no role named {role!r}. Choose one of {', '.join(ROLES)}.")
    return role


def _hashed(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(
            f"A password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters. A few words make a good one."
        )
    return generate_password_hash(password)


@cache
def _decoy() -> str:
    """Checked in place of an unknown account's hash, so that the time taken does not tell which names exist."""
    return generate_password_hash(secrets.token_urlsafe())


def _keep_an_engineer(workspace: Workspace) -> None:
    roles = {account.role for account in listed(workspace)}
    if roles and "engineer" not in roles:
        raise InputError("That would leave no engineer, so nobody could set the server up. Add an engineer first.")
