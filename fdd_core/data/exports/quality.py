"""Quality codes. Their meaning differs between historians: 0 is good in one and bad in the next."""

import re

import numpy as np
import pandas as pd

from fdd_core.data.cells import Cells
from fdd_core.data.numbers import means_no_value
from fdd_core.errors import InputError

OPC_GOOD = "192-219"
_GOOD_WORD = re.compile(r"(?i)good.*|ok|true|valid|gut|normal")
_BAD_WORD = re.compile(r"(?i).*(bad|uncertain|question|suspect|err|fail|fault|invalid|false|stale|schlecht|off).*|.")


def _codes(cells: Cells) -> np.ndarray:
    """Each cell's code, NaN for a word or a blank."""
    of_texts = [int(it, 16) if re.fullmatch(r"0[xX][0-9a-fA-F]{1,8}", it) else it for it in cells.texts]
    lookup = pd.to_numeric(np.array([*of_texts, None], object), errors="coerce").astype(float)
    return np.where(cells.all_codes >= 0, lookup[cells.all_codes], cells.floats) if cells.texts else cells.floats


def guess_good(column: str, cells: Cells) -> str | None:
    """The good codes, or the good word where it is a vendor's own; otherwise None."""
    counts = pd.Series(_codes(cells)).value_counts()
    if counts.empty:
        usual = cells.texts[code] if len(cells) and (code := np.bincount(cells.all_codes + 1).argmax() - 1) >= 0 else ""
        is_known = not usual or _GOOD_WORD.fullmatch(usual) or _BAD_WORD.fullmatch(usual) or means_no_value(usual)
        return None if is_known else usual
    if "confidence" in column.lower() and counts.index.max() == 100:
        return "100"
    if "valid" in column.lower() or column.lower().endswith("good"):
        return "1"
    if "opc" in column.lower() and counts.index.max() < 2**16 or any(192 <= code <= 219 for code in counts.index):
        return OPC_GOOD
    usual = counts.index[0]
    return "0, 133" if usual in (0, 133) else f"{usual:.0f}"  # 133 marks the value in force when a query starts


def is_bad(cells: Cells, good: str | None) -> np.ndarray:
    codes = _codes(cells)
    bad = ~np.isnan(codes) if good else np.zeros(len(codes), bool)
    parts = [part.strip() for part in re.split(r"[,;]", good)] if good else []
    for part in (part for part in parts if not part[:1].isalpha()):
        if not (match := re.fullmatch(r"(-?\d+)\s*(?:-\s*(\d+))?", part)):
            raise InputError(f"The good quality codes cannot be {good!r}. Write them like 192-219 or 0, 133.")
        bad &= ~((codes >= int(match[1])) & (codes <= int(match[2] or match[1])))
    if cells.texts:
        bad_words = np.array([*(not (_GOOD_WORD.fullmatch(text) or text in parts) for text in cells.texts), False])
        bad |= np.isnan(codes) & bad_words[cells.all_codes]
    return bad
