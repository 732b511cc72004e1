"""Gap fillers. They work on deviations from normal, forwards in time, and leave what was measured alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fdd_core.methods.base import State
from fdd_core.methods.regression import complete, ridge
from fdd_core.model.markov import MarkovChain
from fdd_core.stored import Stored


class Filler(Stored, ABC):
    @abstractmethod
    def fill(self, z: np.ndarray, state: State) -> np.ndarray:
        """The next rows of a run with every NaN replaced. Rows without gaps come too, to keep `state` current."""

    def describe(self) -> dict:
        """JSON values for the model's summary; anything per tag is in the order of the columns."""
        return {}


@dataclass(frozen=True)
class HoldFiller(Filler):
    """Repeats the last deviation."""

    def fill(self, z: np.ndarray, state: State) -> np.ndarray:
        missing = np.isnan(z)
        if missing.any():
            source = np.maximum.accumulate(np.where(missing, 0, np.arange(1, len(z) + 1)[:, None]), axis=0)
            z = np.take_along_axis(np.vstack([state.get("last", np.zeros(z.shape[1])), z]), source, axis=0)
        state["last"] = z[-1].copy()
        return z


@dataclass(frozen=True)
class ConditionalFiller(Filler):
    """The most likely value, given the previous sample and the tags that were measured."""

    transition: np.ndarray
    precision: np.ndarray  # of what the previous sample does not predict

    @classmethod
    def fit(cls, runs: list[np.ndarray], seed: int) -> Self:
        held = [HoldFiller().fill(z, {}) for z in runs]
        before, after = np.concatenate([z[:-1] for z in held]), np.concatenate([z[1:] for z in held])
        transition, covariance = ridge(before, after, 1e-3)
        return cls(transition, np.linalg.inv(covariance + np.diag(0.01 * covariance.diagonal() + 1e-6)))

    def fill(self, z: np.ndarray, state: State) -> np.ndarray:
        gappy = np.isnan(z).any(axis=1).nonzero()[0]
        if len(gappy):
            z, first = z.copy(), state.get("last", np.zeros(z.shape[1]))
            for row in gappy:
                predicted = (z[row - 1] if row else first) @ self.transition
                surprise = z[row : row + 1] - predicted
                complete(surprise, self.precision)
                np.copyto(z[row], predicted + surprise[0], where=np.isnan(z[row]))
        state["last"] = z[-1].copy()
        return z


class MarkovFiller(MarkovChain, Filler):
    """What each tag's own two previous values lead it to expect."""


# Name -> how to fit it, from the training runs' deviations (NaN in their gaps) and a seed.
FILLERS: dict[str, Callable[[list[np.ndarray], int], Filler]] = {
    "conditional": ConditionalFiller.fit,
    "hold": lambda runs, seed: HoldFiller(),
    "markov": lambda runs, seed: MarkovFiller.fit(runs),
    "markov-random": MarkovFiller.fit,
}
