"""Files, folders, archives and workbooks, each opened as one or more tables of text."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

import pandas as pd

from fdd_core.data.grid import MAX_CELLS
from fdd_core.errors import InputError

MAX_BYTES = 4 * 2**30  # of all the files together, packed or unpacked
MAX_WORKBOOK_BYTES = 2**30  # unpacked; a workbook is held in memory whole
MAX_COLUMNS = 10_000
MAX_LINE = 2**20  # characters
MAX_FILES = 10_000
BLOCK = 2**22  # characters parsed at a time
HEAD_BYTES = 2**18
HEAD_LINES = 400
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".txt", ".dat", ".log", ".gz", ".parquet", *_WORKBOOKS)


@dataclass
class Member:
    """One table: a text file, a sheet, or a Parquet file."""

    name: str
    size: int  # unpacked, as far as is known
    open: Callable[[], Any]  # a context manager that gives its bytes
    encoding: str | None = None
    is_sheet: bool = False
    is_converted: bool = False  # we wrote the text: commas and decimal points
    frames: Callable[[], Iterator[tuple[pd.DataFrame, int]]] | None = None  # the body, where it is typed already

    @property
    def stem(self) -> str:
        return stem_of(self.name)

    def head(self, encoding: str | None = None) -> list[str]:
        """The first lines. Settles the encoding."""
        with self.open() as stream:
            self.encoding = self.encoding or encoding or encoding_of(self.name, stream.read(HEAD_BYTES))
        lines: list[str] = []
        with self._text() as (text, _):
            size = 0
            while len(lines) < HEAD_LINES and (size < HEAD_BYTES or len(lines) < 12) and (line := self._line(text)):
                lines.append(line.rstrip("\n"))
                size += len(line)
        return lines

    def blocks(self, skip: int) -> Iterator[tuple[str, int]]:
        """Whole lines after the first `skip`, a few megabytes at a time, with the bytes read so far."""
        with self._text() as (text, stream):
            for _ in range(skip):
                self._line(text)
            while block := text.read(BLOCK):
                block += self._line(text)
                if '"' in block and block.count('"') % 2:
                    block += self._rest_of_quote(text)
                yield block, stream.tell()

    def _rest_of_quote(self, text: IO[str]) -> str:
        rest = ""
        while len(rest) < 2**16 and rest.count('"') % 2 == 0 and (line := self._line(text)):
            rest += line
        return rest

    def _line(self, text: IO[str]) -> str:
        line = text.readline(MAX_LINE + 1)
        if len(line) > MAX_LINE:
            raise InputError(f"A line is longer than {MAX_LINE:,} characters. Export a table with a row per line.")
        return line

    @contextmanager
    def _text(self) -> Iterator[tuple[IO[str], IO[bytes]]]:
        with self.open() as stream:
            yield io.TextIOWrapper(stream, self.encoding, errors="replace"), stream


def stem_of(path: str) -> str:
    name = path.rpartition("/")[2]
    return re.sub(rf"(?i)(?:{'|'.join(map(re.escape, (*_TABLES, '.zip')))})+$", "", name) or name


def encoding_of(name: str, start: bytes) -> str:
    from charset_normalizer import from_bytes

    end = start.rfind(b"\n") if len(start) == HEAD_BYTES else -1  # not in the middle of a character
    whole_lines = start[: end + end % 2] if end > 0 else start.partition(b"\0" * 8)[0] or start  # padding by a crash
    matches = from_bytes(whole_lines, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    best = min(matches, key=lambda it: it.encoding != "utf_8", default=None)  # bytes are not valid UTF-8 by chance
    if best is None or len(re.findall(r"[\x00-\x08\x0e-\x1a]", str(best))) > max(2, len(start) // 100):
        raise InputError(
            f"{name} is not a table of text in a usual encoding. Export it as CSV, .xlsx or Parquet; "
            "if it is text, name its encoding (--encoding), such as cp1251, gbk, shift_jis or utf-16-le."
        )
    return best.encoding


@contextmanager
def damage_refused(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise InputError(f"{name} is damaged, cut short or in another encoding ({error}). Export it again.") from error


@contextmanager
def opened(paths: Sequence[Path], sheet: str | None = None) -> Iterator[list[Member]]:
    with ExitStack() as archives:
        found: list[Member] = []
        size = 0
        for path in _files(paths):
            with damage_refused(path.name):
                more = _unpacked(Member(path.name, path.stat().st_size, partial(path.open, "rb")), sheet, archives)
            found += more
            size += sum(member.size for member in more)
            refuse_past_limits(size, len(found))
        if not found:
            raise InputError("There is no table here. Give CSV, .xlsx or Parquet files, or a folder or .zip of them.")
        yield found


def refuse_past_limits(size: int, count: int = 1) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The data is over {MAX_BYTES / 2**30:g} GB unpacked. Export fewer tags or a shorter time, or in parts."
        )
    if count > MAX_FILES:
        raise InputError(f"There are over {MAX_FILES:,} files. Import them in several goes, appending each.")


def natural_order(name: Any) -> list[Any]:
    """Sorts batch 2 before batch 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]{1,18})", str(name).lower()))]


def _is_table(name: str) -> bool:
    last = name.rpartition("/")[2].lower()
    return last.endswith(_TABLES) and not last.startswith((".", "~$", "readme"))


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            yield from sorted((it for it in path.iterdir() if it.is_file() and _is_table(it.name)), key=natural_order)
        elif path.is_file():
            yield path
        else:
            raise InputError(f"There is no file {path}. Check the name and the folder.")


def _unpacked(member: Member, sheet: str | None, archives: ExitStack | None) -> list[Member]:
    """`archives` keeps them open. There is none inside an archive, since those are not unpacked in turn."""
    refuse_past_limits(member.size)
    with member.open() as stream:
        magic = stream.read(4)
        if magic.startswith(b"\x1f\x8b"):
            stream.seek(-4, io.SEEK_END)  # gzip ends with the unpacked size, modulo 4 GB
            size = max(int.from_bytes(stream.read(4), "little"), member.size)
            return [Member(member.name, size, partial(_gunzipped, member.open))]
        entries = zipfile.ZipFile(stream).infolist() if magic.startswith(b"PK\x03\x04") else None
    if magic == b"PAR1":
        return [_parquet(member)]
    if magic == b"\xd0\xcf\x11\xe0" or any(it.filename in ("[Content_Types].xml", "mimetype") for it in entries or ()):
        return _sheets(member, sum(it.file_size for it in entries or ()), sheet)
    if entries is None or archives is None:
        return [member]
    tables = sorted((it for it in entries if _is_table(it.filename)), key=lambda it: natural_order(it.filename))
    refuse_past_limits(sum(it.file_size for it in tables), len(tables))
    if any(it.flag_bits & 1 for it in tables):
        raise InputError(f"{member.name} is protected by a password. Unpack it, and import the files in it.")
    archive = archives.enter_context(zipfile.ZipFile(archives.enter_context(member.open())))
    inner = [Member(it.filename, it.file_size, partial(archive.open, it)) for it in tables]
    return [table for it in inner for table in _unpacked(it, sheet, None)]


@contextmanager
def _gunzipped(open_packed: Callable[[], Any]) -> Iterator[Any]:
    with open_packed() as packed, gzip.GzipFile(fileobj=packed) as stream:
        yield stream


def _converted(name: str, text: str) -> Member:
    data = text.encode()
    return Member(name, len(data), partial(io.BytesIO, data), "utf_8", is_converted=True)


def _sheets(member: Member, unpacked: int, wanted: str | None) -> list[Member]:
    from python_calamine import CalamineError, CalamineWorkbook

    if max(unpacked, member.size) > MAX_WORKBOOK_BYTES:
        raise InputError(f"{member.name} is over {MAX_WORKBOOK_BYTES / 2**30:g} GB unpacked. Save it as CSV.")
    try:
        with member.open() as stream:
            book = CalamineWorkbook.from_filelike(stream)
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(f"{member.name} has no sheet {wanted!r}. Choose one of: {', '.join(book.sheet_names)}.")
        names = [wanted] if wanted else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in names}
    except CalamineError as error:
        raise InputError(
            f"{member.name} cannot be opened as a workbook ({error}). Save it again, or as CSV."
        ) from error
    tables = [_sheet(f"{member.name}/{name}", rows) for name, rows in sheets.items() if rows]
    for table in tables:
        table.is_sheet, table.name = True, table.name if len(tables) > 1 else member.name
    return tables


def _sheet(name: str, rows: list[Any]) -> Member:
    if len(rows[0]) == 1:  # a CSV that Excel left in its first column
        member = _converted(name, "\n".join(str(row[0]) for row in rows))
        member.is_converted = False
        return member
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return _converted(name, text.getvalue())


def upright(member: Member, rows: list[list[str]]) -> Member:
    """`rows` are those of a table with a row per tag and a column per time."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(zip_longest(*rows, fillvalue=""))
    return replace(_converted(member.name, text.getvalue()), is_converted=False)


def _parquet(member: Member) -> Member:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def frames(rows: int = 2**16) -> Iterator[tuple[pd.DataFrame, int]]:
        try:
            with member.open() as stream, pq.ParquetFile(stream) as file:
                total, width = file.metadata.num_rows, file.metadata.num_columns
                if total * width > MAX_CELLS or width > MAX_COLUMNS:
                    raise InputError(
                        f"{member.name} has over {MAX_CELLS:,} values or {MAX_COLUMNS:,} columns. Split it."
                    )
                done = 0
                for batch in file.iter_batches(rows):
                    done += len(batch)
                    frame = batch.to_pandas(ignore_metadata=True)
                    yield frame.rename(columns={"__index_level_0__": "index"}), member.size * done // total
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{member.name} cannot be read as Parquet ({error}). Export it again.") from error

    head = next((frame.to_csv(index=False) for frame, _ in frames(HEAD_LINES)), "")
    converted = _converted(member.name, head)
    converted.size, converted.frames = member.size, frames
    return converted
