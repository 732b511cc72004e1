"""Among several files or sheets: which hold the data, and what each is to the others."""

import re
from dataclasses import replace

import numpy as np

from fdd_core.data.exports import files, time_columns
from fdd_core.data.exports.dialect import kind_of
from fdd_core.data.exports.header import Header, read_header
from fdd_core.data.exports.report import Report
from fdd_core.data.exports.table import NAME, Table
from fdd_core.data.numbers import Question
from fdd_core.data.profile import Profile
from fdd_core.errors import InputError

_MOST_TO_SIFT = 60  # more files than this are a series, and looking at each twice would be slow


def settings_for(member: files.Member, given: Profile) -> Profile:
    return replace(given, separator=",", decimal=".") if member.is_converted else given


def main_tables(members: list[files.Member], given: Profile, report: Report) -> list[files.Member]:
    """Without the summaries, tag lists and cover sheets that come with the data."""
    if not 1 < len(members) <= _MOST_TO_SIFT:
        return members
    looks = [_look(member, given) for member in members]
    main, main_is_timed = max(zip(members, looks, strict=True), key=lambda it: (it[1][1], bool(it[1][0]), it[0].size))[
        1
    ]
    kept = []
    for member, (measured, is_timed) in zip(members, looks, strict=True):
        # A file that cannot be read is kept, so that it is refused with its cause.
        if not main or is_timed and main_is_timed or measured & main or not measured and not member.is_sheet:
            kept.append(member)
        else:
            report.left_out[member.name] = "being another kind of table"
    return kept


def _look(member: files.Member, given: Profile) -> tuple[set[str], bool]:
    """The table's columns of values, and whether it is a record in time."""
    try:
        with files.damage_refused(member.name):
            header = read_header(member.head(given.encoding), settings_for(member, given))
        times = time_columns.candidates(header, given.columns)
    except InputError:
        return set(), False
    is_timed = any(header.kinds[column] for column in times)
    values = {column for column, kind in header.kinds.items() if kind == "number" or is_timed and not member.is_sheet}
    return values - set(times), is_timed and bool(values - set(times))


def lies_on_its_side(header: Header) -> bool:
    """Whether the times run along the first row, with a row per tag."""
    times = sum(kind_of(label) == "time" for label in header.labels)
    return times >= max(3, 0.6 * len(header.labels)) and "time" not in header.kinds.values()


def stood_up(member: files.Member, header: Header) -> files.Member:
    text = header.dialect.plain("".join(block for block, _ in member.blocks(header.line - 1)))
    rows = [cells for _, cells in header.dialect.split(text.split("\n")) if any(cells)]
    return files.upright(member, [["Time", *rows[0][1:]], *rows[1:]])


def batch_names(named: list[tuple[str, Table]], paths: list[str]) -> list[str]:
    for names in ([stem for stem, _ in named], paths):
        if len(set(names)) == len(names):
            return names
    return [f"{stem} ({position})" for position, (stem, _) in enumerate(named, 1)]


def kind_of_files(named: list[tuple[str, Table]], day_first: bool | None) -> str:
    tables = [table for _, table in named]
    tags = [set(table.cells[NAME].texts if table.is_long else table.tags) for table in tables]
    timed = [table.stamps for table in tables if table.stamps is not None and not table.stamps.is_elapsed]
    shared = 0.5 if len(timed) == len(tables) else 0  # files of different tags may each repeat one or two
    if any(len(tags[0] & other) <= shared * min(len(tags[0]), len(other)) for other in tags):
        return "tags"
    if all("batch" in table.cells for table in tables):
        labels = [tuple(table.cells["batch"].texts) for table in tables]
        return "batches" if len(set(labels)) == 1 and len(labels[0]) == 1 and not tables[0].stamps else "pieces"
    if len(timed) < len(tables) or all(re.search(r"(?i)batch|lot|charge|run", stem) for stem, _ in named):
        return "batches"
    try:
        order = timed[0].stack(timed).settle(day_first)
    except Question:
        return "batches"  # the question is asked again once the files are joined
    stamps = sorted((np.unique(it.read(order)) for it in timed), key=lambda it: it[0])
    step = np.median(np.diff(stamps[0])) if len(stamps[0]) > 1 else 0
    follows = [
        before[0] < after[0] <= before[-1] + 1.5 * step for before, after in zip(stamps, stamps[1:], strict=False)
    ]
    return "pieces" if 2 * sum(follows) >= len(follows) else "batches"
