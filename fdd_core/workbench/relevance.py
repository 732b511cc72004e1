"""Bayesian regression on batch profiles, which learns how much each channel matters."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fdd_core.stored import Stored

WAVES = 6  # cosines that describe a channel's course so far
SMOOTHNESS = 4.0  # segments over which a channel's effect is expected to be alike
ROUNDS = 12
MOST_CHANNELS = 16


def waves(profiles: np.ndarray) -> np.ndarray:
    """Batches x channels x waves. Quick waves are damped, which is the prior that effects are smooth in time."""
    count = profiles.shape[1]
    frequency = np.pi * np.arange(min(WAVES, count)) / count
    damping = np.sqrt(np.exp(-((frequency * SMOOTHNESS) ** 2) / 2) + 0.005)
    return profiles.mT @ (np.cos(np.outer(np.arange(count) + 0.5, frequency)) * damping)


@dataclass(frozen=True)
class RelevanceFit(Stored):
    channels: np.ndarray
    centre: np.ndarray  # of the waves of those channels, flattened
    coefficients: np.ndarray
    covariance: np.ndarray  # of the coefficients
    mean: float
    noise: float  # variance, with that of the mean

    @classmethod
    def learn(cls, inputs: np.ndarray, outputs: np.ndarray) -> Self:
        """`inputs` are from `waves`."""
        centre, mean, spread = inputs.mean(axis=0), outputs.mean(), outputs.std() or 1.0
        target = (outputs - mean) / spread
        size = np.sqrt(inputs.var(axis=0).sum(axis=1))
        gain = np.where(size > 1e-3, 1 / np.maximum(size, 1e-3), 0)[:, None]
        scaled, channels = (inputs - centre) * gain, np.arange(inputs.shape[1])
        relevance, noise = _relevance(scaled, target)
        if len(channels) > MOST_CHANNELS:
            channels = np.argsort(-relevance)[:MOST_CHANNELS]
            relevance, noise = _relevance(scaled[:, channels], target)
        prior = np.repeat(np.sqrt(relevance) * gain[channels, 0], inputs.shape[2])
        design = (inputs - centre)[:, channels].reshape(len(inputs), -1) * prior
        inverse = np.linalg.inv(design.T @ design + noise * np.eye(len(prior)))
        return cls(
            channels,
            centre[channels].ravel(),
            spread * prior * (inverse @ design.T @ target),
            spread**2 * noise * inverse * np.outer(prior, prior),
            float(mean),
            float(spread**2 * noise * (1 + 1 / len(inputs))),
        )

    def predict(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and standard deviations. A batch unlike those learnt from gets a wider one."""
        offsets = inputs[:, self.channels].reshape(len(inputs), -1) - self.centre
        variance = self.noise + (offsets @ self.covariance * offsets).sum(axis=1)
        return self.mean + offsets @ self.coefficients, np.sqrt(variance)


def _relevance(inputs: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float]:
    """Each channel's prior variance and the noise, a few steps towards the greatest evidence.

    Stopping early keeps a few batches from switching channels off by chance.
    """
    count, channels, each = inputs.shape
    # Only the space that the inputs span needs matrices; what lies outside it is noise.
    basis, design = np.linalg.qr(inputs.reshape(count, -1))
    inside = basis.T @ target
    outside, outside_count = max(target @ target - inside @ inside, 0), count - 1 - len(inside)
    relevance, noise = np.full(channels, 0.5 / channels), 0.5
    for _ in range(ROUNDS):
        precision = np.linalg.inv(design * np.repeat(relevance, each) @ design.T + noise * np.eye(len(inside)))
        weights = precision @ inside
        seen = ((weights @ design) ** 2).reshape(channels, each).sum(axis=1)
        expected = (precision @ design * design).sum(axis=0).reshape(channels, each).sum(axis=1)
        relevance *= np.sqrt(seen / np.maximum(expected, 1e-12))
        ratio = (weights @ weights + outside / noise**2) / (precision.trace() + outside_count / noise)
        noise = max(noise * float(np.sqrt(ratio)), 1e-4)
    return relevance, noise
