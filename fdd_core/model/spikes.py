"""Wild readings in training data, such as a -9999. One would widen its tag's scale and hide every fault in it."""

from dataclasses import replace

import numpy as np

from fdd_core.model.layout import Samples

PIECE = 100  # samples of continuous data
SPANS = 4  # of a tag's usual range, beyond that range
MOST_SHARE = 0.01  # more are no accident, but a way to run
MOST_MOVES = 2  # from one wild value to another; more is a course, as when idle equipment starts


def without_spikes(named: dict[str, Samples], is_batch: bool) -> tuple[dict[str, Samples], np.ndarray]:
    """The runs with gaps for their wild readings, and how many each tag had. What most batches show is not wild."""
    tables = [samples.values for samples in named.values()]
    starts = [
        np.arange(0, len(values), len(values) if is_batch else min(PIECE, len(values) // 5 + 1)) for values in tables
    ]
    lows, highs = (
        np.concatenate([pick.reduceat(*piece) for piece in zip(tables, starts, strict=True)])
        for pick in (np.fmin, np.fmax)
    )
    low, high = np.nanquantile(lows, 0.3, axis=0, method="higher"), np.nanquantile(highs, 0.7, axis=0, method="lower")
    reach = np.where(high > low, SPANS * (high - low), np.inf)
    wild = [(values < low - reach) | (values > high + reach) for values in tables]
    counts = np.sum([own.sum(axis=0) for own in wild], axis=0)
    counts[counts > max(1, MOST_SHARE * sum(map(len, tables)))] = 0
    for tag in np.flatnonzero(counts):
        pairs = ((own[:, tag], values[:, tag]) for own, values in zip(wild, tables, strict=True))
        if sum((far[1:] & far[:-1] & (np.diff(column) != 0)).sum() for far, column in pairs) > MOST_MOVES:
            counts[tag] = 0
    if not counts.any():
        return named, counts
    return {
        name: replace(samples, values=np.where(own & (counts > 0), np.nan, samples.values))
        for (name, samples), own in zip(named.items(), wild, strict=True)
    }, counts
