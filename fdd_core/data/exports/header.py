"""From a file's first lines: where the names stand, where the data starts, and a sample of each column."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from fdd_core.data import numbers
from fdd_core.data.dataset import role_of
from fdd_core.data.exports.dialect import Dialect, dialect_of, kind_of
from fdd_core.data.exports.files import MAX_COLUMNS
from fdd_core.data.exports.names import (
    DESCRIPTION_LABEL,
    SUMMARY,
    UNITS_LABEL,
    name_score,
    named_from_above,
    names_of,
    told_apart,
    units_and_descriptions,
)
from fdd_core.data.exports.vocabulary import is_named
from fdd_core.data.profile import Profile
from fdd_core.data.times import kind_of_time
from fdd_core.errors import InputError

SAMPLE_CELLS = 6_000


class NoTable(InputError):
    """The text holds no rows of data."""


@dataclass
class Header:
    dialect: Dialect
    decimal: str | None  # None where the first lines hold whole numbers only
    line: int  # of the names, counted from 1; 0 where there are none
    lines: list[str]  # all that stands above the data
    labels: list[str]  # as written; empty for a column without a name
    columns: list[str]  # unique, and without their units
    units: dict[str, str]
    descriptions: dict[str, str]
    sample: dict[str, list[str]]  # each column's first cells

    @cached_property
    def kinds(self) -> dict[str, str]:
        """What each column holds, in the words of `kind_of`."""
        return {column: _kind(cells) for column, cells in self.sample.items()}

    def numbers(self, column: str) -> np.ndarray:
        return np.array([numbers.number_of(cell, self.decimal or ".")[0] for cell in self.sample[column]], float)


def _kind(cells: list[str]) -> str:
    kinds = Counter(kind_of(cell) for cell in cells if cell)
    return "time" if 2 * kinds["time"] > kinds.total() else "number" if kinds["number"] else "text" if kinds else ""


def read_header(lines: list[str], profile: Profile) -> Header:
    """A saved profile knows its columns, so they are found again below a title that has grown or shrunk."""
    if profile.header_line and profile.columns:
        with suppress(InputError):
            guessed = _read_header(lines, replace(profile, header_line=None))
            if set(profile.columns) == set(guessed.columns):
                return guessed
    return _read_header(lines, profile)


def _read_header(lines: list[str], profile: Profile) -> Header:
    if not any(line.strip(" \t,;\ufeff") for line in lines):
        raise NoTable("The file is empty. Export it again.")
    if re.match(r'(?i)\ufeff?\s*(<[?!]?(xml|html|doctype|table)|\[?\s*\{\s*")', " ".join(lines[:3])):
        raise InputError("The file holds JSON, XML or a web page, not a table. Export or save it as CSV or .xlsx.")
    dialect = dialect_of(lines, profile.separator)
    rows = dialect.split(dialect.plain("\n".join(lines)).split("\n"))
    rows = [(at, cells) for at, cells in rows if any(cells) or profile.header_line is None]
    if (width := max(len(cells) for _, cells in rows)) > MAX_COLUMNS:
        raise InputError(f"The file has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer tags.")
    rows = rows[: max(SAMPLE_CELLS // width, 40)]
    kinds = _column_kinds([cells for _, cells in rows if not _is_comment(cells)])
    start = _data_start(rows, kinds, profile.header_line)
    line, labels, extras = _names_row(rows[:start], kinds, profile.header_line)
    body = [cells for _, cells in rows[start:] if _is_data(cells, kinds)] or [cells for _, cells in rows[start:]]
    labels = _fitted(labels, body, line)
    columns, units = names_of(labels)
    sample = dict(zip(columns, map(list, zip_longest(*body, [""] * len(columns), fillvalue="")), strict=False))
    sample = {name: cells[:-1] for name, cells in sample.items()}
    units_row, descriptions = units_and_descriptions(extras, columns)
    decimal = profile.decimal or _decimal(sample, dialect.separator)
    above = lines[: rows[start][0]]
    return Header(dialect, decimal, line, above, labels, columns, units | units_row, descriptions, sample)


def _is_comment(cells: list[str]) -> bool:
    return bool(cells and re.match(r"#(?!\d+$)|//", cells[0])) and not numbers.means_no_value(cells[0])


def _column_kinds(rows: list[list[str]]) -> list[str]:
    """What each column holds, judged by the rows that are richest in values."""
    kinds = [[kind_of(cell) for cell in cells] for cells in rows]
    counts = [row.count("number") + row.count("time") for row in kinds]
    if not any(counts):
        raise NoTable("No rows of numbers were found. Check that the export holds data, and the separator.")
    enough = sorted(count for count in counts if count)[-max(1, sum(map(bool, counts)) // 2)]
    rich = [row for row, count in zip(kinds, counts, strict=True) if count >= enough]
    rich = rich[-max(3, len(rich) // 2) :]  # the first may be of a long preamble
    columns = [Counter(filter(None, column)) for column in zip_longest(*rich)]
    return [column.most_common(1)[0][0] if column else "" for column in columns]


def _is_data(cells: list[str], kinds: list[str]) -> bool:
    pairs = [(kind_of(cell), kind) for cell, kind in zip(cells, kinds, strict=False)]
    if "time" in kinds:
        captioned = _is_captioned(cells, kinds) and ("number", "number") not in pairs
        return ("time", "time") in pairs and not captioned
    if pairs[:1] == [("text", "number")] and not numbers.means_no_value(cells[0]):
        labelled = any(label.fullmatch(cells[0]) for label in (SUMMARY, UNITS_LABEL))
        if labelled or role_of(cells[0]) or sum(map(bool, cells)) <= 2:
            return False
    no_values = all(numbers.means_no_value(cell) for cell in cells if cell) and any(map(str.isalpha, cells))
    return (("number", "number") in pairs or no_values) and 2 * len(cells) > len(kinds)


def _is_names(cells: list[str], kinds: list[str]) -> bool:
    return not _is_data(cells, kinds) and 3 * sum(map(bool, cells)) >= sum(map(bool, kinds)) and any(cells)


def _data_start(rows: list[tuple[int, list[str]]], kinds: list[str], header_line: int | None) -> int:
    is_data = [_is_data(cells, kinds) and at >= (header_line or 0) for at, cells in rows]
    if header_line is None and rows[0][1] == [str(n) for n in range(len(kinds))] and len(rows) > 1:
        is_data[0] = False  # columns that are merely numbered
    if not any(is_data):
        raise NoTable("No rows of data were found below the column names. Check the header line and the separator.")
    first = is_data.index(True)
    if header_line is not None:
        return first
    # A line above the table may look like data ("Start,2024-03-04"), but then better names follow it.
    for start in range(first + 1, min(len(rows), first + 50)):
        between = [cells for _, cells in rows[first:start]]
        if (plain := sum(is_data[at] and not _is_captioned(rows[at][1], kinds) for at in range(first, start))) > 3:
            break
        if is_data[start] and not is_data[start - 1] and not _is_captioned(rows[start][1], kinds):
            best_above = max((name_score(cells) for _, cells in rows[: first if plain else 0]), default=(0, False))
            if any(_is_names(it, kinds) and name_score(it) > best_above and _has_no_values(it) for it in between):
                return start
    return first


def _is_captioned(cells: list[str], kinds: list[str]) -> bool:
    """Whether words stand where the data's first value would."""
    first = cells[0] if cells else ""
    return kinds[0] in ("number", "time") and kind_of(first) == "text" and not numbers.means_no_value(first)


def _has_no_values(cells: list[str]) -> bool:
    return all(kind_of(cell) in ("text", "") for cell in cells) and sum(map(bool, cells)) > 1


def _names_row(
    above: list[tuple[int, list[str]]], kinds: list[str], header_line: int | None
) -> tuple[int, list[str], list[list[str]]]:
    """The line of the names, the names, and the other rows that may say something of each column."""
    if header_line == 0:
        return 0, [], []
    width = max(i for i, kind in enumerate(kinds) if kind) + 1
    fitting = [(at, cells) for at, cells in above if any(cells) and len(cells) >= min(width, max(2, width - 1))]
    fitting = fitting or [(at, cells) for at, cells in above[-1:] if _is_names(cells, kinds)]
    candidates = [row for row in fitting if not _is_comment(row[1])]
    if not candidates:
        candidates = [(at, [cells[0].lstrip("#/ ") or cells[0], *cells[1:]]) for at, cells in fitting[-1:]]
    if header_line:
        given = [(at, cells) for at, cells in above if at + 1 == header_line]
        if not given:
            raise InputError(f"Line {header_line} holds no column names. Choose another header line.")
        candidates = sorted({**dict(candidates), **dict(given)}.items())
    if not candidates:
        return 0, [], []
    last_blank = max((at for at, cells in above if not any(cells) and at < candidates[-1][0]), default=-1)

    def merit(row: tuple[int, list[str]]) -> tuple[int, ...]:
        at, cells = row
        names_time = any(role_of(it) == "time" or is_named(it, "time") for it in cells) and not any(
            map(kind_of_time, cells)
        )
        return (
            at + 1 == header_line,
            _is_names(cells, kinds),
            names_time and 2 * sum(map(bool, cells)) > width,
            *name_score(cells),
            at > last_blank,
            not any(" " in cell for cell in cells),  # tag names rather than their descriptions
        )

    at, labels = max(candidates, key=merit)
    labelled = (UNITS_LABEL, DESCRIPTION_LABEL)
    extras = [it for line, it in candidates if line > at or any(label.fullmatch(it[0]) for label in labelled)]
    higher = [it for line, it in candidates if line < at]
    return at + 1, told_apart(named_from_above(labels, higher, kinds), higher), extras


def _fitted(labels: list[str], body: list[list[str]], line: int) -> list[str]:
    """As many labels as the rows have cells."""
    widths = sorted(max(i for i, cell in enumerate(["-", *cells]) if cell) for cells in body)
    named = max(i for i, label in enumerate(["-", *labels]) if label)
    if labels[:1] != [""] and named > widths[-1] == sum(map(bool, labels)):
        return [label for label in labels if label]  # names that were lined up with extra tabs
    if line and all(labels) and widths[len(widths) // 2] > len(labels):
        if widths[-1] == len(labels) + 1 and kind_of(body[0][0]) == "time" and role_of(labels[0]) != "time":
            return ["", *labels]
        if widths[-1] == len(labels) + 1 and list(map(kind_of_time, body[0][:2])) == ["date", "clock"]:
            return [labels[0], "", *labels[1:]]  # the separator also stands between the date and the time
        raise InputError(
            f"Line {line} names {len(labels)} columns, but the rows below have {widths[-1]} cells. Check the header "
            "line and the separator; with commas as separators, decimal commas must be in quotes."
        )
    width = max(named, widths[-1] if not line or not all(labels) else 0)
    return (labels + [""] * width)[:width]


def _decimal(sample: dict[str, list[str]], separator: str) -> str | None:
    cells = [cell for column in sample.values() for cell in column if kind_of(cell) == "number"]
    shown = Counter(filter(None, map(numbers.mark_shown_by, cells)))
    if len(shown) == 1:
        return next(iter(shown))
    unclear = [
        it for it in sample.values() if any(map(numbers.is_ambiguous, it)) and not any(map(numbers.mark_shown_by, it))
    ]
    if not unclear:
        return shown.most_common(1)[0][0] if shown else None
    cell = next(filter(numbers.is_ambiguous, unclear[0]))
    if shown:
        raise numbers.ask_for_decimal(cell)
    # Semicolons go with decimal commas, unless whole numbers beside 1,002 hint at thousands.
    if separator == ";" and "," in cell and not any(it.isdigit() for column in unclear for it in column):
        return ","
    if "," in cell or separator == ";":
        raise numbers.ask_for_decimal(cell)
    return "."
