"""Batch-wise multiway PCA (Nomikos and MacGregor), with scores estimated from the samples so far."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fdd_core.methods.base import Method, Options, Rows, Scores, State, Training
from fdd_core.methods.pca import (
    COMPONENTS,
    SPE_AND_T2_VIEWS,
    T2_AND_SPE,
    check_components,
    principal_axes,
    textbook_limits,
)
from fdd_core.methods.positions import mean_by_position


def unfold(rows: Rows, positions: int) -> np.ndarray:
    """One batch as positions x tags; the part that it never reached counts as normal."""
    profile = mean_by_position(rows.position, rows.z, positions)
    profile[rows.position.max() + 1 :] = 0
    return profile


def running_sum(terms: np.ndarray, state: State, key: str) -> np.ndarray:
    terms[0] += state.get(key, 0.0)
    np.cumsum(terms, axis=0, out=terms)
    state[key] = terms[-1].copy()
    return terms


@dataclass(frozen=True)
class Mpca(Method):
    name = "mpca"
    title = "Multiway PCA"
    purpose = "The industry's usual batch model: it compares the whole course of a batch with the good ones."
    # A batch keeps its T2 from start to end, so a few batches say little of its tail, and SPE would pay for that.
    statistics = (replace(T2_AND_SPE[0], leniency=3), T2_AND_SPE[1])
    views = SPE_AND_T2_VIEWS
    options = (COMPONENTS,)
    needs_batches = True

    loadings: np.ndarray  # positions x tags x components, for scores of unit variance
    spread: np.ndarray  # positions x tags: the classic column scale, which judges finished batches
    noise: float  # variance of what the components leave
    precision: np.ndarray  # positions x components x components: of the scores as estimated at that position
    shares: np.ndarray
    batches: int

    @classmethod
    def settle(cls, training: Training, options: Options) -> Options:
        count = len(training.runs)
        most = max(1, int(0.8 * count) - 2)  # a held-out refit has fewer batches, and needs a residual too
        wanted = options["components"] or min(3, max(1, count // 4))
        return options | {"components": check_components(wanted, most, f"{count} batches")}

    @classmethod
    def fit(cls, training: Training, options: Options) -> Self:
        count, size = len(training.runs), options["components"]
        unfolded = np.stack([unfold(run, training.positions).ravel() for run in training.runs])
        unfolded -= unfolded.mean(axis=0)
        # The components are those of the classic column scaling. They are then written in the shared, pooled
        # scale, so that a column whose spread is tiny by luck cannot blow up a new batch.
        spread = unfolded.std(axis=0, ddof=1)
        standard = unfolded / np.where(spread > 1e-6, spread, np.inf)
        variances, axes = principal_axes(standard @ standard.T)
        scores = axes[:, :size] * np.sqrt(count - 1)
        loadings = unfolded.T @ scores / (count - 1)
        noise = max(float(np.mean((unfolded - scores @ loadings.T) ** 2)), 1e-3)
        shaped = loadings.reshape(training.positions, -1, size)
        spread = np.maximum(spread, 0.25).reshape(shaped.shape[:2])
        model = cls(shaped, spread, noise, np.empty(0), variances[:size] / variances.sum(), count)
        return replace(model, precision=model._score_precision(unfolded.reshape(count, training.positions, -1)))

    def _score_precision(self, profiles: np.ndarray) -> np.ndarray:
        identity = np.eye(self.loadings.shape[2])
        information = np.cumsum(self.loadings.mT @ self.loadings, axis=0) + self.noise * identity
        scores = np.linalg.solve(information, np.cumsum(self.loadings.mT @ profiles.transpose(1, 2, 0), axis=0))
        return np.linalg.inv(scores @ scores.mT / (self.batches - 1) + 0.01 * identity)

    def score(self, rows: Rows, state: State) -> Scores:
        loadings = self.loadings[rows.position]
        state.setdefault("information", self.noise * np.eye(loadings.shape[2]))
        gain = np.linalg.inv(running_sum(loadings.mT @ loadings, state, "information"))
        evidence = running_sum(loadings * rows.z[:, :, None], state, "evidence")  # kept by tag, to explain T2
        scores = gain @ evidence.sum(axis=1)[:, :, None]
        weighted = self.precision[rows.position] @ scores
        squared = (rows.z - (loadings @ scores)[:, :, 0]) ** 2

        def explain(view: str) -> np.ndarray:
            return squared if view == "SPE" else (evidence @ (gain @ weighted))[:, :, 0]

        return Scores({"T2": (scores * weighted).sum(axis=(1, 2)), "SPE": squared.sum(axis=1)}, explain)

    def judge(self, rows: Rows) -> dict[str, float]:
        spread = self.spread[rows.position]
        z, loadings = (
            (rows.z / spread).ravel(),
            (self.loadings[rows.position] / spread[:, :, None]).reshape(spread.size, -1),
        )
        scores = np.linalg.solve(loadings.T @ loadings + self.noise * np.eye(loadings.shape[1]), loadings.T @ z)
        return {"T2": float(scores @ scores), "SPE": float(np.mean((z - loadings @ scores) ** 2))}

    def paper_limits(self, training: dict[str, np.ndarray], confidence: float) -> dict[str, float]:
        return textbook_limits(training, len(self.shares), self.batches, confidence)

    def describe(self) -> dict[str, Any]:
        return {"explained_variance": self.shares.tolist(), "loadings": self.loadings.mean(axis=0).T.tolist()}
