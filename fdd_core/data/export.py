"""Tables out, as CSV in which no text, in a cell or a header, is taken for a formula by a spreadsheet."""

from pathlib import Path
from typing import Any

import pandas as pd


def csv_text(frame: pd.DataFrame) -> str:
    safe = frame.apply(lambda cells: cells if cells.dtype.kind in "biufMm" else cells.map(_as_text))
    return safe.rename(columns=_as_text).to_csv(index=False)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    path.write_text(csv_text(frame), encoding="utf-8", newline="")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
