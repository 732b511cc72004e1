"""What carries over from line to line and from file to file: which lines are old, and which values hold."""

import zlib
from collections.abc import Collection, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from fdd_core.data.dataset import ROLES
from fdd_core.data.exports.ordering import is_sparse
from fdd_core.live.sources.readings import Reading

_ROWS_TO_GUESS_FROM = 10
_SPARSE = 0.6


class Continuity:
    """`hold` names the columns that are logged on change; None to judge it as an import does. `state()` is JSON."""

    def __init__(self, hold: list[str] | None, state: Mapping[str, Any]) -> None:
        self.newest: float | None = state.get("newest")
        self.may_repeat: set[str] = set(state.get("may_repeat", ()))  # files that are being written anew
        self._held: dict[str, Any] | None = state.get("held", None if hold is None else dict.fromkeys(hold))
        self._early: list[dict[str, Any]] = state.get("early", [])  # rows, while they are too few to judge by
        self._starts: dict[str, Any] = dict(state.get("starts", {}))  # by file: its first row's time and checksum

    def state(self) -> dict[str, Any]:
        return {
            "newest": self.newest,
            "may_repeat": sorted(self.may_repeat),
            "held": self._held,
            "early": self._early,
            "starts": dict(self._starts),
        }

    def is_old(self, reading: Reading) -> bool:
        at = reading.line.time
        if at is None or self.newest is None:
            return False
        return at <= self.newest if reading.is_row else at < self.newest

    def starts_over(self, name: str, first: Reading, is_one_batch: bool) -> bool:
        """Whether a file that begins with this row is a record of its own, not the old one saved anew or carried on."""
        at, checksum = first.line.time, zlib.crc32(repr(first.line.values).encode())
        is_known = any(checksum == other for _, other in self._starts.values())
        latest = next(reversed(self._starts.values()), None)
        replaced = self._starts.pop(name, None)
        self._starts[name] = (at, checksum)
        if at is None:
            return replaced is not None and (is_known or is_one_batch)
        if is_known or self.newest is None or not (before := replaced or latest):
            return False
        return replaced is not None if is_one_batch else at <= (before[0] or 0)

    def forget_all_but(self, names: Collection[str]) -> None:
        for name in [name for name in list(self._starts)[:-1] if name not in names]:
            del self._starts[name]
        self.may_repeat.intersection_update(names)

    def fill(self, readings: list[Reading]) -> None:
        """Give each blank cell of a column that is logged on change the value before it."""
        rows = [line.values for line, is_row in readings if is_row and line.time is not None]
        if self._held is None:
            seen = self._early + rows[:10_000]
            if len(seen) < _ROWS_TO_GUESS_FROM:
                self._early = seen
                return
            tags = sorted(set().union(*seen) - set(ROLES))
            self._held = {tag: None for tag in tags if is_sparse(np.array([tag in row for row in seen]), _SPARSE)}
            rows, self._early = deepcopy(self._early) + rows, []
        for row in rows if self._held else ():
            self._held = {tag: row.setdefault(tag, value) for tag, value in self._held.items()}
