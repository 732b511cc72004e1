"""Who is told of which alarms."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from fdd_core.errors import InputError
from fdd_core.live.alarms import PRIORITIES
from fdd_core.live.journal import last_event_id
from fdd_core.live.notifications import sending
from fdd_core.workspace.workspace import Workspace


@dataclass(frozen=True)
class Receiver:
    """Without its address, so that no page or log can be given it by mistake."""

    id: int
    name: str
    service: str
    unit_ids: list[int]  # empty for every unit
    least_priority: str
    last_event_id: int
    sent_at: float | None
    problem: str


_SELECT = f"SELECT {', '.join(Receiver.__dataclass_fields__)} FROM receivers"


def add(
    workspace: Workspace, name: str, address: str, unit_ids: Sequence[int] = (), least_priority: str = "low"
) -> int:
    """It is told of alarms from now on."""
    name, address = name.strip(), address.strip()
    if not 0 < len(name) <= 100:
        raise InputError("A receiver needs a name of up to 100 characters, such as Night shift.")
    if least_priority not in PRIORITIES:
        raise InputError(f"There is no priority named {least_priority!r}. Choose one of {', '.join(PRIORITIES)}.")
    service, units = sending.service_of(address), orjson.dumps([int(unit) for unit in unit_ids]).decode()
    try:
        with workspace.transaction() as connection:
            return connection.execute(
                """INSERT INTO receivers (name, service, unit_ids, least_priority, last_event_id, address)
                VALUES (?, ?, ?, ?, ?, ?) RETURNING id""",
                (name, service, units, least_priority, last_event_id(workspace), address),
            ).fetchone()[0]
    except sqlite3.IntegrityError:
        raise InputError(f"There is already a receiver named {name}. Choose another name.") from None


def listed(workspace: Workspace) -> list[Receiver]:
    return [_receiver(row) for row in workspace.query(f"{_SELECT} ORDER BY name")]


def get(workspace: Workspace, receiver_id: int) -> Receiver:
    return _receiver(_row(workspace, _SELECT, receiver_id))


def remove(workspace: Workspace, receiver_id: int) -> None:
    workspace.query("DELETE FROM receivers WHERE id = ?", (receiver_id,))


def tell(workspace: Workspace, receiver_id: int, message: sending.Message) -> None:
    """Send now, waiting for the answer. Raises InputError if the receiver does not take it."""
    sending.send(_row(workspace, "SELECT address FROM receivers", receiver_id)["address"], message)


def _row(workspace: Workspace, select: str, receiver_id: int) -> sqlite3.Row:
    if rows := workspace.query(f"{select} WHERE id = ?", (receiver_id,)):
        return rows[0]
    raise InputError("This receiver has been removed. Reload the page.")


def _receiver(row: sqlite3.Row) -> Receiver:
    return Receiver(**dict(row) | {"unit_ids": orjson.loads(row["unit_ids"])})
