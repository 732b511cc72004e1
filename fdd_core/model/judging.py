"""The limits that the held-out runs give, and how those runs fare against them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fdd_core.methods.base import Method, Training
from fdd_core.methods.limits import kernel_quantile
from fdd_core.model.calibration import Limits, Values, expected_false_alarms
from fdd_core.model.folds import Recipe, Unseen
from fdd_core.model.scoring import lasting_alarm, overruled, verdict_of


@dataclass(frozen=True)
class HeldOut:
    recipe: Recipe
    unseen: list[Unseen]
    usual: list[int]  # the runs that set the limits
    limits: Limits
    batch_limits: Limits
    severities: list[np.ndarray]
    verdicts: list[dict[str, float]]

    @classmethod
    def judge(cls, recipe: Recipe, unseen: list[Unseen], unusual: set[str], published: Limits | None) -> Self:
        """An unusual run may stay in the model, but its refit cannot know it, so it would blunt the limits."""
        confidence = recipe.options["confidence"]
        values = [seen.method.score(seen.rows, {}).statistics for seen in unseen]
        usual = [index for index, seen in enumerate(unseen) if seen.run.name not in unusual]
        limits = published or Limits.from_held_out([values[i] for i in usual], recipe.method, confidence)
        severities = [limits.severity(own) for own in values]
        verdicts = [verdict_of(seen.method, seen.rows, own) for seen, own in zip(unseen, severities, strict=True)]
        batch_limits = Limits.for_batches([verdicts[index] for index in usual], confidence)
        return cls(recipe, unseen, usual, limits, batch_limits, severities, verdicts)

    def describe(self, tags: list[str]) -> dict[str, Any]:
        """JSON values for the model's summary."""
        options = self.recipe.options
        confidence = None if options["limits"] == "paper" else options["confidence"]
        severities, upsets = zip(
            *((self.severities[i], self.unseen[i].upsets.any(axis=1)) for i in self.usual), strict=True
        )
        rate, low, high = expected_false_alarms(severities, upsets, confidence, self.recipe.method.most_spread)
        counts = np.sum([seen.upsets.sum(axis=0) for seen in self.unseen], axis=0)
        return {
            "held_out": self._records(),
            "false_alarm_rate": rate,
            "false_alarm_range": [low, high],
            "upset_tags": [tags[index] for index in np.argsort(-counts, kind="stable") if counts[index]],
        }

    def _records(self) -> list[dict[str, Any]]:
        material, limits = self.recipe.material, self.batch_limits
        overall = limits.severity({name: np.array([own[name] for own in self.verdicts]) for name in limits.names})
        return [
            {
                "name": seen.run.name,
                "samples": len(severity),
                "severity": overruled(float(verdict), lasting_alarm(severity)),
                "over_limit": float(np.mean((severity > 1) | seen.upsets.any(axis=1))),
                "peak": float(severity.max()),
                "pace": float(seen.pace.max()) if material.is_batch else None,
                "grade": material.modes[seen.run.grade] if material.is_batch and len(material.modes) > 1 else None,
            }
            for seen, severity, verdict in zip(self.unseen, self.severities, overall, strict=True)
        ]


def published_limits(method: Method, training: Training, confidence: float) -> Limits:
    scored = [method.score(run, {}).statistics for run in training.runs]
    pooled: Values = {name: np.concatenate([values[name] for values in scored]) for name in scored[0]}
    alarming = [statistic.name for statistic in method.statistics if statistic.alarms and statistic.name in pooled]
    limits = method.paper_limits(pooled, confidence)
    return Limits.from_published(
        pooled, limits or {name: kernel_quantile(pooled[name], confidence) for name in alarming}
    )
