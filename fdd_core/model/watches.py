"""What is watched beside any method: the pace of a batch, tags that were constant, and tags that stick."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from fdd_core.methods.base import Statistic
from fdd_core.model.calibration import Limits
from fdd_core.model.folds import Unseen, extremes, thinned
from fdd_core.model.tracking import NEVER, Streaks, frozen_after
from fdd_core.model.training import Material
from fdd_core.stored import Stored

PACE, CONSTANT, STUCK = "pace", "constant_tags", "stuck_tags"
WATCHES = (
    Statistic(PACE, "Pace of the batch"),
    Statistic(CONSTANT, "Tags that were constant"),
    Statistic(STUCK, "Stuck tags"),
)
CONSTANT_LIMIT = 2.0  # on ln(1 + deviation), since such a tag's scale is next to nothing
SETTLED = 10  # samples after which a changed setting is no longer news
RESTLESS = 20  # a tag that is frozen after this many repeats or fewer hardly ever stood still in training


@dataclass(frozen=True)
class Watches(Stored):
    frozen_after: np.ndarray  # repeats of one value, per tag
    settled_after: int  # samples for which a constant tag that moved counts

    @classmethod
    def learn(cls, material: Material, unseen: list[Unseen]) -> Self:
        settles = not material.is_batch and _settings_change(unseen)
        return cls(frozen_after([run.samples.values for run in thinned(material.runs)]), SETTLED if settles else NEVER)

    @cached_property
    def _per_repeat(self) -> np.ndarray:
        return np.where(self.frozen_after <= RESTLESS, 1 / self.frozen_after, 0)

    def stuck(self, streaks: Streaks) -> np.ndarray:
        """Samples x tags, over 1 where a restless tag is frozen. When most are, it is the feed and not the plant."""
        stuck = streaks.held * self._per_repeat
        if np.count_nonzero(stuck):
            stuck[streaks.missing > RESTLESS] = 0
            stuck[(stuck > 0.5).sum(axis=1) > max(1, np.count_nonzero(self._per_repeat) / 2)] = 0
        return stuck

    def moved(self, z: np.ndarray, streaks: Streaks, constant: np.ndarray) -> np.ndarray:
        """Samples x constant tags, over CONSTANT_LIMIT where one has left its value."""
        return np.log1p(np.fmax(np.abs(z[:, constant]), 0)) * (streaks.off[:, constant] <= self.settled_after)


def _settings_change(unseen: list[Unseen]) -> bool:
    """Whether some tag moved in one held-out block alone. Then those that never moved will too, and are no fault."""
    blocks = [extremes([seen.run for seen in unseen if seen.fold == fold]) for fold in {seen.fold for seen in unseen}]
    return bool((np.sum([high > low for low, high in blocks], axis=0) == 1).any())


def with_watches(limits: Limits, material: Material, unseen: list[Unseen], varying: np.ndarray) -> Limits:
    """These limits lie beyond all normal runs, outside the false-alarm budget."""
    if material.is_batch:
        worst = np.quantile([seen.pace.max() for seen in unseen], 0.95)
        limit = max(special.stdtrit(len(unseen) - 1, 0.9995), 1.5 * worst)
        limits = limits.with_fixed(PACE, 0.7 * limit, limit)  # a late batch adds no severity until it is very late
    if unseen[0].method.alarms_when_stuck:
        limits = limits.with_fixed(STUCK, 0.5, 1.0)
    return limits if varying.all() else limits.with_fixed(CONSTANT, 0.0, CONSTANT_LIMIT)
