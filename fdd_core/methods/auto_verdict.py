"""How `auto` judges a finished batch: by each tag's mean in either half, and by how restless it was."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fdd_core.methods.base import Rows, Training
from fdd_core.methods.positions import mean_by_position
from fdd_core.stored import Stored

PARTS = 2
SHRINKAGE = 0.3
RESTLESSNESS_WEIGHT = 0.7


def _outline(rows: Rows, positions: int) -> tuple[np.ndarray, np.ndarray]:
    means = mean_by_position(rows.position * PARTS // positions, rows.z, PARTS)
    steps = np.diff(rows.z, axis=0)
    return means, np.log(np.sqrt(np.einsum("rt,rt->t", steps, steps) / max(len(steps), 1)) + 0.1)


@dataclass(frozen=True)
class Outlines(Stored):
    positions: int
    spread: np.ndarray
    precision: np.ndarray
    restlessness: np.ndarray
    restlessness_spread: np.ndarray

    @classmethod
    def fit(cls, training: Training) -> Self:
        outlines = [_outline(run, training.positions) for run in training.runs]
        means, restless = np.concatenate([one for one, _ in outlines]), np.array([other for _, other in outlines])
        variance, restless_variance = (means**2).mean(axis=0), restless.var(axis=0, ddof=1)
        spread = np.sqrt(0.8 * variance + 0.2 * np.median(variance)) + 1e-3
        correlation = (means / spread).T @ (means / spread) / len(means)
        precision = np.linalg.inv(correlation + SHRINKAGE * np.eye(len(spread)))
        restless_spread = np.sqrt(restless_variance + np.median(restless_variance)) + 1e-3
        return cls(training.positions, spread, precision, restless.mean(axis=0), restless_spread)

    def distance(self, rows: Rows) -> float:
        means, restless = _outline(rows, self.positions)
        means = means / self.spread
        by_tag = (means**2 + (means @ self.precision) ** 2 / self.precision.diagonal()).mean(axis=0) / 2
        restless = np.where(
            rows.missing.mean(axis=0) > 0.5, 0, (restless - self.restlessness) / self.restlessness_spread
        )
        return float(np.mean((by_tag + RESTLESSNESS_WEIGHT * restless**2) ** 1.5) ** (1 / 1.5))
