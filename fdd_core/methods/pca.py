"""Principal component analysis of the samples, with Hotelling's T2 and the squared prediction error."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fdd_core.errors import InputError
from fdd_core.methods.base import Method, Options, Rows, Scores, State, Statistic, Training, View
from fdd_core.methods.limits import chi2_limit, t2_limit
from fdd_core.methods.options import Option

COMPONENTS = Option("components", "Components", int, None, "Leave empty to choose from the data.", low=1)
T2_AND_SPE = (Statistic("T2", "Hotelling's T²"), Statistic("SPE", "Squared prediction error (SPE)"))
SPE_AND_T2_VIEWS = (View("SPE", "SPE", adds_up_to="SPE"), View("T2", "T²", adds_up_to="T2"))


def principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Variances, largest first and never zero, and their directions as columns."""
    variances, axes = np.linalg.eigh(covariance)
    return np.maximum(variances[::-1], 1e-9 * max(variances[-1], 1e-9)), axes[:, ::-1].copy()


def components_for(variances: np.ndarray, share: float) -> int:
    """How many components hold this share of the variance, with one direction at least left for the residual."""
    enough = int(np.searchsorted(np.cumsum(variances) / variances.sum(), share)) + 1
    return max(1, min(enough, len(variances) - 1))


def check_components(wanted: int, most: int, reason: str) -> int:
    if wanted > most:
        raise InputError(f"{wanted} components are more than {reason} allow. Choose at most {most}, or leave it empty.")
    return wanted


def textbook_limits(statistics: dict[str, np.ndarray], components: int, samples: int, level: float) -> dict[str, float]:
    spe = statistics["SPE"]
    return {"T2": t2_limit(components, samples, level), "SPE": float(chi2_limit(spe.mean(), spe.var(), level))}


@dataclass(frozen=True)
class Pca(Method):
    name = "pca"
    title = "PCA"
    purpose = "The classic: how far a sample lies along the usual patterns of the tags (T²), and off them (SPE)."
    statistics = T2_AND_SPE
    views = (View("combined", "Most likely cause"), *SPE_AND_T2_VIEWS)
    options = (COMPONENTS,)

    loadings: np.ndarray  # tags x components
    variances: np.ndarray  # of all directions, kept or not

    @classmethod
    def settle(cls, training: Training, options: Options) -> Options:
        rows, tags = training.z.shape
        if options["components"]:
            check_components(options["components"], max(1, min(tags - 1, rows // 2)), f"{tags} tags and {rows} rows")
            return options
        return options | {"components": components_for(principal_axes(training.z.T @ training.z)[0], 0.9)}

    @classmethod
    def fit(cls, training: Training, options: Options) -> Self:
        variances, axes = principal_axes(training.z.T @ training.z / (len(training.z) - 1))
        return cls(axes[:, : options["components"]].copy(), variances)

    def score(self, rows: Rows, state: State) -> Scores:
        kept = self.variances[: self.loadings.shape[1]]
        scores = rows.z @ self.loadings
        residual = rows.z - scores @ self.loadings.T

        def explain(view: str) -> np.ndarray:
            if view == "SPE":
                return residual**2
            if view == "T2":
                return ((scores / np.sqrt(kept)) @ self.loadings.T) ** 2
            # Reconstruction-based: how much of T2 and SPE together would go if this tag alone were put right.
            noise = self.variances[len(kept) :].mean() if len(kept) < len(self.variances) else 1.0
            precision = np.eye(len(self.loadings)) / noise + self.loadings * (1 / kept - 1 / noise) @ self.loadings.T
            return (rows.z @ precision) ** 2 / precision.diagonal()

        return Scores({"T2": (scores**2 / kept).sum(axis=1), "SPE": (residual**2).sum(axis=1)}, explain)

    def paper_limits(self, training: dict[str, np.ndarray], confidence: float) -> dict[str, float]:
        return textbook_limits(training, self.loadings.shape[1], len(training["T2"]), confidence)

    def describe(self) -> dict[str, Any]:
        shares = self.variances[: self.loadings.shape[1]] / self.variances.sum()
        return {"explained_variance": shares.tolist(), "loadings": self.loadings.T.tolist()}
