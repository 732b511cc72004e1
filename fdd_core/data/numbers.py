"""What one cell of text says: a number in some dialect, perhaps with a unit, or a word for no value."""

import re
import unicodedata
from functools import lru_cache

import numpy as np

from fdd_core.errors import InputError


class Question(InputError):
    """The file can be read in two ways. `setting` names the one that settles it."""

    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting


def _dialect(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_DIALECTS = {".": _dialect(".", ","), ",": _dialect(",", ".")}
PLAIN = {mark: re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?") for mark in _DIALECTS}
_QUANTITY = re.compile(
    r"([-+]?[\d.,](?:[\d.,'’]| (?=\d))*(?:[eE][-+]?\d+)?) ?(1/\w+|[Dd]eg [CF]|m?bar [ag]|[^\d\s.,:/+-]\S{0,11})?"
)
_RESPELLINGS = [
    (re.compile(r"^(.*\d)-$"), r"-\1"),  # SAP
    (re.compile(r"^\((\d[\d.,]*)\)$"), r"-\1"),  # a spreadsheet's accounting format
    (re.compile(r"^([-+]) +(?=[\d.,])"), r"\1"),  # loggers that pad after the sign
    (re.compile(r"(?<=\d)[dD](?=[-+]\d+$)"), "e"),  # Fortran
]
_PLACEHOLDERS = (-999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999, -999999)
OVERFLOW = 1e30
_WORDS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0}
_WORDS |= {sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in ("inf", "infinity")}
_PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3, "h": 1e2, "": 1.0, "c": 1e-2, "m": 1e-3, "μ": 1e-6, "u": 1e-6, "n": 1e-9}
_BASE = (
    r"(?:[GMkhcmμun]?(?:Pa|bar ?[ag]?|Wh?|VAr?|var|V|A|Hz|VDC|VAC|g|[lL]|m[23]?|Nm3?|N|J|S|s|Ω|mol|cal|P)"
    r"|[°º] ?[CF]?|[CFK]|%|‰|(?i:deg\.? ?[CF]?|psi[ag]?|rpm|pp[mb]|ph|min|sec|seconds|minutes|hours?|days?|hr?|d"
    r"|t|lbs?|gal|gpm|lpm|s?cfm|ntu|atm|torr|mmhg|mmh2o|inh2o|ft[23]?|in|pct|percent"
    r"|wt%|vol%|mol%|%rh|rh|amps?|volts?|sm3|u|btu))"
)
_UNIT = re.compile(rf"(?:{_BASE}|1(?=/))(?:[/·*]{_BASE})*")
_NO_VALUE = re.compile(
    r"[-?*_.]+|#[a-z/0]+[!?]?|\[-?\d+\].*|n/?a|n\.a\.|-?nan|nat|<na>|\(?null\)?|none|nil|undefined|missing|invalid"
    r"|bad(\b.*|[a-z]+)|no (good )?(data|value|result|sample|events?)\b.*|.*time ?out|comm\w* fail\w*|calc failed"
    r"|intf shut|pt created|scan off|configure|not connect\w*|(inp |over|under) ?(outrange|range)|resize to show.*"
    r"|tag not found|arc off-?line|unavailable|unknown",
    re.IGNORECASE,
)


def tidy(text: str) -> str:
    """One spelling of a name or state, whatever spaces and accents it was saved with."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(" \t\n\0\x1a\ufeff")


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(unicodedata.normalize("NFKC", text).replace("^", "")))


def means_no_value(text: str) -> bool:
    """Words that stand for a gap even among named states. In a tag of numbers, any text does."""
    return bool(_NO_VALUE.fullmatch(text))


def is_null(text: str) -> bool:
    return text.lower() in ("null", "(null)", "none", "nan")


def is_placeholder(values: np.ndarray) -> np.ndarray:
    """The numbers that loggers write for no value: overflows such as 3.4e38, and -9999 far below all the rest."""
    suspect = (values <= max(_PLACEHOLDERS) / 4) | (values >= OVERFLOW)
    few = values[suspect]
    nines, overflows = np.isin(few, _PLACEHOLDERS), abs(few) >= OVERFLOW
    lowest = few[~nines & ~overflows].min(initial=0)
    suspect[suspect] = nines & (few < 4 * lowest) | overflows
    return suspect


@lru_cache(maxsize=65_536)
def readings_of(text: str) -> tuple[dict[str, float], str]:
    """The number under each decimal mark by which the text is one, and what follows the number."""
    plain = unicodedata.normalize("NFKC", text).strip().replace("−", "-").removeprefix('="').removesuffix('"')
    for pattern, rewritten in _RESPELLINGS:
        plain = pattern.sub(rewritten, plain)
    if plain.lower() in _WORDS:
        return dict.fromkeys(_DIALECTS, _WORDS[plain.lower()]), ""
    if not (match := _QUANTITY.fullmatch(plain)):
        return {}, ""
    digits, found = match[1], {}
    for mark, pattern in _DIALECTS.items():
        if pattern.fullmatch(digits):
            found[mark] = float(re.sub(rf"[^\deE+\-{mark}]", "", digits).replace(",", "."))
    return found, match[2] or ""


def mark_shown_by(text: str) -> str | None:
    """The decimal mark, where the text is a number under one mark only."""
    found = readings_of(text)[0]
    return next(iter(found)) if len(found) == 1 else None


def is_ambiguous(text: str) -> bool:
    return len(set(readings_of(text)[0].values())) > 1


def ask_for_decimal(text: str) -> Question:
    point, comma = (f"{value:g}" for value in readings_of(text)[0].values())
    return Question(
        f"The value {text!r} is {point} if the decimal mark is a point and {comma} if it is a comma, and no other "
        "value tells. Choose the decimal mark (--decimal, or decimal= in Python).",
        "decimal",
    )


def number_of(text: str, decimal: str | None) -> tuple[float | None, str]:
    """The number and its unit; None where the text is no number."""
    if PLAIN[decimal or "."].fullmatch(text):
        return float(text.replace(",", ".")), ""
    found, unit = readings_of(text)
    if decimal is None and "," in text and is_ambiguous(text):
        raise ask_for_decimal(text)
    return found.get(decimal or ".", next(iter(found.values()), None)), unit


def factor_between(unit: str, target: str) -> float | None:
    """What turns kW into W, for tools that scale each cell by itself. None for units that are not related so."""
    unit, target = (unicodedata.normalize("NFKC", it) for it in (unit, target))
    if unit == target or not unit:
        return 1.0
    for prefix, size in _PREFIXES.items():
        for other, other_size in _PREFIXES.items():
            base = unit.removeprefix(prefix)
            if base and unit.startswith(prefix) and target == other + base and not base[-1].isdigit():
                return size / other_size
    return None
