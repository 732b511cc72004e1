"""A growing file, a few lines at a time, read as an import would read it."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fdd_core.data import numbers
from fdd_core.data.cells import Cells, label_of
from fdd_core.data.clock import both_instants
from fdd_core.data.dataset import ROLES
from fdd_core.data.exports import quality
from fdd_core.data.exports.assembly import MARKER, STOP_MARKER
from fdd_core.data.exports.body import Body
from fdd_core.data.exports.header import read_header
from fdd_core.data.exports.report import Report
from fdd_core.data.exports.roles import make_plan
from fdd_core.data.exports.table import NAME, QUALITY, VALUE, Table
from fdd_core.data.profile import Profile
from fdd_core.data.times import HOUR, SECOND


class Line(NamedTuple):
    """The readings of one line. A blank cell is absent; a gap (text, bad quality) is None."""

    time: float | None  # seconds since 1970, or elapsed; None where the file has no time column
    values: dict[str, float | str | None]  # by tag; batch, phase and mode under those names
    stopped: bool = False  # the logger says that it stopped: nothing holds past this time


class LineReader:
    """`head` is the file's first lines, with at least one row of data; InputError where they do not suffice yet.

    Skip `header_lines` lines, then give `parse` whole lines in the file's order. What the profile leaves open is
    guessed from `head`. `state()` is JSON.
    """

    def __init__(
        self, head: str, profile: Profile, file_stem: str = "", state: Mapping[str, Any] | None = None
    ) -> None:
        header = read_header(head.splitlines(), profile)
        plan = make_plan(header, profile, file_stem)
        self.report = Report()
        self.header_lines = len(header.lines)
        self.layout, self.is_elapsed = plan.layout, plan.time_format in ("elapsed", "clock")
        self.is_utc = bool(profile.timezone)  # otherwise, and without zones in the file, times are the wall clock's
        self._profile, self._body = profile, Body(header, plan, self.report)
        self._states = {*ROLES, *(plan.tags[column] for column in plan.having("state"))}
        self._day_first, self._good, self._last = plan.day_first, profile.good_quality, 0
        self._numeric: set[str] = set()
        self._lowest: dict[str, float] = dict((state or {}).get("lowest", {}))
        self.parse("\n".join(head.splitlines()[self.header_lines :]))  # learns the tags of numbers, and the day order
        saved = state or {}
        self._body.columns, self._last = saved.get("columns", header.columns), saved.get("last", 0)
        self._numeric |= set(saved.get("numeric", ()))
        self._day_first, self._good = saved.get("day_first", self._day_first), saved.get("good", self._good)

    def parse(self, lines: str) -> list[Line]:
        tables = self._body.tables_of_few(lines.replace("\r\n", "\n").replace("\r", "\n"))
        read = [line for table in tables for line in self._lines(table)]
        return sorted(read, key=lambda line: line.time or 0) if self.layout == "pairs" else read

    def state(self) -> dict[str, Any]:
        guesses = {"day_first": self._day_first, "good": self._good}
        known = {name: value for name, value in guesses.items() if value is not None}
        seen = {"numeric": sorted(self._numeric), "lowest": dict(self._lowest)}
        return known | seen | {"columns": self._body.columns, "last": self._last}

    def _lines(self, table: Table) -> list[Line]:
        for key in [key for key in table.cells if key.startswith(QUALITY)]:
            codes, value = table.cells.pop(key), key.removeprefix(QUALITY)
            self._good = self._good or quality.guess_good(next(iter(self._body.plan.qualities.values())), codes)
            table.cells[value] = table.cells[value].spoiled(quality.is_bad(codes, self._good))
        texts = {key: _texts(cells) for key, cells in table.cells.items()}
        keys = [key for key in texts if not key.startswith("\0")]
        lines = []
        for row, time in enumerate(self._times(table)):
            cells = {key: texts[key][row] for key in keys}
            name = texts[NAME][row] if table.is_long else ""
            if MARKER.fullmatch(name):
                lines += [Line(time, {}, stopped=True)] if STOP_MARKER.fullmatch(name) else []
                continue
            cells |= {name: texts[VALUE][row] or "-"} if name else {}
            cells |= {tag: "" for tag in self._profile.hold or () if not name and numbers.is_null(cells.get(tag, ""))}
            values = {tag: self._value(tag, text) for tag, text in cells.items() if text or tag in ROLES}
            lines.append(Line(time, values))
        return lines

    def _times(self, table: Table) -> list[float | None]:
        if table.stamps is None or not table.rows:
            return [None] * table.rows
        self._day_first = table.stamps.settle(self._day_first)
        stamps = table.stamps.read(self._day_first)
        self.is_utc |= table.stamps.is_utc
        if self._profile.timezone and not table.stamps.is_utc and not table.stamps.is_elapsed:
            stamps, later = both_instants(stamps, self._profile.timezone)
            for row in np.flatnonzero(stamps != later):
                before = stamps[row - 1] if row else self._last
                stamps[row] = later[row] if stamps[row] < before - HOUR // 4 else stamps[row]
        self._last = int(stamps[-1])
        return (stamps / SECOND).tolist()

    def _value(self, tag: str, text: str) -> float | str | None:
        if tag not in self._states:
            number, unit = numbers.number_of(text, self._body.header.decimal)
            if number is not None and (factor := self._factor(tag, unit) if unit else 1.0):
                self._numeric.add(tag)
                return number * factor if math.isfinite(number) and not self._is_placeholder(tag, number) else None
        return None if tag in self._numeric or numbers.means_no_value(text) else label_of(text)

    def _factor(self, tag: str, unit: str) -> float | None:
        return numbers.factor_between(unit, self._profile.cell_units.get(tag, unit if numbers.is_unit(unit) else ""))

    def _is_placeholder(self, tag: str, number: float) -> bool:
        lowest = self._lowest.get(tag, 0.0)
        if lowest <= number < numbers.OVERFLOW:
            return False
        if numbers.is_placeholder(np.array([number, lowest]))[0]:
            return True
        self._lowest[tag] = number
        return False


def _texts(cells: Cells) -> list[str]:
    texts = [*cells.texts, ""]
    return [texts[code] for code in cells.all_codes.tolist()]
