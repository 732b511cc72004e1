"""A separate table of batches or phases, with their start and end times."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from fdd_core.data.cells import label_of
from fdd_core.data.cutting import axis_of, zone_of
from fdd_core.data.dataset import Dataset, role_of
from fdd_core.data.exports import files
from fdd_core.data.exports.dialect import kind_of
from fdd_core.data.exports.header import Header, read_header
from fdd_core.data.numbers import Question
from fdd_core.data.profile import Profile
from fdd_core.data.rules import Span
from fdd_core.data.times import DAY, SECOND, Stamps, format_of_numbers, kind_of_time, stamps_of
from fdd_core.errors import InputError

MAX_SPANS = 100_000
_EDGES = (r"(?i)start|begin|from|\bvon|anfang|inicio|début", r"(?i)end|stop|finish|\bto\b|until|\bbis|\bfin")


def read_spans(path: str | Path, role: str = "batch", day_first: bool | None = None) -> list[Span]:
    """Names come from the column of that role. A row without both times, such as a batch still running, is skipped."""
    with files.opened([Path(path)]) as (member, *_), files.damage_refused(member.name):
        header = read_header(member.head(), Profile(separator="," if member.is_converted else None))
        blocks = member.blocks(len(header.lines))
        lines = [line for block, _ in blocks for line in header.dialect.plain(block).split("\n")]
    if len(lines) > MAX_SPANS or member.frames:
        raise InputError(f"Give the times as a CSV or .xlsx table of at most {MAX_SPANS:,} rows.")
    width = len(header.columns)
    rows = [(cells + [""] * width)[:width] for _, cells in header.dialect.split(lines) if any(cells)]
    table = pd.DataFrame(rows, columns=header.columns, dtype="str")
    edges = _edge_columns(header)
    both = pd.concat([table[first].str.cat(table[rest], sep=" ").str.strip() for first, *rest in edges])
    both = both.where(pd.concat([table[columns[-1]] != "" for columns in edges]).to_numpy(), "")
    is_text = kind_of(next(filter(None, both), "")) == "time"
    numbers = pd.to_numeric(both.str.replace(",", "."), errors="coerce").to_numpy(float)
    stamps = stamps_of(both, "text" if is_text else format_of_numbers(numbers), header.decimal)
    if len(edges[1]) > 1 and edges[0][0] == edges[1][0]:  # under one date, an earlier end is on the next day
        starts, ends = np.split(stamps.day_first, 2)
        stamps = stamps.later_by(np.r_[np.zeros(len(table)), DAY * (ends < starts)])
    moments = _moments(stamps, day_first)
    others = [column for column in header.columns if column not in edges[0] + edges[1]]
    named = next((it for it in others if role_of(it) == role), others[0] if others else None)
    names = [label_of(it) for it in table[named]] if named else [None] * len(table)
    spans = [
        Span(name or str(row), start, end)
        for row, (name, start, end) in enumerate(zip(names, moments, moments[len(table) :], strict=False), 1)
        if start is not None and end is not None
    ]
    if not spans:
        raise InputError(f"No row has both a start ({edges[0][-1]}) and an end ({edges[1][-1]}). Check the table.")
    return spans


def spans_within(path: str | Path, role: str, dataset: Dataset) -> list[Span]:
    """As `read_spans`. Where the table leaves day and month open, only one order may fall within the data."""
    try:
        return read_spans(path, role)
    except Question as question:
        if question.setting != "day_first":
            raise
    stamps, zone = axis_of(dataset), zone_of(dataset)
    first, last = stamps.min(), stamps.max()
    readings = [read_spans(path, role, day_first) for day_first in (True, False)]
    inside = [sum(all(first - DAY <= it <= last + DAY for it in span.stamps(zone)) for span in its) for its in readings]
    if inside[0] == inside[1]:
        raise InputError("In the table the day or the month may come first. Write its dates like 2024-03-04 11:55.")
    return readings[inside[1] > inside[0]]


def _edge_columns(header: Header) -> list[list[str]]:
    """The columns of the start, and those of the end: one each, or a date and a time of day."""
    timed = [column for column in header.columns if "time" in map(kind_of, header.sample[column])]
    usable = timed or [column for column in header.columns if header.kinds[column] == "number"]
    clocks = [column for column in timed if "clock" in map(kind_of_time, header.sample[column])]
    dates = [column for column in timed if column not in clocks]
    edges = [sorted((it for it in usable if re.search(words, it)), key=clocks.__contains__) for words in _EDGES]
    edges = [dates[:1] + edge if edge[:1] and edge[0] in clocks else edge for edge in edges]
    if edges[0] != edges[1] and all(len(edge) == 1 or len(edge) == 2 and edge[1] in clocks for edge in edges):
        return edges
    if len(timed) != 2 or len(clocks) == 1:
        raise InputError("The table needs one column of start times and one of end times. Name them Start and End.")
    return [[column] for column in timed]


def _moments(stamps: Stamps, day_first: bool | None) -> list[str | float | None]:
    read = stamps.read(stamps.settle(day_first))
    if stamps.is_elapsed:
        return [stamp / SECOND if valid else None for stamp, valid in zip(read.tolist(), stamps.valid, strict=True)]
    times = pd.DatetimeIndex(read.view("M8[us]"), tz="UTC" if stamps.is_utc else None)
    return [None if pd.isna(time) else time.isoformat(" ") for time in times]
