"""A score plot for any method: the two main ways in which the training batches differ from each other."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from fdd_core.methods.pca import principal_axes

CONFIDENCE = 0.95
FEWEST_BATCHES = 4


@dataclass(frozen=True)
class ScoreMap:
    scores: list[list[float]]  # batches x 2
    shares: list[float]  # of the training batches' variance
    radii: list[float]  # of Hotelling's ellipse

    @classmethod
    def of(cls, profiles: np.ndarray, trained: np.ndarray) -> Self:
        """The axes come from the `trained` batches; the others are projected on them."""
        table = profiles.reshape(len(profiles), -1)
        table = table - table[trained].mean(axis=0)
        own, count = table[trained], int(trained.sum())
        variances, weights = principal_axes(own @ own.T / (count - 1))
        axes = own.T @ weights[:, :2] / np.sqrt(variances[:2] * (count - 1))
        axes *= np.where(axes.sum(axis=0) < 0, -1, 1)  # the same picture on every machine
        # The batches helped to choose the axes, so their T2 follows a beta distribution, not an F.
        limit = (count - 1) ** 2 / count * special.betaincinv(1, (count - 3) / 2, CONFIDENCE)
        return cls(
            (table @ axes).tolist(), (variances[:2] / variances.sum()).tolist(), np.sqrt(limit * variances[:2]).tolist()
        )
