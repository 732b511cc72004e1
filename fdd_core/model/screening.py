"""Finding the bad batches among the "good" ones, by medians, so that two alike cannot hide each other."""

import numpy as np

from fdd_core.methods.positions import mean_by_position
from fdd_core.model.reference import Run
from fdd_core.model.training import FEWEST_BATCHES, FEWEST_BATCHES_A_GRADE, Material

SEGMENTS = 8
ODD_BEYOND = 7.0  # robust standard deviations
MOST_ODD = 0.2


def odd_batches(material: Material) -> dict[str, int]:
    """Name -> the tag in which it differs most, for the few batches that lie far from the rest of their grade."""
    found: list[tuple[float, str, int]] = []
    for grade, phase in enumerate(material.phases):
        runs = [run for run in material.runs if run.grade == grade]
        distance = _distances(runs, len(phase), material.floor)
        ranked = sorted(((own.max(), run.name, int(own.argmax())) for run, own in zip(runs, distance, strict=True)))
        found += [entry for entry in ranked[FEWEST_BATCHES_A_GRADE:] if entry[0] > ODD_BEYOND]
    count = len(material.runs)
    most = min(int(MOST_ODD * count), count - FEWEST_BATCHES + 1)
    return {name: tag for _, name, tag in sorted(found, reverse=True)[:most]}


def _distances(runs: list[Run], length: int, floor: np.ndarray) -> np.ndarray:
    """Batches x tags: the distance from the median batch, in the worst quarter of the batch."""
    step = -(-length // (16 * SEGMENTS))
    points = -(-length // step)
    profiles = np.stack([mean_by_position(run.hindsight // step, run.samples.values, points) for run in runs])
    offsets = np.abs(profiles - np.median(profiles, axis=0))
    segments = np.stack([part.mean(axis=1) for part in np.array_split(offsets, min(SEGMENTS, points), axis=1)], axis=1)
    usual = np.quantile(segments, 0.7, axis=0)
    distance = segments / (np.sqrt(usual**2 + np.mean(usual, axis=0) ** 2 / 2) + floor)
    seen = np.array([~np.isnan(run.samples.values).all(axis=0) for run in runs])
    return np.quantile(distance, 0.8, axis=1) * seen
