"""Times from text or numbers. Whether the day or the month comes first is decided once the whole column is known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fdd_core.data.cells import Cells, signal_of
from fdd_core.data.numbers import Question
from fdd_core.errors import InputError

NO_TIME = np.iinfo(np.int64).min
SECOND = 1_000_000  # stamps are whole microseconds, so that sums never drift
HOUR, DAY = 3600 * SECOND, 86_400 * SECOND
_EXCEL_1970 = 25_569
_LONGEST = 64  # characters in a time

# For each format of numbers: the range that tells it, microseconds in one of its units, and what 1970 is in them.
NUMBER_FORMATS = {
    "excel": (29_000, 73_000, DAY, _EXCEL_1970),
    "excel x 1e6": (2.9e10, 7.3e10, DAY / 1e6, _EXCEL_1970 * 1e6),
    "epoch s": (3e8, 4.2e9, 1e6, 0),
    "epoch ms": (3e11, 4.2e12, 1e3, 0),
    "epoch us": (3e14, 4.2e15, 1, 0),
    "filetime": (1.2e17, 1.5e17, 0.1, 116_444_736e9),  # Windows and OPC count tenths of a microsecond from 1601
    "ticks": (6.25e17, 6.55e17, 0.1, 621_355_968e9),  # and .NET from the year 1
    "epoch ns": (3e17, 4.2e18, 1e-3, 0),
}
FORMATS = ("text", "clock", "elapsed", *NUMBER_FORMATS)

_HALF = r"[AaPp]\.?\W?[Mm]\.?|上午|下午|오전|오후|午前|午後"
_AFTERNOON = ("p", "P", "下午", "오후", "午後")
_STAMP = re.compile(
    r"^\s*(?P<date>.*?)(?:[T\s,_-]*(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,:](?P<part>\d+))?)?"
    r"[\s\xa0]*(?:\W?(?P<half>" + _HALF + "))?"
    r"\s*(?P<zone>(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|[A-Z]{1,4})?)?\s*$"
)
# Rarer spellings, each with how to rewrite it so that _STAMP reads it.
_RESPELLINGS = {
    r'^="(.*)"$': r"\1",
    r"^L?DTL?#(.*)": r"\1",
    r"^((?:19|20)\d{6})[T _-]?(\d\d)(\d\d)$": r"\1 \2:\3",
    r"^((?:19|20)\d{12})(\d{3})$": r"\1.\2",
    r"^((?:19|20)\d{6})[T _-]?(\d\d)(\d\d)(\d\d)": r"\1 \2:\3:\4",
    r"(\d[ T_-]\d\d?)[.-](\d\d)[.-](\d\d)((?:[.,]\d+)?(?: ?[AP]M)?)$": r"\1:\2:\3\4",
    r"(\d\d \d\d?)[.h](\d\d)$": r"\1:\2",
    r"^(\d\d[-/]?[A-Za-z]{3}[-/]?\d+):": r"\1 ",
    r"(上午|下午|오전|오후|午前|午後) ?([\d:.]+)$": r"\2 \1",
    r"(\d) [A-Z][a-z]+/[A-Za-z_/]+$": r"\1",
    r"^(\d\d?:\d\d[\d:.]*(?: ?[AP]M)?),? +(\d[\d./-]{5,9})$": r"\2 \1",
    r"^(.*[a-z] +\d\d?) (\d\d:\d\d[\d:.]*(?: [A-Z]{3,4})?) (\d{4})$": r"\1 \3 \2",
    r"([-+]\d\d:?\d\d|Z) ?(?:\(.*\)|\[.*\]|[A-Z]{3,4})$": r"\1",
}
_CLOCK = re.compile(
    r"(?:(?P<days>\d{1,4})(?: days?,? |d ?|\.(?=\d\d:\d\d:)))?(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)"
    rf"(?::(?P<second>[0-5]\d)(?:[.,:](?P<part>\d+))?)?\s*(?P<half>{_HALF})?"
)
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2}
_ZONES |= {"EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_MONTHS = "jan ene gen|feb fév fev|mar mär mrz mrt|apr avr abr|may mai mei mag|jun juin giu|jul juil lug|aug aoû ago"
_MONTHS += "|sep set|oct okt out ott|nov|dec dez déc dic"


@dataclass
class Stamps:
    """Microseconds since 1970, or elapsed; NO_TIME where a cell is not a time."""

    day_first: np.ndarray
    month_first: np.ndarray | None = None  # the other reading, where dates are written like 04/03/2024
    examples: dict[str, str] = field(default_factory=dict)  # a cell of each spelling that was met
    is_utc: bool = False
    is_elapsed: bool = False

    @classmethod
    def stack(cls, parts: Sequence["Stamps"]) -> "Stamps":
        known = [part for part in parts if part.valid.any()] or parts
        if len({(part.is_utc, part.is_elapsed) for part in known}) > 1:
            raise InputError("Some of the times have a zone or a date and others have none. Export them in one format.")
        other = None
        if any(part.month_first is not None for part in parts):
            other = np.concatenate([part.read(False) for part in parts])
        examples = {shape: text for part in reversed(parts) for shape, text in part.examples.items()}
        stacked = np.concatenate([part.day_first for part in parts])
        return replace(known[0], day_first=stacked, month_first=other, examples=examples)

    def __getitem__(self, rows: Any) -> "Stamps":
        other = None if self.month_first is None else self.month_first[rows]
        return replace(self, day_first=self.day_first[rows], month_first=other)

    def __len__(self) -> int:
        return len(self.day_first)

    @property
    def valid(self) -> np.ndarray:
        valid = self.day_first != NO_TIME
        return valid if self.month_first is None else valid | (self.month_first != NO_TIME)

    def read(self, day_first: bool | None) -> np.ndarray:
        return self.day_first if day_first or self.month_first is None else self.month_first

    def later_by(self, micros: np.ndarray) -> "Stamps":
        """No time where `micros` is NaN."""

        def moved(stamps: np.ndarray) -> np.ndarray:
            return np.where((stamps == NO_TIME) | np.isnan(micros), NO_TIME, stamps + _whole(micros))

        other = None if self.month_first is None else moved(self.month_first)
        return replace(self, day_first=moved(self.day_first), month_first=other)

    def settle(self, day_first: bool | None) -> bool | None:
        """Whether the day comes first: as given, or as the dates show. None where the spelling leaves no doubt."""
        if self.month_first is None or self._put_year_first():
            return day_first
        possible = [order for order in (True, False) if (self.read(order) != NO_TIME)[self.valid].all()]
        if not possible:
            raise InputError(
                f"Some dates have the day first ({self.examples.get('day first')}) and others the month first "
                f"({self.examples.get('month first')}). Export the file again with one date format."
            )
        if day_first is not None and day_first not in possible:
            said, other = ("day", "month") if day_first else ("month", "day")
            example = self.examples.get(f"{other} first")
            raise Question(f"The {said} cannot come first in {example!r}. Choose {other} first.", "day_first")
        if day_first is not None or len(possible) == 1:
            return possible[0] if day_first is None else day_first
        if np.array_equal(self.day_first, self.month_first):
            return None
        smooth = [order for order in possible if _runs_through_midnight(self.read(order))]
        if len(smooth) == 1:
            return smooth[0]
        raise Question(
            f"In the date {self.examples.get('either')!r} the day or the month may come first, and no other date in "
            "the file tells. Choose day first or month first (--day-first or --month-first; day_first= in Python).",
            "day_first",
        )

    def _put_year_first(self) -> bool:
        """24-03-10, 24-03-11 and 24-03-12 are three days of 2024, not one day in each of three years."""
        if "short year" not in self.examples or (self.day_first == NO_TIME).any():
            return False
        days, places = np.unique(self.day_first // DAY, return_inverse=True)
        dates = pd.DatetimeIndex(days.astype("M8[D]"))
        mended = np.array([_days(it.day, it.month, it.year % 100) for it in dates])
        if dates.year.nunique() <= dates.day.nunique() or (mended == NO_TIME).any():
            return False
        self.day_first, self.month_first = mended[places] + self.day_first % DAY, None
        return True


def _runs_through_midnight(stamps: np.ndarray) -> bool:
    """Samples that carry on across a change of date at their usual step show which number is the day."""
    distinct = np.unique(stamps[stamps != NO_TIME])
    steps, crosses = np.diff(distinct), np.diff(distinct // DAY) > 0
    return bool(crosses.any() and (~crosses).any() and steps[crosses].min() <= min(3 * np.median(steps[~crosses]), DAY))


def _days(year: int, month: int, day: int) -> int:
    try:
        year += 0 if year > 99 else 2000 if year < 70 else 1900
        return (date(year, month, day) - date(1970, 1, 1)).days * DAY
    except ValueError:
        return NO_TIME


@lru_cache(maxsize=16_384)
def _date(text: str) -> tuple[str, int, int]:
    """The spelling, empty for what is no date, and midnight with the day first and with the month first."""
    text = re.sub(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? +|(?<=\d)(?:st|nd|rd|th)\b", "", text.lower())
    if match := re.fullmatch(r"(\d{4})\D{1,2}(\d\d?)\D{1,2}(\d\d?)\D?|((?:19|20)\d\d)(\d\d)(\d\d)", text):
        midnight = _days(*(int(part) for part in match.groups() if part))
        return "year first", midnight, midnight
    if match := re.fullmatch(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)", text):
        one, two, year = int(match[1]), int(match[3]), int(match[4])
        return "numbers", _days(year, two, one), _days(year, one, two)
    if match := re.fullmatch(r"(\d{1,4})?[\s./-]*([^\W\d_]{3,9})[\s./-]*(?:(\d\d?)[\s,/-]+)?(\d{4}|\d\d)", text):
        day, year = int(match[1] or match[3] or 0), int(match[4])
        day, year = (year, day) if day > 99 else (day, year)
        for month, names in enumerate(_MONTHS.split("|"), 1):
            if day and match[2].startswith(tuple(names.split())):
                return "month name", _days(year, month, day), _days(year, month, day)
    return "", NO_TIME, NO_TIME


def _respelt(text: str) -> str:
    for pattern, plain in _RESPELLINGS.items():
        text = re.sub(pattern, plain, text)
    return text


@lru_cache(maxsize=16_384)
def kind_of_time(text: str) -> str | None:
    """What a cell of text is: "date and time", "date", "clock" or None."""
    if len(text) > _LONGEST or not re.search(r"\d[^\d.,]|[^\d.,-]\d|\d\. ?\d+\.", text):
        return None
    if _CLOCK.fullmatch(text):
        return "clock"
    text = _respelt(text)
    match = _STAMP.match(text)
    if not match or not _date(match["date"])[0] or re.fullmatch(r"[\d.,]+[eEdD][-+]\d+", text):
        return None
    return "date and time" if match["hour"] else "date"


def format_of_numbers(values: np.ndarray, named_date: bool = False) -> str:
    """Which of FORMATS a time column of numbers has."""
    values = values[np.isfinite(values)]
    if not len(values):
        return "elapsed"
    low, high = values.min(), values.max()
    if any(1.97 < low / size <= high / size < 2.1 for size in (1e11, 1e13, 1e16, *[1e7] * named_date)):
        return "text"  # 20240304115500
    name = next((name for name, (least, most, *_) in NUMBER_FORMATS.items() if least <= low <= high <= most), "elapsed")
    whole_steps = len(values) > 1 and np.median(abs(np.diff(np.unique(values))) if high > low else 0) >= 0.5
    too_coarse = whole_steps or len(values) > 4 and (values == values.round(2)).all()  # to be fractions of a day
    return "elapsed" if name == "excel" and too_coarse and not named_date else name


def stamps_of(column: pd.Series | np.ndarray, time_format: str, decimal: str | None = ".") -> Stamps:
    """An array holds texts."""
    if isinstance(column, pd.Series) and column.dtype.kind == "M":
        return Stamps(pd.DatetimeIndex(column).as_unit("us").asi8, is_utc=column.dt.tz is not None)
    if time_format == "text":
        if isinstance(column, np.ndarray):
            return _from_text(pa.array(column.tolist(), pa.string()))
        return _from_text(pa.chunked_array(pa.array(column.astype("str"))).combine_chunks())
    if time_format == "clock":
        cells = Cells.of_text(column)
        return Stamps(np.array([*map(_clock, cells.texts), NO_TIME])[cells.all_codes], is_elapsed=True)
    signal = signal_of("The time column", Cells.of(column, decimal), decimal)
    values = signal.values if signal.states is None else np.full(len(column), np.nan)
    if time_format == "elapsed":
        return Stamps(_whole(values * SECOND), is_elapsed=True)
    least, most, size, origin = NUMBER_FORMATS[time_format]
    values = np.where((values >= least) & (values <= most), values, np.nan)
    stamps = (values - origin) * size
    if origin:  # a fraction of a day is never exact, and often cut to a few digits
        known = values[np.isfinite(values)] * size / DAY
        step = SECOND if np.allclose(known, known.round(7), rtol=0, atol=2e-11) else SECOND // 1000
        stamps = np.round(stamps / step) * step
    return Stamps(_whole(stamps), is_utc=not origin)


def _whole(stamps: np.ndarray) -> np.ndarray:
    usable = abs(stamps) < 2.0**61
    return np.where(usable, np.where(usable, stamps, 0).round().astype(np.int64), NO_TIME)


def _clock(text: str) -> int:
    if not (match := _CLOCK.fullmatch(text)):
        return NO_TIME
    hour = int(match["hour"]) + 24 * int(match["days"] or 0)
    hour = hour % 12 + 12 * match["half"].startswith(_AFTERNOON) if match["half"] else hour
    seconds = float(f"{match['second'] or 0}.{match['part'] or 0}")
    return round((hour * 3600 + int(match["minute"]) * 60 + seconds) * SECOND)


def _from_text(text: pa.Array) -> Stamps:
    for zone in (None, "UTC"):
        try:  # nearly every large file is plain ISO 8601, which Arrow reads far faster than any pattern
            text[:1].cast(pa.timestamp("us", zone))
            stamps = text.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False).view(np.int64)
            return Stamps(stamps, is_utc=bool(zone))
        except pa.ArrowInvalid:
            continue
    distinct = text.fill_null("").dictionary_encode()
    return _from_any_text(distinct.dictionary)[distinct.indices.to_numpy()]


def _parts(text: pa.Array) -> dict[str, tuple[list[str], np.ndarray]]:
    """For each group of _STAMP: the texts that it matched, and each row's position among them."""
    # For one live row Arrow takes longer to compile the pattern than Python to match it, unless the cell is huge.
    if len(text) == 1 and len(only := text[0].as_py()) <= _LONGEST:
        match = _STAMP.match(_respelt(only))
        return {name: ([match and match[name] or ""], np.zeros(1, int)) for name in _STAMP.groupindex}
    plain, some = text, text[:3].to_pylist() + text[-3:].to_pylist()
    for pattern, rewritten in _RESPELLINGS.items():
        if any(re.search(pattern, it) for it in some):
            plain = pc.replace_substring_regex(plain, pattern, rewritten)
    found = pc.extract_regex(plain, _STAMP.pattern)
    distinct = {name: pc.struct_field(found, name).fill_null("").dictionary_encode() for name in _STAMP.groupindex}
    return {name: (it.dictionary.to_pylist(), it.indices.to_numpy()) for name, it in distinct.items()}


def _from_any_text(text: pa.Array) -> Stamps:
    parts = _parts(text)

    def each(name: str, read: Any) -> np.ndarray:
        texts, positions = parts[name]
        return np.array([read(it) for it in texts])[positions]

    hour, minute, second = (each(name, lambda it: int(it or 0)) for name in ("hour", "minute", "second"))
    half = each("half", lambda it: 12 * it.startswith(_AFTERNOON) if it else -1)
    clock = ((np.where(half < 0, hour, hour % 12 + half) * 60 + minute) * 60 + second) * SECOND
    clock += each("part", lambda it: int(it[:6].ljust(6, "0")))
    offset = each("zone", _offset)
    shape = each("date", lambda it: ("", "year first", "numbers", "month name").index(_date(it)[0]))
    readings = each("date", lambda it: _date(it)[1:]).T
    is_date, zoned = shape > 0, ~np.isnan(offset)

    def example(where: np.ndarray) -> str:
        return text[int(where.argmax())].as_py()

    if (impossible := is_date & ((readings == NO_TIME).all(axis=0) | (clock > DAY) | (minute > 59))).any():
        raise InputError(f"There is no such time as {example(impossible)!r}. Correct or remove that row.")
    if (unread := ~is_date & each("hour", bool) & each("date", lambda it: it[:1].isdigit())).any():
        raise InputError(f"The date in {example(unread)!r} cannot be read. Export dates like 2024-03-04 11:55:00.")
    if min((shape == 1).sum(), (shape == 2).sum()) > 1:  # a spreadsheet converts the dates that it can, often wrongly
        raise InputError(
            f"The times {example(shape == 1)!r} and {example(shape == 2)!r} are in different formats, so day and "
            "month may be swapped in some. Export the file again with one time format, without a spreadsheet between."
        )
    if zoned[is_date].any() and not zoned[is_date].all():
        raise InputError(
            f"The time {example(zoned & is_date)!r} has a zone and {example(~zoned & is_date)!r} has none. "
            "Export the file again with one time format."
        )
    stamps = np.where(readings == NO_TIME, NO_TIME, readings + clock - np.nan_to_num(offset).astype(np.int64))
    possible = readings != NO_TIME
    kinds = {"day first": possible[0] & ~possible[1], "month first": possible[1] & ~possible[0]}
    kinds["either"] = possible.all(axis=0) & (readings[0] != readings[1])
    kinds["short year"] = each("date", lambda it: bool(re.fullmatch(r"\d\d\D\d\d\D\d\d", it)))
    examples = {kind: example(where) for kind, where in kinds.items() if where.any()}
    return Stamps(stamps[0], stamps[1] if (shape == 2).any() else None, examples, bool(zoned[is_date].any()))


def _offset(zone: str) -> float:
    """Microseconds ahead of UTC; NaN where none is given, or an abbreviation that means several."""
    if match := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone):
        return float(match[1] + "1") * (int(match[2]) * 60 + int(match[3] or 0)) * 60 * SECOND
    return _ZONES.get(zone, np.nan) * HOUR
