"""Monitoring by the free energy of a Gaussian-Bernoulli restricted Boltzmann machine."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fdd_core.methods.base import Method, Options, Rows, Scores, State, Statistic, Training, View
from fdd_core.methods.descent import Adam, logistic, mini_batches, softplus
from fdd_core.methods.options import Option
from fdd_core.methods.quadratic import fault_estimate, of_prime_suspect, thinned, whitener
from fdd_core.stored import Stored

BATCH_SIZE, MAX_STEPS, RATE, DECAY, GIBBS_ROUNDS = 62, 2000, 0.03, 1e-4, 5
SMALLEST_SCALE = 0.1
NOISE_ROWS = 8192
REFERENCE_ROWS = 3000


@dataclass(frozen=True)
class BoltzmannMachine(Stored):
    weights: np.ndarray  # hidden x visible
    visible_bias: np.ndarray
    hidden_bias: np.ndarray
    log_scale: np.ndarray

    def free_energy(self, v: np.ndarray) -> np.ndarray:
        scale = np.exp(self.log_scale)
        hidden = softplus(self.hidden_bias + (v / scale) @ self.weights.T)
        return 0.5 * (((v - self.visible_bias) / scale) ** 2).sum(axis=1) - hidden.sum(axis=1)

    def gradients(self, v: np.ndarray, share: np.ndarray) -> list[np.ndarray]:
        """Derivatives of sum(share * free_energy(v)) by each field."""
        scale = np.exp(self.log_scale)
        scaled, off = v / scale, (v - self.visible_bias) / scale
        active = logistic(self.hidden_bias + scaled @ self.weights.T)
        by_weights = -(active.T * share) @ scaled
        by_scale = -share @ (off * off) - (by_weights * self.weights).sum(axis=0)
        return [by_weights, -(share @ off) / scale, -share @ active, by_scale]

    def chain(self, v: np.ndarray, thresholds: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Gibbs rounds from v. A hidden unit is on where its input beats its logistic threshold."""
        scale = np.exp(self.log_scale)
        scaled = v / scale
        for threshold, centre in zip(thresholds - self.hidden_bias, noise + self.visible_bias / scale, strict=True):
            scaled = centre + (scaled @ self.weights.T > threshold).astype(v.dtype) @ self.weights
        return scaled * scale


def train(v: np.ndarray, hidden: int, epochs: int, random: np.random.Generator) -> BoltzmannMachine:
    """Contrastive divergence. Large weights and small scales keep it from settling on a plain Gaussian."""
    v, visible = v.astype(np.float32), v.shape[1]
    start = [random.normal(0, 0.5, (hidden, visible)), np.zeros(visible), np.zeros(hidden), np.log([0.3] * visible)]
    adam = Adam(start)
    machine = BoltzmannMachine(*adam.parameters)
    # Drawing fresh noise at each step would be half of the work, so steps take random slices of one pool.
    thresholds = random.logistic(size=(NOISE_ROWS, hidden)).astype(np.float32)
    noise = random.standard_normal((NOISE_ROWS, visible), dtype=np.float32)
    batches = mini_batches(len(v), BATCH_SIZE, epochs, MAX_STEPS, random)

    def draw(pool: np.ndarray, rows: int) -> np.ndarray:
        first = random.integers(NOISE_ROWS - GIBBS_ROUNDS * rows)
        return pool[first : first + GIBBS_ROUNDS * rows].reshape(GIBBS_ROUNDS, rows, -1)

    for step, rows in enumerate(batches):
        data, count = v[rows], len(rows)
        ends = machine.chain(data, draw(thresholds, count), draw(noise, count))
        share = np.repeat(np.array([1 / count, -1 / count], dtype=np.float32), count)
        gradients = machine.gradients(np.concatenate([data, ends]), share)
        gradients[0] += DECAY * machine.weights
        adam.step(gradients, RATE * (1 - step / len(batches)))
        np.maximum(machine.log_scale, np.log(SMALLEST_SCALE), out=machine.log_scale)
    return BoltzmannMachine(*adam.result())


def exact_split(machine: BoltzmannMachine, whitening: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The gradient integrated from 0 to z, in closed form; the parts add up to F(z) - F(0)."""
    scale, bias = np.exp(machine.log_scale), machine.hidden_bias
    to_scaled = whitening / scale
    to_hidden = to_scaled @ machine.weights.T
    rise = z @ to_hidden
    flat = np.abs(rise) < 1e-6
    slope = np.where(
        flat, logistic(bias + rise / 2), (softplus(bias + rise) - softplus(bias)) / np.where(flat, 1, rise)
    )
    return z * ((z @ to_scaled / 2 - machine.visible_bias / scale) @ to_scaled.T - slope @ to_hidden.T)


def each_alone(machine: BoltzmannMachine, whitening: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The paper's free energy of one variable: F with every other tag at its normal value, less F(0)."""
    scale, bias = np.exp(machine.log_scale), machine.hidden_bias
    to_scaled = whitening / scale
    visible = z**2 * (to_scaled**2).sum(axis=1) / 2 - z * (to_scaled @ (machine.visible_bias / scale))
    to_hidden = to_scaled @ machine.weights.T
    return visible - sum(softplus(b + z * column) - softplus(b) for b, column in zip(bias, to_hidden.T, strict=True))


_SPLITS = {"unusual": exact_split, "paper": each_alone}


@dataclass(frozen=True)
class Gbrbm(Method):
    name = "gbrbm"
    title = "Free energy (GBRBM)"
    purpose = "Learns normal operation that is curved or falls into clusters, and charts how unlikely each sample is."
    statistics = (Statistic("free_energy", "Free energy"),)
    views = (
        View("unusual", "Free energy"),
        View("paper", "Each tag alone (paper)"),
        View("free_energy", "Raw parts", adds_up_to="free_energy"),
    )
    options = (
        Option("hidden_units", "Hidden units", int, 16, "More can learn more shapes, and need more data.", 1, 256),
        Option("epochs", "Epochs", int, 200, f"Passes over the data, up to {MAX_STEPS} steps in all.", 1, 10_000),
        Option("whiten", "Whiten", bool, True, "Undo correlations first. The paper does not, and detects less."),
    )

    machine: BoltzmannMachine
    whitening: np.ndarray
    median: float  # the constant in a free energy differs from fit to fit
    usual: dict[str, np.ndarray]  # for each split, the mean and the spread of its parts in training

    @classmethod
    def fit(cls, training: Training, options: Options) -> Self:
        z = training.z
        whitening = whitener(z, ridge=1e-4) if options["whiten"] else np.eye(z.shape[1])
        v = z @ whitening
        machine = train(v, options["hidden_units"], options["epochs"], np.random.default_rng(options["seed"]))
        parts = {view: split(machine, whitening, thinned(z, REFERENCE_ROWS)) for view, split in _SPLITS.items()}
        usual = {view: np.array([part.mean(axis=0), part.std(axis=0) + 1e-9]) for view, part in parts.items()}
        return cls(machine, whitening, float(np.median(machine.free_energy(v))), usual)

    def score(self, rows: Rows, state: State) -> Scores:
        def explain(view: str) -> np.ndarray:
            if view == "free_energy":
                return exact_split(self.machine, self.whitening, rows.z)
            # Closely correlated tags have huge raw parts that cancel, so each is set against its own spread.
            mean, spread = self.usual[view]
            return np.abs(_SPLITS[view](self.machine, self.whitening, rows.z) - mean) / spread

        energy = self.machine.free_energy(rows.z @ self.whitening) - self.median
        evidence, sizes = fault_estimate(rows.z, self.whitening)
        return Scores(
            {"free_energy": energy}, explain, evidence=evidence, fault_sizes=of_prime_suspect(evidence, sizes, rows.z)
        )

    def describe(self) -> dict[str, Any]:
        return {"hidden_units": len(self.machine.hidden_bias)}
