"""The contract between a source of live values and the monitoring loop."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from fdd_core.errors import InputError
from fdd_core.methods.options import Option, resolve

if TYPE_CHECKING:
    from pathlib import Path

    from fdd_core.workspace.workspace import Workspace

# As the tag of an observation without a value: the link was lost, and no value holds past this time.
EVERY_TAG = "*"
# As the values of a row: what follows has nothing to do with what came before, whatever its times.
NEW_RECORD: dict[str, Any] = {EVERY_TAG: None}


class Observation(NamedTuple):
    time: float  # seconds since 1970, UTC
    tag: str  # the source's own name for it; the unit maps it to the model's
    value: float | str | None  # None: bad quality


@dataclass(frozen=True)
class Delivery:
    observations: list[Observation] = field(default_factory=list)
    # JSON values, committed together with these observations and given back after a restart. None: unchanged.
    cursor: Any = None
    # The source vouches that it has delivered everything up to this time, and that values it did not repeat still
    # hold. One that reports only changes sets it while its link is up; without it a steady plant looks silent.
    until: float | None = None
    more: bool = False  # a backlog is waiting: poll again at once
    # Instead of observations, from a table with a whole sample in each row. The time is None where it has no clock.
    rows: list[tuple[float | None, dict[str, Any]]] = field(default_factory=list)
    age: float = 0.0  # seconds for which all this had lain there before anyone looked


@dataclass(frozen=True)
class Status:
    connected: bool
    text: str  # for operators and the log: the cause and the fix, and never a secret


@dataclass(frozen=True)
class Setting(Option):
    """A field of the unit form."""

    required: bool = False
    secret: bool = False  # stored apart, and never sent back to a page, log or export
    multiline: bool = False
    advanced: bool = False  # folded away in the form


@dataclass(frozen=True)
class Node:
    """An entry in a source's tag browser."""

    id: str
    label: str
    is_folder: bool = False


@dataclass(frozen=True)
class Context:
    """What a source may know of its unit."""

    workspace: "Workspace | None" = None
    unit_id: int | None = None  # None while a unit that is not saved yet is tested
    tags: tuple[str, ...] = ()  # the tags that the unit uses, under the source's names
    period: float | None = None  # the model's seconds between samples
    folders: tuple["Path", ...] = ()  # files are read inside these and nowhere else
    testing: bool = False  # "test connection": consume nothing, and leave the unit's own connection alone
    is_complete: bool = False  # no more will be written, so a last line without its end is whole


class Source(ABC):
    """One thread polls all units, so neither the constructor nor `poll` may wait for the network."""

    name: ClassVar[str]
    title: ClassVar[str]
    purpose: ClassVar[str]  # one plain sentence for the unit form
    settings: ClassVar[tuple[Setting, ...]] = ()
    # The setting, one tag a line, to which the tag browser adds the ids of picked nodes. None: no browser.
    browses_into: ClassVar[str | None] = None
    redelivers: ClassVar[bool] = False  # it misses nothing while FDD is away, so a hole in its data is the plant's own
    origin: ClassVar[str | None] = None  # the setting whose change means other data altogether, such as a path

    def __init__(self, values: dict[str, Any], context: Context, cursor: Any = None) -> None:
        """`values` has passed `check` and includes the secrets. `cursor` is the last one committed."""
        self.values, self.context, self.cursor = values, context, cursor
        self.status = Status(False, "Connecting")
        self.refused: Counter[str] = Counter()  # messages refused since it was opened, by a short reason

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every setting, checked or at its default. Raises InputError, also where a library is missing."""
        values = resolve(cls.settings, {name: value for name, value in given.items() if value != ""})
        for setting in cls.settings:
            if setting.required and values[setting.name] is None:
                raise InputError(f"{setting.label} is empty. {setting.help}")
        return values

    @classmethod
    def browse(cls, values: dict[str, Any], context: Context, parent: str | None) -> list[Node]:
        """The entries under a folder, or at the top. It serves a page, so it may wait a few seconds."""
        return []

    @abstractmethod
    def poll(self) -> Delivery:
        """What has arrived since the last call. A lost link goes in `status`; an exception reopens the source."""

    def committed(self, cursor: Any) -> None:  # noqa: B027
        """Everything up to `cursor` is on disk, and need not be kept for redelivery. Called outside a transaction."""

    def close(self) -> None:  # noqa: B027
        """Release connections and threads, without waiting long."""
