"""Generalised projective non-negative matrix factorisation, which takes data of either sign."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np

from fdd_core.errors import InputError
from fdd_core.methods.base import Method, Options, Rows, Scores, State, Training, View
from fdd_core.methods.limits import kernel_quantile
from fdd_core.methods.options import Option
from fdd_core.methods.pca import COMPONENTS, SPE_AND_T2_VIEWS, T2_AND_SPE, check_components, components_for
from fdd_core.methods.quadratic import (
    additive,
    covariance,
    fault_estimate,
    of_prime_suspect,
    reconstructed,
    squared_length,
    thinned,
    whitener,
)

FACTOR_ROWS = 500  # a step costs the square of this
TOLERANCE = 1e-6
TINY = 1e-100  # smaller entries make arithmetic slow


class Factorisation:
    """The problem of finding H >= 0 (components x samples) that makes |Z - H'HZ|^2 least."""

    def __init__(self, z: np.ndarray) -> None:
        self._z, self._positive, self._total = z, np.maximum(z @ z.T, 0), float((z * z).sum())

    def evaluate(self, h: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss, and the parts of its gradient, which is 2 (down - up)."""
        by_positive = h @ self._positive
        by_negative = np.maximum(by_positive - h @ self._z @ self._z.T, 0)
        positive, negative, overlap = by_positive @ h.T, by_negative @ h.T, h @ h.T
        loss = self._total - 2 * np.trace(positive - negative) + ((positive - negative) * overlap).sum()
        up = 2 * by_positive + negative @ h + overlap @ by_negative
        return float(loss), up, 2 * by_negative + positive @ h + overlap @ by_positive

    def steps(self, h: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
        """The loss and H after each multiplicative step, until the loss stops falling."""
        loss, up, down = self.evaluate(h)
        while True:
            factor = np.sqrt((up + TINY) / (down + TINY))
            for _ in range(2):  # the square root is quicker; the fourth root cannot raise the loss
                stepped = h * factor
                stepped[stepped < TINY] = 0
                new_loss, up, down = self.evaluate(stepped)
                if new_loss <= loss:
                    break
                factor = np.sqrt(factor)
            yield new_loss, stepped
            if loss - new_loss <= TOLERANCE * abs(loss):
                return
            loss, h = new_loss, stepped


def factorise(z: np.ndarray, components: int, iterations: int, random: np.random.Generator) -> np.ndarray:
    """The basis Z'H'. The start is perturbed, because multiplicative steps keep zeros at zero."""
    h = np.eye(components, len(z)) + random.random((components, len(z))) / np.sqrt(components * len(z))
    for _, stepped in islice(Factorisation(z).steps(h), iterations):
        h = stepped
    return z.T @ h.T


@dataclass(frozen=True)
class Gpnmf(Method):
    name = "gpnmf"
    title = "Projective NMF with Markov filling (GPNMF)"
    purpose = "For data with gaps: a Markov chain fills them, and a factorisation gives T² and SPE."
    statistics = T2_AND_SPE
    views = (View("combined", "Most likely cause"), *SPE_AND_T2_VIEWS)
    options = (
        COMPONENTS,
        Option("iterations", "Iterations", int, 1000, "Most steps of the factorisation.", 1, 100_000),
    )
    defaults = {"filling": "markov"}

    basis: np.ndarray  # tags x components
    t2_root: np.ndarray
    spe_root: np.ndarray
    whitening: np.ndarray
    explained: float
    limits: np.ndarray  # of T2 and SPE, which weigh them in the ranking

    @classmethod
    def settle(cls, training: Training, options: Options) -> Options:
        rows, tags = training.z.shape
        if tags < 3:
            raise InputError(f"gpnmf needs 3 tags that vary, and the data has {tags}. Add tags, or use another method.")
        most = max(2, min(tags - 1, min(rows, FACTOR_ROWS) // 2))
        if options["components"] == 1:
            raise InputError("gpnmf cannot work with 1 component. Choose 2 or more, or leave it empty.")
        if options["components"]:
            check_components(options["components"], most, f"{tags} tags and {rows} rows")
            return options
        enough = components_for(np.linalg.eigvalsh(covariance(training.z))[::-1], 0.9)
        # Non-negative mixes of centred rows nearly add up to zero, so k of them span only k - 1 directions.
        return options | {"components": min(enough + 1, most)}

    @classmethod
    def fit(cls, training: Training, options: Options) -> Self:
        z, random = training.z, np.random.default_rng(options["seed"])
        basis = factorise(thinned(z, FACTOR_ROWS), options["components"], options["iterations"], random)
        to_scores = np.linalg.pinv(basis, rcond=1e-8).T
        spe_root = np.eye(len(basis)) - to_scores @ basis.T
        explained = 1 - float(np.trace(spe_root @ covariance(z)) / np.trace(covariance(z)))
        t2_root = to_scores @ whitener(z @ to_scores, cutoff=1e-14)
        return cls(basis, t2_root, spe_root, whitener(z, ridge=1e-3), explained, np.ones(2))

    def inner(self, rows: Rows) -> np.ndarray:
        return np.column_stack([squared_length(rows.z @ self.t2_root), squared_length(rows.z @ self.spe_root)])

    def tune(self, runs: list[Rows], inner: list[np.ndarray], options: Options) -> dict[str, Any]:
        limits = [kernel_quantile(values, options["confidence"]) for values in np.concatenate(inner).T]
        return {"limits": np.maximum(limits, 1e-9)}

    def score(self, rows: Rows, state: State) -> Scores:
        roots = {"T2": self.t2_root, "SPE": self.spe_root}

        def explain(view: str) -> np.ndarray:
            if view in roots:
                return additive(rows.z, roots[view])
            weighed = [root / np.sqrt(limit) for root, limit in zip(roots.values(), self.limits, strict=True)]
            return reconstructed(rows.z, np.hstack(weighed))

        statistics = dict(zip(roots, self.inner(rows).T, strict=True))
        evidence, sizes = fault_estimate(rows.z, self.whitening)
        return Scores(statistics, explain, evidence=evidence, fault_sizes=of_prime_suspect(evidence, sizes, rows.z))

    def describe(self) -> dict[str, Any]:
        """The components are not orthogonal, so only together do they have a share of the variance."""
        lengths = np.maximum(np.linalg.norm(self.basis, axis=0), TINY)
        return {"loadings": (self.basis / lengths).T.tolist(), "total_explained_variance": self.explained}
