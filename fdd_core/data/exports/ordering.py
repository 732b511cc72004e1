"""Rows into time order, one for each instant."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fdd_core.data.cells import Cells
from fdd_core.data.dataset import ROLES
from fdd_core.data.exports.report import Report
from fdd_core.data.exports.table import NAME, Table
from fdd_core.data.grid import Ticks
from fdd_core.data.times import DAY, SECOND
from fdd_core.errors import InputError


class RoleFound(InputError):
    """The whole table shows what its first lines did not: that a column names the tag, or the batch."""

    def __init__(self, column: str, role: str) -> None:
        super().__init__(
            f"Many rows share a time and differ in {column}, so that column names the tag, the unit or the batch. "
            "Give it that role."
        )
        self.column, self.role = column, role


def is_sparse(filled: np.ndarray, share: float) -> bool:
    """Whether at least this share of a tag's values is followed by a blank: it is not logged in every row."""
    count = np.count_nonzero(filled)
    alone = np.count_nonzero(filled[:-1] & ~filled[1:]) if 0 < count < 0.8 * len(filled) else 0
    return bool(alone and alone >= share * (count - filled[-1]))


def fill_labels(table: Table) -> None:
    """A batch, phase or tag name that is written on its first row only goes for the rows below it."""
    for role in (role for role in (*ROLES[1:], NAME) if role in table.cells):
        filled = table.cells[role].filled
        if is_sparse(filled, 1) and (role == NAME or not table.is_long):
            table.cells[role] = table.cells[role][np.maximum.accumulate(np.where(filled, np.arange(len(filled)), 0))]


def past_midnight(clock: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Times of day without a date go on counting in the next day."""
    times = pd.Series(clock)
    by = np.zeros(len(clock)) if groups is None else groups
    return clock + DAY * (times.groupby(by).diff() < -DAY / 2).groupby(by).cumsum().to_numpy()


def in_time_order(table: Table, stamps: np.ndarray, is_elapsed: bool, report: Report) -> np.ndarray:
    """Sorts the table and merges its repeats. Gives the stamps that go with it."""
    if (np.diff(stamps) > 0).all():
        return stamps
    batch = pd.factorize(table.cells["batch"].all_codes)[0] if "batch" in table.cells else np.zeros(len(stamps), int)
    order = np.argsort(stamps, kind="stable")
    if is_elapsed or _overlap(stamps, table.cells.get("batch")):
        order = order[np.argsort(batch[order], kind="stable")]
    repeated = (np.diff(stamps[order]) == 0) & (np.diff(batch[order]) == 0)
    earlier, later = order[:-1][repeated], order[1:][repeated]
    conflict = np.logical_or.reduce([cells.differs(earlier, later) for cells in table.cells.values()])
    if conflict.sum() >= max(2, len(stamps) / 20) and (column := _telling_apart(table, earlier, later, conflict)):
        is_run = is_elapsed and len(table.tags) > 2 and "batch" not in table.cells
        raise RoleFound(column, "batch" if is_run else "name")
    if is_elapsed and (conflict.any() or _restarts(table, stamps)):
        if not {"batch", "phase"} & set(table.cells) and (restarts := (np.diff(stamps) < 0).sum()):
            report.note(f"Times at which the elapsed time starts over: {restarts:,}. The rows keep the file's order.")
        return stamps  # a timer that starts over with each run or step says nothing of the order
    if (np.diff(stamps[order]) < 0).sum() < (np.diff(stamps) < 0).sum():
        report.note("Rows that were out of order are sorted by time.")
    stamps = stamps[order]
    if not np.array_equal(order, np.arange(len(order))):
        table.keep(order)
    if not repeated.any():
        return stamps
    starts = np.flatnonzero(np.r_[True, ~repeated])
    neighbours = (conflict & (abs(later - earlier) == 1)).sum()
    if neighbours >= max(3, len(stamps) / 5) and not (stamps % SECOND).any():
        report.note("Several rows share each time stamp, so they are spread evenly up to the next. None is lost.")
        return _spread(stamps, starts)
    if table.tags and conflict.sum() >= max(5, 0.45 * len(stamps)):
        raise InputError(
            f"{conflict.sum():,} of {len(stamps):,} rows repeat another row's time with other values, so this is "
            "several records in one. Say which column names the tag or the batch, or import each record by itself."
        )
    report.leave_out("repeating an earlier row's time (the later values count)", conflict.sum())
    report.leave_out("repeating an earlier row", (~conflict).sum())
    for key, cells in table.cells.items():
        last_filled = np.maximum.reduceat(np.where(cells.filled, np.arange(len(stamps)), 0), starts)
        table.cells[key] = cells[np.maximum(last_filled, starts)]
    table.rows = len(starts)
    return stamps[starts]


def _telling_apart(table: Table, earlier: np.ndarray, later: np.ndarray, conflict: np.ndarray) -> str | None:
    """The column of words or ids that differs wherever rows share a time."""
    tags = table.tags if len(table.tags) > 1 else []
    differing = [tag for tag in tags if table.cells[tag].differs(earlier, later)[conflict].all()]
    for tag in sorted(differing, key=lambda it: table.cells[it].numbers is not None):
        ids = table.cells[tag].floats
        if table.cells[tag].numbers is None:
            return tag
        if (ids == ids.round()).all() and 3 * len(np.unique(ids)) <= len(ids) and _is_id(table, tag):
            return tag
    return None


def _is_id(table: Table, tag: str) -> bool:
    """Unlike a counter of seconds, an id stays for many rows, or parts the other values into smoother lines."""
    ids = table.cells[tag].floats
    if np.count_nonzero(np.diff(ids)) == len(np.unique(ids)) - 1:
        return True
    others = pd.DataFrame({it: table.cells[it].floats[:10_000] for it in table.tags if it != tag})
    return bool((3 * others.groupby(ids[:10_000]).diff().abs().mean() < others.diff().abs().mean()).any())


def _restarts(table: Table, stamps: np.ndarray) -> bool:
    """Whether elapsed time mostly runs forward within batches, so that the file's own order is the true one."""
    steps = np.diff(stamps)
    if "batch" in table.cells:
        steps = steps[np.diff(table.cells["batch"].all_codes) == 0]
    return bool(0 < (steps < 0).sum() < 0.2 * len(steps))


def _spread(stamps: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Rows stamped more coarsely than they were sampled. The first and last stamps may have only part of theirs."""
    sizes = np.diff(starts, append=len(stamps))
    steps = np.diff(stamps[starts])
    coarse = 60 * SECOND if not (stamps % (60 * SECOND)).any() else SECOND
    resolution = int(np.quantile(steps[steps > 0], 0.25, method="lower")) if (steps > 0).any() else coarse
    usual = int(np.median(sizes[1:-1])) if len(sizes) > 2 else sizes.max()
    opens, closes = (np.r_[True, steps != resolution], np.r_[steps != resolution, True])
    slots = np.where(opens | closes, np.maximum(sizes, usual), sizes)
    skipped = np.where(opens & ~closes, slots - sizes, 0)
    place = np.arange(len(stamps)) - np.repeat(starts - skipped, sizes)
    return stamps + place * resolution // np.repeat(slots, sizes)


def _spans(stamps: np.ndarray, batch: Cells) -> pd.DataFrame:
    return pd.Series(stamps).groupby(batch.all_codes, sort=False).agg(["min", "max"])


def _overlap(stamps: np.ndarray, batch: Cells | None) -> bool:
    """Whether batches share stamps: they ran side by side, or each counts its own time."""
    if batch is None:
        return False
    pairs = pd.DataFrame({"time": stamps, "batch": batch.all_codes})[batch.all_codes >= 0]
    return bool(pairs.drop_duplicates()["time"].duplicated().any())


class Shifts(NamedTuple):
    """Batches moved to stretches of their own on the time axis, so that no value holds from one into another."""

    stops: np.ndarray  # the moved end of each batch but the last
    amounts: np.ndarray

    def undone(self, ticks: Ticks) -> np.ndarray:
        return ticks.stamps - self.amounts[np.searchsorted(self.stops, ticks.since)]


def batches_apart(stamps: np.ndarray, batch: Cells | None, always: bool) -> tuple[np.ndarray, Shifts]:
    if batch is None or not (always or _overlap(stamps, batch)):
        return stamps, Shifts(np.array([], np.int64), np.zeros(1, np.int64))
    spans = _spans(stamps, batch)
    ends = (spans["max"] - spans["min"] + 2 * DAY).cumsum()
    amounts = ends - DAY - spans["max"]
    moved = stamps + amounts.reindex(batch.all_codes).to_numpy()
    return moved, Shifts(ends.to_numpy()[:-1], amounts.to_numpy())
