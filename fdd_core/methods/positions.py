"""Averages along the normal trajectory of a batch."""

import numpy as np
from scipy import sparse

MOST_NEIGHBOURS = 20  # on either side; a longer reach takes every second, third...


def sum_by_position(position: np.ndarray, values: np.ndarray, length: int) -> np.ndarray:
    """Positions x columns: the sum of the rows at each position."""
    count = len(position)
    return sparse.csc_array((np.ones(count), position, np.arange(count + 1)), shape=(length, count)) @ values


def pool(sums: np.ndarray, reach: int) -> np.ndarray:
    """Each position's sum with its neighbours', which count for less the further off they are."""
    pooled = sums.astype(float)
    for step in range(1, min(reach, len(sums) - 1) + 1, reach // MOST_NEIGHBOURS + 1):
        weight = 1 - step / (reach + 1)
        pooled[step:] += weight * sums[:-step]
        pooled[:-step] += weight * sums[step:]
    return pooled


def mean_by_position(position: np.ndarray, values: np.ndarray, length: int, reach: int = 0) -> np.ndarray:
    """Positions x columns: the mean of what is not NaN, interpolated where a position has nothing."""
    seen = ~np.isnan(values)
    if seen.all():
        counts = np.bincount(position, minlength=length)[:, None].repeat(values.shape[1], axis=1)
    else:
        counts, values = sum_by_position(position, seen, length), np.where(seen, values, 0)
    counts = pool(counts, reach)
    means = pool(sum_by_position(position, values, length), reach) / np.maximum(counts, 1e-12)
    for column in np.flatnonzero((counts == 0).any(axis=0) & counts.any(axis=0)):
        known = counts[:, column] > 0
        means[:, column] = np.interp(np.arange(length), np.flatnonzero(known), means[known, column])
    return means
