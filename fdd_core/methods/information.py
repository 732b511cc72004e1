"""Mutual information between tags, from histograms."""

import numpy as np

from fdd_core.methods.quadratic import thinned

BINS = 16
MOST_ROWS = 20_000


def normalised_mutual_information(z: np.ndarray) -> np.ndarray:
    """Tags x tags, from 0 to 1: the information over the log of the number of bins, which have equal widths."""
    columns = thinned(z, MOST_ROWS).T
    (tags, rows), low = columns.shape, columns.min(axis=1, keepdims=True)
    width = np.maximum(np.ptp(columns, axis=1, keepdims=True), np.finfo(float).tiny)
    bins = np.minimum((columns - low) / width * BINS, BINS - 1).astype(np.intp, order="C")
    joint = np.zeros((tags, tags))
    for tag in range(tags):
        first = bins[tag] * BINS
        shares = np.array([np.bincount(first + other, minlength=BINS**2) for other in bins[tag:]]) / rows
        joint[tag, tag:] = joint[tag:, tag] = -(shares * np.log(np.maximum(shares, 1e-300))).sum(axis=1)
    own = joint.diagonal()
    return np.clip((own[:, None] + own - joint) / np.log(BINS), 0, 1)
