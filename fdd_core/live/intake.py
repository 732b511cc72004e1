"""From what a source delivers to samples at the model's rate, under the model's names.

The rule for order: what arrives together is sorted by time. A value older than its tag's newest is late, and one
with the same time and value is repeated; both are counted and dropped, since a score once given is never changed.
A source that sends nothing but late values has had its clock set back, and is followed.
"""

import statistics
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import attrgetter
from typing import Any

from fdd_core.data.dataset import label_of
from fdd_core.data.grid import OUTAGE_PERIODS, Grid, same_rate
from fdd_core.data.times import SECOND
from fdd_core.errors import InputError
from fdd_core.live.names import LABELS, TagNames
from fdd_core.live.sources.base import EVERY_TAG, NEW_RECORD, Delivery, Observation

Sample = tuple[float | None, dict[str, Any]]  # its time, where the data has a clock, and each tag's value
SHORTEST_SILENCE = 30.0  # seconds
UNKNOWN_RATE_SILENCE = 600.0
_STEPS_FOR_RATE = 9
_BLANK_IDS_FORGIVEN = 2  # rows in a row; more end the batch
_LATE_ROWS_KEPT = 300
_WILD_STEP = 86_400  # seconds; a stamp so far ahead of the rows on both sides is a slip


class Intake:
    """`needed` are the tags without which a sample is not complete. `state()` is JSON."""

    def __init__(
        self,
        names: TagNames,
        needed: Iterable[str],
        period: float | None,
        silent_after: float | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        self._names, self._needed, self._period = names, set(needed), period
        self.outage = max(silent_after or OUTAGE_PERIODS * (period or 1), 2 * (period or 0))
        self.silent_after = silent_after or (max(self.outage, SHORTEST_SILENCE) if period else UNKNOWN_RATE_SILENCE)
        self.refused: Counter[str] = Counter((state or {}).get("refused", {}))
        self.heard = False  # whether the last delivery brought anything new
        self._only_late_since: float | None = None
        self._restore(state or {})

    def _restore(self, state: Mapping[str, Any]) -> None:
        self._grid = Grid(self._period or 1, self.outage, state.get("grid"))
        self._newest: dict[str, Any] = dict(state.get("newest", {}))  # each tag's last time and value
        self._fresh = set(state.get("fresh", ()))  # tags read since the last sample
        self._usual = set(state.get("usual", ()))  # and for the one before
        self._given: float | None = state.get("given")  # the last sample's time
        self._last: list[Any] | None = state.get("last")  # the last row: time and values
        self._instant_in_hand: Any = state.get("instant")  # its stamp, its place on the grid, and its tags so far
        self._steps: list[float] = list(state.get("steps", ()))
        self._batches: list[str] = list(state.get("batches", ()))  # the last two
        self._blanks: int = state.get("blanks", 0)
        self._labels: dict[str, Any] = dict(
            state.get("labels", {})
        )  # each one's last value, and if it was written once
        self._late: list[Any] = list(state.get("late", ()))  # rows, in case the clock turns out to have been set back
        self._vouches: bool = state.get("vouches", False)

    def state(self) -> dict[str, Any]:
        return {
            "grid": self._grid.state(),
            "newest": self._newest,
            "fresh": sorted(self._fresh),
            "usual": sorted(self._usual),
            "given": self._given,
            "last": self._last,
            "instant": self._instant_in_hand,
            "steps": self._steps,
            "batches": self._batches,
            "blanks": self._blanks,
            "labels": self._labels,
            "late": self._late,
            "vouches": self._vouches,
            "refused": self.refused,
        }

    def take(self, delivery: Delivery) -> list[Sample]:
        late, self.heard = self.refused["late"], False
        samples: list[Sample] = []
        for at, values in delivery.rows:
            if values is NEW_RECORD:
                self._restore({})
            samples += [(at, values)] if values is NEW_RECORD else self._row(at, self._names.rename(values))
        if delivery.observations and not self._period:
            raise InputError(
                "The model was fitted without times, so it does not know its sample period. "
                "Enter it in the unit's set-up, or give --period to fdd watch."
            )
        self._vouches = self._vouches or delivery.until is not None
        for at, instant in groupby(sorted(delivery.observations, key=attrgetter("time")), attrgetter("time")):
            samples += self._instant(at, instant)
        if delivery.until is not None and self._grid.state()["tick"] is not None:
            self.heard = True
            samples += self._note(self._grid.advance(delivery.until))
        return samples + self._follow_clock(self.refused["late"] > late)

    def flush(self) -> list[Sample]:
        """Stop waiting for the rest of the newest sample."""
        return self._note(self._grid.flush())

    def _follow_clock(self, any_late: bool) -> list[Sample]:
        """A source that sends only late values for as long as an outage has had its clock set back."""
        if self.heard:
            self._only_late_since = None
        elif any_late:
            self._only_late_since = self._only_late_since or time.monotonic()
            if time.monotonic() - self._only_late_since > self.silent_after:
                late, self._only_late_since = self._late, None
                self.refused["late"] -= len(late)
                self._restore({"labels": self._labels})
                return [sample for at, values in late for sample in self._row(at, values)]
        return []

    def _instant(self, at: float, observations: Iterable[Observation]) -> list[Sample]:
        samples: list[Sample] = []
        values = {}
        for _, tag, value in observations:
            if tag == EVERY_TAG:
                samples += self._note(self._grid.interrupt(at))
            elif names := self._names.of(tag):
                before, held = self._newest.get(tag) or (None, None)
                if before is not None and (at < before or (at == before and value == held)):
                    self.refused["late" if at < before else "repeated"] += tag not in LABELS
                    continue
                self._newest[tag] = (at, value)
                for name in names:
                    values[name] = value
        if not values:
            return samples
        self.heard = True
        at = self._on_tick(at, self._needed.intersection(values))
        samples += self._note(self._grid.push(at, values))
        self._fresh.update(values)
        if self._fresh >= self._needed and self._fresh >= self._usual:
            samples += self.flush()
        return samples

    def _on_tick(self, at: float, names: set[str]) -> float:
        """Whole samples that come at about the model's rate each make one row, however their stamps jitter.

        Where some of them fail to come, nothing is held in their place.
        """
        stamp, placed, seen = self._instant_in_hand or (None, at, ())
        if at == stamp:  # the rest of a sample that came in parts
            self._instant_in_hand = (at, placed, sorted({*seen, *names}))
            return placed
        placed = at
        if names and self._needed.issubset(seen) and stamp and self._given and self._period:
            step, tick, half = at - stamp, self._given + self._period, self._period / 2
            is_regular = abs((self._own_rate() or 0) - self._period) < half
            self._note_step(step)
            if abs(at - tick) < half and abs(step - self._period) < half:
                placed = tick
            elif is_regular and step > self._period + half and not (self._vouches or self._fresh):
                afresh = self._grid.state() | {"tick": None, "heard": round(at * SECOND)}
                self._grid = Grid(self._period, self.outage, afresh if step <= self.outage else None)
        self._instant_in_hand = (at, placed, sorted(names)) if names else self._instant_in_hand
        return placed

    def _note_step(self, seconds: float) -> None:
        self._steps = [*self._steps, seconds][-_STEPS_FOR_RATE:]

    def _own_rate(self) -> float | None:
        return statistics.median_low(self._steps) if self._steps else None

    def _with_labels(self, values: dict[str, Any]) -> dict[str, Any]:
        """A batch or phase that is written on its first row only goes for the rows below it."""
        for role in LABELS:
            if role in values:
                label, (before, was_once) = label_of(values[role]), self._labels.get(role, (None, False))
                if label is not None:
                    self._labels[role] = (label, label != before)
                elif was_once:
                    values = values | {role: before}
        return values

    def _is_refused(self, at: float, values: dict[str, Any]) -> bool:
        assert self._last
        last_time, last_values = self._last
        if at == last_time and values == last_values:
            self.refused["repeated"] += 1
            return True
        jump = self._steps[-1] if self._steps else 0
        if at < last_time and not (jump > _WILD_STEP and at > last_time - jump):
            self.refused["late"] += 1
            self._late = [*self._late[1 - _LATE_ROWS_KEPT :], (at, values)]
            return True
        self._note_step(at - last_time)
        return False

    def _row(self, at: float | None, values: dict[str, Any]) -> list[Sample]:
        """Rows at the model's rate are its samples, just as when the file is scored. Others go on the grid."""
        batch = label_of(values.get("batch"))
        is_new_batch = batch is not None and batch not in self._batches
        follows = not is_new_batch and self._last and self._last[0] is not None
        if at is not None and follows and self._is_refused(at, values):
            return []
        self.heard, self._last, self._late = True, [at, values], []
        self._batches = [*self._batches[-1:], batch] if batch and is_new_batch else self._batches
        values = self._with_labels(values)
        if "batch" in values:
            batch = label_of(values["batch"])
            self._blanks = 0 if batch else self._blanks + 1
            if 0 < self._blanks <= _BLANK_IDS_FORGIVEN:
                return []
            values = values | {"batch": batch or ""}
        if at is None or not self._period:
            return [(at, values)]
        own = self._own_rate()
        if is_new_batch or same_rate(own, self._period) or self._steps and self._steps[-1] < 0:
            self._grid = Grid(self._period, max(self.outage, OUTAGE_PERIODS * (own or 0)))
        return [*self._grid.push(at, values), *self._grid.flush()]

    def _note(self, rows: list[Any]) -> list[Sample]:
        if rows:
            self._given, self._usual, self._fresh = rows[-1][0], self._fresh, set()
        return rows
