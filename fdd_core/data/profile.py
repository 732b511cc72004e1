"""How a file is to be read: what the user said, and after reading also every guess."""

import codecs
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from fdd_core.data.clock import check_zone
from fdd_core.data.times import FORMATS
from fdd_core.errors import InputError

FORMAT = 1
LAYOUTS = {"wide": "A column per tag", "long": "A row per reading", "pairs": "A time and a value column per tag"}
FILE_KINDS = {"batches": "One batch each", "tags": "Different tags", "pieces": "Pieces of one record"}
COLUMN_ROLES = {
    "tag": "Tag",
    "state": "Tag of named states",
    "time": "Time",
    "clock": "Time of day",
    "part": "Part of the time",
    "batch": "Batch",
    "phase": "Phase",
    "mode": "Mode or grade",
    "name": "Tag name",
    "value": "Value",
    "quality": "Quality code",
    "unit": "Unit",
    "detail": "Tells like names apart",
    "ignore": "Leave out",
}


@dataclass(frozen=True)
class Profile:
    """None, or a column that is not listed, means: work it out from the file."""

    encoding: str | None = None
    separator: str | None = None  # a space stands for any run of spaces
    decimal: str | None = None
    header_line: int | None = None  # counted from 1; 0 for a file without column names
    sheet: str | None = None
    layout: str | None = None  # a key of LAYOUTS
    columns: dict[str, str] = field(default_factory=dict)  # a key of COLUMN_ROLES for each
    time_format: str | None = None  # one of times.FORMATS
    day_first: bool | None = None
    timezone: str | None = None
    good_quality: str | None = None  # the good codes, such as "192-219" or "0, 133"
    period: float | None = None  # the grid's step in seconds; 0 keeps the rows as they were logged
    outage: float | None = None  # seconds of silence across which nothing holds
    hold: list[str] | None = None  # without a grid, the tags whose value holds through empty cells
    files: str | None = None  # a key of FILE_KINDS
    cell_units: dict[str, str] = field(default_factory=dict)  # by tag, where units are written in the cells

    def __post_init__(self) -> None:
        choices: dict[str, Any] = {"decimal": (".", ","), "layout": LAYOUTS, "time_format": FORMATS}
        for name, allowed in (choices | {"files": FILE_KINDS, "day_first": (True, False)}).items():
            _check_choice(name, getattr(self, name), allowed)
        for column, role in self.columns.items():
            _check_choice(f"The role of {column}", role, COLUMN_ROLES)
        for name in ("header_line", "period", "outage"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float) and (value == 0 or 1e-3 <= value < 1e9)):
                raise InputError(f"The {name.replace('_', ' ')} cannot be {value!r}. Give a positive number, or none.")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n\0'):
            raise InputError(f"The separator cannot be {self.separator!r}. Give one character, such as ; or a comma.")
        if self.timezone is not None:
            check_zone(self.timezone)
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError as error:
            raise InputError(f"{self.encoding!r} is not an encoding. Name one like utf-8 or cp1251.") from error

    @classmethod
    def from_json(cls, plain: Mapping[str, Any]) -> "Profile":
        if plain.get("format", FORMAT) > FORMAT:
            raise InputError("This profile was saved by a newer FDD. Upgrade FDD to use it.")
        known = [it.name for it in fields(cls)]
        if unknown := set(plain) - {"format", *known}:
            raise InputError(f"{min(unknown)!r} is not a setting for reading. They are: {', '.join(known)}.")
        return cls(**{name: plain[name] for name in known if plain.get(name) is not None})

    @classmethod
    def load(cls, path: str | Path) -> "Profile":
        try:
            return cls.from_json(json.loads(Path(path).read_bytes()))
        except (json.JSONDecodeError, UnicodeError, AttributeError, TypeError) as error:
            raise InputError(f"{path} is not a profile. Save one with `fdd inspect FILE --save-profile`.") from error

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT} | asdict(self)


def _check_choice(name: str, value: Any, allowed: Any) -> None:
    if value is not None and value not in list(allowed):
        raise InputError(f"{name} cannot be {value!r}. Choose one of: {', '.join(map(repr, allowed))}.")
