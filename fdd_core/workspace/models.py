"""The workspace's models: a file each, and a row that lists can show without opening it."""

import json
import sqlite3
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fdd_core
from fdd_core.errors import InputError
from fdd_core.workspace.names import checked_name
from fdd_core.workspace.workspace import Workspace

if TYPE_CHECKING:
    from fdd_core.model.model import Model

SUFFIX = ".fdd"


@dataclass(frozen=True)
class ModelRecord:
    id: int
    name: str
    version: int
    parent_id: int | None
    dataset_id: int | None
    method: str
    false_alarm_rate: float | None
    tags: list[str]
    settings: dict[str, Any]
    created: float

    @property
    def label(self) -> str:
        return self.name if self.version == 1 else f"{self.name} v{self.version}"

    def suits(self, tags: list[str]) -> bool:
        """Whether all that it watches is among these tags."""
        return {tag.strip().casefold() for tag in self.tags} <= {tag.strip().casefold() for tag in tags}


_SELECT = f"SELECT {', '.join(ModelRecord.__dataclass_fields__)} FROM models"


def add(
    workspace: Workspace,
    model: "Model",
    name: str,
    dataset_id: int | None = None,
    settings: dict[str, Any] | None = None,
    parent_id: int | None = None,
) -> int:
    """Store a model and give its id. Under a name that is taken it becomes the next version; nothing is replaced."""
    row = {
        "name": checked_name(name, "model"),
        "parent_id": parent_id,
        "dataset_id": dataset_id,
        "method": model.summary["method"],
        "false_alarm_rate": model.summary.get("false_alarm_rate"),
        "tags": json.dumps(list(model.tags)),
        "settings": json.dumps(settings or {}),
        "created": time.time(),
        "summary": json.dumps(model.summary),
    }
    with tempfile.TemporaryDirectory(dir=workspace.folder("jobs")) as scratch:
        draft = Path(scratch, "model" + SUFFIX)
        model.save(draft)
        with workspace.transaction() as connection:
            (model_id,) = connection.execute(
                f"""INSERT INTO models (version, {", ".join(row)})
                SELECT 1 + coalesce(max(version), 0), :{", :".join(row)} FROM models WHERE name = :name RETURNING id""",
                row,
            ).fetchone()
            draft.replace(path(workspace, model_id))
    return model_id


def records(workspace: Workspace) -> list[ModelRecord]:
    """Every model, the newest first."""
    return [_record(row) for row in workspace.query(f"{_SELECT} ORDER BY id DESC")]


def get(workspace: Workspace, model_id: int) -> ModelRecord:
    return _record(_row(workspace, _SELECT, model_id))


def summary(workspace: Workspace, model_id: int) -> dict[str, Any]:
    return json.loads(_row(workspace, "SELECT summary FROM models", model_id)["summary"])


def path(workspace: Workspace, model_id: int) -> Path:
    return workspace.folder("models") / f"{model_id}{SUFFIX}"


def load(workspace: Workspace, model_id: int) -> "Model":
    """The fitted model. Models never change, so callers share one copy."""
    _row(workspace, "SELECT id FROM models", model_id)
    return _load(path(workspace, model_id))


def warm_up(workspace: Workspace) -> None:
    """Load the newest model, and with it the compiled scoring code, so that the first visitor need not wait."""
    for record in records(workspace)[:1]:
        with suppress(InputError):  # the page that opens it will say what is wrong
            load(workspace, record.id)


def delete(workspace: Workspace, model_id: int) -> None:
    """Refused while a table that references `models` holds the id."""
    record = get(workspace, model_id)
    try:
        with workspace.transaction() as connection:
            connection.execute("DELETE FROM models WHERE id = ?", (model_id,))
    except sqlite3.IntegrityError as error:
        raise InputError(
            f"{record.label} is kept, because a unit or its history uses it. Give the unit another model first."
        ) from error
    path(workspace, model_id).unlink(missing_ok=True)


@lru_cache(maxsize=32)
def _load(file: Path) -> "Model":
    return fdd_core.load(file)


def _row(workspace: Workspace, select: str, model_id: int) -> sqlite3.Row:
    rows = workspace.query(f"{select} WHERE id = ?", (model_id,))
    if not rows:
        raise InputError(f"This workspace has no model {model_id}; it may have been deleted. Choose another.")
    return rows[0]


def _record(row: sqlite3.Row) -> ModelRecord:
    return ModelRecord(**dict(row) | {name: json.loads(row[name]) for name in ("tags", "settings")})
