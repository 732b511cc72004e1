"""A batch of any length as a table of one size, so that batches can be set side by side."""

import numpy as np

from fdd_core.methods.positions import sum_by_position
from fdd_core.model.replay import Replay

SEGMENTS = 20
LARGEST = 50.0  # standard deviations; a tag that was constant in training has next to no scale


def segment_of(replay: Replay) -> np.ndarray:
    """Which twentieth of its course the batch has reached at each sample. It never goes back."""
    reached = np.maximum.accumulate(replay.step.placement.progress)
    return np.minimum((reached * SEGMENTS).astype(np.int64), SEGMENTS - 1)


def profile_of(replay: Replay) -> np.ndarray:
    """Segments x channels: each tag's mean deviation from the usual course, then the pace, then the grades.

    A segment that a running batch has passed does not change any more. Those not reached are zero.
    """
    place, segment = replay.step.placement, segment_of(replay)
    tags = (replay.values.to_numpy() - place.centre) / place.scale
    grades = place.grade[:, None] == np.arange(1, len(replay.model.scorer.modes))
    channels = np.column_stack([tags, place.lag / place.lag_spread, grades]).clip(-LARGEST, LARGEST)
    counts = np.bincount(segment, minlength=SEGMENTS)
    profile = sum_by_position(segment, channels, SEGMENTS) / np.maximum(counts, 1)[:, None]
    skipped = np.flatnonzero(counts[: segment[-1]] == 0)  # by a quick batch; the sample that leapt them stands in
    profile[skipped] = channels[np.searchsorted(segment, skipped)]
    return profile
