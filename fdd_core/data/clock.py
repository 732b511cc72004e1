"""Wall-clock times to one steady axis and back, across daylight saving."""

from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from fdd_core.data.times import HOUR, NO_TIME, SECOND, Stamps
from fdd_core.errors import InputError


def check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"{name!r} is not a time zone. Name one like Europe/Berlin or America/Chicago.") from error


@dataclass
class Clock:
    """Without a zone, an hour that the file repeats in autumn is still kept apart, and keeps its own stamps."""

    zone: str | None = None
    is_elapsed: bool = False
    folds: list[int] = field(default_factory=list)  # on the steady axis: when a clock with no known zone went back

    def steady(self, stamps: Stamps, day_first: bool | None, groups: np.ndarray | None = None) -> np.ndarray:
        """The stamps, in the order of the file, on an axis that never goes back. `groups` are their tags."""
        wall = stamps.read(day_first)
        self.is_elapsed = stamps.is_elapsed
        if stamps.is_elapsed or stamps.is_utc:
            self.zone = None if stamps.is_elapsed else self.zone or "UTC"
            return wall
        if self.zone is None:
            return self._unfolded(wall, groups)
        earlier, later = both_instants(wall, self.zone)
        return np.where(_second_pass(wall, np.flatnonzero(earlier != later), groups, certain=True), later, earlier)

    def column(self, steady: np.ndarray) -> pd.Series:
        if self.is_elapsed:
            return pd.Series(steady / SECOND)
        if self.folds:
            steady = steady - HOUR * np.searchsorted(self.folds, steady, side="right")
        times = pd.Series(steady.view("M8[us]"), copy=False)
        return times if self.zone is None else times.dt.tz_localize("UTC").dt.tz_convert(self.zone)

    def _unfolded(self, wall: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        # Clocks go back in the small hours of a Sunday.
        steps = np.diff(wall)
        hours = np.unique(wall[1:][(steps <= -HOUR // 2) | (steps == 0) & (steps.max(initial=0) >= HOUR)] // HOUR)
        times = pd.DatetimeIndex(hours.astype("M8[h]"))
        hours = hours[(times.day_of_week == 6) & (times.hour < 4) & times.month.isin((3, 4, 10, 11))]
        if not len(hours):
            return wall
        night = np.flatnonzero(np.isin(wall // HOUR, hours))
        again = _second_pass(wall, night, groups, certain=False)
        if not again.any():
            return wall
        ends = (np.unique(wall[again] // HOUR) + 1) * HOUR
        self.folds = (ends + HOUR * np.arange(len(ends))).tolist()
        return wall + HOUR * (np.searchsorted(ends, wall, side="right") + again)


def both_instants(wall: np.ndarray, zone: str) -> tuple[np.ndarray, np.ndarray]:
    """The earlier and the later instant that each wall-clock time can be. They differ in the repeated hour only."""
    times = pd.DatetimeIndex(wall.view("M8[us]"))
    one, other = (
        times.tz_localize(zone, ambiguous=np.full(len(wall), summer), nonexistent="NaT").asi8
        for summer in (True, False)
    )
    if (skipped := (one == NO_TIME) & (wall != NO_TIME)).any():
        raise InputError(
            f"The time {times[skipped][0]} does not exist in {zone}, where the clocks went forward then. "
            "The file is in another zone, or its clock ignores daylight saving: choose that zone, or none."
        )
    return np.minimum(one, other), np.maximum(one, other)


def _second_pass(wall: np.ndarray, rows: np.ndarray, groups: np.ndarray | None, certain: bool) -> np.ndarray:
    """Which of the rows, in hours that are or may be repeated, belong to the second time round."""
    again = np.zeros(len(wall), bool)
    for hour in pd.Series(rows).groupby(wall[rows] // HOUR).indices.values():
        within = rows[hour]
        by_tag = [] if groups is None else pd.Series(within).groupby(groups[within]).indices.values()
        whole = _after_setback(wall[within], certain)
        if whole.any() and all(np.diff(wall[within[tag]][whole[tag]]).min(initial=0) >= 0 for tag in by_tag):
            sorted_by_time = groups is None or len(set(groups[within[~whole]]) & set(groups[within[whole]])) > 0
            if sorted_by_time:
                again[within] = whole
                continue
        for tag in [within[it] for it in by_tag] or [within]:
            again[tag] = _after_setback(wall[tag], certain)
            hourly = len(tag) == 2 and tag[0] > 0 and wall[tag[0]] - wall[tag[0] - 1] == HOUR
            if not again[tag].any() and (certain or hourly) and pd.Series(wall[tag]).value_counts().max() == 2:
                again[tag] = pd.Series(wall[tag]).duplicated()  # sorted by the clock, so the two hours interleave
    return again


def _after_setback(wall: np.ndarray, certain: bool) -> np.ndarray:
    steps = np.diff(wall, prepend=wall[:1])
    back = np.flatnonzero(steps < 0)
    is_setback = len(back) == 1 and (certain or steps[back[0]] <= -HOUR // 2)
    return np.arange(len(wall)) >= back[0] if is_setback else np.zeros(len(wall), bool)
