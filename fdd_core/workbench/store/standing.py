"""Which of a source's batches count as good, and what they say of a model's health."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from fdd_core.workbench.health import Health
from fdd_core.workbench.quality import Specification
from fdd_core.workbench.runs import Scored
from fdd_core.workbench.store import lab, notes
from fdd_core.workbench.store.sources import Source
from fdd_core.workspace import models
from fdd_core.workspace.workspace import Workspace

IN_SPECIFICATION, OFF_SPECIFICATION, EXCLUDED = "in specification", "off specification", "excluded"
GOOD = (notes.ACCEPTED, IN_SPECIFICATION)
BAD = (notes.REJECTED, OFF_SPECIFICATION, EXCLUDED)
MOST_FOR_A_REFIT = 40


@dataclass(frozen=True)
class Standing:
    judgements: dict[str, str]
    results: dict[str, dict[str, float]]
    specifications: dict[str, Specification]

    @classmethod
    def of(cls, source: Source, model_id: int) -> Self:
        workspace, key = source.workspace, source.key
        trained_here = key == f"data:{models.get(workspace, model_id).dataset_id}"
        excluded = {entry["batch"]: EXCLUDED for entry in exclusions(workspace, model_id) if trained_here}
        judgements = excluded | notes.judgements(workspace, key)
        return cls(judgements, lab.results(workspace, key), lab.specifications(workspace, model_id))

    def of_batch(self, batch: str) -> str:
        """A person's word wins over the lab's. A batch is in specification once all specified results are in."""
        if batch in self.judgements:
            return self.judgements[batch]
        values = [(limits, self.results.get(name, {}).get(batch)) for name, limits in self.specifications.items()]
        found = {
            "awaited" if it is None else limits.judge(it, it) for limits, it in values if limits != Specification()
        }
        return OFF_SPECIFICATION if "outside" in found else IN_SPECIFICATION if found == {"within"} else ""

    def good(self, batches: Sequence[Scored]) -> list[Scored]:
        return [batch for batch in batches if self.of_batch(batch.key) in GOOD]


def exclusions(workspace: Workspace, model_id: int) -> list[dict[str, Any]]:
    """Why this version and its forebears were fitted without some batches of its data: batch, reason, user, time."""
    record, trained = models.get(workspace, model_id), set(models.summary(workspace, model_id)["batches"])
    found = list(record.settings.get("excluded", []))
    while record.parent_id and (parent := models.get(workspace, record.parent_id)).dataset_id == record.dataset_id:
        record, found = parent, [*parent.settings.get("excluded", []), *found]
    return list({entry["batch"]: entry for entry in found if entry["batch"] not in trained}.values())


def health_of(source: Source, model_id: int, batches: Sequence[Scored]) -> Health:
    good = Standing.of(source, model_id).good(batches)
    severities = [it.severity for it in good if it.model_id == model_id and not it.trained and it.severity is not None]
    return Health.of(severities, models.summary(source.workspace, model_id)["settings"]["confidence"])


def recent_good(source: Source, model_id: int, batches: Sequence[Scored]) -> list[str]:
    """For a refit. On a unit, those of other recipes' models are left out."""
    name = models.get(source.workspace, model_id).name
    versions = {record.id for record in models.records(source.workspace) if record.name == name}
    good = Standing.of(source, model_id).good([batch for batch in batches if batch.model_id in versions])
    return [batch.key for batch in good[-MOST_FOR_A_REFIT:]]
