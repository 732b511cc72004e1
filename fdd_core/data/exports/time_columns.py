"""Which columns hold the time, and in what format."""

import re
from itertools import takewhile

import numpy as np
import pandas as pd

from fdd_core.data import times
from fdd_core.data.dataset import ROLES, role_of
from fdd_core.data.exports.header import Header
from fdd_core.data.exports.vocabulary import is_named
from fdd_core.errors import InputError


def candidates(header: Header, given: dict[str, str]) -> list[str]:
    """Every column of times; failing any, a year beside its month and day, or a batch's age."""
    free = [column for column in header.columns if column not in given]
    found = [it for it in header.columns if given.get(it) == "time" or it in free and _is_time(it, header)]
    if not found and _part("month", header, free) and _part("day", header, free):
        found = _part("year", header, free)
    return found or [column for column in free if _is_age(column, header)]


def format_of(column: str, header: Header) -> str:
    """One of times.FORMATS."""
    if header.kinds[column] == "number" and not is_named(column, "year"):
        return times.format_of_numbers(header.numbers(column), named_date=bool(re.search("(?i)dat[eu]", column)))
    return "clock" if _holds(column, header) == "clock" else "text"


def is_elapsed(column: str, header: Header) -> bool:
    return format_of(column, header) in ("elapsed", "clock")


def is_paired(header: Header, timelike: list[str], given: dict[str, str]) -> bool:
    """Time columns of one kind that recur at an even spacing, each beside its values."""
    spacing = set(np.diff([header.columns.index(column) for column in timelike]))
    evenly = len(spacing) == 1 and 2 <= min(spacing) <= 4 and len(header.columns) <= (len(timelike) + 1) * min(spacing)
    alike = len({_holds(column, header) for column in timelike if header.kinds[column]}) <= 1
    stamps = [list(filter(None, header.sample[column])) for column in timelike]
    running = all(len(set(own)) >= 0.8 * len(own) for own in stamps)  # unlike a batch's start time
    return list(given.values()).count("time") > 1 or evenly and alike and running


def roles_of(header: Header, timelike: list[str], given: dict[str, str]) -> dict[str, str]:
    """One time column, with those that complete it: a time of day, or hours, minutes and so on. Others are left out."""
    if not timelike:
        return {}
    holds = {column: _holds(column, header) for column in timelike}
    clocks = [column for column in timelike if holds[column] == "clock" or _is_numeric_clock(column, header)]
    batches = next((cells for it, cells in header.sample.items() if role_of(it) == "batch"), None)
    batches = batches or [""] * len(header.sample[timelike[0]])

    def merit(column: str) -> tuple[bool, ...]:
        varies = len(set(zip(batches, header.sample[column], strict=True))) > len(set(batches))  # unlike a start time
        whole = holds[column] == "date and time" and varies or holds[column] == "date" and bool(clocks)
        named = role_of(column) == "time" or is_named(column, "time")
        return given.get(column) == "time", whole, format_of(column, header) in times.NUMBER_FORMATS, varies, named

    best = max(timelike, key=merit)
    roles = dict.fromkeys(timelike, "ignore") | {best: "time"}
    at_midnight = all(re.search(r"\b(00:00(:00)?|12:00:00 AM)$", cell) for cell in header.sample[best] if cell)
    lacks_clock = holds[best] == "date" or holds[best] == "date and time" and at_midnight
    if lacks_clock and clocks:
        roles[clocks[0]] = "clock"
    free = [column for column in header.columns if column not in given and roles.get(column, "ignore") == "ignore"]
    repeats = len(set(header.sample[best])) < len(header.sample[best])  # in a table of days, hours are a tag
    words = ["month", "day"] * is_named(best, "year")
    if lacks_clock and repeats and not clocks:
        words += ["hour", "minute", "second"] if _part("hour", header, free) else ["second"]
    for found in takewhile(bool, (_part(word, header, free) for word in words)):
        roles[found[0]] = "part"
    roles |= {it: "part" for it in free if clocks and set(map(str.upper, header.sample[it])) <= {"AM", "PM"}}
    last = max(header.columns.index(column) for column, role in roles.items() if role != "ignore")
    if not any(re.search(r":\d\d:\d\d[.,:]0*[1-9]", cell) for cell in header.sample[header.columns[last]]):
        beside = [column for column in header.columns[last + 1 : last + 2] if column in free]
        roles |= dict.fromkeys(_part("millisecond", header, beside), "part")
    return roles


def order_by_witness(column: str, timelike: list[str], header: Header) -> bool | None:
    """A second time column, of numbers, shows whether the day comes first."""
    stamps = None
    for witness in timelike:
        if (found := format_of(witness, header)) in times.NUMBER_FORMATS:
            stamps = stamps or times.stamps_of(pd.Series(header.sample[column]), "text")
            truth = times.stamps_of(pd.Series(header.numbers(witness)), found).day_first.astype(float)
            near = [it for it in (True, False) if np.median(abs(stamps.read(it) - truth)) < times.DAY]
            if len(near) == 1:
                return near[0]
    return None


def _is_time(column: str, header: Header) -> bool:
    kind = header.kinds[column]
    if role_of(column) in ROLES[1:]:
        return False
    if kind == "number":
        if role_of(column) == "time" or is_named(column, "time") and column not in ("TS", "Ts"):
            return True
        unnamed_first = header.columns[0] == column and not header.labels[0]
        hinted = unnamed_first or re.search(r"(?i)time|date|zeit|clock|stamp|^ts?$", column)
        return bool(hinted) and format_of(column, header) != "elapsed"
    if kind == "text" and "time" not in header.kinds.values():
        example = next(filter(None, header.sample[column]))
        if role_of(column) == "time" or re.search(r"\d\d:\d\d", example) or is_named(column, "time"):
            raise InputError(
                f"The time {example!r} in column {column} cannot be read. Export times in full, like "
                "2024-03-04 11:55:00, or leave the column out."
            )
    return kind == "time" or kind == "" and bool(re.search(r"(?i)\b(time|timestamp|zeit)$", column))


def _is_age(column: str, header: Header) -> bool:
    """Named so and counting up evenly, unlike a residence time."""
    if header.kinds[column] != "number" or not column.strip("#") or not is_named(column, "age") or column == "T":
        return False
    values = header.numbers(column)
    steps = np.diff(values)
    if len(steps) < 2 or not (step := np.median(steps)) > 0:
        return False
    return bool(
        np.mean(abs(steps / step - 1) < 0.2) > 0.8 and values[0] <= 2 * step or column == "t" and steps.min() > 0
    )


def _holds(column: str, header: Header) -> str | None:
    """ "date and time", "date" or "clock"; None for elapsed time."""
    if is_named(column, "year"):
        return "date"
    if header.kinds[column] == "number":
        values = np.nan_to_num(header.numbers(column))
        if (time_format := format_of(column, header)) == "elapsed":
            return None
        is_date = not (values % 1).any() if time_format == "excel" else time_format == "text" and values.max() < 1e8
        return "date" if is_date else "date and time"
    kinds = set(map(times.kind_of_time, header.sample[column]))
    return next((kind for kind in ("date and time", "date", "clock") if kind in kinds), None)


def _is_numeric_clock(column: str, header: Header) -> bool:
    """A fraction of a day, or 115500 for 11:55:00."""
    if header.kinds[column] != "number" or column in header.units or re.search("(?i)elapsed|batch", column):
        return False
    values = np.nan_to_num(header.numbers(column))
    digits = all(re.fullmatch(r"([01]?\d|2[0-3])?([0-5]?\d){1,2}", cell) for cell in header.sample[column] if cell)
    in_full = digits and max(map(len, header.sample[column])) > 4 and (values % 100 < 60).all()
    return bool(in_full and (values % 10_000 < 6000).all() or values.min() >= 0 and 0 < values.max() < 1)


def _part(word: str, header: Header, free: list[str]) -> list[str]:
    """The first column that is named so and holds such numbers, if there is one."""
    least, most = {"year": (1970, 2100), "month": (1, 12), "day": (1, 31), "hour": (0, 24)}.get(word, (0, 60))
    most = {"second": 86_400, "millisecond": 999}.get(word, most)
    for column in (it for it in free if is_named(it, word) and header.kinds[it] == "number"):
        values = header.numbers(column)
        if least <= values.min() <= values.max() <= most and (word == "second" or not (values % 1).any()):
            return [column]
    return []
