"""Textbook control limits, for the methods' inner limits and for reproducing their papers."""

import numpy as np
from scipy import special


def kernel_quantile(values: np.ndarray, level: float) -> float:
    """The quantile of a Gaussian kernel density with Silverman's bandwidth."""
    first, third, plain = np.quantile(values, [0.25, 0.75, level])
    spread = min(values.std(), (third - first) / 1.34) or values.std()
    width = 0.9 * spread * len(values) ** -0.2
    if not width > 0:
        return float(plain)
    low, high = plain - 8 * width, plain + 8 * width
    near = values[values > low - 8 * width]
    for _ in range(40):
        middle = (low + high) / 2
        above = special.ndtr((near - middle) / width).sum() / len(values)
        low, high = (middle, high) if above > 1 - level else (low, middle)
    return float(high)


def t2_limit(components: int, samples: int, confidence: float) -> float:
    """Hotelling's limit for a new sample."""
    spare = max(samples - components, 1)
    return float(components * (samples**2 - 1) / (samples * spare) * special.fdtri(components, spare, confidence))


def chi2_limit(mean: float | np.ndarray, variance: float | np.ndarray, confidence: float) -> np.ndarray:
    """Box's scaled chi-squared limit for a squared error with this mean and variance."""
    mean, variance = np.maximum(mean, 1e-12), np.maximum(variance, 1e-24)
    return variance / (2 * mean) * special.chdtri(2 * mean**2 / variance, 1 - confidence)
