"""Layers of components steered by quality: low-order (PLS) and high-order (non-Gaussian)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fdd_core.methods.quadratic import covariance, thinned, whitener

SKEW_WEIGHT, PEAK_WEIGHT = 36 / (8 * np.sqrt(3) - 9), 24 / (16 * np.sqrt(3) - 27)
RANDOM_STARTS, MAX_ITERATIONS, SEARCH_ROWS = 4, 200, 1500

# Given x, y and each row's mode, the direction of the next component.
Weight = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Layer:
    projection: np.ndarray  # tags x components; scores are x @ projection
    loadings: np.ndarray

    @property
    def remainder(self) -> np.ndarray:
        """The matrix that takes this layer out of x."""
        return np.eye(len(self.projection)) - self.projection @ self.loadings.T


def extract(
    x: np.ndarray, y: np.ndarray, mode: np.ndarray, weight: Weight, count: int, random: np.random.Generator
) -> tuple[Layer, np.ndarray, np.ndarray]:
    """Up to `count` components, and what they leave of x and y. Rows where y is all NaN steer nothing."""
    labelled = ~np.isnan(y).all(axis=1)
    weights, loadings = np.zeros((2, x.shape[1], 0))
    for _ in range(count):
        if np.abs(x).max() < 1e-8:
            break
        known_x, known_y = x[labelled], np.nan_to_num(y[labelled])
        steered = np.abs(known_x.T @ known_y).max() > 1e-8
        w = weight(known_x, known_y, mode[labelled], random) if steered else np.linalg.eigh(covariance(x))[1][:, -1]
        t = x @ w
        p = x.T @ t / (t @ t)
        x = x - np.outer(t, p)
        if steered:
            y = y - np.outer(t, t[labelled] @ known_y / (t[labelled] @ t[labelled]))
        weights, loadings = np.column_stack([weights, w]), np.column_stack([loadings, p])
    return Layer(weights @ np.linalg.inv(loadings.T @ weights), loadings), x, y


def low_order(x: np.ndarray, y: np.ndarray, mode: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.linalg.svd(x.T @ y, full_matrices=False)[0][:, 0]


def high_order(x: np.ndarray, y: np.ndarray, mode: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The direction that is least Gaussian and shares most information with quality."""
    x_root, y_root = whitener(x, cutoff=1e-4), whitener(y, cutoff=1e-4)
    if not x_root.size or not y_root.size:
        return low_order(x, y, mode, random)
    a, b = thinned(x, SEARCH_ROWS) @ x_root, thinned(y, SEARCH_ROWS) @ y_root
    mode = np.unique(thinned(mode, SEARCH_ROWS), return_inverse=True)[1]
    left, _, right = np.linalg.svd(a.T @ b, full_matrices=False)
    starts = [np.concatenate([left[:, 0], right[0]])]
    for _ in range(RANDOM_STARTS):
        starts.append(np.concatenate([_unit(random.normal(size=side.shape[1])) for side in (a, b)]))

    def loss(vectors: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(vectors, a, b, mode)
        return -value, -gradient

    from scipy.optimize import minimize  # slow to import, and every start would wait for it

    settings = {"maxiter": MAX_ITERATIONS, "ftol": 1e-7}
    found = [minimize(loss, start, jac=True, method="L-BFGS-B", options=settings) for start in starts]
    return _unit(x_root @ min(found, key=lambda result: result.fun).x[: a.shape[1]])


def objective(vectors: np.ndarray, a: np.ndarray, b: np.ndarray, mode: np.ndarray) -> tuple[float, np.ndarray]:
    """Mutual information of t = a f and u = b h plus the negentropy of each, and its gradient by (f, h)."""
    n, sizes = len(a), np.bincount(mode)

    def mode_mean(values: np.ndarray) -> np.ndarray:
        return (np.bincount(mode, values) / sizes)[mode]

    t, u = a @ vectors[: a.shape[1]], b @ vectors[a.shape[1] :]
    t_scale, u_scale = (mode_mean(t * t) + 1e-30) ** -0.5, (mode_mean(u * u) + 1e-30) ** -0.5
    t, u = t * t_scale, u * u_scale
    r = min(0.9999, max(-0.9999, t @ u / n))
    c = np.sqrt(1 - r * r)
    e = (u - r * t) / c
    (t_entropy, by_t), (e_entropy, by_e) = negentropy(t), negentropy(e)
    by_r = r / c**2 + by_e @ (r * e / c**2 - t / c) if abs(r) < 0.9999 else 0.0
    by_t, by_u = by_t - r / c * by_e + by_r / n * u, by_e / c + by_r / n * t
    by_t, by_u = t_scale * (by_t - t * mode_mean(by_t * t)), u_scale * (by_u - u * mode_mean(by_u * u))
    return t_entropy + e_entropy - np.log(c), np.concatenate([by_t @ a, by_u @ b])


def negentropy(s: np.ndarray) -> tuple[float, np.ndarray]:
    """A bounded estimate, which single outliers cannot drive, and its gradient."""
    square = s * s
    bell = np.exp(-0.5 * square)
    skew, peak = s @ bell / len(s), bell.sum() / len(s) - np.sqrt(0.5)
    gradient = 2 / len(s) * bell * (SKEW_WEIGHT * skew * (1 - square) - PEAK_WEIGHT * peak * s)
    return SKEW_WEIGHT * skew**2 + PEAK_WEIGHT * peak**2, gradient


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
