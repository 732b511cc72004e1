"""Cutting continuous data into batches and phases: `cut` for a data set, `Cutter` for a live stream.

Both drive one state machine that sees only the present row, so they cut at the same places.
"""

import operator
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.data.dataset import Dataset, label_of, labels_of, micros
from fdd_core.data.grid import SECOND, Row
from fdd_core.data.rules import Condition, CutRule, Span

REMEMBERED_NAMES = 500  # a live unit runs for years, and its state is saved with every sample


@dataclass
class _Machine:
    """Decides each row's batch and phase from its signals. Its fields are a live cutter's state."""

    run: int = 0  # counts the batches begun
    name: str | None = None  # None between batches
    armed: bool = True  # the start conditions have been false since the last batch ended
    phase: int = -1  # how far down the list of phases the batch has come

    def step(self, rule: CutRule, signals: Mapping[str, Any], moment: Any) -> str | None:
        """Take one row and give its phase. `moment()` names a batch that starts here."""
        name, begins = self._batch(rule, signals)
        if begins:
            self.run, self.phase = self.run + 1, -1
        self.name = (name or moment()) if begins else name
        if self.name is None and rule.by != "none":
            return None
        if rule.phases_by == "conditions":
            while self.phase + 1 < len(rule.phases) and signals[f"phase {self.phase + 1}"]:
                self.phase += 1
            return rule.phases[self.phase].name if self.phase >= 0 else "Start"
        if rule.phases_by == "gaps":
            self.phase += self.phase < 0 or bool(signals["phase gap"])
            return str(self.phase + 1)
        return signals.get("phase")

    def _batch(self, rule: CutRule, signals: Mapping[str, Any]) -> tuple[str | None, bool]:
        """The row's batch, if it has a name yet, and whether it begins here."""
        if rule.by in ("id", "table"):
            name = signals["id"]
            if name is None and rule.by == "id" and not signals["idle"]:
                return self.name, False  # a gap in the id tag does not end the batch
            return name, name is not None and name != self.name
        if rule.by == "gaps":
            return (None, True) if signals["gap"] or self.name is None else (self.name, False)
        if rule.by == "conditions":
            if self.name is not None:
                ends = signals["end"] if rule.end else signals["not start"]
                self.armed = bool(signals["not start"])
                return None if ends else self.name, False
            self.armed = self.armed or bool(signals["not start"])
            return None, bool(self.armed and signals["start"])
        return None, False


def _signals(rule: CutRule, columns: Any, stamps: Any, steps: Any, zone: Any) -> dict[str, Any]:
    """All that the machine looks at: as arrays for a table, or as single values for one row."""
    signals: dict[str, Any] = {}
    if rule.by == "id":
        labels = _labels(columns[rule.tag])
        signals["idle"] = _among(labels, rule.idle)
        signals["id"] = _unless(signals["idle"], labels)
    elif rule.by == "table":
        signals["id"] = _span_at(rule.table, stamps, zone)
    elif rule.by == "gaps":
        signals["gap"] = steps > rule.gap * SECOND
    elif rule.by == "conditions":
        signals["start"], signals["end"] = _all(rule.start, columns), _all(rule.end, columns)
        # A gap in a tag is neither true nor false, so it starts and ends nothing.
        signals["not start"] = np.logical_or.reduce([_test(it, columns[it.tag], False) for it in rule.start])
    if rule.phases_by == "tag":
        signals["phase"] = _labels(columns[rule.phase_tag])
    elif rule.phases_by == "table":
        signals["phase"] = _span_at(rule.phase_table, stamps, zone)
    elif rule.phases_by == "gaps":
        signals["phase gap"] = steps > rule.phase_gap * SECOND
    elif rule.phases_by == "conditions":
        signals |= {f"phase {i}": _all(phase.start, columns) for i, phase in enumerate(rule.phases)}
    return signals


_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def _labels(values: Any) -> Any:
    return labels_of(values).to_numpy(object, na_value=None) if isinstance(values, pd.Series) else label_of(values)


def _unless(hidden: Any, labels: Any) -> Any:
    return np.where(hidden, np.array(None), labels)[()]


def _among(labels: Any, wanted: Any) -> Any:
    folded = {label.casefold() for label in wanted}
    if isinstance(labels, np.ndarray):
        return pd.Series(labels, dtype="str").str.casefold().isin(folded).to_numpy()
    return labels is not None and labels.casefold() in folded


def _test(condition: Condition, values: Any, outcome: bool = True) -> Any:
    """Where the condition is known to have this outcome."""
    is_column = isinstance(values, pd.Series)
    known = np.asarray(pd.notna(values))
    if is_column and values.dtype.kind == "f" or not is_column and isinstance(values, int | float):
        numbers = np.asarray(values, float)
        if condition.test in _COMPARISONS:
            return known & (_COMPARISONS[condition.test](numbers, float(condition.value)) == outcome)
        met = np.isin(numbers, pd.to_numeric(condition.matches, errors="coerce"))
    elif condition.test in _COMPARISONS:
        return known & False
    else:
        met = _among(_labels(values), condition.matches)
    return known & ((met == (condition.test in ("is", "is off"))) == outcome)


def _all(conditions: list[Condition], columns: Any) -> Any:
    return np.logical_and.reduce([_test(condition, columns[condition.tag]) for condition in conditions])


def _span_at(spans: list[Span], stamps: Any, zone: Any) -> Any:
    """The name of the latest span begun by each stamp, where it has not ended. Its end is its last moment."""
    starts, ends, names = zip(*sorted((*span.stamps(zone), span.name) for span in spans), strict=True)
    latest = np.searchsorted(starts, stamps, side="right") - 1
    inside = (latest >= 0) & (stamps <= np.array(ends)[latest])
    return _unless(~inside, np.array(names, object)[latest])


def _unique(name: str, seen: dict[str, int]) -> str:
    """An id that comes back later is another batch."""
    seen[name] = seen.pop(name, 0) + 1
    return name if seen[name] == 1 else f"{name} ({seen[name]})"


def _moment(stamp: int, zone: Any) -> str:
    time = pd.Timestamp(stamp, unit="us", tz="UTC").tz_convert(zone or "UTC")
    return time.strftime("%Y-%m-%d %H:%M:%S")


def axis_of(dataset: Dataset) -> np.ndarray:
    """Stamps that cuts and marks refer to: the times or, if none run throughout, the row numbers as seconds."""
    if dataset.has_real_times or "time" in dataset.frame and dataset.frame["time"].is_monotonic_increasing:
        return micros(dataset.frame["time"])
    return np.arange(1, len(dataset.frame) + 1) * SECOND


def zone_of(dataset: Dataset) -> Any:
    return dataset.frame["time"].dt.tz if dataset.has_real_times else None


def cut(dataset: Dataset, rule: CutRule) -> Dataset:
    """The same rows with `batch` and `phase` columns by the rule. Rows between batches have no batch."""
    rule.check(dataset)
    if not rule.cuts or dataset.frame.empty:
        return dataset
    frame, stamps, zone = dataset.frame, axis_of(dataset), zone_of(dataset)
    if rule.by == "none" and "batch" in frame:
        by_column = replace(rule, by="id", tag="batch", idle=[], min_duration=0)
        return dataset.with_frame(frame.assign(phase=cut(dataset, by_column).frame["phase"]))
    signals = _signals(rule, frame, stamps, np.diff(stamps, prepend=stamps[:1]), zone)
    signals = {name: np.broadcast_to(signal, len(frame)) for name, signal in signals.items()}
    rows = _eventful_rows(signals, len(frame))
    machine, runs, names, phases = _Machine(), [], {}, []
    for row in rows:
        stamp = int(stamps[row])
        phases.append(
            machine.step(
                rule,
                {name: signal[row] for name, signal in signals.items()},
                lambda at=stamp: _moment(at, zone) if dataset.has_real_times else f"From {at / SECOND:.10g}",
            )
        )
        runs.append(machine.run if machine.name is not None else 0)
        names[runs[-1]] = machine.name
    event = np.repeat(np.arange(len(rows)), np.diff(rows, append=len(frame)))
    columns = {}
    if rule.by != "none":
        run = np.array(runs)[event]
        columns["batch"] = _batch_names(run, names, stamps, rule.min_duration).take(run)
    if rule.phases_by != "none":
        columns["phase"] = pd.array(phases, dtype="str").take(event)
        if "batch" in columns:
            columns["phase"][columns["batch"].isna()] = None
    return dataset.with_frame(frame.assign(**columns))


def _eventful_rows(signals: Mapping[str, np.ndarray], count: int) -> np.ndarray:
    """The machine settles within two rows of a change in its signals, so the rest need not be stepped through."""
    changed = np.zeros(count, bool)
    changed[:1] = True
    for name, signal in signals.items():
        changed[1:] |= signal[1:] if name.endswith("gap") else False
        changed[1:] |= signal[1:] != signal[:-1]
    changed[1:] |= changed[:-1].copy()
    return np.flatnonzero(changed)


def _batch_names(run: np.ndarray, names: Mapping[int, Any], stamps: np.ndarray, min_duration: float) -> Any:
    """Each run's name by its number; none for a run that is too short."""
    spans = pd.Series(stamps).groupby(run).agg(["first", "last"]).drop(0, errors="ignore")
    kept: list[str | None] = [None] * (max(names) + 1)
    seen: dict[str, int] = {}
    for number in spans.index[(spans["last"] - spans["first"] >= min_duration * SECOND) | (min_duration == 0)]:
        kept[number] = _unique(names[number], seen)
    return pd.array(kept, dtype="str")


@dataclass
class _Progress:
    last: int | None = None  # the stamp of the row before
    started: int = 0
    confirmed: str | None = None  # the running batch's final name, once it has lasted long enough
    waiting: list[Any] = field(default_factory=list)
    seen: dict[str, int] = field(default_factory=dict)


class Cutter:
    """Cuts a live stream. `timezone` is that of the data the rule was made on. `state()` is JSON.

    With a minimum duration, a batch's first rows are held back until it has lasted that long, and then come at once.
    """

    def __init__(self, rule: CutRule, timezone: str | None = None, state: Mapping[str, Any] | None = None) -> None:
        rule.check()
        self._rule, self._zone, self._tags = rule, timezone, rule.tags
        self._machine = _Machine(**(state or {}).get("machine", {}))
        self._progress = _Progress(**(state or {}).get("progress", {}))

    def push(self, time: float, values: Mapping[str, Any]) -> list[Row]:
        """Take a row and give those that are decided, with `batch` (None between batches) and `phase` set."""
        rule, machine, progress = self._rule, self._machine, self._progress
        if rule.by == "none":
            return [(time, self._phase_only(time, values))]
        run = machine.run
        row = dict(values) | self._step(time, values)
        stamp = round(time * SECOND)
        done: list[Row] = []
        if machine.run != run or machine.name is None:
            done = self._release(None)
            progress.started, progress.confirmed = stamp, None
        progress.waiting.append([time, row])
        if machine.name is not None and progress.confirmed is None:
            if stamp - progress.started < rule.min_duration * SECOND:
                return done
            progress.confirmed = _unique(machine.name, progress.seen)
            progress.seen = dict(list(progress.seen.items())[-REMEMBERED_NAMES:])
        return done + self._release(progress.confirmed)

    def state(self) -> dict[str, Any]:
        progress = self._progress
        copies = {"waiting": list(progress.waiting), "seen": dict(progress.seen)}
        return {"machine": asdict(self._machine), "progress": vars(progress) | copies}

    def _step(self, time: float, values: Mapping[str, Any]) -> dict[str, Any]:
        stamp, progress = round(time * SECOND), self._progress
        step, progress.last = 0 if progress.last is None else stamp - progress.last, stamp
        signals = _signals(self._rule, {tag: values.get(tag) for tag in self._tags}, stamp, step, self._zone)
        phase = self._machine.step(self._rule, signals, lambda: _moment(stamp, self._zone))
        return {} if self._rule.phases_by == "none" else {"phase": phase}

    def _phase_only(self, time: float, values: Mapping[str, Any]) -> dict[str, Any]:
        """The stream brings its own batches, or has none. The phases start over with each."""
        batch = label_of(values.get("batch"))
        if batch is not None and batch != self._progress.confirmed:
            self._machine.phase, self._progress.confirmed = -1, batch
        return dict(values) | self._step(time, values)

    def _release(self, batch: str | None) -> list[Row]:
        labels = {"batch": batch} | ({"phase": None} if batch is None and self._rule.phases_by != "none" else {})
        rows, self._progress.waiting = self._progress.waiting, []
        return [(time, row | labels) for time, row in rows]
