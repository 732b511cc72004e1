"""From the parsed lines of files to a delivery: their clock and their order."""

from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from fdd_core.data.exports.lines import Line
from fdd_core.live.sources.base import EVERY_TAG, NEW_RECORD, Delivery, Observation

_EPOCH = datetime(1970, 1, 1)


class Reading(NamedTuple):
    line: Line
    is_row: bool  # a whole sample, rather than some tags' values


BREAK = Reading(Line(None, NEW_RECORD), is_row=True)


def on_this_machine(wall: float, latest: float) -> float:
    """A time without a zone is the server's. Of the hour that repeats in autumn, the second follows the first."""
    moment = _EPOCH + timedelta(seconds=wall)
    first = moment.timestamp()
    return moment.replace(fold=1).timestamp() if first < latest - 900 else first


def in_order(readings: list[Reading]) -> list[Reading]:
    """By time, between BREAKs; but the rows of a batch stay together, even where batches share their stamps."""
    return [it for _, part in groupby(readings, lambda it: it is BREAK) for it in _by_time(list(part))]


def _by_time(readings: list[Reading]) -> list[Reading]:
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
