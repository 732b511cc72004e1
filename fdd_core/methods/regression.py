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


@njit(cache=True, nogil=True, error_model="numpy")
def complete(samples: np.ndarray, precision: np.ndarray) -> None:
    """Replace NaNs, in place, by their mean given the rest of their row, under a Gaussian centred on zero."""
    tags = samples.shape[1]
    if precision.shape != (tags, tags):
        raise ValueError("the matrix and the samples differ in their tags")
    gaps = np.empty(tags, np.int64)
    for sample in range(len(samples)):
        count = 0
        for tag in range(tags):
            if np.isnan(samples[sample, tag]):
                gaps[count], samples[sample, tag] = tag, 0.0
                count += 1
        system = np.empty((count, count + 1))
        for row in range(count):
            system[row, count] = 0.0
            for tag in range(tags):
                system[row, count] -= precision[gaps[row], tag] * samples[sample, tag]
            for column in range(count):
                system[row, column] = precision[gaps[row], gaps[column]]
        # Plain elimination: the matrix is positive definite, and numba takes seconds to compile LAPACK's solver.
        for pivot in range(count):
            for row in range(count):
                factor = 0.0 if row == pivot else system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, count + 1):
                    system[row, column] -= factor * system[pivot, column]
        for row in range(count):
            samples[sample, gaps[row]] = system[row, count] / system[row, row]
