"""Recognising training rows in other data, without keeping the rows."""

import numpy as np

MOST_KEPT = 20_000
SHARED_ROWS = 0.2


def _hashes(values: np.ndarray) -> np.ndarray:
    """One per row that differs from the row before, since idle rows recur in any data. Last digits do not count."""
    bits = (np.nan_to_num(values).astype(np.float32) + np.float32(0)).view(np.uint32)
    tags: int = values.shape[1]
    weights = np.random.RandomState(0).randint(1, 2**62, tags, dtype=np.uint64)  # a frozen sequence
    rows = np.einsum("ij,j->i", bits, weights)
    moves = (rows[:-1] * weights[0] + rows[1:])[rows[1:] != rows[:-1]]
    return (moves ^ (moves >> np.uint64(29))) * weights[0]


def fingerprints(runs: list[np.ndarray]) -> np.ndarray:
    """The smallest hashes, which are a fair sample of the rows."""
    return np.unique(np.concatenate([_hashes(values) for values in runs]))[:MOST_KEPT]


def overlaps(known: np.ndarray, values: np.ndarray) -> bool:
    hashes = _hashes(values)
    if len(known) == MOST_KEPT:
        hashes = hashes[hashes <= known[-1]]
    shared = np.isin(np.unique(hashes), known).sum()
    return bool(shared > SHARED_ROWS * min(len(hashes), len(known)))
