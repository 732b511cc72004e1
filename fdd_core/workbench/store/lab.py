"""Lab results, specification limits, and the end-quality predictor of each model."""

import io
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pandas as pd

from fdd_core.model.model import Model
from fdd_core.workbench.quality import EndQuality, Specification
from fdd_core.workspace import models
from fdd_core.workspace.workspace import Workspace


@dataclass(frozen=True)
class Outlook:
    """All that it takes to show a batch's end quality."""

    predictor: EndQuality
    specifications: dict[str, Specification]
    source: str = ""  # of the batches that it learnt from

    def specification(self, quality: str) -> Specification:
        return self.specifications.get(quality, Specification())


def add_results(workspace: Workspace, source: str, table: pd.DataFrame) -> None:
    """`table` is batches x qualities. A new result replaces the old; an empty cell leaves it."""
    rows = [(source, name, str(quality), value) for (name, quality), value in table.stack().dropna().items()]
    with workspace.transaction() as connection:
        connection.executemany("REPLACE INTO lab_results VALUES (?, ?, ?, ?)", rows)


def results(workspace: Workspace, source: str) -> dict[str, dict[str, float]]:
    """By quality, then by the batch's name."""
    found: dict[str, dict[str, float]] = {}
    query = "SELECT quality, batch, value FROM lab_results WHERE source = ? ORDER BY rowid"
    for quality, name, value in workspace.query(query, (source,)):
        found.setdefault(quality, {})[name] = value
    return found


def specifications(workspace: Workspace, model_id: int) -> dict[str, Specification]:
    query = "SELECT quality, low, high FROM specifications JOIN models ON model = name WHERE id = ?"
    return {quality: Specification(low, high) for quality, low, high in workspace.query(query, (model_id,))}


def specify(workspace: Workspace, model_id: int, limits: Mapping[str, Specification]) -> None:
    name = models.get(workspace, model_id).name
    with workspace.transaction() as connection:
        rows = [(name, quality, limit.low, limit.high) for quality, limit in limits.items()]
        connection.executemany("REPLACE INTO specifications VALUES (?, ?, ?, ?)", rows)


def keep_predictor(workspace: Workspace, model_id: int, source: str, predictor: EndQuality) -> None:
    with tempfile.TemporaryDirectory(dir=workspace.folder("jobs")) as scratch:
        predictor.save(draft := Path(scratch, "predictor"))
        workspace.query(
            "REPLACE INTO quality_predictors (model_id, model_hash, source, time, file) VALUES (?, ?, ?, ?, ?)",
            (model_id, predictor.model, source, time.time(), draft.read_bytes()),
        )


def outlook(workspace: Workspace, model: Model) -> Outlook | None:
    query = "SELECT id, model_id, source FROM quality_predictors WHERE model_hash = ? ORDER BY id DESC LIMIT 1"
    if not (rows := workspace.query(query, (model.id,))):
        return None
    predictor_id, model_id, source = rows[0]
    return Outlook(_predictor(workspace, predictor_id), specifications(workspace, model_id), source)


@lru_cache(maxsize=32)
def _predictor(workspace: Workspace, predictor_id: int) -> EndQuality:
    (row,) = workspace.query("SELECT file FROM quality_predictors WHERE id = ?", (predictor_id,))
    return EndQuality.load(io.BytesIO(row[0]))
