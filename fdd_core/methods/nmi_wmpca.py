"""One PCA for each tag, weighted by mutual information with that tag, and Bayesian fusion of their verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fdd_core.errors import InputError
from fdd_core.methods.base import Method, Options, Rows, Scores, State, Statistic, Training, View
from fdd_core.methods.descent import logistic
from fdd_core.methods.information import normalised_mutual_information
from fdd_core.methods.limits import chi2_limit, t2_limit
from fdd_core.methods.pca import COMPONENTS, SPE_AND_T2_VIEWS, check_components, components_for, principal_axes
from fdd_core.methods.positions import mean_by_position

MOST_TAGS = 250  # the work for each sample grows with the cube of the tags
POOLED_SHARE = 0.25  # of the trajectory, on either side of a position, whose errors set its limit
MOST_LIMITS = 200  # along the trajectory; pooling costs the square of their number
SMALLEST_WEIGHT = 1e-3
CHUNK_ROWS = 4096


def fuse(ratios: np.ndarray, confidence: float) -> tuple[np.ndarray, np.ndarray]:
    """The fused probability of a fault, and each model's weight, from samples x models of statistic / limit."""
    log_faulty = -1 / np.maximum(ratios, 1e-12)
    weights = _shares(log_faulty)
    posterior = logistic(log_faulty + ratios + np.log((1 - confidence) / confidence))
    return (weights * posterior).sum(axis=1), weights


def paper_shares(ratios: np.ndarray) -> np.ndarray:
    """The paper's contributions, from each model's SPE / limit."""
    return _shares(np.where(ratios >= 1, ratios - 1, 2 * np.log(np.maximum(ratios, 1e-12))))


def _shares(logarithms: np.ndarray) -> np.ndarray:
    values = np.exp(logarithms - logarithms.max(axis=1, keepdims=True))
    return values / values.sum(axis=1, keepdims=True)


def _axes(z: np.ndarray, weights: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each model's variances and directions, from one pass over the data."""
    covariance = z.T @ z / (len(z) - 1)
    return (principal_axes(covariance * np.outer(weight, weight)) for weight in weights)


@dataclass(frozen=True)
class NmiWmpca(Method):
    name = "nmi-wmpca"
    title = "Mutual-information weighted MPCA (NMI-WMPCA)"
    purpose = "For small, gradual faults when there are few good batches: one model for each tag, fused into one."
    statistics = (
        Statistic("T2", "Fused T²"),
        Statistic("SPE", "Fused SPE"),
        Statistic("BIS_T2", "Fault probability by T²", alarms=False),
        Statistic("BIS_SPE", "Fault probability by SPE", alarms=False),
    )
    views = (
        View("combined", "Most likely cause"),
        *SPE_AND_T2_VIEWS,
        View("paper", "Each tag's model (paper)"),
    )
    options = (COMPONENTS,)
    leaves_out_odd = True  # among a few batches, one bad one would set the limits

    weights: np.ndarray  # models x tags
    loadings: np.ndarray  # tags x the components of all models, one model after another
    variances: np.ndarray
    sizes: np.ndarray  # each model's number of components
    totals: np.ndarray  # each model's whole variance
    samples: int
    confidence: float
    t2_limits: np.ndarray  # by model
    spe_limits: np.ndarray  # positions x models

    @classmethod
    def settle(cls, training: Training, options: Options) -> Options:
        tags = len(training.tags)
        if tags > MOST_TAGS:
            raise InputError(f"nmi-wmpca takes up to {MOST_TAGS} tags, not {tags}. Choose fewer, or another method.")
        check_components(options["components"] or 1, max(1, tags - 1), f"{tags} tags")
        # The refits set each model's limits, so they must share its weights and size.
        weights = np.maximum(normalised_mutual_information(training.z), SMALLEST_WEIGHT)
        sizes = [options["components"] or components_for(spreads, 0.9) for spreads, _ in _axes(training.z, weights)]
        return options | {"weights": weights, "sizes": np.array(sizes)}

    @classmethod
    def fit(cls, training: Training, options: Options) -> Self:
        z, weights, sizes = training.z, options["weights"], options["sizes"]
        loadings, variances, totals = [], [], []
        for size, (spreads, axes) in zip(sizes, _axes(z, weights), strict=True):
            loadings.append(axes[:, :size].copy())
            variances.append(spreads[:size])
            totals.append(spreads.sum())
        fitted = (np.hstack(loadings), np.concatenate(variances), sizes, np.array(totals))
        untuned = np.ones(len(sizes)), np.ones((1, len(sizes)))
        return cls(weights, *fitted, len(z), options["confidence"], *untuned)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def _projection(self) -> np.ndarray:
        return self.loadings * np.repeat(self.weights.T, self.sizes, axis=1)

    @cached_property
    def _form(self) -> np.ndarray:
        """The matrix M for which z M z' is the sum of every model's T2 and SPE over their typical limits."""
        spe_limits = np.median(self.spe_limits, axis=0)
        along = 1 / (self.variances * np.repeat(self.t2_limits, self.sizes)) - 1 / np.repeat(spe_limits, self.sizes)
        return np.diag(1 / spe_limits @ self.weights**2) + self._projection * along @ self._projection.T

    def inner(self, rows: Rows) -> np.ndarray:
        """Each model's T2, then each model's SPE."""
        chunks = []
        for first in range(0, len(rows.z), CHUNK_ROWS):
            z = rows.z[first : first + CHUNK_ROWS]
            squares = (z @ self._projection) ** 2
            spe = z**2 @ self.weights.T**2 - np.add.reduceat(squares, self._starts, axis=1)
            chunks.append(np.hstack([np.add.reduceat(squares / self.variances, self._starts, axis=1), spe.clip(0)]))
        return np.concatenate(chunks)

    def tune(self, runs: list[Rows], inner: list[np.ndarray], options: Options) -> dict[str, Any]:
        t2, spe = np.hsplit(np.concatenate(inner), 2)
        position, paper = np.concatenate([run.position for run in runs]), options["limits"] == "paper"
        step = 1 if paper else int(position.max()) // MOST_LIMITS + 1
        position //= step
        length = int(position.max()) + 1
        reach = 2 if paper else max(2, round(POOLED_SHARE * length))
        mean, square = np.hsplit(mean_by_position(position, np.hstack([spe, spe**2]), length, reach), 2)
        if paper:
            t2_limits = np.array([t2_limit(size, self.samples, self.confidence) for size in self.sizes])
        else:
            t2_limits = chi2_limit(t2.mean(axis=0), t2.var(axis=0), self.confidence)
        # With one wild value among many, the matched chi-squared has its quantile near zero.
        spe_limits = np.maximum(chi2_limit(mean, square - mean**2, self.confidence), mean + 1e-12).repeat(step, axis=0)
        return {"t2_limits": np.maximum(t2_limits, t2.mean(axis=0) + 1e-12), "spe_limits": spe_limits}

    def score(self, rows: Rows, state: State) -> Scores:
        inner, models = self.inner(rows), len(self.sizes)
        limits = {"T2": self.t2_limits, "SPE": self.spe_limits[np.minimum(rows.position, len(self.spe_limits) - 1)]}
        ratios = {"T2": inner[:, :models] / limits["T2"], "SPE": inner[:, models:] / limits["SPE"]}
        statistics, votes = {}, {}
        for name, ratio in ratios.items():
            statistics[f"BIS_{name}"], votes[name] = fuse(ratio, self.confidence)
            statistics[name] = (votes[name] * ratio).sum(axis=1)

        def explain(view: str) -> np.ndarray:
            if view == "combined":
                return (rows.z @ self._form) ** 2 / np.maximum(self._form.diagonal(), 1e-12)
            if view == "paper":
                return paper_shares(ratios["SPE"])
            importance = votes[view] / limits[view]
            parts = (importance[:, [model]] * self._parts(rows.z, model, view) for model in range(models))
            return sum(parts, np.zeros_like(rows.z))

        return Scores({statistic.name: statistics[statistic.name] for statistic in self.statistics}, explain)

    def _parts(self, z: np.ndarray, model: int, statistic: str) -> np.ndarray:
        own = slice(self._starts[model], self._starts[model] + self.sizes[model])
        scores, loadings = z @ self._projection[:, own], self.loadings[:, own]
        if statistic == "T2":
            return (scores / np.sqrt(self.variances[own]) @ loadings.T) ** 2
        return (z * self.weights[model] - scores @ loadings.T) ** 2

    def paper_limits(self, training: dict[str, np.ndarray], confidence: float) -> dict[str, float]:
        return {"T2": 1.0, "SPE": 1.0, "BIS_T2": 1 - confidence, "BIS_SPE": 1 - confidence}

    def describe(self) -> dict[str, Any]:
        """There is a model for each tag, so a component's share of the variance is its mean over them."""
        shares = np.split(self.variances / np.repeat(self.totals, self.sizes), self._starts[1:])
        padded = [np.pad(share, (0, self.sizes.max() - len(share))) for share in shares]
        return {
            "nmi": self.weights.tolist(),
            "explained_variance": np.mean(padded, axis=0).tolist(),
            "components_by_model": self.sizes.tolist(),
        }
