"""Everything that a held-out refit learns anew: the reference, the gap filler and the method."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdd_core.methods.base import Method, Rows, State
from fdd_core.model.filling import Filler
from fdd_core.model.layout import Samples
from fdd_core.model.reference import Placement, Reference
from fdd_core.stored import Stored

LARGEST_DEVIATION = 1e9  # keeps squares and their sums finite


def deviations(values: np.ndarray, placement: Placement) -> np.ndarray:
    z = (values - placement.centre) / placement.scale
    return np.maximum(np.minimum(z, LARGEST_DEVIATION, out=z), -LARGEST_DEVIATION, out=z)


@dataclass(frozen=True)
class Detector(Stored):
    reference: Reference
    varying: np.ndarray  # which tags differed from their reference in training; the method sees only these
    filler: Filler
    method: Method

    @cached_property
    def all_vary(self) -> bool:
        return bool(self.varying.all())

    def prepare(self, samples: Samples, state: State) -> tuple[Placement, np.ndarray, Rows]:
        """Where the samples lie, all tags' deviations with their gaps, and the rows for the method."""
        placement = self.reference.place(samples, state.setdefault("reference", {}))
        z = deviations(samples.values, placement)
        own = z if self.all_vary else np.ascontiguousarray(z[:, self.varying])
        filled = self.filler.fill(own, state.setdefault("filler", {}))
        return placement, z, Rows(filled, np.isnan(own), placement.position)
