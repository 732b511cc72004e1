"""Quality-relevant monitoring with a correlation-maximising network, and fault backpropagation."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fdd_core.errors import InputError
from fdd_core.methods.base import Method, Options, Rows, Scores, State, Statistic, Training, View
from fdd_core.methods.correlation_network import Network, measured_together, regression, train
from fdd_core.methods.options import Option
from fdd_core.methods.quadratic import (
    covariance,
    fault_estimate,
    of_prime_suspect,
    reconstructed,
    squared_length,
    thinned,
    whitener,
)
from fdd_core.stored import Stored

DECAYS = (0.001, 0.01, 0.1, 0.3)
VALIDATION_BLOCKS = 5
WEAK_CORRELATION = 0.3
FEWEST_RESULTS = 5
RIDGE = 1e-6
SLOPE_ROWS = 2000
VERDICTS = {"T2_quality": "It affects", "T2_related": "It may affect"}
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(16)


@dataclass(frozen=True)
class QualityPredictor(Stored):
    network: Network
    feature_mean: np.ndarray
    mix: np.ndarray  # features x qualities
    mean: np.ndarray  # of each quality, in its own units
    spread: np.ndarray

    @classmethod
    def fit(cls, z: np.ndarray, quality: np.ndarray, decay: float, seed: int) -> Self:
        labelled = ~np.isnan(quality).all(axis=1)
        labelled |= ~labelled.any()  # a refit can lack every lab result; it then predicts a constant
        z, known = z[labelled], np.ma.masked_invalid(quality[labelled])
        mean, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        y = (known.filled(np.nan) - mean) / np.where(spread > 0, spread, 1)
        network = train(z, y, decay, np.random.default_rng(seed))
        features = network.features(z)
        mix = np.zeros((features.shape[1], y.shape[1]))
        for rows, columns in measured_together(y):
            mix[:, columns] = regression(features[rows] - features[rows].mean(axis=0), y[rows][:, columns])
        return cls(network, features.mean(axis=0), mix, mean, spread)

    def features(self, z: np.ndarray) -> np.ndarray:
        return self.network.features(z) - self.feature_mean

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.mean + self.spread * (features @ self.mix)

    def slope_root(self, z: np.ndarray, mix: np.ndarray) -> np.ndarray:
        """How far a move of the tags would take the predictions at their typical slopes, up or down; 1 on average.

        It sees a tag whose effect is U-shaped, which a straight fit misses and the network extrapolates badly.
        """
        z = thinned(z, SLOPE_ROWS)
        _, raw = self.network.forward(z)
        slopes = np.vstack([self.network.by_inputs(raw, np.tile(column, (len(z), 1))) for column in mix.T])
        root = np.transpose(np.linalg.qr(slopes, mode="r"))
        return root / np.sqrt(squared_length(z @ root).mean() or 1)


def held_out_correlation(training: Training, decay: float, seed: int) -> np.ndarray:
    """Of each quality with predictions made without its own block of time, or without its own batch."""
    labelled = ~np.isnan(training.quality).all(axis=1)
    z, quality = training.z[labelled], training.quality[labelled]
    unit = np.arange(len(z))
    if training.positions:
        batch = np.repeat(np.arange(len(training.runs)), [len(run.z) for run in training.runs])
        unit = np.unique(batch[labelled], return_inverse=True)[1]
    block = unit * VALIDATION_BLOCKS // (unit[-1] + 1)
    predicted = np.zeros_like(quality)
    for held in (block == number for number in np.unique(block) if block[-1] > 0):
        predictor = QualityPredictor.fit(z[~held], quality[~held], decay, seed)
        predicted[held] = predictor.predict(predictor.features(z[held]))
    pairs = (covariance(pair[~np.isnan(pair[:, 0])]) for pair in np.stack([quality.T, predicted.T], axis=2))
    return np.array([pair[0, 1] / (np.sqrt(pair[0, 0] * pair[1, 1]) or np.inf) for pair in pairs])


def count_results(quality: np.ndarray) -> np.ndarray:
    """Separate lab results of each quality; one that is held over many rows counts once."""
    return np.array([1 + np.count_nonzero(np.diff(column[~np.isnan(column)])) for column in quality.T])


@dataclass(frozen=True)
class Mcnn(Method):
    name = "mcnn"
    title = "Quality-relevant network (MCNN)"
    purpose = "Predicts product quality from the tags, and says whether a fault affects it."
    statistics = (
        Statistic("T2_quality", "T² of predicted quality"),
        Statistic("T2_related", "T² related to quality", leniency=1.2),
        Statistic("T2_other", "T² unrelated to quality"),
    )
    views = (
        View("combined", "Most likely cause"),
        View("T2_quality", "Effect on quality", adds_up_to="T2_quality"),
        View("T2_other", "Unrelated to quality"),
    )
    options = (
        Option("weight_decay", "Weight decay", float, None, "More makes a smoother model; found by validation.", 0, 10),
        Option(
            "unrelated_from",
            "T² unrelated to quality from",
            str,
            "tags",
            "The network's features are nearer the paper, and detect far less.",
            choices=("tags", "features"),
        ),
    )
    needs_quality = True

    predictor: QualityPredictor
    quality_root: np.ndarray  # on the features
    related_root: np.ndarray  # on the tags: the directions that other_root leaves out, lest a fault hide there
    other_root: np.ndarray  # on the tags
    feature_root: np.ndarray | None  # takes its place, on the features
    whitening: np.ndarray
    qualities: list[str]
    correlation: np.ndarray  # held out
    trusted: np.ndarray  # which qualities are predicted well enough to judge by

    @classmethod
    def settle(cls, training: Training, options: Options) -> Options:
        for name, count in zip(training.qualities, count_results(training.quality), strict=True):
            if count < FEWEST_RESULTS:
                raise InputError(
                    f"The quality {name!r} has fewer than {FEWEST_RESULTS} different results in the training data, "
                    "too few to learn from. Add data with more lab results, or leave this quality out."
                )
        decays = DECAYS if options["weight_decay"] is None else (options["weight_decay"],)
        found = {decay: held_out_correlation(training, decay, options["seed"]) for decay in decays}
        best = max(decays, key=lambda decay: found[decay].mean())
        # Chance alone gives a correlation of about 1 / sqrt(results).
        needed = np.maximum(WEAK_CORRELATION, 2 / np.sqrt(count_results(training.quality)))
        validation = {"correlation": found[best].tolist(), "trusted": (found[best] >= needed).tolist()}
        return {**options, "weight_decay": best, "validation": validation}

    @classmethod
    def fit(cls, training: Training, options: Options) -> Self:
        z, validation = training.z, options["validation"]
        predictor = QualityPredictor.fit(z, training.quality, options["weight_decay"], options["seed"])
        trusted = np.array(validation["trusted"])
        mix = predictor.mix[:, trusted] if trusted.any() else predictor.mix
        features = predictor.features(z)
        predicted = features @ mix
        whitening = whitener(z, ridge=RIDGE)
        carrying = whitening @ whitening.T @ (z.T @ predicted)  # the directions of z that carry the prediction
        by_features = options["unrelated_from"] == "features"
        return cls(
            predictor,
            mix @ whitener(predicted, cutoff=1e-10),
            np.hstack([carrying @ whitener(z @ carrying, cutoff=1e-10), predictor.slope_root(z, mix)]),
            _remainder_root(z, z @ carrying, ridge=RIDGE),
            _remainder_root(features, predicted, cutoff=1e-8) if by_features else None,
            whitening,
            list(training.qualities),
            np.array(validation["correlation"]),
            trusted,
        )

    def score(self, rows: Rows, state: State) -> Scores:
        features = self.predictor.features(rows.z)
        other = rows.z @ self.other_root if self.feature_root is None else features @ self.feature_root

        def explain(view: str) -> np.ndarray:
            if view == "T2_quality":
                return self._backpropagate(rows.z)
            return reconstructed(rows.z, self.whitening if view == "combined" else self.other_root)

        parts = {
            "T2_quality": features @ self.quality_root,
            "T2_related": rows.z @ self.related_root,
            "T2_other": other,
        }
        statistics = {name: squared_length(part) for name, part in parts.items()}
        predicted, (evidence, sizes) = self.predictor.predict(features), fault_estimate(rows.z, self.whitening)
        return Scores(
            statistics,
            explain,
            predicted=predicted,
            evidence=evidence,
            fault_sizes=of_prime_suspect(evidence, sizes, rows.z),
        )

    def _backpropagate(self, z: np.ndarray) -> np.ndarray:
        """The gradient of T2_quality by the tags, integrated along the line from normal to each sample."""
        network, total = self.predictor.network, np.zeros_like(z)
        for node, weight in zip((_NODES + 1) / 2, _NODE_WEIGHTS / 2, strict=True):
            values, raw = network.forward(node * z)
            by_features = 2 * (values[-1] - self.predictor.feature_mean) @ self.quality_root @ self.quality_root.T
            total += weight * network.by_inputs(raw, by_features)
        return z * total

    def remark(self, over_limit: set[str]) -> str:
        if not over_limit:
            return ""
        if not self.trusted.any():
            return "Effect on quality unknown: the tags predict it too weakly to judge by."
        names = np.array(self.qualities)
        verdict = next(
            (words for name, words in VERDICTS.items() if name in over_limit), "It does not appear to affect"
        )
        sentence = f"{verdict} product quality ({', '.join(names[self.trusted])})."
        return sentence if self.trusted.all() else f"{sentence} Effect on {', '.join(names[~self.trusted])} unknown."

    def describe(self) -> dict[str, Any]:
        return {
            "held_out_correlation": dict(zip(self.qualities, self.correlation.tolist(), strict=True)),
            "weak_qualities": [name for name, good in zip(self.qualities, self.trusted, strict=True) if not good],
        }


def _remainder_root(x: np.ndarray, part: np.ndarray, ridge: float = 0.0, cutoff: float | None = None) -> np.ndarray:
    """The root of T2 for what is left of x after its least-squares fit on `part`, a linear function of x."""
    remainder = np.eye(x.shape[1]) - np.linalg.lstsq(x, part)[0] @ np.linalg.lstsq(part, x, rcond=1e-5)[0]
    return remainder @ whitener(x @ remainder, ridge, cutoff)
