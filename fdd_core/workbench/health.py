"""Has the plant drifted away from its model? Batches that people accepted as good should seldom exceed the limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from scipy import special

RECENT = 20  # accepted batches
FEWEST = 5
LEAST_TOLERATED = 0.05  # a limit from a few dozen batches is no more exact than this
CHANCE = 0.02  # that a model which still fits is said to have drifted, at one look


@dataclass(frozen=True)
class Health:
    looked_at: int
    over: int
    state: str  # unknown, sound or drifted

    @classmethod
    def of(cls, severities: Sequence[float], confidence: float) -> Self:
        """`severities` are of the accepted batches that the model did not learn from, the oldest first."""
        over = [severity > 1 for severity in severities[-RECENT:]]
        if len(over) < FEWEST:
            return cls(len(over), sum(over), "unknown")
        # The latest few are tested as well, so that a long good record does not hide a sudden change.
        rate = max(1 - confidence, LEAST_TOLERATED)
        drifted = any(special.bdtrc(sum(part) - 1, len(part), rate) < CHANCE for part in (over, over[-FEWEST:]))
        return cls(len(over), sum(over), "drifted" if drifted else "sound")

    @property
    def sentence(self) -> str:
        if self.state == "unknown":
            return (
                f"Accept at least {FEWEST} new batches as good ({self.looked_at} so far), "
                "and this will say whether the model still fits the plant."
            )
        count = f"{self.over} of the last {self.looked_at} batches accepted as good were over the limit"
        if self.state == "drifted":
            return f"The plant has drifted from this model: {count}, which is more than chance explains."
        return f"The model still fits the plant: {count}."
