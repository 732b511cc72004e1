"""How a unit turns a source's values into batches and alarms."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from fdd_core.data.rules import Condition, CutRule
from fdd_core.errors import InputError
from fdd_core.live.alarms import PRIORITIES
from fdd_core.model.alarms import AlarmPolicy

PERIODS = (0.01, 86_400)  # seconds


@dataclass(frozen=True)
class UnitSettings:
    """Tags are named as the model names them; `tag_map` gives the source's name where that differs."""

    tag_map: dict[str, str] = field(default_factory=dict)
    cutting: CutRule = field(default_factory=CutRule)  # by default the source's own batch column, if it has one
    idle_when: list[Condition] = field(default_factory=list)  # while all hold, nothing is scored
    recipe_tag: str = ""  # its value at the start of a batch chooses the model
    policy: AlarmPolicy = field(default_factory=AlarmPolicy)
    priority: str = "high"
    period: float | None = None  # seconds between samples, for a model that does not know
    silent_after: float | None = None  # seconds without data that count as an outage; by default ten periods
    out_of_service: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, plain: Mapping[str, Any]) -> Self:
        nested = {
            "cutting": CutRule.from_json(plain.get("cutting", {})),
            "idle_when": [Condition(**condition) for condition in plain.get("idle_when", [])],
            "policy": AlarmPolicy(**plain.get("policy", {})),
        }
        return cls(**{**plain, **nested})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def steering_tags(self) -> list[str]:
        """Those that cut batches, mark idling or choose the model."""
        named = [*self.cutting.tags, *(condition.tag for condition in self.idle_when), self.recipe_tag]
        return [tag for tag in dict.fromkeys(named) if tag]

    @property
    def starting_tags(self) -> list[str]:
        """Those without which an idle unit cannot be seen to start."""
        conditions = [*(self.cutting.start if self.cutting.by == "conditions" else ()), *self.idle_when]
        return list(dict.fromkeys(condition.tag for condition in conditions))

    def check(self) -> None:
        self.cutting.check()
        for condition in self.idle_when:
            condition.check(None)
        if "table" in (self.cutting.by, self.cutting.phases_by):
            raise InputError("A table of past times cannot cut batches that are yet to come. Choose another rule.")
        if self.priority not in PRIORITIES:
            raise InputError(f"Choose a priority: {', '.join(PRIORITIES)}.")
        if self.period is not None and not PERIODS[0] <= self.period <= PERIODS[1]:
            raise InputError(f"Give a sample period from {PERIODS[0]} to {PERIODS[1]:,} seconds.")
        if self.silent_after is not None and not 0 < self.silent_after <= 7 * 86_400:
            raise InputError("Give the silence that raises an alert in seconds, up to a week, or leave it empty.")
