"""A column as it was read, and the tag that it becomes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.data import numbers
from fdd_core.errors import InputError

BAD_QUALITY = "bad quality"
_FEW = 10  # cells, which pandas would take longer to compare than Python to read
_SPELT_OUT = re.compile(r"\d+[.,]0{1,2}|\d(?:[.,]\d+)?[eE]\+\d\d")


def label_of(value: Any) -> str | None:
    """A batch, phase, mode or state as text, so that 7, 7.0 and "7" are one label. None for an empty cell."""
    if isinstance(value, str):
        text = value.strip()
        return (text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text) or None
    if pd.isna(value):
        return None
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def _text_of(value: Any) -> str:
    return numbers.tidy(label_of(value) or "")


@dataclass
class Cells:
    """Each cell is a number, a text or blank. What the texts mean is decided once the whole column is known."""

    numbers: np.ndarray | None  # NaN for a text or a blank; None where there are no numbers at all
    codes: np.ndarray | None = None  # positions in `texts`, -1 for a number or a blank; None where there are no texts
    texts: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, column: pd.Series | np.ndarray, decimal: str | None = ".") -> "Cells":
        if isinstance(column, np.ndarray):  # the few texts of a live file, which are quicker read one by one
            return cls.of_text(column)
        if column.dtype.kind in "fiub":
            return cls(column.to_numpy(float, copy=True, na_value=np.nan))
        text = column.astype("str")
        plain = text.str.fullmatch(numbers.PLAIN[decimal or "."].pattern).to_numpy(bool, na_value=False)
        if not plain.any():
            return cls.of_text(text)
        values = np.full(len(text), np.nan)
        values[plain] = text[plain].str.replace(",", ".").astype("float64[pyarrow]").to_numpy(float)
        rest = cls.of_text(text.mask(plain))
        return cls(values, rest.codes, rest.texts)

    @classmethod
    def of_text(cls, column: pd.Series | np.ndarray) -> "Cells":
        if len(column) == 1:  # a live row
            return cls.repeated(_text_of(column.item()), 1)
        codes, found = (np.arange(len(column)), column) if len(column) < _FEW else pd.factorize(column)
        return cls._merged(None, [(codes, list(map(_text_of, found)))])

    @classmethod
    def repeated(cls, text: str, count: int) -> "Cells":
        return cls(None, np.zeros(count, np.int32), [text]) if text else cls(None, np.full(count, -1, np.int32))

    @classmethod
    def stack(cls, parts: Sequence["Cells | int"]) -> "Cells":
        """One under another. A number stands for that many blanks."""
        whole = [cls(None, np.full(part, -1, np.int32)) if isinstance(part, int) else part for part in parts]
        if len(whole) == 1:
            return whole[0]
        values = np.concatenate([it.floats for it in whole]) if any(it.numbers is not None for it in whole) else None
        if values is not None and not any(part.texts for part in whole):
            return cls(values)
        return cls._merged(values, [(part.all_codes, part.texts) for part in whole])

    @classmethod
    def _merged(cls, values: np.ndarray | None, parts: list[tuple[np.ndarray, list[str]]]) -> "Cells":
        places: dict[str, int] = {}
        codes = []
        for own, texts in parts:
            moved = [places.setdefault(text, len(places)) if text else -1 for text in texts]
            unmoved = moved == list(range(len(moved)))
            codes.append(own.astype(np.int32, copy=False) if unmoved else np.array([*moved, -1], np.int32)[own])
        return cls(values, np.concatenate(codes), list(places))

    def __len__(self) -> int:
        return len(self.all_codes if self.numbers is None else self.numbers)

    def __getitem__(self, rows: Any) -> "Cells":
        values, codes = (None if it is None else it[rows] for it in (self.numbers, self.codes))
        return Cells(values, codes, self.texts)

    @property
    def floats(self) -> np.ndarray:
        return np.full(len(self), np.nan) if self.numbers is None else self.numbers

    @property
    def all_codes(self) -> np.ndarray:
        return np.full(len(self), -1, np.int32) if self.codes is None else self.codes

    @property
    def filled(self) -> np.ndarray:
        if self.numbers is None:
            return self.all_codes >= 0
        return ~np.isnan(self.numbers) if self.codes is None else ~np.isnan(self.numbers) | (self.codes >= 0)

    @property
    def null(self) -> np.ndarray:
        """Where a database wrote its word for an empty cell."""
        codes = [code for code, text in enumerate(self.texts) if numbers.is_null(text)]
        return np.isin(self.all_codes, codes) if codes else np.zeros(len(self), bool)

    def differs(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Where both cells of a pair are filled, and not alike."""
        one, other = self[rows], self[others]
        return one.filled & other.filled & (one.all_codes != other.all_codes) | (abs(one.floats - other.floats) > 0)

    def as_labels(self) -> "Cells":
        """Whole numbers in one spelling, so that step 4,0 is step 4. Lot 007 and lot 12E3 stay as they are."""
        if not any(map(_SPELT_OUT.fullmatch, self.texts)):
            return self
        whole = (numbers.readings_of(it)[0] if _SPELT_OUT.fullmatch(it) else {} for it in self.texts)
        texts = [
            str(label_of(max(found.values()))) if found else it for it, found in zip(self.texts, whole, strict=True)
        ]
        return self._merged(None, [(self.all_codes, texts)])

    def spoiled(self, bad: np.ndarray) -> "Cells":
        """With the cells of bad quality replaced by a text that says so."""
        if not bad.any():
            return self
        codes = np.where(bad, np.int32(len(self.texts)), self.all_codes)
        return Cells(np.where(bad, np.nan, self.floats), codes, [*self.texts, BAD_QUALITY])

    def text_counts(self) -> dict[int, int]:
        if self.codes is None:
            return {}
        codes, counts = np.unique(self.codes[self.codes >= 0], return_counts=True)
        return dict(zip(codes.tolist(), counts.tolist(), strict=True))


@dataclass
class Signal:
    """A tag's readings as floats, NaN for a gap. For named states they are positions in `states`."""

    values: np.ndarray
    states: list[str] | None = None
    unit: str = ""
    gaps: dict[str, int] = field(default_factory=dict)  # the texts that became gaps, and how often

    def column(self) -> Any:
        if self.states is None:
            return self.values
        codes = np.nan_to_num(self.values, nan=-1).astype(np.int32)
        return pd.Categorical.from_codes(codes, pd.Index(self.states, dtype="str"))


def signal_of(name: str, cells: Cells, decimal: str | None = ".", states: bool = False, unit: str = "") -> Signal:
    """Numbers if the column has any, and then every text is a gap; otherwise named states."""
    counts = cells.text_counts()
    texts = {code: cells.texts[code] for code in counts}
    has_numbers = cells.numbers is not None and not np.isnan(cells.numbers).all()
    found, unit = ({}, "") if states else _numbers_in(name, cells, counts, decimal, unit, has_numbers)
    named = {code: text for code, text in texts.items() if not numbers.means_no_value(text)}
    mostly_named = 2 * sum(counts[code] for code in named if code not in found) > len(cells)
    is_switch = mostly_named and len(named) > 1 and not found and np.isin(np.nan_to_num(cells.floats), range(4)).all()
    if states or is_switch or named and not found and not has_numbers:
        signal, kept = _states(cells, named), set(named)
    else:
        signal, kept = Signal(_with_values(cells, found), unit=unit), set(found)
        refuse_infinities(name, signal.values)
    signal.gaps = {texts[code]: count for code, count in counts.items() if code not in kept}
    return signal


def refuse_infinities(name: str, values: np.ndarray) -> None:
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"{name} holds infinity, first in its sample {infinite.argmax() + 1}. "
            "Empty those cells, so that they count as gaps, or leave the column out."
        )


def _numbers_in(
    name: str, cells: Cells, counts: dict[int, int], decimal: str | None, unit: str, has_numbers: bool
) -> tuple[dict[int, float], str]:
    """The texts that are numbers after all: in another dialect, or with a unit."""
    marks = {numbers.mark_shown_by(cells.texts[code]) for code in counts} - {None}
    has_fractions = bool(marks) and (np.modf(cells.floats)[0] ** 2 > 0).any()
    if len(marks) == 1 and decimal not in marks and not has_fractions:
        decimal = marks.pop()
    elif "." in marks or decimal == "." and has_fractions:
        _refuse_regrouped(name, [cells.texts[code] for code in counts])
    read = {code: numbers.number_of(cells.texts[code], decimal) for code in counts}
    quantities = {code: (value, after) for code, (value, after) in read.items() if value is not None}
    suffixes: Counter[str] = Counter()
    for code, (_, after) in quantities.items():
        suffixes[after] += counts[code]
    if not unit and suffixes:
        usual = suffixes.most_common(1)[0][0]
        # A word after every one of many numbers is a unit; "1 Idle" and "2 Run" are states.
        believable = len(suffixes) == 1 and len(quantities) > 2 and not has_numbers
        unit = usual if believable or numbers.is_unit(usual) else ""
        if unit and has_numbers and 2 * suffixes[usual] < len(cells):
            # Among plain numbers such as 950, "1.2 K" is no 1.2.
            low, high = np.nanmin(cells.floats), np.nanmax(cells.floats)
            alike = all(2 * low - high <= value <= 2 * high - low for value, _ in quantities.values())
            unit = unit if alike or low == high == 0 else ""
    factors = {after: numbers.factor_between(after, unit) for after in suffixes}
    return {code: value * factor for code, (value, after) in quantities.items() if (factor := factors[after])}, unit


def _refuse_regrouped(name: str, texts: list[str]) -> None:
    """A spreadsheet that expects decimal commas takes 60.123456 for a whole number, and saves it as 60.123.456."""
    if example := next((text for text in texts if re.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3}){2,}", text)), None):
        raise InputError(
            f"{name} holds numbers with decimal points and also {example!r}, so a spreadsheet has changed its values. "
            "Import the original export, or leave the column out."
        )


def _with_values(cells: Cells, by_code: dict[int, float]) -> np.ndarray:
    if not by_code:
        return cells.floats
    lookup = np.full(len(cells.texts) + 1, np.nan)
    lookup[list(by_code)] = list(by_code.values())
    return np.where(cells.all_codes >= 0, lookup[cells.all_codes], cells.floats)


def _states(cells: Cells, named: dict[int, str]) -> Signal:
    places: dict[str, int] = {}
    codes, found = pd.factorize(cells.floats)
    of_numbers = np.array([*(places.setdefault(str(label_of(it)), len(places)) for it in found), np.nan])
    by_code = {code: float(places.setdefault(text, len(places))) for code, text in named.items()}
    return Signal(_with_values(Cells(of_numbers[codes], cells.codes, cells.texts), by_code), list(places))
