"""How large each sign of each tag gets in normal runs that the model has not seen."""

import numpy as np

from fdd_core.methods.positions import mean_by_position
from fdd_core.methods.quantiles import quantile

TAIL = 0.997  # the quantile that is a sign's unit, so that a spiky tag needs a larger spike
WILDEST_RUN = 3.0  # a run counts as at most this many times a usual one, so that one bad batch blunts no tag
LEAST_USUAL_PEAK = 1.0  # short runs can all be quiet by luck
TYPICAL_TAG_SHARE = 0.3
LOCAL_SHARE = 0.8
LOCAL_SHARE_OF_ALL_TAGS = 0.25
LOCAL_REACH = 2  # stretches


def units(runs: list[np.ndarray], stretch: np.ndarray, stretches: int) -> np.ndarray:
    """Signs x stretches x tags, given each run's sizes as signs x samples x tags, and every sample's stretch."""
    peaks = np.array([quantile(run, 0.99, axis=1) for run in runs])
    usual = quantile(peaks, 0.75)
    taming = np.minimum(1, WILDEST_RUN * np.maximum(usual, LEAST_USUAL_PEAK) / (peaks + 1e-9))
    sizes = np.concatenate([run * factor for run, factor in zip(runs, taming, strict=True)], axis=1)
    tails = quantile(sizes, TAIL, axis=1) ** 2
    overall = np.sqrt((1 - TYPICAL_TAG_SHARE) * tails + TYPICAL_TAG_SHARE * np.median(tails, axis=2, keepdims=True))
    overall = np.maximum(overall, 0.1)
    return overall * _spikiness(sizes / overall, stretch, stretches) if stretches > 1 else overall


def _spikiness(sizes: np.ndarray, stretch: np.ndarray, stretches: int) -> np.ndarray:
    """Each stretch's tail against the whole batch's: spikes gather where valves switch and the batch is discharged."""
    powers = np.square(np.square(np.minimum(sizes, 1.5)))
    local = np.array([mean_by_position(stretch, sign, stretches, LOCAL_REACH) for sign in powers])
    local /= powers.mean(axis=1, keepdims=True) + 1e-9
    local += LOCAL_SHARE_OF_ALL_TAGS * (local.mean(axis=2, keepdims=True) - local)
    return (1 - LOCAL_SHARE + LOCAL_SHARE * local) ** 0.25
