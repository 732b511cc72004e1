"""Mini-batch gradient descent, for the two methods that train a network."""

from collections.abc import Iterator
from itertools import islice

import numpy as np


def softplus(x: np.ndarray) -> np.ndarray:
    """ln(1 + exp x) without overflow; several times quicker than np.logaddexp."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def logistic(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def mini_batches(rows: int, size: int, epochs: int, max_steps: int, random: np.random.Generator) -> list[np.ndarray]:
    """Row numbers for each step. Steps are capped rather than epochs, so more rows take no longer."""
    per_epoch = max(1, rows // size)

    def shuffled() -> Iterator[np.ndarray]:
        for _ in range(epochs):
            yield from np.array_split(random.permutation(rows), per_epoch)

    return list(islice(shuffled(), max_steps))


class Adam:
    """Keeps `parameters` as views of one single-precision vector, so that a step is a few array operations."""

    def __init__(self, start: list[np.ndarray]) -> None:
        self._flat = np.concatenate([part.ravel() for part in start], dtype=np.float32)
        pieces = np.split(self._flat, np.cumsum([part.size for part in start])[:-1])
        self.parameters = [piece.reshape(part.shape) for piece, part in zip(pieces, start, strict=True)]
        self._mean, self._square, self._steps = np.zeros_like(self._flat), np.zeros_like(self._flat), 0

    def step(self, gradients: list[np.ndarray], rate: float) -> None:
        gradient = np.concatenate([part.ravel() for part in gradients], dtype=np.float32)
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        size = np.sqrt(self._square / (1 - 0.999**self._steps)) + 1e-8
        self._flat -= rate / (1 - 0.9**self._steps) * self._mean / size

    def result(self) -> list[np.ndarray]:
        return [part.astype(float) for part in self.parameters]
