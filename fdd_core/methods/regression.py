"""Gaussian regression, as gap filling and the default method share it."""

import numpy as np
from numba import njit


def ridge(inputs: np.ndarray, outputs: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (inputs x outputs) and the covariance of the residuals; the penalty is per row."""
    count = max(len(inputs), 1)
    gram, cross = inputs.T @ inputs / count, inputs.T @ outputs / count
    coefficients = np.linalg.solve(gram + penalty * np.eye(len(gram)), cross)
    explained = coefficients.T @ cross + penalty * coefficients.T @ coefficients
    return coefficients, outputs.T @ outputs / count - explained


@njit(cache=True, nogil=True)
def complete(sample: np.ndarray, mean: np.ndarray, precision: np.ndarray) -> None:
    """Replace the NaNs of one sample, in place, by their conditional mean under this Gaussian."""
    gaps, count = np.empty(len(sample), np.int64), 0
    for tag in range(len(sample)):
        if np.isnan(sample[tag]):
            gaps[count], sample[tag] = tag, mean[tag]
            count += 1
    system = np.empty((count, count + 1))
    for row in range(count):
        pull = 0.0
        for tag in range(len(sample)):
            pull -= precision[gaps[row], tag] * (sample[tag] - mean[tag])
        system[row, count] = pull
        for column in range(count):
            system[row, column] = precision[gaps[row], gaps[column]]
    # Plain elimination: the matrix is positive definite, and numba takes seconds to compile LAPACK's solver.
    for pivot in range(count):
        for row in range(count):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, count + 1):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(count):
        sample[gaps[row]] += system[row, count] / system[row, row]
