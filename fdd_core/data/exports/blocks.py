"""A block of lines into columns: by Arrow where every line is regular, and otherwise by pandas, which is lenient."""

import io
import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fdd_core.data.exports.dialect import Dialect, kind_of
from fdd_core.data.exports.header import Header
from fdd_core.data.exports.report import Report
from fdd_core.data.exports.vocabulary import is_named
from fdd_core.errors import InputError

_SPARE_CELLS = 64  # how far a row may overrun the header before the block is refused unread
_MAX_BLOCK_CELLS = 2 * 10**8
_FEW_SHORT_ROWS, _RARE = 2, 0.05  # as a count and as a share: any more are the file's habit


def parse_block(
    text: str, columns: list[str], as_text: list[str], header: Header, report: Report, may_be_ragged: bool
) -> pd.DataFrame:
    """Only an empty cell is missing; NaN and the like stay text, to be counted."""
    data, width = text.encode(), len(columns)
    text_places = [position for position, column in enumerate(columns) if column in as_text]
    frame = _regular(data, width, text_places, header)
    if frame is None and (width + _SPARE_CELLS) * text.count("\n") > _MAX_BLOCK_CELLS:
        raise InputError(f"The header names {width:,} columns, but most rows have few cells. Check the separator.")
    if frame is None and not may_be_ragged:
        data = _without_short_rows(text, columns, header.dialect, report).encode()
    for spare in (0, _SPARE_CELLS):
        frame = _lenient(data, width + spare, text_places, header) if frame is None else frame
    if frame is None:
        raise InputError("A row has far more cells than the header, or a quote is never closed. Correct the file.")
    if '"' in text and len(frame) < text.count("\n") and width > 2:
        _refuse_swallowed_rows(frame, width, header.dialect.delimiter)
    if frame.shape[1] > width:
        frame = _without_overruns(frame, columns, header.dialect.delimiter, report)
    return frame.set_axis(columns, axis=1)


def _regular(data: bytes, width: int, text_places: list[int], header: Header) -> pd.DataFrame | None:
    quoted = b'"' in data
    if quoted and (b' "' in data or data.count(b'"') % 2):
        return None
    names = [str(position) for position in range(width)]
    conversion = csv.ConvertOptions(
        column_types={names[position]: pa.large_string() for position in text_places},
        decimal_point=header.decimal or ".",
        null_values=[""],
        strings_can_be_null=True,
    )
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=header.dialect.delimiter, newlines_in_values=quoted),
            conversion,
        )
    except pa.ArrowInvalid:
        return None
    if any(column.type == pa.float64() and pc.any(pc.is_nan(column)).as_py() for column in table.columns):
        return None  # Arrow took the word NaN for a number
    return table.to_pandas(split_blocks=True, use_threads=False)


def _without_short_rows(text: str, columns: list[str], dialect: Dialect, report: Report) -> str:
    """Nothing tells which cell a row has lost, so any of its values may be in the wrong column.

    Where short rows are common, the writer leaves off empty cells at the end, and they stay.
    """
    lines, quoted = text.split("\n"), '"' in text
    if quoted and any(line.count('"') % 2 for line in lines):  # a cell has several lines
        return text
    unquoted = re.sub(r'"[^"]*"', "", text).split("\n") if quoted else lines
    sizes = np.array([line.count(dialect.delimiter) + 1 for line in unquoted])
    if not len(rows := sizes[sizes > 1]):
        return text
    usual = np.bincount(rows).argmax()
    short = np.flatnonzero((sizes > 1) & (sizes < usual))
    if len(short) > max(_FEW_SHORT_ROWS, _RARE * len(rows)) or 3 * len(short) > len(rows):
        return text
    needed, lost = len(columns) - is_named(columns[-1], "remark"), set()
    for at in short.tolist():
        cells = dialect.split([lines[at]])[0][1]
        if len(cells) - (usual > len(columns) and not cells[-1]) < needed and _is_data(list(filter(None, cells))):
            lost.add(at)
    report.leave_out("with fewer cells than the others", len(lost))
    return "\n".join(line for at, line in enumerate(lines) if at not in lost) if lost else text


def _is_data(cells: list[str]) -> bool:
    return 2 * sum(kind_of(cell) in ("number", "time") for cell in cells) > len(cells)


def _lenient(data: bytes, width: int, text_places: list[int], header: Header) -> pd.DataFrame | None:
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        try:
            return pd.read_csv(
                io.BytesIO(data),
                sep=header.dialect.delimiter,
                decimal=header.decimal or ".",
                names=range(width),
                dtype=dict.fromkeys(text_places, "str"),
                index_col=False,
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                low_memory=False,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            return None


def _refuse_swallowed_rows(frame: pd.DataFrame, width: int, separator: str) -> None:
    """A stray quote makes one cell of all the rows up to the next."""
    row = rf"\n[^\n]*\d(?:[^\n]*?{re.escape(separator)}){{{min(width - 1, 50)}}}"
    for _, cells in frame.select_dtypes("str").items():
        if len(swallowing := cells[cells.str.contains(row, na=False)]):
            start = swallowing.iloc[0].partition("\n")[0][:60]
            raise InputError(f"The quote before {start!r} is not closed on its line. Close or remove it.")


def _without_overruns(frame: pd.DataFrame, columns: list[str], separator: str, report: Report) -> pd.DataFrame:
    """A remark with separators in it is dropped. In a row of data, every value may be in the wrong column."""
    width = len(columns)
    overrun = frame.iloc[:, width:].notna().any(axis=1)
    if is_named(columns[-1], "remark"):
        overrun &= ~frame.iloc[:, width - 1].astype("str").str.contains("[A-Za-z]{2}", na=False)
    for row in frame[overrun].head(100).itertuples(index=False):
        cells = [str(cell) for cell in row if pd.notna(cell)]
        if _is_data(cells):
            raise InputError(
                f"The row {separator.join(cells)[:120]!r} has more cells than the header has names ({width}). "
                "Correct that row, or check the separator."
            )
    report.leave_out("with more cells than the header", overrun.sum())
    return frame.loc[~overrun, : width - 1].reset_index(drop=True)
