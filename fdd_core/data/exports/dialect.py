"""How a file's lines part into cells."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from fdd_core.data import numbers
from fdd_core.data.times import kind_of_time
from fdd_core.errors import InputError

SEPARATORS = "\t;|, "
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,7}|-?[0-9]*[.,][0-9]+(?:[eE][-+]?[0-9]+)?")
_WORD = re.compile(r'"[^"]*"|\S+(?: [AP]M\b)?')
_PHRASE = re.compile(r"\S+(?: \S+)*")


@lru_cache(maxsize=65_536)
def kind_of(cell: str) -> str:
    """ "number", "time", "text", or "" for a blank."""
    if not cell:
        return ""
    if _PLAIN_NUMBER.fullmatch(cell):
        return "number"
    if kind_of_time(cell):
        return "time"
    found, after = numbers.readings_of(cell)
    return "number" if found and (not after or numbers.is_unit(after) or " " in cell) else "text"


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces
    places: tuple[tuple[int, int], ...] = ()  # with spaces: the characters between which each column stands
    is_wrapped: bool = False  # a spreadsheet took each line for one cell, and saved it so
    single_quotes: bool = False

    @property
    def delimiter(self) -> str:
        """What parts the cells of `plain` text."""
        return "\t" if self.separator == " " else self.separator

    def plain(self, text: str) -> str:
        """The same lines as ordinary CSV."""
        if self.is_wrapped:
            text = "\n".join(map(_unwrapped, text.split("\n")))
        if self.single_quotes:
            text = text.replace("'", '"')
        return "\n".join("\t".join(self._cells(line)) for line in text.split("\n")) if self.separator == " " else text

    def split(self, lines: list[str]) -> list[tuple[int, list[str]]]:
        """The cells of each row of `plain` lines, with the position of the line on which it starts."""
        ended = (line.lstrip("\ufeff") + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=self.delimiter, skipinitialspace=True)
        rows, start = [], 0
        try:
            for cells in reader:
                rows.append((start, [numbers.tidy(cell) for cell in cells]))
                start = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"Line {start + 1} has a huge cell or a quote that is never closed. Correct it."
            ) from error
        return rows

    def _cells(self, line: str) -> list[str]:
        """A line with a blank cell, or with spaces in its cells, is parted by where its words stand."""
        words = _WORD.findall(line)
        if len(words) == len(self.places) or not self.places or "  " not in line:
            return words
        has_values = any(kind_of(word) in ("number", "time") for word in words)
        cells = [""] * len(self.places)
        for word in (_WORD if has_values or len(_PHRASE.findall(line)) < 2 else _PHRASE).finditer(line):
            overlaps = [min(end, word.end()) - max(start, word.start()) for start, end in self.places]
            at = overlaps.index(max(overlaps))
            cells[at] = f"{cells[at]} {word[0]}".strip()
        return cells


def dialect_of(lines: list[str], separator: str | None = None) -> Dialect:
    filled = [line for line in lines if line.strip(" \t,;")]
    last = filled[-max(3, min(20, 20_000 // len(filled[-1]))) :]
    is_wrapped = _is_wrapped(last)
    single_quotes = all(re.match(r"'[^']*'[,;\t|]", line) for line in last)
    unquoted = Dialect(",", (), is_wrapped, single_quotes).plain
    separator = separator or _separator(
        unquoted(lines[0]), *(unquoted("\n".join(it)).split("\n") for it in (filled, last))
    )
    return Dialect(separator, _places(last) if separator == " " else (), is_wrapped, single_quotes)


def _unwrapped(line: str) -> str:
    line = line.lstrip("\ufeff").rstrip(";")
    return line[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*"', line) else line


def _is_wrapped(lines: list[str]) -> bool:
    whole = [_unwrapped(line) for line in lines]
    if any(own == line or not re.search(r"[,;\t]", own) for own, line in zip(whole, lines, strict=True)):
        return False
    quoted = all(
        line.lstrip("\ufeff").startswith('"') and own[0] != '"' for own, line in zip(whole, lines, strict=True)
    )
    return kind_of(whole[-1]) != "number" and (quoted or not any(";" in own for own in whole))


def _places(lines: list[str]) -> tuple[tuple[int, int], ...]:
    rows = [[word.span() for word in _WORD.finditer(line)] for line in lines if "number" in map(kind_of, line.split())]
    counts = Counter(map(len, rows))
    width = max((size for size in counts if 4 * counts[size] >= len(rows)), default=0)
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    return tuple((min(start for start, _ in spans), max(end for _, end in spans)) for spans in columns)


def _separator(first: str, filled: list[str], last: list[str]) -> str:
    """The one under which the most of a row's cells are numbers or times."""
    if match := re.fullmatch(r'\ufeff?"?sep=([!#-~\t])"?[,;\t]*', first, re.IGNORECASE):
        return match[1]

    def score(separator: str) -> float:
        dialect = Dialect(separator)
        rows = [cells for line in last for _, cells in dialect.split([dialect.plain(line[:20_000])]) if len(cells) > 1]
        if len(rows) * 3 < len(last):
            return 0
        kinds = Counter(kind_of(cell) for cells in rows for cell in cells)
        values = kinds["number"] + kinds["time"]
        return len(rows) * (0.01 + values / (values + kinds["text"] or 1))

    best = max(SEPARATORS[:-1], key=score)
    if best == "," and "," not in filled[0] and all(kind_of(line) == "number" for line in filled[1:]):
        return ";"  # one column, with decimal commas
    if score(best) or not score(" ") or all(kind_of(line.strip()) != "text" for line in last[1:]):
        return best if score(best) else ","
    return " "
