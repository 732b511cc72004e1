"""For how many samples each tag has been missing, frozen or off normal."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from fdd_core.methods.base import State

# A capped cumulative sum marks a tag as off: it grows beyond this many standard deviations, and shrinks within.
OFF_BEYOND = 1.75
OFF_MEMORY = 6.0
NEVER = 2**31 - 1  # samples


@dataclass(frozen=True)
class Streaks:
    """Samples x tags."""

    missing: np.ndarray
    held: np.ndarray  # repeats of the same value
    off: np.ndarray


@njit(cache=True, nogil=True)
def _count(values: np.ndarray, evidence: np.ndarray, memory: np.ndarray, counts: np.ndarray) -> None:
    last, total, missing, held, off = memory[0], memory[1], memory[2], memory[3], memory[4]
    for row in range(len(values)):
        for tag in range(values.shape[1]):
            if np.isnan(values[row, tag]):
                missing[tag] += 1
            else:
                missing[tag] = 0
                held[tag] = held[tag] + 1 if values[row, tag] == last[tag] else 0
                last[tag] = values[row, tag]
                total[tag] = min(max(total[tag] + abs(evidence[row, tag]) - OFF_BEYOND, 0.0), OFF_MEMORY)
            off[tag] = off[tag] + 1 if total[tag] > 0 else 0
            counts[0, row, tag], counts[1, row, tag], counts[2, row, tag] = missing[tag], held[tag], off[tag]


def track(values: np.ndarray, evidence: np.ndarray, state: State) -> Streaks:
    if "memory" not in state:
        state["memory"] = np.zeros((5, values.shape[1]))
        state["memory"][0] = np.nan
    counts = np.empty((3, *values.shape), np.int32)
    _count(values, evidence, state["memory"], counts)
    return Streaks(counts[0], counts[1], counts[2])


def frozen_after(runs: list[np.ndarray]) -> np.ndarray:
    """Per tag, the repeats that count as frozen: far more than in training, and never for a tag that stood still."""
    held = [track(values, values, {}).held.max(axis=0) for values in runs]
    longest = np.max(held, axis=0)
    stood_still = np.any([own >= max(0.5 * len(values), 5) for own, values in zip(held, runs, strict=True)], axis=0)
    return np.where(stood_still, NEVER, 3 * longest + 10)
