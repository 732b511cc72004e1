"""Where the monitor's samples come from. A feed gives one scored batch or stretch of time, which may still grow."""

import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from fdd_core.errors import InputError
from fdd_core.workspace.workspace import Workspace
from fdd_web.monitor.timeline import Timeline

if TYPE_CHECKING:
    from fdd_core.model.replay import Replay

MOST_CACHED_CELLS = 4_000_000  # samples x tags, over all the runs that are kept for the next click


@dataclass(frozen=True)
class Run:
    title: str
    replay: "Replay"
    growing: bool = False  # the screen then follows the newest sample; a batch gets its verdict once it has ended
    notices: list[str] = field(default_factory=list)  # shown above the charts, such as "Tag X is out of service"
    pin: dict[str, Any] = field(default_factory=dict)  # query values that still name this run once the feed moves on
    stale: bool = False  # a growing run whose samples have stopped coming; its state is then shown as unknown

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.replay.frame.get("time"), len(self.replay))


class Feed(ABC):
    """A subclass is known by its `kind` as soon as it is defined. `monitor(kind, **query)` shows one."""

    kind: ClassVar[str]
    live: ClassVar[bool] = False  # whether the screen keeps asking for more
    waiting: ClassVar[str] = "Waiting for the first samples…"

    def __init__(self, workspace: Workspace, query: Mapping[str, str]) -> None:
        self.workspace = workspace
        self.query = query

    def __init_subclass__(cls) -> None:
        _KINDS[cls.kind] = cls

    @abstractmethod
    def version(self) -> Hashable:
        """Plain values that name the run and change whenever `read` would. Asked with every request: keep it cheap."""

    @abstractmethod
    def read(self) -> Run | None:
        """None while there is nothing to show. Every browser shares the answer until the version changes."""

    def notes(self, run: Run, row: int) -> list[str]:
        """Sentences to add to the diagnosis of a sample."""
        return []


_KINDS: dict[str, type[Feed]] = {}
_runs: OrderedDict[tuple[Any, ...], tuple[Hashable, Run]] = OrderedDict()
_lock = threading.Lock()


def open_feed(workspace: Workspace, kind: str, query: Mapping[str, str]) -> Feed:
    if kind not in _KINDS:
        raise InputError(f"The monitor has no feed named {kind!r}. Start again from the menu.")
    return _KINDS[kind](workspace, query)


def run_of(feed: Feed, version: Hashable) -> Run | None:
    """The feed's run at that version. A growing run replaces its earlier copy in the cache."""
    key = (feed.workspace.path, feed.kind, frozenset(feed.query.items()))
    with _lock:
        cached = [run for (*source, _), (seen, run) in _runs.items() if (*source, seen) == (*key[:2], version)]
    run = cached[0] if cached else feed.read()
    if run is not None:
        with _lock:
            _runs[key] = (version, run)
            _runs.move_to_end(key)
            while len(_runs) > 1 and sum(_cost(kept) for _, kept in _runs.values()) > MOST_CACHED_CELLS:
                _runs.popitem(last=False)
    return run


def _cost(run: Run) -> int:
    return len(run.replay) * len(run.replay.model.tags) + 50_000  # a small run still keeps its model in memory
