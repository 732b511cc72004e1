"""The lines below the header, a block at a time, into a Table of one of two shapes: wide or long."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.data.cells import Cells
from fdd_core.data.dataset import ROLES
from fdd_core.data.exports.header import SUMMARY, Header, kind_of, names_of, split
from fdd_core.data.exports.report import Report
from fdd_core.data.exports.roles import Plan
from fdd_core.data.times import Stamps, stamps_of
from fdd_core.errors import InputError

# Keys of a Table's cells that are no tags. A NUL cannot start a name.
NAME, VALUE, UNIT, FILE = "\0name", "\0value", "\0unit", "\0file"
QUALITY, DETAIL = "\0quality ", "\0detail "  # followed by the value's key, or by the column
_TEXT_ROLES = ("clock", "batch", "phase", "mode", "name", "unit", "detail", "state")
_SPARE_CELLS = 64  # how far a row may overrun the header before the block is refused unread
_MAX_BLOCK_CELLS = 10**8


@dataclass
class Table:
    """Wide: a key per tag and label. Long: NAME and VALUE, and the labels."""

    rows: int
    stamps: Stamps | None
    cells: dict[str, Cells] = field(default_factory=dict)

    @classmethod
    def stack(cls, tables: Sequence["Table"]) -> "Table":
        """One under another. It empties them as it goes, so that the data is never in memory twice."""
        timed = [table.stamps for table in tables if table.stamps is not None]
        if 0 < len(timed) < len(tables):
            raise InputError("Some of the files have a time column and others have none. Import them apart.")
        stacked = cls(sum(table.rows for table in tables), Stamps.stack(timed) if timed else None)
        del timed
        for table in tables:
            table.stamps = None
        for key in dict.fromkeys(key for table in tables for key in table.cells):
            stacked.cells[key] = Cells.stack([table.cells.pop(key, table.rows) for table in tables])
        return stacked

    def keep(self, rows: np.ndarray) -> None:
        """Keep these rows only: a mask, or positions in a new order."""
        if rows.dtype == bool and rows.all():
            return
        self.rows = int(rows.sum()) if rows.dtype == bool else len(rows)
        self.stamps = None if self.stamps is None else self.stamps[rows]
        for key in self.cells:
            self.cells[key] = self.cells[key][rows]

    @property
    def is_long(self) -> bool:
        return NAME in self.cells

    @property
    def tags(self) -> list[str]:
        return [key for key in self.cells if not key.startswith("\0") and key not in ROLES]

    def melted(self) -> list["Table"]:
        """A wide table as a long one per tag."""
        shared = {key: cells for key, cells in self.cells.items() if key in (*ROLES, FILE)}
        tables = []
        for tag in self.tags:
            cells = {NAME: Cells.repeated(tag, self.rows), VALUE: self.cells[tag], **shared}
            extras = {QUALITY + VALUE: QUALITY + tag, UNIT: UNIT}
            cells |= {key: self.cells[own] for key, own in extras.items() if own in self.cells}
            tables.append(Table(self.rows, self.stamps, cells))
            tables[-1].keep(self.cells[tag].filled)
        return tables


class Body:
    """Reads the blocks of one file in order. A header that comes again may name other columns."""

    def __init__(self, header: Header, plan: Plan, report: Report) -> None:
        self.header, self.plan, self.report = header, plan, report
        self.columns = header.columns
        labels = dict(zip(header.columns, header.labels, strict=True))
        self._landmark = next(filter(None, (labels[it] for it in [*plan.having("time"), *header.columns])), "\0")
        self._above = {line for line in header.lines if line.strip()}

    def tables(self, block: str) -> Iterator[Table]:
        for section in self._sections(block):
            if not section.isspace() and section:
                yield from self.from_columns(self._frame(section))

    def tables_of_few(self, lines: str) -> Iterator[Table]:
        """The same for the few lines of a live file, for which starting the fast parser costs more than it saves."""
        for section in self._sections(lines):
            rows = [cells for _, cells in split(section.split("\n"), self.header.separator) if any(cells)]
            whole = [row for row in rows if not any(row[len(self.columns) :])]
            self.report.leave_out("with more cells than the header", len(rows) - len(whole))
            if whole:
                grid = np.array([(row + [""] * len(self.columns))[: len(self.columns)] for row in whole], object)
                yield from self.from_columns(dict(zip(self.columns, grid.T, strict=True)))

    def from_columns(self, frame: Mapping[str, Any] | pd.DataFrame) -> Iterator[Table]:
        plan, rows = self.plan, len(frame[self.columns[0]])
        default = {"wide": "tag", "long": "detail"}.get(plan.layout, "ignore")
        roles = {column: plan.roles.get(column, default) for column in self.columns}
        cells = {
            column: self._cells(frame[column], role)
            for column, role in roles.items()
            if role not in ("time", "clock", "ignore")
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
        as_text = role in _TEXT_ROLES or isinstance(column, np.ndarray)
        return Cells.of_text(column) if as_text else Cells.of(column, self.header.decimal)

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
        text = pd.Series(frame[column], copy=False)
        if (clock := self.plan.having("clock")) and self.plan.time_format == "text":
            day = text.astype("str").str.replace(r"[ T]00:00:00$", "", regex=True)
            text = day + " " + pd.Series(frame[clock[0]], copy=False).astype("str")
        table.stamps = stamps_of(text, self.plan.time_format or "text", self.header.decimal)
        valid = table.stamps.valid
        if table.stamps.is_elapsed and not table.is_long:
            valid &= ~_starting_with(frame[self.columns[0]], SUMMARY.fullmatch)  # a total of times is a number too
        if not valid.all():
            filled = np.logical_or.reduce([cells.filled for cells in table.cells.values()])
            self.report.leave_out("without a time", (filled & ~valid).sum())
            table.keep(valid)
        return table

    def _untimed(self, table: Table, first: Any) -> Table:
        filled = np.sum([cells.filled for cells in table.cells.values()], axis=0)
        remarks = _starting_with(first, SUMMARY.fullmatch)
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
        if self._landmark not in block and "#" not in block and "```" not in block:
            yield block
            return
        kept: list[str] = []
        for line in block.split("\n"):
            suspect = self._landmark in line or line.startswith(("#", "```"))
            if not suspect and line not in self._above:
                kept.append(line)
                continue
            cells = split([line], self.header.separator)[0][1]
            if self._landmark in cells and not any(kind_of(cell) in ("time", "number") for cell in cells):
                yield "\n".join(kept)
                kept, self.columns = [], self._named_again(cells)
            elif line not in self._above and not self._is_remark(line, cells):
                kept.append(line)
        yield "\n".join(kept)

    def _named_again(self, labels: list[str]) -> list[str]:
        while not labels[-1] and len(labels) > len(self.header.labels):
            labels.pop()
        return self.header.columns if labels == self.header.labels else names_of(labels)[0]

    def _is_remark(self, line: str, cells: list[str]) -> bool:
        has_values = len(cells) > 1 and any(kind_of(cell) == "number" for cell in cells[1:])
        return line.startswith(("#", "```")) and (not has_values or bool(re.match(r"#\s|#group", line)))

    def _frame(self, text: str) -> pd.DataFrame:
        width = len(self.columns)
        if (width + _SPARE_CELLS) * len(text) > _MAX_BLOCK_CELLS and width * text.count("\n") > _MAX_BLOCK_CELLS:
            raise InputError(f"The header names {width:,} columns, but most rows have few cells. Check the separator.")
        frame = self._parsed(text, 0)
        frame = self._parsed(text, _SPARE_CELLS) if frame is None else frame
        if frame is None:
            raise InputError("A row has far more cells than the header, or a quote is never closed. Correct the file.")
        if frame.shape[1] > width:
            frame = self._without_overruns(frame, width)
        return frame.set_axis(self.columns, axis=1)

    def _parsed(self, text: str, spare: int) -> pd.DataFrame | None:
        header, plan = self.header, self.plan
        as_text = plan.having(*_TEXT_ROLES, *(["time"] if plan.time_format in ("text", "clock") else []))
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            try:
                return pd.read_csv(
                    io.BytesIO(text.encode()),
                    sep=r"\s+" if header.separator == " " else header.separator,
                    decimal=header.decimal or ".",
                    names=range(len(self.columns) + spare),
                    dtype={position: "str" for position, column in enumerate(self.columns) if column in as_text},
                    index_col=False,
                    keep_default_na=False,
                    na_values=[""],
                    skipinitialspace=True,
                    low_memory=False,
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning):
                return None

    def _without_overruns(self, frame: pd.DataFrame, width: int) -> pd.DataFrame:
        """A remark with separators in it is dropped. In a row of data, every value may be in the wrong column."""
        overrun = frame.iloc[:, width:].notna().any(axis=1)
        for row in frame[overrun].head(100).itertuples(index=False):
            cells = [str(cell) for cell in row if pd.notna(cell)]
            if 2 * sum(kind_of(cell) in ("number", "time") for cell in cells) > len(cells):
                raise InputError(
                    f"The row {self.header.separator.join(cells)[:120]!r} has more cells than the header has names "
                    f"({width}). Correct that row, or check the separator."
                )
        self.report.leave_out("with more cells than the header", overrun.sum())
        return frame.loc[~overrun, : width - 1].reset_index(drop=True)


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
    usable = [cells.filled & ~np.isin(cells.all_codes, _null_codes(cells)) for cells in columns]
    return Cells.stack(columns)[np.argmax(usable, axis=0) * len(columns[0]) + np.arange(len(columns[0]))]


def _null_codes(cells: Cells) -> list[int]:
    return [code for code, text in enumerate(cells.texts) if text.lower() in ("null", "nan", "none")]
