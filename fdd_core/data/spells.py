"""Unbroken stretches of rows."""

import numpy as np


def true_spans(flags: np.ndarray) -> np.ndarray:
    """A row for each stretch of true flags: its first position, and the one after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def spells(values: np.ndarray) -> list[tuple[int, int]]:
    """The first and last position of each stretch of equal values."""
    starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    return list(zip(starts.tolist(), [*(starts[1:] - 1).tolist(), len(values) - 1], strict=True))
