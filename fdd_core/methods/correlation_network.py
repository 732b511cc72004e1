"""A small network whose features are trained to correlate with product quality."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fdd_core.methods.descent import Adam, logistic, mini_batches, softplus
from fdd_core.stored import Stored

WIDTHS = (32, 16, 8)
RIDGE, RATE, BATCH_SIZE, EPOCHS, MAX_STEPS = 0.01, 0.003, 128, 200, 800


@dataclass(frozen=True)
class Network(Stored):
    """Softplus layers, then a linear one whose outputs are the features."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def forward(self, z: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Each layer's input followed by the features, and each hidden layer's value before its softplus."""
        values, raw = [z], []
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            raw.append(values[-1] @ weights + bias)
            values.append(softplus(raw[-1]))
        return [*values, values[-1] @ self.weights[-1] + self.biases[-1]], raw

    def features(self, z: np.ndarray) -> np.ndarray:
        return self.forward(z)[0][-1]

    def backward(self, raw: list[np.ndarray], by_features: np.ndarray) -> list[np.ndarray]:
        """A gradient by the features, carried back to each layer's output before its softplus."""
        gradients = [by_features]
        for weights, value in zip(self.weights[:0:-1], raw[::-1], strict=True):
            gradients.insert(0, gradients[0] @ weights.T * logistic(value))
        return gradients

    def by_inputs(self, raw: list[np.ndarray], by_features: np.ndarray) -> np.ndarray:
        return self.backward(raw, by_features)[0] @ self.weights[0].T

    def loss_gradients(self, z: np.ndarray, y: np.ndarray, decay: float) -> list[np.ndarray]:
        """Of -(mean correlation) + decay / 2 * (squared weights), by the weights and then the biases."""
        values, raw = self.forward(z)
        by_outputs = self.backward(raw, -correlation(values[-1], y)[1])
        layers = zip(values[:-1], by_outputs, self.weights, strict=True)
        by_weights = [value.T @ by_output + decay * weights for value, by_output, weights in layers]
        return by_weights + [by_output.sum(axis=0) for by_output in by_outputs]


def regression(features: np.ndarray, y: np.ndarray, ridge: float = RIDGE) -> np.ndarray:
    """Ridge coefficients of centred y on centred features."""
    gram = features.T @ features + ridge * (len(y) - 1) * np.eye(features.shape[1])
    return np.linalg.solve(gram, features.T @ y).astype(features.dtype)


def measured_together(y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows and columns of y that hold no NaN: all at once where they can, or else a column at a time."""
    known = ~np.isnan(y)
    groups = [np.arange(y.shape[1])] if (known == known[:, :1]).all() else np.arange(y.shape[1])[:, None]
    return [(known[:, columns[0]], columns) for columns in groups if known[:, columns[0]].sum() > 1]


def correlation(features: np.ndarray, y: np.ndarray, ridge: float = RIDGE) -> tuple[float, np.ndarray]:
    """The best correlation of each quality with a mix of the features, averaged, and its gradient by them."""
    total, gradient = 0.0, np.zeros_like(features)
    for rows, columns in measured_together(y):
        centred, target = features[rows], y[rows][:, columns]
        centred, target = centred - centred.mean(axis=0), target - target.mean(axis=0)
        squares = (target * target).sum(axis=0)
        squares[squares < 1e-9] = np.inf  # a quality that does not vary here adds nothing
        mix = regression(centred, target, ridge)
        fitted = centred @ mix
        rho = np.sqrt(np.abs((fitted * target).sum(axis=0)) / squares + 1e-12)
        gradient[rows] += (target - fitted) / (rho * squares) @ mix.T
        total += float(rho.sum())
    return total / y.shape[1], gradient / y.shape[1]


def train(z: np.ndarray, y: np.ndarray, decay: float, random: np.random.Generator) -> Network:
    """`y` is standardised, with NaN where a quality was not measured."""
    sizes = list(pairwise((z.shape[1], *WIDTHS)))
    adam = Adam([random.normal(0, np.sqrt(2 / sum(size)), size) for size in sizes] + [np.zeros(n) for n in WIDTHS])
    network = Network(adam.parameters[: len(sizes)], adam.parameters[len(sizes) :])
    z, y = z.astype(np.float32), y.astype(np.float32)
    for rows in mini_batches(len(z), BATCH_SIZE, EPOCHS, MAX_STEPS, random):
        adam.step(network.loss_gradients(z[rows], y[rows], decay), RATE)
    fitted = adam.result()
    return Network(fitted[: len(sizes)], fitted[len(sizes) :])
