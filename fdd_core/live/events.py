"""What watching a unit gives rise to. The server records these, and `fdd watch` prints them."""

from dataclasses import dataclass, field
from typing import Any

from fdd_core.model.alarms import AlarmPolicy


@dataclass(frozen=True)
class Started:
    """A run begins: a batch, or a stretch of continuous running."""

    time: float
    batch: str | None
    recipe: str
    model_id: int
    columns: list[str]
    policy: AlarmPolicy
    timed: bool
    start_state: bytes | None = None


@dataclass(frozen=True)
class Scored:
    time: float
    row: int
    values: list[Any]
    severity: float
    alarm: bool


@dataclass(frozen=True)
class Ended:
    time: float


@dataclass(frozen=True)
class Raised:
    time: float
    kind: str
    sentence: str
    tag: str = ""
    row: int | None = None
    severity: float | None = None
    suspects: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Returned:
    time: float
    kind: str
    tag: str = ""
    reason: str = ""


Event = Started | Scored | Ended | Raised | Returned
