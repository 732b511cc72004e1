"""The whole way from files to a Dataset, with the profile that was used and a report."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from fdd_core.data.cells import Cells
from fdd_core.data.dataset import ROLES, Dataset
from fdd_core.data.exports import files, selection
from fdd_core.data.exports.assembly import Assembly
from fdd_core.data.exports.body import Body
from fdd_core.data.exports.header import Header, NoTable, read_header
from fdd_core.data.exports.ordering import RoleFound
from fdd_core.data.exports.report import Report
from fdd_core.data.exports.roles import Plan, make_plan
from fdd_core.data.exports.table import FILE, NAME, Table
from fdd_core.data.profile import Profile
from fdd_core.errors import InputError

Progress = Callable[[float, str], None]
MAX_STATES = 50  # a tag with more, which hardly repeat, is free text
_PREVIEW_FILES = 12
_BLOCKS_A_PART = 8  # many small arrays leave holes in memory that the final, long ones cannot use
_READING_SHARE = 0.85  # of the progress bar


@dataclass
class Export:
    dataset: Dataset
    profile: Profile  # with every guess filled in
    report: Report


@dataclass
class Reading:
    """One import. After a refusal, `profile`, `lines` and `header` still show how far it came."""

    paths: Sequence[Path]
    given: Profile
    progress: Progress | None = None
    head_only: bool = False  # for a preview: a block of each of the first files
    lines: list[str] = field(default_factory=list)  # the start of the first file
    header: Header | None = None
    is_whole: bool = True

    def __post_init__(self) -> None:
        self.profile, self.report = self.given, Report()
        self._headers: list[tuple[Header, Plan]] = []
        self._known_lines: list[str] = []  # the start of the file before

    def run(self) -> Export:
        try:
            return self._read()
        except RoleFound as found:
            if self.given.layout or found.column in self.given.columns:
                raise
            self.given = replace(self.given, columns=self.given.columns | {found.column: found.role})
        self.__post_init__()
        return self._read()

    def _read(self) -> Export:
        with files.opened(self.paths, self.given.sheet) as members:
            self.is_whole = not self.head_only or len(members) <= _PREVIEW_FILES
            members = selection.main_tables(members, self.given, self.report)
            tables = self._tables(members if self.is_whole else members[:_PREVIEW_FILES])
        self._say(_READING_SHARE, "Putting the rows in order")
        plans = [plan for _, plan in self._headers]
        states = [plan.tags[column] for plan in plans for column in plan.having("state")]
        table = self._combined(tables)
        assembly = Assembly(self.profile, self.report, states, next(iter(plans[0].qualities.values()), ""))
        try:
            frame = self._without_free_text(assembly.frame(table))
        finally:
            self.profile = assembly.profile
        units, descriptions = self._about_tags(frame)
        return Export(Dataset(frame, assembly.units | units, descriptions), self.profile, self.report)

    def _say(self, fraction: float, text: str) -> None:
        if self.progress:
            self.progress(fraction, text)

    def _tables(self, members: list[files.Member]) -> list[tuple[str, Table]]:
        total, done, tables, refusals = sum(member.size for member in members) or 1, 0, [], []
        for member in members:
            try:
                with _blamed(member.name if len(members) > 1 else ""), files.damage_refused(member.name):
                    tables.append((member.stem, self._table(member, done, total)))
                self.report.files.append(member.name)
            except NoTable as error:  # a sheet of notes, or a tag with no readings, is no reason to refuse the rest
                refusals.append(error)
                self.report.left_out[member.name] = "holding no table"
            done += member.size
        if not tables:
            raise refusals[0]
        return tables

    def _table(self, member: files.Member, done: int, total: int) -> Table:
        header, plan = self._start(member)
        if selection.lies_on_its_side(header):
            self._headers.pop()
            member = selection.stood_up(member, header)
            header, plan = self._start(member)
            self.profile = replace(self.profile, separator=self.given.separator, header_line=self.given.header_line)
        body = Body(header, plan, self.report)
        parts: list[Table] = []
        recent: list[Table] = []
        for count, (tables, read) in enumerate(_pieces(member, body), 1):
            files.refuse_past_limits(done + read)
            recent += tables
            if count % _BLOCKS_A_PART == 0 and recent:
                parts, recent = [*parts, Table.stack(recent)], []
            self._say(_READING_SHARE * min((done + read) / total, 1), f"Reading {member.name}")
            if self.head_only and read < member.size:
                self.is_whole = False
                break
        parts += recent
        if not sum(part.rows for part in parts):
            raise InputError("No rows of data could be read. Check the time column, its format and the separator.")
        table = Table.stack(parts).use_captions(body.caption_key)
        if len(body.untimed) > max(3, table.rows / 10):
            raise InputError(
                f"{len(body.untimed):,} rows hold values but no time that can be read, such as {body.untimed[0]!r}. "
                "Export every row with its time in one format, or leave the time column out."
            )
        self._note_left_out(header, plan, table)
        return table

    def _start(self, member: files.Member) -> tuple[Header, Plan]:
        given = selection.settings_for(member, self.given)
        lines = member.head(given.encoding)
        is_first = not self._headers
        if is_first:
            self.lines = lines
            self.profile = replace(self.given, encoding=None if member.is_converted else member.encoding)
        known = None if is_first else self._headers[-1][0]
        # A thousand files of one batch each start alike, and guessing costs more than reading them.
        alike = known is not None and known.line and known.decimal and _start_alike(lines, self._known_lines, known)
        header = known if known and alike else read_header(lines, given)
        self._known_lines = lines
        if is_first:
            self.header = header
            self.profile = replace(self.profile, header_line=header.line, decimal=header.decimal)
            self.profile = replace(self.profile, separator=None if member.is_converted else header.dialect.separator)
        elif header.line != self.profile.header_line:
            self.profile = replace(self.profile, header_line=self.given.header_line)
        anonymous = alike and any(tag != column for column, tag in self._headers[-1][1].tags.items())
        plan = self._headers[-1][1] if alike and not anonymous else make_plan(header, given, member.stem)
        if is_first:
            guesses = {"layout": plan.layout, "time_format": plan.time_format, "day_first": plan.day_first}
            self.profile = replace(self.profile, columns=self.given.columns | plan.roles, **guesses)  # type: ignore[arg-type]
        self._headers.append((header, plan))
        return header, plan

    def _note_left_out(self, header: Header, plan: Plan, table: Table) -> None:
        for column in plan.having("ignore", "detail"):
            if any(header.sample[column]):
                self.report.left_out[column] = "being no tag"
        if plan.layout == "pairs":
            present = {table.cells[NAME].texts[code] for code in table.cells[NAME].text_counts()}
            self.report.left_out |= {tag: "having no values" for tag in plan.tags.values() if tag not in present}

    def _combined(self, named: list[tuple[str, Table]]) -> Table:
        tables = [table for _, table in named]
        if len(tables) == 1:
            return tables[0]
        kind = self.given.files or selection.kind_of_files(named, self.profile.day_first)
        self.profile = replace(self.profile, files=kind)
        if kind == "batches":
            self.report.note("Each file is one batch, named after the file.")
            for name, table in zip(selection.batch_names(named, self.report.files), tables, strict=True):
                table.cells[FILE] = Cells.repeated(name, table.rows)
        if kind == "tags" or any(table.is_long for table in tables):
            tables = [part for table in tables for part in ([table] if table.is_long else table.melted())]
        return Table.stack(tables)

    def _without_free_text(self, frame: pd.DataFrame) -> pd.DataFrame:
        for tag in [tag for tag, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]:
            wanted = self.given.columns.get(str(tag)) == "state"
            if len(frame[tag].cat.categories) > max(MAX_STATES, frame[tag].count() / 2) and not wanted:
                self.report.left_out[str(tag)] = "being free text"
                del frame[tag]
        if all(name in ROLES for name in frame.columns):
            raise InputError("No column holds numbers or states. Check the separator and the roles of the columns.")
        return frame

    def _about_tags(self, frame: pd.DataFrame) -> list[dict[str, str]]:
        """The units and the descriptions in the headers."""
        found: list[dict[str, str]] = [{}, {}]
        for header, plan in self._headers:
            for known, texts in zip(found, (header.units, header.descriptions), strict=True):
                for column, tag in plan.tags.items():
                    time = plan.times.get(column, "")
                    text = texts.get(column) or (texts.get(time) if plan.time_format != "elapsed" else "")
                    if text and tag in frame and known.setdefault(tag, text) != text and known is found[0]:
                        raise InputError(
                            f"{tag} is in {known[tag]} in one file and in {text} in another. Export both in one unit."
                        )
        return found


def _start_alike(lines: list[str], others: list[str], header: Header) -> bool:
    """The same header, and the same punctuation in the first row."""
    count = len(header.lines)
    marks = [set("".join(it[count : count + 1])) & set(".,;") for it in (lines, others)]
    return lines[:count] == header.lines and marks[0] == marks[1]


def _pieces(member: files.Member, body: Body) -> Iterator[tuple[Iterator[Table], int]]:
    """Each block's tables, with the bytes read so far."""
    if member.frames is None:
        return ((body.tables(block), read) for block, read in member.blocks(len(body.header.lines)))
    return ((body.from_columns(frame.set_axis(body.columns, axis=1)), read) for frame, read in member.frames())


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    """Among several files, a refusal says which."""
    try:
        yield
    except InputError as error:
        if name and name not in str(error):
            error.args = (f"{name}: {error}",)
        raise
