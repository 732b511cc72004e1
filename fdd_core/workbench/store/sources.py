"""Where past batches come from: a data set, or the history of a unit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from typing import ClassVar

from fdd_core.data.dataset import Dataset
from fdd_core.errors import InputError
from fdd_core.live import history, units
from fdd_core.live.journal import Record, records
from fdd_core.model.layout import listed
from fdd_core.model.replay import Replay
from fdd_core.workbench.backtest import PastRun
from fdd_core.workbench.runs import CELLS_A_PIECE, Scored, pieces_of
from fdd_core.workbench.store import surveys
from fdd_core.workspace import datasets, models
from fdd_core.workspace.workspace import Workspace


class Source(ABC):
    kind: ClassVar[str]
    name: str

    def __init__(self, workspace: Workspace, source_id: int) -> None:
        self.workspace, self.id, self.key = workspace, source_id, f"{self.kind}:{source_id}"

    @abstractmethod
    def batches(self, model_id: int) -> list[Scored] | None:
        """The finished ones, oldest first. None while they are yet to be surveyed."""

    @abstractmethod
    def replay(self, batch: str, model_id: int) -> Replay: ...

    @abstractmethod
    def past(self, recipe: str | None = None) -> tuple[int, Iterator[PastRun]]:
        """About how many finished runs there are, and their samples."""

    @abstractmethod
    def dataset_id(self) -> int:
        """Of a data set to fit on."""

    @abstractmethod
    def names(self) -> list[str]: ...

    def matching(self, names: list[str]) -> int:
        """How many of these are among its batches. None at all is a mistake in the names."""
        own = self.names()
        if not (count := len(set(own) & set(names))):
            raise InputError(
                f"None of these batches ({listed(names, 3)}) is in {self.name}, which has {listed(own, 3) or 'none'}. "
                "Choose the data that they belong to, or correct the names."
            )
        return count

    def is_running(self, batch: str) -> bool:
        return False

    def title(self, batch: str) -> str:
        """A batch as one would name it among those of all sources."""
        return f"batch {batch} of {self.name}"


class DatasetSource(Source):
    kind = "data"

    def __init__(self, workspace: Workspace, source_id: int) -> None:
        super().__init__(workspace, source_id)
        self.record = datasets.get(workspace, source_id)
        self.name = self.record.name

    def batches(self, model_id: int) -> list[Scored] | None:
        survey = surveys.find(self.workspace, model_id, self.id)
        return survey.batches if survey else None

    def replay(self, batch: str, model_id: int) -> Replay:
        return models.load(self.workspace, model_id).replay(self._load(batch))

    def past(self, recipe: str | None = None) -> tuple[int, Iterator[PastRun]]:
        runs = pieces_of(datasets.load(self.workspace, self.id))
        count = self.record.batch_count or 1 + self.record.rows * len(self.record.tags) // CELLS_A_PIECE
        return count, (PastRun(self.name, name, run) for name, run in runs)

    def dataset_id(self) -> int:
        return self.id

    def names(self) -> list[str]:
        return [batch.name for batch in datasets.batches(self.workspace, self.id)]

    def title(self, batch: str) -> str:
        return super().title(batch) if self.record.batch_count else self.name

    def _load(self, batch: str) -> Dataset:
        if self.record.batch_count:
            return datasets.load_batch(self.workspace, self.id, batch)
        first, _, stop = batch.partition(":")
        if not (first.isdecimal() and stop.isdecimal() and int(first) < int(stop) <= self.record.rows):
            raise InputError(f"{self.name} has no rows {batch!r}. Start again from the menu.")
        return datasets.load_rows(self.workspace, self.id, int(first), int(stop))


class UnitSource(Source):
    kind = "unit"

    def __init__(self, workspace: Workspace, source_id: int) -> None:
        super().__init__(workspace, source_id)
        self.unit = units.get(workspace, source_id)
        self.name = self.unit.name

    def batches(self, model_id: int) -> list[Scored]:
        """As they were judged at the time, by whichever model was live."""
        query = "SELECT run_id, tag, min(id) FROM alarms WHERE unit_id = ? AND kind = 'process' GROUP BY run_id"
        suspects = {run_id: tag for run_id, tag, _ in self.workspace.query(query, (self.id,))}
        return [
            Scored(
                run["name"],
                run["name"],
                f"{datetime.fromtimestamp(run['started_at']):%Y-%m-%d %H:%M}",
                run["samples"],
                run["duration"],
                run["severity"],
                run["alarms"],
                suspects.get(run["id"], ""),
                model_id=run["model_id"],
            )
            for run in reversed(history.finished(self.workspace, self.id))
        ]

    def run(self, batch: str) -> Record:
        if not (
            found := records(self.workspace, "SELECT * FROM runs WHERE unit_id = ? AND name = ?", (self.id, batch))
        ):
            raise InputError(f"{self.name} has no batch {batch!r}; it may have passed the retention time.")
        return found[0]

    def replay(self, batch: str, model_id: int) -> Replay:
        run = self.run(batch)
        other = None if run["model_id"] == model_id else models.load(self.workspace, model_id)
        return history.replay(self.workspace, run["id"], model=other)

    def past(self, recipe: str | None = None) -> tuple[int, Iterator[PastRun]]:
        """With `recipe`, the runs that its model would score."""
        runs = [
            run
            for run in reversed(history.finished(self.workspace, self.id))
            if recipe in (None, run["recipe"] if run["recipe"] in self.unit.models else units.ANY_RECIPE)
        ]
        policy = self.unit.settings.policy
        return len(runs), (
            PastRun(self.name, it["name"], history.load(self.workspace, it["id"]), policy) for it in runs
        )

    def dataset_id(self) -> int:
        return history.as_dataset(self.workspace, self.id)

    def names(self) -> list[str]:
        return [name for (name,) in self.workspace.query("SELECT name FROM runs WHERE unit_id = ?", (self.id,))]

    def is_running(self, batch: str) -> bool:
        return self.run(batch)["ended_at"] is None

    def title(self, batch: str) -> str:
        return super().title(batch) if self.run(batch)["is_batch"] else f"{self.name} from {batch}"


def open_source(workspace: Workspace, key: str) -> Source:
    kind, _, number = str(key).partition(":")
    if kind not in ("data", "unit") or not number.isdecimal() or len(number) > 18:
        raise InputError(f"This link is damaged: {key!r} names no data set or unit. Start again from the menu.")
    return UnitSource(workspace, int(number)) if kind == "unit" else DatasetSource(workspace, int(number))


def sources_for(workspace: Workspace, model: models.ModelRecord) -> dict[str, str]:
    """Names by key of those with the model's tags: first units that run a version of it, last other units."""
    kin = {record.id: record.name == model.name for record in models.records(workspace) if model.suits(record.tags)}
    own, others = dict[str, str](), dict[str, str]()
    query = "SELECT DISTINCT unit_id, name, model_id FROM deployments JOIN units ON units.id = unit_id ORDER BY name"
    for unit_id, name, model_id in workspace.query(query):
        if model_id in kin:
            (own if kin[model_id] else others)[f"unit:{unit_id}"] = f"{name} (live unit)"
    is_batch = models.summary(workspace, model.id)["kind"] == "batch"
    stored = [it for it in datasets.records(workspace) if model.suits(it.tags) and bool(it.batch_count) == is_batch]
    return own | {f"data:{it.id}": it.name for it in stored} | others
