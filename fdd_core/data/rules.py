"""A rule for cutting batches and phases, as plain data that a data set and a live unit can both keep."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any

import pandas as pd

from fdd_core.data.dataset import Dataset, label_of
from fdd_core.data.grid import SECOND
from fdd_core.errors import InputError

BATCHES_BY = ("none", "id", "conditions", "gaps", "table")
PHASES_BY = ("none", "tag", "conditions", "gaps", "table")
NUMBER_TESTS = (">", ">=", "<", "<=")
TESTS = (*NUMBER_TESTS, "is", "is not", "is on", "is off")
OFF_STATES = ["0", "off", "false", "no", "inactive", "stop", "stopped", "closed", "idle", "aus"]


@dataclass(frozen=True)
class Condition:
    tag: str
    test: str  # one of TESTS
    value: float | str = ""

    @property
    def matches(self) -> list[str]:
        """The states that an "is" test looks for."""
        return OFF_STATES if self.test in ("is on", "is off") else [label_of(self.value) or ""]

    def check(self, dataset: Dataset | None) -> None:
        if self.test not in TESTS:
            raise InputError(f"The condition on {self.tag} needs a test: one of {', '.join(TESTS)}.")
        if self.test in ("is", "is not") and label_of(self.value) is None:
            raise InputError(f"The condition on {self.tag} has no value. Enter one.")
        if self.test in NUMBER_TESTS and pd.isna(pd.to_numeric(str(self.value), errors="coerce")):
            raise InputError(f"The condition {self.tag} {self.test} {self.value} needs a number, such as 12.5.")
        if self.test in NUMBER_TESTS and dataset and dataset.frame[self.tag].dtype.kind != "f":
            raise InputError(f"{self.tag} holds named states, not numbers. Test it with 'is' or 'is not'.")


@dataclass(frozen=True)
class Span:
    """A named stretch, both ends included: ISO times, or numbers for elapsed time or rows."""

    name: str
    start: str | float
    end: str | float

    def stamps(self, zone: Any) -> tuple[int, int]:
        return _stamp(self.start, zone, first=True), _stamp(self.end, zone, first=False)

    def check(self) -> None:
        start, end = self.stamps(None)
        if end < start:
            raise InputError(f"{self.name} ends at {self.end}, before it starts at {self.start}. Correct its times.")


@lru_cache(maxsize=65_536)
def _stamp(moment: str | float, zone: Any, first: bool) -> int:
    if not isinstance(moment, str):
        return round(moment * SECOND)
    try:
        time = pd.to_datetime(moment, format="ISO8601")
    except ValueError as error:
        raise InputError(f"{moment!r} is not a time. Write it like 2024-03-04 11:55.") from error
    if pd.isna(time):
        raise InputError("A stretch has no start or no end. Write both like 2024-03-04 11:55.")
    if time.tz is None and zone is not None:
        time = time.tz_localize(zone, ambiguous=first, nonexistent="shift_forward")
    return int(time.as_unit("us").asm8.view("i8"))


@dataclass(frozen=True)
class Phase:
    name: str
    start: list[Condition]


@dataclass(frozen=True)
class CutRule:
    """Durations are seconds; for data without real times they are in its own units of time, or rows."""

    by: str = "none"  # one of BATCHES_BY
    tag: str = ""  # by id: each new value starts a batch...
    idle: list[str] = field(default_factory=lambda: ["0", "idle"])  # ...but these mean that none is running
    start: list[Condition] = field(default_factory=list)  # all must hold
    end: list[Condition] = field(default_factory=list)  # all must hold; none: it ends when `start` stops holding
    gap: float = 0  # by gaps: a longer silence starts a batch
    table: list[Span] = field(default_factory=list)
    min_duration: float = 0  # anything shorter is no batch
    phases_by: str = "none"  # one of PHASES_BY
    phase_tag: str = ""
    phases: list[Phase] = field(default_factory=list)  # in order; each lasts until the next one starts
    phase_gap: float = 0
    phase_table: list[Span] = field(default_factory=list)

    @classmethod
    def from_json(cls, plain: Mapping[str, Any]) -> "CutRule":
        def conditions(items: Any) -> list[Condition]:
            return [Condition(**item) for item in items]

        nested: dict[str, Any] = {name: conditions(plain.get(name, [])) for name in ("start", "end")}
        nested |= {name: [Span(**span) for span in plain.get(name, [])] for name in ("table", "phase_table")}
        nested["phases"] = [Phase(phase["name"], conditions(phase["start"])) for phase in plain.get("phases", [])]
        return cls(**{**plain, **nested})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def cuts(self) -> bool:
        return (self.by, self.phases_by) != ("none", "none")

    @property
    def conditions(self) -> list[Condition]:
        of_phases = [it for phase in self.phases for it in phase.start] if self.phases_by == "conditions" else []
        return (self.start + self.end if self.by == "conditions" else []) + of_phases

    @property
    def tags(self) -> list[str]:
        """The tags that the rule reads."""
        named = [self.tag] * (self.by == "id") + [self.phase_tag] * (self.phases_by == "tag")
        return list(dict.fromkeys(named + [condition.tag for condition in self.conditions]))

    def check(self, dataset: Dataset | None = None) -> None:
        """Refuse a rule that is incomplete, or that does not fit the data."""
        lacking = {
            f"Batches are cut by one of {', '.join(BATCHES_BY)}.": self.by not in BATCHES_BY,
            f"Phases are cut by one of {', '.join(PHASES_BY)}.": self.phases_by not in PHASES_BY,
            "Choose the tag that holds the batch id.": self.by == "id" and not self.tag,
            "Add a condition that starts a batch.": self.by == "conditions" and not self.start,
            "Say how long a gap must be to start a batch.": self.by == "gaps" and self.gap <= 0,
            "The table has no batches yet. Add their start and end times.": self.by == "table" and not self.table,
            "The minimum duration cannot be negative.": self.min_duration < 0,
            "Choose the tag that holds the phase.": self.phases_by == "tag" and not self.phase_tag,
            "Add each phase with the condition that starts it.": self.phases_by == "conditions" and not self.phases,
            "Say how long a gap must be to start a phase.": self.phases_by == "gaps" and self.phase_gap <= 0,
            "The table has no phases yet. Add their times.": self.phases_by == "table" and not self.phase_table,
        }
        for message in filter(lacking.get, lacking):
            raise InputError(message)
        for tag in self.tags:
            if dataset and tag not in dataset.frame:
                raise InputError(f"The cutting rule uses {tag!r}, which the data does not have. Choose another tag.")
        for condition in self.conditions:
            condition.check(dataset)
        for span in self.table * (self.by == "table") + self.phase_table * (self.phases_by == "table"):
            span.check()
