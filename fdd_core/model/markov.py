"""Gap filling by a second-order Markov chain of each tag, with a test of whether the tag has any memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from fdd_core.methods.base import State
from fdd_core.stored import Stored

STATES = 16  # equal bins over the training range, and one state on either side of it
GAP = STATES  # stands for a value that is not known
FIRST_ORDER_WEIGHT = 5  # in counts, against the second-order ones
LONGEST_HOLD = 20  # samples; an outage that follows one stray value must not become a process alarm
DRAWS = 10_007


def states_of(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    bins = np.minimum(1 + (values - low) / np.where(high > low, high - low, 1) * (STATES - 2), STATES - 2)
    return np.where(np.isnan(values), GAP, np.where(values < low, 0, np.where(values > high, STATES - 1, bins))).astype(
        np.int64
    )


def memory_test(pairs: np.ndarray) -> dict[str, Any]:
    """The likelihood-ratio test of one tag's transition counts against independence, at 5%."""
    rows, columns = pairs.sum(axis=1), pairs.sum(axis=0)
    independent = np.outer(rows, columns) / max(pairs.sum(), 1)
    seen = pairs > 0
    chi2 = 2 * float(pairs[seen] @ np.log(pairs[seen] / independent[seen]))
    freedom = max(0, int(np.count_nonzero(rows)) - 1) * max(0, int(np.count_nonzero(columns)) - 1)
    p_value = float(special.chdtrc(freedom, max(chi2, 0))) if freedom else 1.0
    return {"chi2": chi2, "degrees_of_freedom": freedom, "p_value": p_value, "has_memory": p_value < 0.05}


@dataclass(frozen=True)
class MarkovChain(Stored):
    """Fills with the chain's expected value or, given a seed as in the paper, with a random draw from it."""

    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray  # tags x the two states before (GAP where unknown) x the state that followed
    seed: int | None = None

    @classmethod
    def fit(cls, runs: list[np.ndarray], seed: int | None = None) -> Self:
        tags = runs[0].shape[1]
        z = np.concatenate([part for run in runs for part in (np.full((2, tags), np.nan), run)])
        low, high = np.nan_to_num(np.fmin.reduce(z)), np.nan_to_num(np.fmax.reduce(z))
        states, shape = states_of(z, low, high), (tags, GAP + 1, GAP + 1, GAP + 1)
        cells = np.ravel_multi_index((np.arange(tags), states[:-2], states[1:-1], states[2:]), shape)
        counts = np.bincount(cells.ravel(), minlength=int(np.prod(shape))).reshape(shape)
        return cls(low, high, counts[..., :GAP].astype(np.int32), seed)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Tags x the two states before x the next state. Where counts are few, lower orders stand in."""
        triples, pairs = self.counts.astype(float), self.counts.sum(axis=1, keepdims=True).astype(float)
        singles = pairs.sum(axis=2, keepdims=True)
        singles[..., 1] += 1e-9  # for a tag with no value at all
        triples[:, GAP], triples[:, :, GAP], pairs[:, :, GAP] = 0, 0, 0
        pair_weight, triple_weight = (1, FIRST_ORDER_WEIGHT) if self.seed is None else (1e-9, 1e-9)
        first_order = _shares(pairs + pair_weight * _shares(singles))
        return _shares(triples + triple_weight * first_order)

    @cached_property
    def _expected_bins(self) -> np.ndarray:
        return self.probabilities @ (np.arange(STATES) - 0.5)

    @cached_property
    def _draws(self) -> np.ndarray:
        """Looked up by row and tag, so that a draw does not depend on how a run is cut into calls."""
        return np.random.default_rng(self.seed).random((DRAWS, 2))

    def fill(self, z: np.ndarray, state: State) -> np.ndarray:
        missing, count = np.isnan(z), state.get("count", 0)
        series = np.vstack([state.get("last", np.full((2, z.shape[1]), np.nan)), z])
        gap_length = state.get("gap_length", np.zeros(z.shape[1], np.int64))
        for row in np.flatnonzero(missing.any(axis=1)):
            gap_length = (gap_length * np.isnan(z[row - 1]) + 1 if row else gap_length + 1) * missing[row]
            tags = np.flatnonzero(missing[row])
            series[row + 2, tags] = self._next(series[row : row + 2, tags], tags, gap_length[tags], count + row)
        state.update(last=series[-2:].copy(), gap_length=gap_length * missing[-1], count=count + len(z))
        return series[2:]

    def _next(self, before: np.ndarray, tags: np.ndarray, gap_length: np.ndarray, row: int) -> np.ndarray:
        low, high = self.low[tags], self.high[tags]
        older, newer = states_of(before, low, high)
        outside = (newer == 0) | (newer == STATES - 1)
        if self.seed is None:
            # A chain learnt on normal data would pull a faulty tag back into its normal range.
            bins, held = self._expected_bins[tags, older, newer], before[1]
        else:
            which, within = self._draws[(row * len(self.low) + tags) % DRAWS].T
            passed = self.probabilities[tags, older, newer].cumsum(axis=1) <= which[:, None]
            bins, held = np.minimum(passed.sum(axis=1), STATES - 2) - 1 + within, np.clip(before[1], low, high)
        return np.where(outside & (gap_length <= LONGEST_HOLD), held, low + bins * (high - low) / (STATES - 2))

    def describe(self) -> dict[str, Any]:
        return {"markov_test": [memory_test(pairs) for pairs in self.counts.sum(axis=1)[:, :GAP]]}


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)
