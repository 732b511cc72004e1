"""PCA on the axes of the mutual-information matrix, in place of those of the covariance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fdd_core.methods.base import Method, Options, Rows, Scores, State, Training, View
from fdd_core.methods.information import normalised_mutual_information
from fdd_core.methods.pca import (
    COMPONENTS,
    SPE_AND_T2_VIEWS,
    T2_AND_SPE,
    check_components,
    components_for,
    principal_axes,
    textbook_limits,
)
from fdd_core.methods.quadratic import additive, reconstructed, squared_length


@dataclass(frozen=True)
class MiMpca(Method):
    name = "mi-mpca"
    title = "Mutual-information MPCA"
    purpose = "A baseline: PCA whose patterns follow how much the tags tell about each other, linearly or not."
    statistics = T2_AND_SPE
    views = (View("combined", "Most likely cause"), *SPE_AND_T2_VIEWS)
    options = (COMPONENTS,)

    nmi: np.ndarray
    axes: np.ndarray  # all of them, the kept ones first
    variances: np.ndarray  # measured on the data, since the information matrix has no signs and can be indefinite
    components: int

    @classmethod
    def settle(cls, training: Training, options: Options) -> Options:
        tags = len(training.tags)
        if options["components"]:
            check_components(options["components"], max(1, tags - 1), f"{tags} tags")
            return options
        information, _ = principal_axes(normalised_mutual_information(training.z))
        return options | {"components": components_for(information, 0.9)}

    @classmethod
    def fit(cls, training: Training, options: Options) -> Self:
        nmi = normalised_mutual_information(training.z)
        _, axes = principal_axes(nmi)
        return cls(nmi, axes, np.maximum((training.z @ axes).var(axis=0, ddof=1), 1e-9), options["components"])

    def score(self, rows: Rows, state: State) -> Scores:
        scaled = self.axes / np.sqrt(self.variances)
        roots = {"T2": scaled[:, : self.components], "SPE": self.axes[:, self.components :]}

        def explain(view: str) -> np.ndarray:
            return additive(rows.z, roots[view]) if view in roots else reconstructed(rows.z, scaled)

        return Scores({name: squared_length(rows.z @ root) for name, root in roots.items()}, explain)

    def paper_limits(self, training: dict[str, np.ndarray], confidence: float) -> dict[str, float]:
        return textbook_limits(training, self.components, len(training["T2"]), confidence)

    def describe(self) -> dict[str, Any]:
        return {
            "explained_variance": (self.variances[: self.components] / self.variances.sum()).tolist(),
            "loadings": self.axes[:, : self.components].T.tolist(),
            "nmi": self.nmi.tolist(),
        }
