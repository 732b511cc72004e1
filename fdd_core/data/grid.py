"""One row per period, each tag holding its last value: `lay_ticks` for a whole file, `Grid` for a live feed.

The rule, for both: a stretch starts at a reading and ticks every period. A row holds what was read by its tick.
An outage ends the stretch, and nothing holds across it: the next reading starts a new one, with every tag unknown.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fdd_core.data.dataset import Dataset, micros, times_like
from fdd_core.data.times import SECOND
from fdd_core.errors import InputError

OUTAGE_PERIODS = 10  # a silence longer than this many periods is an outage
JITTER = 0.1  # rates that differ by less than this share are the same rate
MAX_CELLS = 1_000_000_000

Row = tuple[float, dict[str, Any]]  # seconds since 1970, and each tag's value


class Ticks(NamedTuple):
    stamps: np.ndarray
    since: np.ndarray  # for each tick, when its stretch started
    until: np.ndarray  # for each tick, the last moment whose readings count for it

    def holding(self, readings: np.ndarray) -> np.ndarray:
        """For each tick, the position among a tag's sorted stamps of the reading that holds; -1 for none."""
        if np.array_equal(readings, self.until):
            return np.arange(len(readings))
        last = np.searchsorted(readings, self.until, side="right") - 1
        return np.where(last >= np.searchsorted(readings, self.since), last, -1)


def slack_of(period: int) -> int:
    """How late a reading may be stamped and still count for its tick: loggers are not punctual."""
    return min(period // 20, SECOND // 5)


def stretches(stamps: np.ndarray, outage: int, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the first and last of the sorted stamps in each stretch. `stops` are when logging was stopped."""
    breaks = np.flatnonzero((np.diff(stamps) > outage) | (np.diff(np.searchsorted(stops, stamps)) > 0))
    return np.r_[0, breaks + 1], np.r_[breaks, len(stamps) - 1]


def lay_ticks(stamps: np.ndarray, period: int, outage: int, stops: np.ndarray, width: int, close: bool = True) -> Ticks:
    """With `close`, a stretch gets one more tick where its last readings would otherwise be in no row."""
    first, last = (stamps[at] for at in stretches(stamps, outage, stops))
    slack = slack_of(period)
    if close:
        stop = np.r_[stops, np.iinfo(np.int64).max // 2][np.searchsorted(stops, last)]
        counts = 1 + np.minimum(-((first + slack - last) // period), (stop - first) // period)
    else:
        counts = 1 + (last + slack - first) // period
    _refuse_too_many(int(counts.sum()), width)
    since = np.repeat(first, counts)
    ticks = since + period * (np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts))
    return Ticks(ticks, since, np.minimum(ticks + slack, np.repeat(last, counts)))


def logged_ticks(stamps: np.ndarray, outage: int, stops: np.ndarray, width: int) -> Ticks:
    """No grid: a row for each of the distinct stamps."""
    _refuse_too_many(len(stamps), width)
    first, last = stretches(stamps, outage, stops)
    return Ticks(stamps, np.repeat(stamps[first], last - first + 1), stamps)


def _refuse_too_many(rows: int, width: int) -> None:
    if rows * width > MAX_CELLS:
        raise InputError(
            f"This makes {rows:,} rows of {width} tags, and the limit is {MAX_CELLS:,} values. "
            "Choose a longer sample period, or export fewer tags or a shorter time."
        )


def same_rate(period: float | None, other: float | None) -> bool:
    return not period or not other or abs(period / other - 1) <= JITTER


def to_period(dataset: Dataset, seconds: float | None) -> Dataset:
    """The data at another rate, batch by batch: each new row is the latest old one. The index counts from 0.

    The same object comes back where the rates agree, or where either is unknown.
    """
    own = dataset.period
    if own is None or seconds is None or same_rate(own, seconds):
        return dataset
    frame, period = dataset.frame, round(seconds * SECOND)
    outage = round(OUTAGE_PERIODS * max(own, seconds) * SECOND)
    stamps = micros(frame["time"])
    rows, ticks = [], []
    for batch in _batches_and_rest(dataset):
        # A clock that was set back starts a run of its own.
        for run in np.split(batch, np.flatnonzero(np.diff(stamps[batch]) < 0) + 1):
            laid = lay_ticks(stamps[run], period, outage, stamps[:0], frame.shape[1], close=False)
            until = np.minimum(laid.until, laid.stamps + round(own * SECOND / 4))
            rows.append(run[laid._replace(until=until).holding(stamps[run])])
            ticks.append(laid.stamps)
    order = np.argsort(np.concatenate(rows), kind="stable")
    resampled = frame.iloc[np.concatenate(rows)[order]].reset_index(drop=True)
    return dataset.with_frame(resampled.assign(time=times_like(np.concatenate(ticks)[order], frame["time"])))


def _batches_and_rest(dataset: Dataset) -> list[np.ndarray]:
    timed = dataset.frame["time"].notna().to_numpy()
    rest = timed.copy()
    runs = []
    for rows in dataset.batch_rows().values():
        rest[rows] = False
        runs.append(rows[timed[rows]])
    idle = np.flatnonzero(rest)
    return [run for run in runs + np.split(idle, np.flatnonzero(np.diff(idle) > 1) + 1) if len(run)]


class Grid:
    """The grid for a live feed. Times are seconds; every method gives the rows that it completed.

    Give readings in time order: one that comes late counts for the next row. `state()` is JSON.
    """

    def __init__(self, period: float, outage: float | None = None, state: Mapping[str, Any] | None = None) -> None:
        self._period = round(period * SECOND)
        self._outage = round((outage or OUTAGE_PERIODS * period) * SECOND)
        self._slack = slack_of(self._period)
        saved = state or {}
        self._tick: int | None = saved.get("tick")  # the next row's; None between stretches
        self._heard: int = saved.get("heard", 0)
        self._held: dict[str, Any] = dict(saved.get("held", {}))

    def push(self, time: float, values: Mapping[str, Any]) -> list[Row]:
        """Readings of one instant. None or NaN is bad quality: that tag is a gap until it is read again."""
        stamp = round(time * SECOND)
        rows = self.interrupt(time) if stamp - self._heard > self._outage else self._rows_until(stamp - self._slack - 1)
        if self._tick is None:
            self._tick = self._heard = stamp
        self._heard = max(self._heard, stamp)
        self._held.update({tag: None if value != value else value for tag, value in values.items()})
        return rows

    def advance(self, time: float) -> list[Row]:
        """The source vouches that it has delivered all up to `time` and that its values still hold."""
        if self._tick is None:
            return []
        stamp = round(time * SECOND)
        if stamp - self._heard > self._outage:
            return self.interrupt(time)
        self._heard = max(self._heard, stamp)
        return self._rows_until(stamp - self._slack)

    def flush(self) -> list[Row]:
        """Give the row of the newest readings now, for a source whose readings of an instant arrive together."""
        return self._rows_until(self._heard + self._slack)

    def interrupt(self, time: float) -> list[Row]:
        """Logging stopped, or the link was lost, at `time`."""
        rows = self._rows_until(min(self._heard - self._slack + self._period - 1, round(time * SECOND)))
        self._tick, self._held = None, {}
        return rows

    def state(self) -> dict[str, Any]:
        return {"tick": self._tick, "heard": self._heard, "held": dict(self._held)}

    def _rows_until(self, stamp: int) -> list[Row]:
        rows = []
        while self._tick is not None and self._tick <= stamp:
            rows.append((self._tick / SECOND, dict(self._held)))
            self._tick += self._period
        return rows
