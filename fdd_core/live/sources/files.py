"""A growing file, or a folder of files, in any layout that the importer reads.

It works in rounds: parse what is new in every file, sort that by time, and deliver it a little at a time. The cursor
names the round's bytes and how many of its lines were delivered, so a restart goes on at the very next line.
"""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any

from fdd_core.data.dataset import ROLES
from fdd_core.data.exports.files import stem_of
from fdd_core.data.exports.lines import Line
from fdd_core.data.numbers import Question
from fdd_core.data.profile import Profile
from fdd_core.errors import InputError
from fdd_core.live.sources import folders
from fdd_core.live.sources.base import Context, Delivery, Setting, Source, Status
from fdd_core.live.sources.continuity import Continuity
from fdd_core.live.sources.readings import BREAK, Reading, delivery_of, in_order, on_this_machine
from fdd_core.live.sources.tail import Place, Tail
from fdd_core.workspace import imports

ROUND_BYTES = 2**25  # a circular log is put in order if it is no larger
LINES_A_POLL = 100
SETTLE = 0.3  # seconds; a file that is being saved anew is first given time to catch up with its old self
SHOWN_BYTES, SHOWN_FILES = 2**14, 50  # for "test connection"
RESTING = 3600  # seconds by which a file is older than the newest
RECENT = 86_400  # seconds between a row's time and its writing, whatever their zones
_DAY_FIRST = {"as the file shows": None, "day first": True, "month first": False}


class FileSource(Source):
    name = "file"
    title = "CSV file or folder"
    purpose = "Follows a file that a logger appends to, or a folder into which new files come."
    redelivers = True
    origin = "path"
    settings = (
        Setting("path", "File or folder", str, None, "Choose or type one in the watched folders.", required=True),
        Setting("file_is_batch", "Each file is one batch", bool, False, "For files without a batch column."),
        Setting("only_new", "Skip what is there already", bool, False, "Off: old rows are scored too, alarms and all."),
        Setting("dates", "Dates", str, "as the file shows", "For 04/03.", choices=tuple(_DAY_FIRST), advanced=True),
        Setting("timezone", "Time zone", str, None, "Such as Europe/Berlin. If empty, the server's.", advanced=True),
        Setting("profile", "Import profile", str, None, "The name of one saved on the import screen.", advanced=True),
        Setting(
            "reading", "Reading settings", str, None, "A profile's fields, as JSON.", multiline=True, advanced=True
        ),
    )

    def __init__(self, values: dict[str, Any], context: Context, cursor: Any = None) -> None:
        super().__init__(values, context, cursor)
        self._path = folders.confined(values["path"], context.folders)
        self._profile, saved = _profile(values, context), cursor or {}
        self._day_first: bool | None = saved.get("day_first")  # as the files have shown it
        self._tails = {name: Tail(Path(name), Place(**it)) for name, it in saved.get("files", {}).items()}
        self._continuity = Continuity(self._profile.hold, saved)
        self._resumed: dict[str, Any] | None = saved.get("round")
        self._is_first, self._just_opened = cursor is None, True
        self._problems: dict[str, str] = {}
        self._rewritten_at: float | None = None
        self._look_at = 0.0
        self._last_modified = 0
        self._settled: dict[str, Any] | None = None  # the files when there was last nothing to do
        self._round: Iterator[Delivery] = iter(())

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super().check(given)
        _profile(values | {"profile": None}, Context())
        return values

    def poll(self) -> Delivery:
        if (delivery := next(self._round, None)) is None and (began := time.monotonic()) >= self._look_at:
            try:
                changed = self._look()
            except OSError as error:
                self.status = Status(False, f"{self._path} cannot be read ({error.strerror}). FDD keeps trying.")
                return Delivery()
            self._look_at = began + min(1.0, 20 * (time.monotonic() - began)) * (len(self._tails) > 20)
            self._round = self._deliveries(changed)
            delivery = next(self._round, None)
        return delivery or Delivery()

    def _present(self) -> dict[str, os.stat_result]:
        path, allowed = self._path, self.context.folders
        try:
            stat = path.stat()  # once, since every unit asks many times a second
        except FileNotFoundError:
            stat = None
        if stat and S_ISDIR(stat.st_mode):
            files = folders.tables_in(folders.confined(str(path), allowed), allowed)
            return {str(file): file.stat() for file in files}
        present = {str(path): stat} if stat and S_ISREG(stat.st_mode) else {}
        inodes = {tail.place.inode for tail in self._tails.values() if tail.place.offset}
        if unread := inodes - {str(stat.st_ino) for stat in present.values()}:  # rotated: finish it under its new name
            renamed = (it for it in path.parent.iterdir() if it.is_file() and str(it.stat().st_ino) in unread)
            return {str(file): file.stat() for file in renamed} | present
        return present

    def _look(self) -> list[tuple[Tail, os.stat_result]]:
        """The files that have changed, in the order of their names."""
        present = self._present()
        marks = {name: (it.st_ino, it.st_size, it.st_mtime_ns) for name, it in present.items()}
        if marks == self._settled:
            return []
        by_inode = {tail.place.inode: tail for tail in self._tails.values() if tail.place.inode not in ("", "0")}
        tails = {name: by_inode.pop(str(it.st_ino)) for name, it in present.items() if str(it.st_ino) in by_inode}
        unclaimed = {name: tail for name, tail in self._tails.items() if by_inode.get(tail.place.inode, tail) is tail}
        claimed = set(map(id, tails.values()))
        for name in present.keys() - tails.keys():  # a file saved anew under its old name may just have grown
            tails[name] = old if (old := unclaimed.get(name)) and id(old) not in claimed else Tail(Path(name), Place())
        self._tails = {name: tails[name] for name in present} or self._tails
        self._problems = {name: text for name, text in self._problems.items() if name in present}
        self._continuity.forget_all_but(self._tails)
        self._describe(bool(present))
        self._last_modified = max((stat.st_mtime_ns for stat in present.values()), default=0)
        changed = [(name, it) for name, it in present.items() if tails[name].has_news(it, self._is_superseded(it))]
        for name, _ in changed:
            tails[name].path = folders.confined(name, self.context.folders)
        self._settled = None if changed else marks
        return [(tails[name], stat) for name, stat in changed]

    def _is_superseded(self, stat: os.stat_result) -> bool:
        """Whether the logger has moved on to a newer file."""
        return stat.st_mtime_ns < self._last_modified and self._profile.files != "tags"

    def _describe(self, exists: bool) -> None:
        if self._problems:
            self.status = Status(len(self._problems) < len(self._tails), next(iter(self._problems.values())))
        elif exists or self._path.is_dir():
            self.status = Status(True, f"Following {self._path}.")
        else:
            self.status = Status(False, f"There is no file {self._path}. FDD waits for it.")

    def _deliveries(self, changed: list[tuple[Tail, os.stat_result]]) -> Iterator[Delivery]:
        is_first, self._is_first = self._is_first, False
        if is_first and (self.values["only_new"] or self.context.testing):
            changed = changed[-SHOWN_FILES:] if self.context.testing else changed
            for tail, _ in changed:
                tail.skip(self._profile, SHOWN_BYTES * self.context.testing)
            yield Delivery(cursor=self._cursor(), more=True)
        just_opened, self._just_opened = self._just_opened, False
        rewritten = [tail for tail, stat in changed if self._was_rewritten(tail, stat)]
        self._rewritten_at = (self._rewritten_at or time.monotonic()) if rewritten else None
        if not changed or (self._rewritten_at and time.monotonic() < self._rewritten_at + SETTLE):
            return
        start, resumed, self._resumed, self._rewritten_at = self._cursor(), self._resumed, None, None
        readings: list[Reading] = []
        pieces: dict[str, list[int]] = {}  # by file: the bytes read, and the checksum after them
        for tail, stat in changed:
            name, budget = str(tail.path), ROUND_BYTES - sum(size for size, _ in pieces.values())
            if (resumed and name not in resumed["pieces"]) or budget < ROUND_BYTES // 4:
                continue
            if tail in rewritten:
                tail.place = Place()
            before = tail.place.offset
            for part in self._read(tail, stat, resumed["pieces"][name][0] if resumed else budget, tail in rewritten):
                readings += part
                if stat.st_size - before > SHOWN_BYTES or len(changed) > 3:  # other units get their turn
                    yield Delivery(more=True)
            pieces[name] = [tail.place.offset - before, tail.place.checksum]
        self._describe(True)
        for tail in self._tails.values():
            if tail.place.size >= 0 and tail.place.modified < self._last_modified - RESTING * 1e9:
                tail.rest()
        readings, taken = in_order(readings), 0
        self._continuity.fill(readings)
        if resumed and resumed["pieces"] == pieces:
            taken = resumed["taken"]
        elif resumed and resumed["reached"] is not None:  # the files changed meanwhile, so go by the time
            taken = sum((reading.line.time or 0) <= resumed["reached"] for reading in readings)
        age = max(0.0, time.time() - self._last_modified / 1e9) if just_opened else 0.0
        for first in range(taken, len(readings) - LINES_A_POLL, LINES_A_POLL):
            taken, reached = first + LINES_A_POLL, readings[first + LINES_A_POLL - 1].line.time
            cursor = start | {"round": {"pieces": pieces, "taken": taken, "reached": reached}}
            yield delivery_of(readings[first:taken], cursor, age, more=True)
        if readings and readings[-1].line.time is not None:
            self._continuity.newest = readings[-1].line.time
        yield delivery_of(readings[taken:], self._cursor(), age, more=any(it.place.size < 0 for it, _ in changed))

    def _was_rewritten(self, tail: Tail, stat: os.stat_result) -> bool:
        try:
            return tail.was_rewritten(stat)
        except OSError:  # reading it will say why
            return False

    def _read(self, tail: Tail, stat: os.stat_result, most: int, again: bool) -> Iterator[list[Reading]]:
        """A file that cannot be read is named in the status, and tried again when it changes."""
        name = str(tail.path)
        self._problems.pop(name, None)
        try:
            yield from self._new_readings(tail, self._lines(tail, stat, most), again)
        except (InputError, OSError) as error:
            if isinstance(error, Question):
                if error.setting != "decimal" or stat.st_size > SHOWN_BYTES:  # else the next rows may tell
                    raise InputError(f"{tail.path.name}: {error}") from error
                tail.reader = None
            self._problems[name] = f"{tail.path.name} cannot be read yet. {error}"
            if isinstance(error, InputError):
                tail.place.size, tail.place.modified = stat.st_size, stat.st_mtime_ns
            else:  # such as a logger's lock on Windows
                tail.place.size, tail.place.modified = 0, 0

    def _lines(self, tail: Tail, stat: os.stat_result, most: int) -> Iterator[list[Line]]:
        """Where the dates could be either way, the order is that of earlier files, or else the one that fits today."""
        profile = self._profile
        if profile.day_first is None and self._day_first is not None:
            profile = replace(profile, day_first=self._day_first)
        try:
            yield from tail.read(profile, stat, most, self._is_superseded(stat), self.context.is_complete)
        except Question as question:
            fitting = [order for order in (True, False) if self._ends_recently(tail, stat, order)]
            if question.setting != "day_first" or profile.day_first is not None or len(fitting) != 1:
                raise
            self._day_first, tail.reader = fitting[0], None
            yield from self._lines(tail, stat, most)
        self._day_first = tail.place.reader.get("day_first", self._day_first)
        self.refused += tail.take_left_out()

    def _ends_recently(self, tail: Tail, stat: os.stat_result, day_first: bool) -> bool:
        trial, profile = Tail(tail.path, Place()), replace(self._profile, day_first=day_first)
        with suppress(InputError):
            trial.skip(profile, SHOWN_BYTES)
            times = [line.time or 0 for lines in trial.read(profile, stat, ROUND_BYTES) for line in lines]
            return any(abs(at - stat.st_mtime) < RECENT for at in times)
        return False

    def _new_readings(self, tail: Tail, parts: Iterator[list[Line]], again: bool) -> Iterator[list[Reading]]:
        """A file that is read from its start may repeat what has been delivered."""
        known, file_is_batch = self._continuity, self.values["file_is_batch"]
        from_start = is_first = not tail.place.offset
        latest = known.newest or 0.0
        for lines in parts:
            readings = []
            for line in lines:
                reading = self._reading(tail, line, latest)
                latest = reading.line.time or latest
                is_one_batch = file_is_batch and "batch" not in line.values
                if is_first and reading.is_row and known.starts_over(str(tail.path), reading, is_one_batch):
                    readings.append(BREAK)
                    known.newest = None
                is_first = False
                overlaps = again or (from_start and reading.is_row and not is_one_batch)
                if not (overlaps and known.is_old(reading)):
                    readings.append(reading)
            yield readings

    def _reading(self, tail: Tail, line: Line, latest: float) -> Reading:
        reader, profile, values, at = tail.reader, self._profile, line.values, line.time
        is_wide = reader is None or reader.layout == "wide"
        if self.values["file_is_batch"] and "batch" not in values:
            values = values | {"batch": tail.place.stem or stem_of(tail.path.name)}
        elif is_wide and values.get("batch", "") is None:
            values = values | {"batch": ""}
        of_one_tag = len(self._tails) > 1 and len(values.keys() - ROLES) == 1
        is_row = at is None or (is_wide and not (profile.period or of_one_tag))
        if at is not None and reader and reader.is_elapsed:
            at = None if is_row else at
        elif at is not None and reader and not reader.is_utc:
            at = on_this_machine(at, latest)
        return Reading(Line(at, values, line.stopped), is_row)

    def _cursor(self) -> dict[str, Any]:
        files = {name: dict(vars(tail.place)) for name, tail in self._tails.items()}
        return {"files": files, "day_first": self._day_first} | self._continuity.state()


def _profile(values: dict[str, Any], context: Context) -> Profile:
    saved: dict[str, Any] = {}
    if name := values["profile"]:
        known = imports.profiles(context.workspace) if context.workspace else {}
        if name not in known:
            raise InputError(f"There is no import profile {name!r}. The saved ones: {', '.join(known) or 'none'}.")
        saved = known[name].to_json()
    chosen = {"day_first": _DAY_FIRST[values["dates"]], "timezone": values["timezone"]}
    try:
        own = json.loads(values["reading"] or "{}")
        return Profile.from_json(own | saved | {key: value for key, value in chosen.items() if value is not None})
    except (json.JSONDecodeError, TypeError, AttributeError) as error:
        raise InputError('The reading settings are no JSON such as {"separator": ";"}. Mend or clear them.') from error
