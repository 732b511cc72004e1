"""Statistics of the form |z B|^2, where B is called the root, and the ways to share them among tags."""

from collections.abc import Callable

import numpy as np

PLAINLY_OFF = 3.0  # standard deviations


def thinned(rows: np.ndarray, at_most: int) -> np.ndarray:
    """Evenly spaced rows, for a step whose cost would outgrow what more rows add."""
    return rows if len(rows) <= at_most else rows[np.linspace(0, len(rows) - 1, at_most).astype(int)]


def covariance(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(axis=0)
    return centred.T @ centred / max(len(x) - 1, 1)


def whitener(x: np.ndarray, ridge: float = 0.0, cutoff: float | None = None) -> np.ndarray:
    """The root that turns x onto its principal axes with unit variance.

    `ridge` is added to each variance; axes with less than `cutoff` of the largest variance are dropped.
    """
    variances, axes = np.linalg.eigh(covariance(x))
    variances = np.maximum(variances, 0)
    keep = variances > (-1 if cutoff is None else cutoff * variances.max(initial=0))
    return axes[:, keep] / np.sqrt(variances[keep] + ridge)


def squared_length(x: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", x, x)


def additive(z: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Non-negative parts that add up to |z root|^2, through the symmetric square root of root root'."""
    left, sizes, _ = np.linalg.svd(root, full_matrices=False)
    return ((z @ left * sizes) @ left.T) ** 2


def reconstructed(z: np.ndarray, root: np.ndarray) -> np.ndarray:
    """How far |z root|^2 would fall if each tag alone were corrected. It ranks tags and adds up to nothing."""
    return (z @ root @ root.T) ** 2 / np.maximum(squared_length(root), np.finfo(float).tiny)


def fault_estimate(z: np.ndarray, whitening: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each tag is off, in its own standard errors and in z.

    A tag can be far from what the others imply while inside its normal band, even on the other side of its mean.
    """
    precision = np.sqrt(np.maximum(squared_length(whitening), 1e-12))
    given_others = z @ whitening @ whitening.T / precision
    plain = np.abs(z) > PLAINLY_OFF
    evidence = np.where(plain, np.copysign(np.maximum(np.abs(z), np.abs(given_others)), z), given_others)
    return evidence, np.where(plain, z, given_others / precision)


def of_prime_suspect(evidence: np.ndarray, sizes: np.ndarray, z: np.ndarray) -> Callable[[int, np.ndarray], np.ndarray]:
    """Scores.fault_sizes: the estimate for one tag and z for the rest, whose estimates a faulty tag spoils."""

    def at(row: int, suspects: np.ndarray) -> np.ndarray:
        prime = np.arange(len(suspects)) == np.argmax(np.abs(evidence[row]) * suspects)
        return np.where(prime & suspects, sizes[row], z[row])

    return at
