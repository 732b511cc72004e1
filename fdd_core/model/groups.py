"""Finding the grades among batches, and the operating modes in continuous data, where no column names them."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.cluster import hierarchy

MOST_GROUPS = 8
FEWEST_BATCHES = 4
# Groups count only when this many of their own standard deviations apart. Halving one group gives about 3.
GRADES_APART = 5.0
MODES_APART = 8.0
MOST_ROWS = 1500


def find_grades(sketches: np.ndarray) -> np.ndarray:
    """Each batch's grade, given batches x points x tags. Two grades differ plainly in two tags at least."""
    centred = sketches - sketches.mean(axis=0)
    scaled = centred / (np.sqrt((centred**2).mean(axis=(0, 1))) + 1e-12)

    def apart(one: np.ndarray, other: np.ndarray) -> bool:
        one, other = (group.reshape(len(group), *sketches.shape[1:]) for group in (one, other))
        within = (one.var(axis=0, ddof=1) + other.var(axis=0, ddof=1)).mean(axis=0) / 2
        between = ((one.mean(axis=0) - other.mean(axis=0)) ** 2).mean(axis=0)
        return bool((between > GRADES_APART**2 * within + 1e-9).sum() >= min(2, len(between)))

    points = scaled.reshape(len(scaled), -1)
    return _groups(points, points, FEWEST_BATCHES, apart)


def find_modes(z: np.ndarray) -> np.ndarray:
    """Each row's mode, given standardised rows without gaps."""

    def distance(one: np.ndarray, other: np.ndarray) -> float:
        within = (np.atleast_2d(np.cov(one.T)) + np.atleast_2d(np.cov(other.T))) / 2
        gap = one.mean(axis=0) - other.mean(axis=0)
        return float(np.sqrt(gap @ np.linalg.solve(within + 0.05 * np.eye(len(gap)), gap)))

    def apart(one: np.ndarray, other: np.ndarray) -> bool:
        # In a plant that wanders any two times lie apart, a group's own halves too.
        wander = max(distance(*np.array_split(group, 2)) for group in (one, other))
        return distance(one, other) > max(MODES_APART, 4 * wander)

    thinned = z[:: -(-len(z) // MOST_ROWS)]
    return _groups(thinned, z, max(40, len(thinned) // 20), apart)


def _groups(
    sample: np.ndarray, points: np.ndarray, smallest: int, apart: Callable[[np.ndarray, np.ndarray], bool]
) -> np.ndarray:
    """The finest Ward clustering of the sample whose large clusters all lie apart; points join the nearest."""
    best: list[np.ndarray] = []
    if len(sample) >= 2 * smallest:
        tree = hierarchy.linkage(sample, "ward")
        for count in range(2, MOST_GROUPS + 1):
            labels = hierarchy.fcluster(tree, count, "maxclust")
            large = [sample[labels == label] for label in np.flatnonzero(np.bincount(labels) >= smallest)]
            covers = sum(map(len, large)) >= 0.75 * len(sample)
            if len(large) > max(len(best), 1) and covers and all(apart(*pair) for pair in combinations(large, 2)):
                best = large
    if not best:
        return np.zeros(len(points), np.int64)
    centres = np.array([group.mean(axis=0) for group in best])
    nearest = np.argmin((centres**2).sum(axis=1) - 2 * points @ centres.T, axis=1)
    if np.bincount(nearest, minlength=len(best)).min() < min(smallest, 3):
        return np.zeros(len(points), np.int64)
    _, first, index = np.unique(nearest, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[index]  # numbered in order of appearance
