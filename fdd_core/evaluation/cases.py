"""The runs that models are tested on, and where the fault begins in those that have one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd

from fdd_core.data.dataset import Dataset
from fdd_core.errors import InputError
from fdd_core.evaluation.injection import Injection
from fdd_core.model.layout import listed

ONSET_HELP = "a clock time (14:30), a date and time (2025-03-04 14:30), a time into the run (25 min) or a sample number"
WINDOW_ROWS = 2000  # of a long run, the most that one added fault is tried on
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400}


@dataclass(frozen=True)
class Mark:
    """Says that a run is faulty from `start` on (empty: throughout), and which tags are a right diagnosis."""

    start: str = ""
    causes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    """One batch or stretch of time. With an injection, `data` is still the normal run that it is added to."""

    name: str
    data: Dataset
    onset: int | None = None  # position of the first faulty row
    causes: tuple[str, ...] = ()
    injection: Injection | None = None

    def __len__(self) -> int:
        return len(self.data.frame)

    @property
    def kind(self) -> str:
        return self.injection.kind if self.injection else "normal" if self.onset is None else "recorded"

    def samples(self) -> Dataset:
        if self.injection is None:
            return self.data
        return self.data.with_frame(self.injection.apply(self.data.frame, self.onset or 0))

    def part(self, start: int, stop: int) -> Self:
        if (start, stop) == (0, len(self)):
            return self
        data = self.data.with_frame(self.data.frame.iloc[start:stop].reset_index(drop=True))
        onset = None if self.onset is None or self.onset >= stop else max(self.onset - start, 0)
        return replace(self, name=f"{self.name}, rows {start + 1}-{stop}", data=data, onset=onset)

    def window(self, place: float, is_batch: bool) -> Self:
        """A piece of a long continuous run, from `place` 0 (its start) to 1 (its end). Batches stay whole."""
        if is_batch or len(self) <= WINDOW_ROWS:
            return self
        start = round(place * (len(self) - WINDOW_ROWS))
        return self.part(start, start + WINDOW_ROWS)


def cases_of(data: Dataset, name: str, marks: Mapping[str, Mark] | None = None) -> list[Case]:
    """A case for each batch, or one called `name` for continuous data. Those that `marks` names are faulty."""
    runs = {
        batch: data.with_frame(data.frame.iloc[rows].reset_index(drop=True))
        for batch, rows in data.batch_rows().items()
    } or {name: data}
    marks = marks or {}
    return [marked(Case(run, own), marks[run]) if run in marks else Case(run, own) for run, own in runs.items()]


def marked(case: Case, mark: Mark) -> Case:
    if unknown := [tag for tag in mark.causes if tag not in case.data.tags]:
        raise InputError(f"{case.name} has no tag {unknown[0]!r} to blame. Its tags are {listed(case.data.tags, 20)}.")
    try:
        onset = _row_at(case.data, mark.start.strip().lower())
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError):
        allowed = ONSET_HELP if case.data.has_real_times else "a sample number, since the data has no real times"
        raise InputError(f"The fault in {case.name} cannot start at {mark.start!r}. Give {allowed}.") from None
    if not 0 <= onset < len(case):
        times = case.data.frame.get("time")
        span = "" if times is None else f", from {times.iloc[0]} to {times.iloc[-1]}"
        raise InputError(
            f"{mark.start!r} lies outside {case.name}, which has {len(case)} samples{span}. Give a start within it."
        )
    return replace(case, onset=onset, causes=mark.causes)


def _row_at(data: Dataset, text: str) -> int:
    """The first row at or after a moment; -1 if the moment is before the run."""
    if not text:
        return 0
    if number := re.fullmatch(r"(?:sample *)?(\d+)", text):
        return int(number[1]) - 1
    if not data.has_real_times:
        raise ValueError(text)
    times = data.frame["time"]
    if elapsed := re.fullmatch(r"(\d+(?:[.,]\d+)?) *(s|min|h|d)", text):
        moment = times.iloc[0] + pd.Timedelta(seconds=float(elapsed[1].replace(",", ".")) * _SECONDS[elapsed[2]])
    else:
        times = times.dt.tz_localize(None)  # people give the time on the plant's clock
        moment = _on_the_clock(text, times.iloc[0], times.iloc[-1])
    reached = np.append((times >= moment).to_numpy(), True)
    return -1 if moment <= times.iloc[0] - pd.Timedelta(minutes=1) else int(reached.argmax())


def _on_the_clock(text: str, first: pd.Timestamp, last: pd.Timestamp) -> pd.Timestamp:
    if not re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text):
        return pd.Timestamp(datetime.fromisoformat(text))
    moment, day = pd.Timestamp(f"{first.date()} {text}"), pd.Timedelta(days=1)
    moment += day * int(moment < first.floor("min"))
    if moment + day <= last:
        raise InputError(
            f"The run passes {text} on more than one day. Give the date too, as in {moment:%Y-%m-%d %H:%M}."
        )
    return moment
