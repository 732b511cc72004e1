"""One file that grows, or is rewritten: which of its whole lines are new."""

import codecs
import os
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from fdd_core.data.exports.files import HEAD_BYTES, HEAD_LINES, MAX_LINE, encoding_of, stem_of
from fdd_core.data.exports.lines import Line, LineReader
from fdd_core.data.profile import Profile
from fdd_core.data.reading import read
from fdd_core.errors import InputError

_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0")  # gzip, zip or workbook, Parquet, .xls
_EDGE = 1024  # bytes before the offset that show cheaply that the file has only grown
_CHARACTERS_AT_ONCE = 2**16


@dataclass
class Place:
    """How far a file has been read. These fields are stored in the unit's checkpoint."""

    inode: str = ""
    size: int = -1  # with `modified`: the file as it was when there was nothing more to read
    modified: int = 0
    offset: int = 0
    checksum: int = 0  # of all before the offset
    edge: int = 0  # of the last bytes before it
    encoding: str = ""
    stem: str = ""  # of the name under which it was first read
    reader: dict[str, Any] = field(default_factory=dict)


class Tail:
    def __init__(self, path: Path, place: Place) -> None:
        self.path, self.place = path, place
        self.reader: LineReader | None = None  # None for a packed file, which is read whole
        self._was_superseded = False
        self._known_lines: set[int] = set()  # of a circular log, so that each pass parses only what is new

    def has_news(self, stat: os.stat_result, is_superseded: bool) -> bool:
        place = self.place
        has_open_end = is_superseded and not self._was_superseded and 0 < place.offset < stat.st_size
        return has_open_end or (stat.st_size, stat.st_mtime_ns) != (place.size, place.modified)

    def was_rewritten(self, stat: os.stat_result) -> bool:
        place = self.place
        if not place.offset:
            return False
        with self.path.open("rb") as file:
            grown = stat.st_size > max(place.size, place.offset) and str(stat.st_ino) == place.inode
            if grown and _checksum(file, max(0, place.offset - _EDGE), place.offset) == place.edge:
                return False
            return stat.st_size < place.offset or _checksum(file, 0, place.offset) != place.checksum

    def skip(self, profile: Profile, keep: int) -> None:
        """Pass over what the file holds now, but for about `keep` bytes."""
        stat = self.path.stat()
        with self.path.open("rb") as file:
            if file.read(4).startswith(_PACKED):
                self.place = (
                    Place(str(stat.st_ino)) if keep else Place(str(stat.st_ino), stat.st_size, stat.st_mtime_ns)
                )
            elif stat.st_size > keep:
                encoding = self._encoding(file, profile)
                start = file.seek(max(0, stat.st_size - keep - MAX_LINE) // 2 * 2)
                end = start + len(_whole_lines(file.read(stat.st_size - keep - start), encoding))
                self.place = self._moved_to(file, end, _checksum(file, 0, end), encoding, stat)

    def read(
        self, profile: Profile, stat: os.stat_result, most: int, is_superseded: bool = False, is_complete: bool = False
    ) -> Iterator[list[Line]]:
        """The lines in the next `most` bytes, a few at a time.

        A line without its end may be half written, unless the logger has moved on to a newer file. Files of one tag
        each grow side by side, so for them a newer file proves nothing.
        """
        place, self._was_superseded = self.place, is_superseded
        with self.path.open("rb") as file:
            if file.read(4).startswith(_PACKED):
                yield self._read_packed(profile)
                self.place = Place(str(stat.st_ino), stat.st_size, stat.st_mtime_ns)
                return
            encoding = place.encoding or self._encoding(file, profile)
            if self.reader is None or not place.offset:
                self.reader = self._open_reader(file, encoding, profile)
            is_finished = is_superseded and self.reader.layout == "wide" and len(self.reader.state()["columns"]) > 2
            file.seek(place.offset)
            raw = file.read(most)
            at_end = place.offset + len(raw) >= stat.st_size
            whole = raw if (is_finished or is_complete) and at_end else _whole_lines(raw, encoding)
            if len(raw) - len(whole) > 2 * MAX_LINE:
                raise InputError(f"A line is longer than {MAX_LINE:,} characters. Log a table with a row per line.")
            moved = self._moved_to(file, place.offset + len(whole), zlib.crc32(whole, place.checksum), encoding, stat)
        yield from self._parsed(whole.decode(encoding, "replace").lstrip("\ufeff").splitlines())
        moved.reader = self.reader.state()
        if at_end:
            moved.size, moved.modified = stat.st_size, stat.st_mtime_ns
        self.place = moved

    def rest(self) -> None:
        """Let go of what its first lines can tell again, so that a folder of old files costs little."""
        self.reader, self.place.reader, self._known_lines = None, {}, set()

    def take_left_out(self) -> Counter[str]:
        """The lines that were no rows of the table, since the last call."""
        left_out = self.reader.report.rows_left_out if self.reader else Counter()
        count = left_out.total()
        left_out.clear()
        return Counter(unreadable=count)

    def _parsed(self, lines: list[str]) -> Iterator[list[Line]]:
        assert self.reader
        if not self.place.offset:
            lines = lines[self.reader.header_lines :]
            if self.reader.layout == "long":
                known, self._known_lines = self._known_lines, set(map(hash, lines))
                lines = [line for line in lines if hash(line) not in known]
        count = max(1, _CHARACTERS_AT_ONCE // (len(lines[0]) + 20)) if lines else 1
        for first in range(0, len(lines), count):
            yield self.reader.parse("\n".join(lines[first : first + count]))

    def _moved_to(self, file: IO[bytes], offset: int, checksum: int, encoding: str, stat: os.stat_result) -> Place:
        edge = _checksum(file, max(0, offset - _EDGE), offset)
        stem = self.place.stem or stem_of(self.path.name)
        return Place(str(stat.st_ino), offset=offset, checksum=checksum, edge=edge, encoding=encoding, stem=stem)

    def _encoding(self, file: IO[bytes], profile: Profile) -> str:
        file.seek(0)
        start = file.read(HEAD_BYTES)
        # Reading starts in the middle of the file, where no mark tells the byte order.
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16-le" if start.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
        name = profile.encoding or encoding_of(self.path.name, _whole_lines(start, "ascii"))
        return codecs.lookup(name).name.replace("ascii", "utf-8").removesuffix("-sig")

    def _open_reader(self, file: IO[bytes], encoding: str, profile: Profile) -> LineReader:
        file.seek(0)
        head = _whole_lines(file.read(HEAD_BYTES), encoding).decode(encoding, "replace").lstrip("\ufeff")
        if len(lines := head.splitlines()[:HEAD_LINES]) < 2:
            raise InputError("It has no row of data yet.")
        reader = LineReader("\n".join(lines), profile, stem_of(self.path.name), self.place.reader)
        reader.report.rows_left_out.clear()  # these lines are counted when their turn comes
        return reader

    def _read_packed(self, profile: Profile) -> list[Line]:
        dataset = read(self.path, profile=profile)
        frame, self.reader = dataset.frame, None
        times: list[Any] = [None] * len(frame)
        if dataset.has_real_times:
            times = [moment.to_pydatetime().timestamp() for moment in frame["time"]]
        values = frame.drop(columns="time", errors="ignore").astype(object)
        rows: Any = values.where(values.notna(), None).to_dict("records")
        return [Line(at, row) for at, row in zip(times, rows, strict=True)]


def _whole_lines(raw: bytes, encoding: str) -> bytes:
    ends = (raw.rfind(mark) + len(mark) for end in "\n\r" if (mark := end.encode(encoding)) in raw)
    return raw[: max(ends, default=0)]


def _checksum(file: IO[bytes], start: int, stop: int) -> int:
    file.seek(start)
    checksum = 0
    for position in range(start, stop, 2**20):
        checksum = zlib.crc32(file.read(min(2**20, stop - position)), checksum)
    return checksum
