"""The lines below the header, a block at a time, into a Table of one of two shapes: wide or long."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.data.cells import Cells
from fdd_core.data.dataset import ROLES
from fdd_core.data.exports.blocks import parse_block
from fdd_core.data.exports.captions import caption_of
from fdd_core.data.exports.dialect import kind_of
from fdd_core.data.exports.header import Header
from fdd_core.data.exports.names import SUMMARY, names_of
from fdd_core.data.exports.report import Report
from fdd_core.data.exports.roles import Plan
from fdd_core.data.exports.table import CAPTION, DETAIL, NAME, QUALITY, UNIT, VALUE, Table
from fdd_core.data.exports.vocabulary import is_named
from fdd_core.data.times import DAY, HOUR, SECOND, Stamps, stamps_of
from fdd_core.errors import InputError

_TEXT_ROLES = ("clock", "batch", "phase", "mode", "name", "unit", "detail", "state")
_MIDNIGHT = re.compile(r"[ T](00:00(:00)?|12:00:00 AM)$")
_PART_SIZES = {"hour": HOUR, "minute": 60 * SECOND, "second": SECOND, "millisecond": 1000}


class Body:
    """Reads the blocks of one file in order. A header that comes again may name other columns."""

    def __init__(self, header: Header, plan: Plan, report: Report) -> None:
        self.header, self.plan, self.report = header, plan, report
        self.columns = header.columns
        self.untimed: list[str] = []  # the time cells of rows that were left out although they look like data
        labels = dict(zip(header.columns, header.labels, strict=True))
        self._landmark = next(filter(None, (labels[it] for it in [*plan.having("time"), *header.columns])), "\0")
        above = header.dialect.plain("\n".join(header.lines)).split("\n")
        self._above = {line for line in above if line.strip()}
        titles = map(caption_of, above[: max(header.line - 1, 0)])
        self.caption_key, self._caption = max(titles, key=lambda it: bool(it[0]), default=("", ""))
        self._date = ""  # the last one, where it is written on a day's first row only

    def tables(self, block: str) -> Iterator[Table]:
        for section in self._sections(self._without_broken_end(block)):
            if not section.isspace() and section:
                for table in self.from_columns(self._frame(section)):
                    table.cells |= {CAPTION: Cells.repeated(self._caption, table.rows)} if self._caption else {}
                    yield table

    def _without_broken_end(self, block: str) -> str:
        """A file that was copied while being written ends in the middle of a row, perhaps of a number."""
        if block.endswith("\n") or len(lines := block.rsplit("\n", 3)) < 4:
            return block
        *whole, last = (line.count(self.header.dialect.separator) for line in lines[1:])
        if self.header.dialect.separator == " " or last >= min(whole) or not lines[-1][:1].isdigit():
            return block
        self.report.leave_out("being cut short at the end of the file", 1)
        return block.removesuffix(lines[-1])

    def tables_of_few(self, lines: str) -> Iterator[Table]:
        """The same for the few lines of a live file, for which starting the fast parser costs more than it saves."""
        self.untimed.clear()
        for section in self._sections(lines):
            rows = [cells for _, cells in self.header.dialect.split(section.split("\n")) if any(cells)]
            whole = [row for row in rows if not any(row[len(self.columns) :]) or self._runs_on(row)]
            self.report.leave_out("with more cells than the header", len(rows) - len(whole))
            if whole:
                grid = np.array([(row + [""] * len(self.columns))[: len(self.columns)] for row in whole], object)
                yield from self.from_columns(dict(zip(self.columns, grid.T, strict=True)))

    def _runs_on(self, row: list[str]) -> bool:
        return is_named(self.columns[-1], "remark") and kind_of(row[len(self.columns) - 1]) == "text"

    def from_columns(self, frame: Mapping[str, Any] | pd.DataFrame) -> Iterator[Table]:
        plan, rows = self.plan, len(frame[self.columns[0]])
        default = {"wide": "tag", "long": "detail"}.get(plan.layout, "ignore")
        roles = {column: plan.roles.get(column, default) for column in self.columns}
        cells = {
            column: self._cells(frame[column], role)
            for column, role in roles.items()
            if role not in ("time", "clock", "part", "ignore")
        }
        keys = {role: role for role in ROLES[1:]} | {"unit": UNIT}
        shared = {keys[role]: cells[column] for column, role in roles.items() if role in keys}
        values = [column for column, role in roles.items() if role in ("tag", "state", "value")]
        times = [column for column, role in roles.items() if role == "time"]
        if plan.layout == "pairs":
            for column in (it for it in values if plan.times[it] in roles):
                own = {plan.tags[column]: cells[column]} | self._quality(column, plan.tags[column], cells)
                yield from self._timed(Table(rows, None, own | shared), frame, plan.times[column]).melted()
            self.report.rows_read += rows
            return
        if plan.layout == "wide":
            for column in values:
                tag = plan.tags.get(column, column)
                shared |= {tag: cells[column]} | self._quality(column, tag, cells)
            parts = [shared]
        else:
            shared |= {DETAIL + column: cells[column] for column, role in roles.items() if role == "detail"}
            parts = self._long_parts(roles, cells, values, shared)
        for position, part in enumerate(parts):
            table = Table(rows, None, part)
            table = self._timed(table, frame, times[0]) if times else self._untimed(table, frame[self.columns[0]])
            self.report.rows_read += 0 if position else table.rows
            yield table

    def _cells(self, column: Any, role: str) -> Cells:
        if role in ROLES:
            return Cells.of_text(column).as_labels()
        return Cells.of_text(column) if role in _TEXT_ROLES else Cells.of(column, self.header.decimal)

    def _quality(self, column: str, key: str, cells: dict[str, Cells]) -> dict[str, Cells]:
        quality = self.plan.qualities.get(column, "")
        return {QUALITY + key: cells[quality]} if quality in cells else {}

    def _long_parts(
        self, roles: dict[str, str], cells: dict[str, Cells], values: list[str], shared: dict[str, Cells]
    ) -> list[dict[str, Cells]]:
        """Columns called value are one value, by type; each other column of numbers is a tag of every name."""
        name = joined([cells[column] for column, role in roles.items() if role == "name"] or [None])
        typed = [column for column in values if roles[column] == "value"]
        parts = [{NAME: name, VALUE: _first_filled([cells[it] for it in typed])}] if typed else []
        for column in values if not typed else ():
            parts.append({NAME: joined([name, Cells.repeated(column, len(name))]), VALUE: cells[column]})
        return [part | shared | self._quality(values[0], VALUE, cells) for part in parts]

    def _timed(self, table: Table, frame: Any, column: str) -> Table:
        table.stamps = self._stamps(frame[column], frame)
        valid = table.stamps.valid
        if table.stamps.is_elapsed and not table.is_long:
            valid &= ~_starting_with(frame[self.columns[0]], SUMMARY.fullmatch)  # a total of times is a number too
        if not valid.all():
            filled = np.logical_or.reduce([cells.filled for cells in table.cells.values()])
            self.report.leave_out("without a time", (filled & ~valid).sum())
            lost = pd.Series(frame[column])[filled & ~valid].astype("str").fillna("")
            self.untimed += lost[lost.str.match(r"[0-9]|$")].tolist()
            table.keep(valid)
        return table

    def _stamps(self, time: Any, frame: Any) -> Stamps:
        """The time column, completed by a time of day or by columns of months, days, hours and so on."""
        time_format, decimal, shift = self.plan.time_format or "text", self.header.decimal, np.zeros(())
        if missing := [column for column in self.plan.having("clock", "part") if column not in self.columns]:
            raise InputError(f"A repeated header lacks the column {missing[0]}. Export the tables as separate files.")
        halves = [column for column in self.plan.having("part") if self.header.kinds[column] == "text"]  # AM or PM
        for column in (it for it in self.plan.having("part") if it not in halves):
            part = Cells.of(pd.Series(frame[column]), decimal).floats
            if size := next((size for word, size in _PART_SIZES.items() if is_named(column, word)), 0):
                shift = shift + (part if size > SECOND else np.nan_to_num(part)) * size
            else:
                time = pd.Series(time).astype("str") + "-" + pd.Series(part).astype("str").str.removesuffix(".0")
        for column in self.plan.having("clock"):
            time = self._dates(time)
            clock = _spaced(frame[column], frame[halves[0]]) if halves else frame[column]
            if self.header.kinds[column] == "number":
                shift = shift + _time_of_day(Cells.of(pd.Series(clock), decimal).floats)
            elif time_format == "text":
                time = _spaced(time, clock)
            else:
                read = stamps_of(clock, "clock")
                shift = shift + np.where(read.valid, read.day_first, np.nan)
        stamps = stamps_of(time, time_format, decimal)
        return stamps.later_by(shift) if shift.ndim else stamps

    def _dates(self, column: Any) -> Any:
        """Each row's date, without a midnight after it. A row that has none has that of the row above."""
        cells = Cells.of_text(column)
        above = np.maximum.accumulate(np.where(cells.filled, np.arange(len(cells)), -1))
        codes = np.where(above < 0, -1, cells.all_codes[above])
        dates = [*(_MIDNIGHT.sub("", text) for text in cells.texts), self._date]
        self._date = dates[codes[-1]] if len(codes) else self._date
        if isinstance(column, np.ndarray):
            return np.array(dates, object)[codes]
        return pd.Series(pd.array(dates, "str").take(codes), column.index)

    def _untimed(self, table: Table, first: Any) -> Table:
        filled = np.sum([cells.filled for cells in table.cells.values()], axis=0)
        remarks = _starting_with(first, SUMMARY.fullmatch)
        if self.plan.roles.get(self.columns[0]) == "ignore" and self.header.kinds.get(self.columns[0]) == "number":
            remarks |= _starting_with(first, lambda text: kind_of(text) == "text")  # a limit among numbered samples
        if len(table.cells) > 2:  # a line of words under the table, such as "End of report"
            remarks |= (filled == 1) & _starting_with(first, lambda text: " " in text)
        self.report.leave_out("being totals or remarks", (remarks & (filled > 0)).sum())
        keep = (filled > 0) & ~remarks
        if first.dtype.kind in "fiu":
            keep |= ~np.isnan(np.asarray(first, float))  # a numbered sample, although every tag is a gap
        table.keep(keep)
        return table

    def _sections(self, block: str) -> Iterator[str]:
        """The block without comments and repeated headers, in a piece for each set of columns."""
        block = self.header.dialect.plain(block.rstrip("\0\x1a"))
        # Looking for one character is many times quicker than for a word.
        repeats = all(letter in block for letter in self._landmark) and self._landmark in block
        captioned = self._caption and any(caption_of(line)[0] for line in block[-2000:].split("\n"))
        if not (repeats or captioned or "#" in block or "`" in block):
            yield block
            return
        kept: list[str] = []
        for line in block.split("\n"):
            if self._caption and (caption := caption_of(line))[0] == self.caption_key:
                yield "\n".join(kept)
                kept, self._caption = [], caption[1]
                continue
            suspect = self._landmark in line or line.startswith(("#", "```"))
            if not suspect and line not in self._above:
                kept.append(line)
                continue
            cells = self.header.dialect.split([line])[0][1]
            if self._landmark in cells and not any(kind_of(cell) in ("time", "number") for cell in cells):
                yield "\n".join(kept)
                kept, self.columns = [], self._named_again(cells)
            elif line not in self._above and not self._is_remark(line, cells):
                kept.append(line)
        yield "\n".join(kept)

    def _named_again(self, labels: list[str]) -> list[str]:
        while not labels[-1] and len(labels) > len(self.header.labels):
            labels.pop()
        columns, units = names_of(labels)
        for column, unit in units.items():
            if (first := self.header.units.get(column, unit)) != unit:
                raise InputError(f"{column} is in {first} and further down in {unit}. Export it in one unit.")
        return self.header.columns if labels == self.header.labels else columns

    def _is_remark(self, line: str, cells: list[str]) -> bool:
        has_values = len(cells) > 1 and any(kind_of(cell) == "number" for cell in cells[1:])
        return line.startswith(("#", "```")) and (not has_values or bool(re.match(r"#\s|#group", line)))

    def _frame(self, text: str) -> pd.DataFrame:
        as_text = self.plan.having(*_TEXT_ROLES, *(["time"] if self.plan.time_format in ("text", "clock") else []))
        may_be_ragged = self.plan.layout == "pairs"  # each tag's readings end where they will
        return parse_block(text, self.columns, as_text, self.header, self.report, may_be_ragged)


def _spaced(first: Any, second: Any) -> Any:
    """Two columns as one text."""
    first, second = (it if isinstance(it, np.ndarray) else it.astype("str") for it in (first, second))
    return first + " " + second


def _time_of_day(numbers: np.ndarray) -> np.ndarray:
    """In microseconds, from a fraction of a day or from digits such as 115500."""
    from_digits = numbers // 10_000 * 3600 + numbers // 100 % 100 * 60 + numbers % 100
    return np.where(numbers < 1, np.round(numbers * DAY / SECOND), from_digits) * SECOND


def _starting_with(first: Any, is_wanted: Callable[[str], Any]) -> np.ndarray:
    """The rows whose first cell is such a text."""
    if first.dtype.kind in "fiub":
        return np.zeros(len(first), bool)
    words = Cells.of_text(first)
    return np.array([*(bool(is_wanted(text)) for text in words.texts), False])[words.all_codes]


def joined(parts: Sequence[Cells | None]) -> Cells:
    """Names made of several columns, such as R1.Temperature."""
    if parts[0] is None:
        raise InputError("A repeated header lacks the column of tag names. Export the tables as separate files.")
    whole = parts[0]
    for part in filter(None, parts[1:]):
        codes, pairs = pd.factorize((whole.all_codes.astype(np.int64) + 1) * (len(part.texts) + 1) + part.all_codes + 1)
        left, right = ["", *whole.texts], ["", *part.texts]
        names = [".".join(filter(None, (left[it // len(right)], right[it % len(right)]))) for it in pairs]
        whole = Cells.of_text(np.array(names, object))[codes]
    return whole


def _first_filled(columns: list[Cells]) -> Cells:
    if len(columns) == 1:
        return columns[0]
    usable = [cells.filled & ~cells.null for cells in columns]
    return Cells.stack(columns)[np.argmax(usable, axis=0) * len(columns[0]) + np.arange(len(columns[0]))]
