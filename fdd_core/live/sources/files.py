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
from typing import Any

from fdd_core.data.dataset import ROLES
from fdd_core.data.exports.files import stem_of
from fdd_core.data.exports.lines import Line
from fdd_core.data.numbers import Question
from fdd_core.data.profile import Profile
from fdd_core.errors import InputError
from fdd_core.live.sources.base import Context, Delivery, Setting, Source, Status
from fdd_core.live.sources.continuity import Continuity
from fdd_core.live.sources.listing import Listing
from fdd_core.live.sources.readings import BREAK, Reading, delivery_of, in_order, on_this_machine
from fdd_core.live.sources.tail import Place, Tail
from fdd_core.workspace import imports

ROUND_BYTES = 2**25  # a circular log is put in order if it is no larger
LINES_A_POLL = 100
SETTLE = 0.3  # seconds; a file that is being saved anew is first given time to catch up with its old self
SHOWN_BYTES, SHOWN_FILES = 2**14, 50  # for "test connection"
CIRCLE_BYTES = 2**22  # of a log that is skipped, searched for its newest time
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
        self._profile, saved = _profile(values, context), cursor or {}
        self._files = Listing(values["path"], context.folders, self._profile.files == "tags", saved.get("files", {}))
        self._continuity = Continuity(self._profile.hold, saved)
        self._day_first: bool | None = saved.get("day_first")  # as the files have shown it
        self._resumed: dict[str, Any] | None = saved.get("round")
        self._is_first, self._just_opened = cursor is None, True
        self._rewritten_at: float | None = None
        self._look_at = 0.0
        self._round: Iterator[Delivery] = iter(())

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super().check(given)
        _profile(values | {"profile": None}, Context())
        return values

    def poll(self) -> Delivery:
        if (delivery := next(self._round, None)) is None and (began := time.monotonic()) >= self._look_at:
            try:
                changed = self._files.look()
            except OSError as error:
                self.status = Status(False, f"{self._files.path} cannot be read ({error.strerror}). FDD keeps trying.")
                return Delivery()
            self._look_at = began + min(1.0, 20 * (time.monotonic() - began)) * (len(self._files.tails) > 20)
            self.status = self._files.status
            self._round = self._deliveries(changed)
            delivery = next(self._round, None)
        return delivery or Delivery()

    def _deliveries(self, changed: list[tuple[Tail, os.stat_result]]) -> Iterator[Delivery]:
        is_first, self._is_first = self._is_first, False
        if is_first and (self.values["only_new"] or self.context.testing):
            changed = changed[-SHOWN_FILES:] if self.context.testing else changed
            if changed and not self.context.testing:
                self._continuity.newest = self._newest_in(*max(changed, key=lambda it: it[1].st_mtime_ns))
            for tail, _ in changed:
                tail.skip(self._profile, SHOWN_BYTES * self.context.testing)
                yield Delivery(more=True)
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
        self.status = self._files.status
        self._files.rest_old_files()
        self._continuity.forget_all_but(self._files.tails)
        readings, taken = in_order(readings), 0
        self._continuity.fill(readings)
        if resumed and resumed["pieces"] == pieces:
            taken = resumed["taken"]
        elif resumed and resumed["reached"] is not None:  # the files changed meanwhile, so go by the time
            taken = sum((reading.line.time or 0) <= resumed["reached"] for reading in readings)
        age = max(0.0, time.time() - self._files.last_modified / 1e9) if just_opened else 0.0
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
        self._files.problems.pop(name, None)
        try:
            yield from self._new_readings(tail, self._lines(tail, stat, most), again)
        except (InputError, OSError) as error:
            if isinstance(error, Question):
                if error.setting != "decimal" or stat.st_size > SHOWN_BYTES:  # else the next rows may tell
                    raise InputError(f"{tail.path.name}: {error}") from error
                tail.reader = None
            self._files.problems[name] = f"{tail.path.name} cannot be read yet. {error}"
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
            yield from tail.read(profile, stat, most, self._files.is_superseded(stat), self.context.is_complete)
        except Question as question:
            fitting = [order for order in (True, False) if self._ends_recently(tail, stat, order)]
            if question.setting != "day_first" or profile.day_first is not None or len(fitting) != 1:
                raise
            self._day_first, tail.reader = fitting[0], None
            yield from self._lines(tail, stat, most)
        self._day_first = tail.place.reader.get("day_first", self._day_first)
        self.refused += tail.take_left_out()

    def _ends_recently(self, tail: Tail, stat: os.stat_result, day_first: bool) -> bool:
        newest = self._newest_in(tail, stat, day_first)
        return newest is not None and abs(newest - stat.st_mtime) < RECENT

    def _newest_in(self, tail: Tail, stat: os.stat_result, day_first: bool | None = None) -> float | None:
        """The latest time near a file's end; or further up with a row per reading, as the log may be circular."""
        profile = self._profile if day_first is None else replace(self._profile, day_first=day_first)
        times: list[float | None] = []
        with suppress(InputError, OSError):  # reading it in earnest will say why
            for keep in (SHOWN_BYTES, CIRCLE_BYTES):
                trial = Tail(tail.path, Place())
                trial.skip(profile, keep)
                times = [
                    self._reading(trial, it, 0).line.time
                    for lines in trial.read(profile, stat, keep * 2)
                    for it in lines
                ]
                if trial.reader is None or trial.reader.layout != "long":
                    break
        return max(filter(None, times), default=None)

    def _new_readings(self, tail: Tail, parts: Iterator[list[Line]], again: bool) -> Iterator[list[Reading]]:
        """A file that is read from its start may repeat what has been delivered, until it has a row that is new."""
        known, name, file_is_batch = self._continuity, str(tail.path), self.values["file_is_batch"]
        from_start = is_first = not tail.place.offset
        latest, caught_up = known.newest or 0.0, False
        for lines in parts:
            readings = []
            for line in lines:
                reading = self._reading(tail, line, latest)
                latest = reading.line.time or latest
                is_one_batch = file_is_batch and "batch" not in line.values
                if is_first and reading.is_row and known.starts_over(name, reading, is_one_batch):
                    readings.append(BREAK)
                    known.newest = None
                if is_first and (again or (reading.is_row and not is_one_batch)):
                    known.may_repeat.add(name)
                is_first = False
                if name in known.may_repeat and known.is_old(reading):
                    self.refused["repeated"] += not from_start  # a file that is simply saved anew is no news
                else:
                    readings.append(reading)
                    caught_up = True
            yield readings
        if caught_up:
            known.may_repeat.discard(name)

    def _reading(self, tail: Tail, line: Line, latest: float) -> Reading:
        reader, profile, values, at = tail.reader, self._profile, line.values, line.time
        is_wide = reader is None or reader.layout == "wide"
        if self.values["file_is_batch"] and "batch" not in values:
            values = values | {"batch": tail.place.stem or stem_of(tail.path.name)}
        elif is_wide and values.get("batch", "") is None:
            values = values | {"batch": ""}
        of_one_tag = len(self._files.tails) > 1 and len(values.keys() - ROLES) == 1
        is_row = at is None or (is_wide and not (profile.period or of_one_tag))
        if at is not None and reader and reader.is_elapsed:
            at = None if is_row else at
        elif at is not None and reader and not reader.is_utc:
            at = on_this_machine(at, latest)
        return Reading(Line(at, values, line.stopped), is_row)

    def _cursor(self) -> dict[str, Any]:
        return {"files": self._files.state(), "day_first": self._day_first} | self._continuity.state()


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
