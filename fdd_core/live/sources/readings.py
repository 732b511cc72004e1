"""From the parsed lines of files to a delivery: their clock, their order, and values that hold."""

from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from fdd_core.data.dataset import ROLES
from fdd_core.data.exports.lines import Line
from fdd_core.data.exports.ordering import is_sparse
from fdd_core.live.sources.base import EVERY_TAG, Delivery, Observation

_EPOCH = datetime(1970, 1, 1)
_ROWS_TO_GUESS_FROM = 10
_SPARSE = 0.6


class Reading(NamedTuple):
    line: Line
    is_row: bool  # a whole sample, rather than some tags' values


def on_this_machine(wall: float, latest: float) -> float:
    """A time without a zone is the server's. Of the hour that repeats in autumn, the second follows the first."""
    moment = _EPOCH + timedelta(seconds=wall)
    first = moment.timestamp()
    return moment.replace(fold=1).timestamp() if first < latest - 900 else first


def in_order(readings: list[Reading]) -> list[Reading]:
    """By time; but the rows of a batch stay together, even where batches share their stamps."""
    if any(reading.line.time is None for reading in readings):
        return readings
    together = groupby(readings, lambda it: it.line.values.get("batch") if it.is_row else None)
    runs = [sorted(run, key=lambda it: it.line.time or 0) for _, run in together]
    return [reading for run in sorted(runs, key=lambda run: run[0].line.time or 0) for reading in run]


def delivery_of(readings: list[Reading], cursor: dict[str, Any], age: float, more: bool) -> Delivery:
    rows, observations = [], []
    for (at, values, stopped), is_row in readings:
        if is_row:
            rows.append((at, values))
        else:
            changes = {EVERY_TAG: None} if stopped else values
            observations += [Observation(at or 0, tag, value) for tag, value in changes.items()]
    return Delivery(observations, cursor, more=more, rows=rows, age=age)


def logged_on_change(readings: list[Reading]) -> list[str] | None:
    """The columns that are mostly blank, as an import judges it. None while there are too few rows to tell."""
    rows = [line.values for line, is_row in readings[:10_000] if is_row and line.time is not None]
    if len(rows) < _ROWS_TO_GUESS_FROM:
        return None
    tags = sorted(set().union(*rows) - set(ROLES))
    return [tag for tag in tags if is_sparse(np.array([tag in row for row in rows]), _SPARSE)]


def hold(readings: list[Reading], held: dict[str, Any]) -> dict[str, Any]:
    """Fill the blank cells of the tags in `held` with the value before, and give their last values."""
    for line, is_row in readings if held else ():
        if is_row:
            held = {tag: line.values.setdefault(tag, value) for tag, value in held.items()}
    return held
