"""A whole Table into rows in time order: repeats, quality, named states, holding and the grid."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.data import grid, numbers
from fdd_core.data.cells import Cells, Signal, signal_of
from fdd_core.data.clock import Clock
from fdd_core.data.dataset import ROLES, role_of
from fdd_core.data.exports import ordering, quality
from fdd_core.data.exports.body import joined
from fdd_core.data.exports.report import Report, listed
from fdd_core.data.exports.table import DETAIL, FILE, NAME, QUALITY, UNIT, VALUE, Table
from fdd_core.data.profile import Profile
from fdd_core.data.times import SECOND, Stamps
from fdd_core.errors import InputError

MAX_TAGS = 10_000
MARKER = re.compile(r"\$.*\$")  # rows that a logger writes about itself, such as $RT_OFF$
STOP_MARKER = re.compile(r"(?i)\$.*(off|dis|stop|err).*\$")
_ROUND_STEPS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 3600])
_NO_STOPS = np.array([], np.int64)

Readings = dict[str, tuple[np.ndarray, Signal]]  # by tag: sorted stamps and their values


class Assembly:
    """`profile` gains each guess as it is made."""

    def __init__(self, profile: Profile, report: Report, states: Iterable[str], quality_column: str) -> None:
        self.profile, self.report = profile, report
        self.units: dict[str, str] = {}
        self._states, self._quality_column = {*states, *ROLES}, quality_column
        self._clock = Clock(profile.timezone)

    def frame(self, table: Table) -> pd.DataFrame:
        self._apply_quality(table)
        ordering.fill_labels(table)
        is_untimed = table.is_long and table.stamps is None and "batch" in table.cells
        if is_untimed:  # lab results: a batch's first value of each name share a row
            keys = pd.DataFrame({key: table.cells[key].all_codes for key in ("batch", NAME)})
            table.stamps = Stamps(keys.groupby(list(keys)).cumcount().to_numpy() * SECOND, is_elapsed=True)
        if table.is_long:
            self._tell_names_apart(table)
        stamps = self._steady_stamps(table)
        columns = self._from_long(table, stamps) if table.is_long else self._from_wide(table, stamps)
        if is_untimed:
            del columns["time"]
        for role in ROLES[1:]:
            if role in columns:
                columns[role] = pd.Series(columns[role]).astype("str")
        order = [role for role in ROLES if role in columns] + [name for name in columns if name not in ROLES]
        return pd.DataFrame({name: columns[name] for name in order}, copy=False)

    def _guessed(self, **settings: Any) -> None:
        self.profile = replace(self.profile, **{k: v for k, v in settings.items() if getattr(self.profile, k) is None})

    def _apply_quality(self, table: Table) -> None:
        keys = [key for key in table.cells if key.startswith(QUALITY)]
        if keys and self.profile.good_quality is None:
            codes = Cells.stack([table.cells[key][:: len(keys)] for key in keys])
            self._guessed(good_quality=quality.guess_good(self._quality_column, codes))
        for key in keys:
            value = key.removeprefix(QUALITY)
            bad = quality.is_bad(table.cells.pop(key), self.profile.good_quality)
            table.cells[value] = table.cells[value].spoiled(bad)
        if keys and self.profile.good_quality:
            self.report.note(f"Quality codes other than {self.profile.good_quality} count as bad.")

    def _tell_names_apart(self, table: Table) -> None:
        """Two reactors may both log a Temperature, with another column saying which is which."""
        if table.stamps is None:
            raise InputError("Files of different tags can only be joined by time, and these have no time column.")
        details = {key: table.cells.pop(key) for key in list(table.cells) if key.startswith(DETAIL)}
        for key, detail in details.items():
            if len(detail.texts) > 1:
                keys = pd.DataFrame({"time": table.stamps.day_first, "name": table.cells[NAME].all_codes})
                repeats = keys.duplicated().sum()
                if repeats - keys.assign(detail=detail.all_codes).duplicated().sum() > table.rows / 20:
                    table.cells[NAME] = joined([detail, table.cells[NAME]])
                    columns = self.profile.columns | {key.removeprefix(DETAIL): "name"}
                    self.profile = replace(self.profile, columns=columns)

    def _steady_stamps(self, table: Table) -> np.ndarray | None:
        if table.stamps is None:
            return None
        day_first = table.stamps.settle(self.profile.day_first)
        self._guessed(day_first=day_first)
        steps = np.diff(table.stamps.read(day_first)[:100_000])
        if (steps < 0).sum() > 3 * (steps > 0).sum():
            table.keep(np.arange(table.rows)[::-1])
        groups = next((table.cells[key].all_codes for key in (NAME, "batch") if key in table.cells), None)
        stamps = self._clock.steady(table.stamps, day_first, groups)
        if self.profile.time_format == "clock":
            stamps = ordering.past_midnight(stamps, groups)
        if self._clock.folds:
            self.report.note(
                "The clock went back an hour. Both hours are kept, in order; name the time zone to mend it."
            )
        table.stamps = None
        return stamps

    def _signal(self, tag: str, cells: Cells) -> Signal:
        signal = signal_of(tag, cells, self.profile.decimal, tag in self._states, self.profile.cell_units.get(tag, ""))
        if (placeholders := numbers.is_placeholder(signal.values)).any():
            signal.gaps |= Counter(f"{value:g}" for value in signal.values[placeholders].tolist())
            signal.values = np.where(placeholders, np.nan, signal.values)
        self.report.count_gaps(tag, signal.gaps)
        if signal.unit:
            self.units[tag] = signal.unit
            self.profile = replace(self.profile, cell_units=self.profile.cell_units | {tag: signal.unit})
        return signal

    def _from_wide(self, table: Table, stamps: np.ndarray | None) -> dict[str, Any]:
        units, files = table.cells.pop(UNIT, None), table.cells.get(FILE)
        if units and units.texts and len(table.tags) == 1:
            self.units[table.tags[0]] = units.texts[0]
        if files is not None:
            table.cells["batch"] = table.cells.pop(FILE)
        if stamps is not None:
            stamps = ordering.in_time_order(table, stamps, self._clock.is_elapsed, self.report)
        filled = {tag: cells.filled & ~cells.null for tag, cells in table.cells.items()}
        sparse = [tag for tag in table.tags if stamps is not None and ordering.is_sparse(filled[tag], 0.6)]
        held = [tag for tag in (sparse if self.profile.hold is None else self.profile.hold) if tag in filled]
        if stamps is None or not held and not self.profile.period:
            self._guessed(period=0, hold=[])
            columns = {tag: self._signal(tag, table.cells.pop(tag)).column() for tag in list(table.cells)}
            return columns if stamps is None else columns | {"time": self._clock.column(stamps)}
        self._guessed(hold=held)
        stamps, shifts = ordering.batches_apart(stamps, table.cells.get("batch"), files is not None)
        order = np.argsort(stamps, kind="stable")
        readings = {}
        for tag in list(table.cells):
            kept = filled[tag] if tag in held else table.cells[tag].filled
            rows = order if tag in ROLES else order[kept[order]]
            readings[tag] = stamps[rows], self._signal(tag, table.cells.pop(tag)[rows])
        return self._on_rows(readings, _once_each(stamps), shifts.stops, shifts)

    def _from_long(self, table: Table, stamps: np.ndarray | None) -> dict[str, Any]:
        assert stamps is not None
        names, files = table.cells[NAME], table.cells.pop(FILE, None)
        if len(names.texts) > MAX_TAGS:
            raise InputError(f"The column of tag names holds over {MAX_TAGS:,} names. Check which column it is.")
        if files is not None:
            table.cells["batch"] = files
        stamps, shifts = ordering.batches_apart(stamps, table.cells.get("batch"), files is not None)
        order = np.argsort(names.all_codes.astype(np.int16), kind="stable")
        edges = np.searchsorted(names.all_codes[order], np.arange(len(names.texts) + 1))
        self.report.leave_out("without a tag name", edges[0])
        readings: Readings = {}
        stops = [shifts.stops]
        for code, name in enumerate(names.texts):
            rows = order[edges[code] : edges[code + 1]]
            if MARKER.fullmatch(name):
                self.report.leave_out("being the logger's own markers", len(rows))
                stops.append(stamps[rows] if STOP_MARKER.fullmatch(name) else _NO_STOPS)
            elif len(rows):
                role = role_of(name)
                tag = role if role in ROLES[1:] and role not in (*table.cells, *readings) else name
                tag = f"{name} (tag)" if tag == "time" or tag in table.cells else tag
                readings[tag] = self._one_tag(tag, table, stamps, rows)
        if not readings:
            raise InputError("No rows with a tag name and a time were found. Check the roles of the columns.")
        distinct = _distinct([own for own, _ in readings.values()])
        for role in (role for role in ROLES[1:] if role in table.cells):
            by_time = np.argsort(stamps, kind="stable")
            readings[role] = stamps[by_time], self._signal(role, table.cells[role][by_time])
        table.cells.clear()
        del order, names, stamps
        return self._on_rows(readings, distinct, np.sort(np.concatenate(stops)), shifts)

    def _one_tag(self, tag: str, table: Table, stamps: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Signal]:
        own = Table(len(rows), None, {VALUE: table.cells[VALUE][rows]})
        if UNIT in table.cells:
            own.cells[VALUE] = self._in_one_unit(tag, own.cells[VALUE], table.cells[UNIT][rows])
        ordered = ordering.in_time_order(own, stamps[rows], False, self.report)
        return ordered, self._signal(tag, own.cells[VALUE])

    def _in_one_unit(self, tag: str, values: Cells, units: Cells) -> Cells:
        counts = units.text_counts()
        if counts:
            self.units[tag] = units.texts[max(counts, key=counts.__getitem__)]
        for code in counts if len(counts) > 1 else ():
            factor = numbers.factor_between(units.texts[code], self.units[tag])
            if factor is None or values.numbers is None:
                raise InputError(
                    f"{tag} is in {' and '.join(units.texts[it] for it in counts)}. Export it in one unit."
                )
            values.numbers[units.all_codes == code] *= factor
        return values

    def _on_rows(self, readings: Readings, distinct: np.ndarray, stops: np.ndarray, shifts: Any) -> dict[str, Any]:
        """Every tag at the logged instants, where they are shared, or else on a grid."""
        counts = {tag: len(stamps) for tag, (stamps, _) in readings.items() if tag not in ROLES}
        steps = np.diff(distinct)
        usual = _typical_step(readings[max(counts, key=counts.__getitem__)][0] if counts else distinct)
        regular = len(steps) == 0 or np.mean(abs(steps / usual - 1) <= 0.25) >= 0.8
        shared = max(counts.values(), default=0) >= 0.8 * len(distinct) and (
            regular or np.median(list(counts.values())) >= 0.8 * len(distinct)
        )
        self._guessed(period=0 if shared else _grid_step(usual, steps))
        period = round((self.profile.period or 0) * SECOND)
        slowest = np.quantile(steps, 0.9, method="lower") if len(steps) else 0
        self._guessed(outage=float(grid.OUTAGE_PERIODS * max(period or usual, slowest) / SECOND))
        outage = round((self.profile.outage or 1e9) * SECOND)
        if not len(stops):
            distinct = _from_first_record(readings, distinct, outage)
        if period:
            ticks = grid.lay_ticks(distinct, period, outage, stops, len(readings))
            self.report.note(f"The tags were put on one grid of {period / SECOND:g} s, each holding its last value.")
        else:
            ticks = grid.logged_ticks(distinct, outage, stops, len(readings))
        if (outages := np.count_nonzero(np.diff(ticks.since)) - len(shifts.stops)) > 0:
            self.report.note(f"Outages, across which no value is held: {outages:,}.")
        held: list[str] = []
        columns = {tag: self._column(tag, *readings.pop(tag), ticks, held) for tag in list(readings)}
        if held:
            self.report.note(f"Logged on change or slowly, so each value holds until the next: {listed(held)}.")
        self._guessed(hold=held)
        return columns | {"time": self._clock.column(shifts.undone(ticks))}

    def _column(self, tag: str, stamps: np.ndarray, signal: Signal, ticks: grid.Ticks, held: list[str]) -> Any:
        last = ticks.holding(stamps)
        if not self.profile.period and len(stamps):
            fresh = stamps[last] == ticks.stamps
            holds = ordering.is_sparse(fresh, 0.2) if self.profile.hold is None else tag in self.profile.hold
            held += [tag] * holds
            last = last if holds else np.where(fresh, last, -1)
        return replace(signal, values=np.append(signal.values, np.nan)[last]).column()


def _from_first_record(readings: Readings, distinct: np.ndarray, outage: int) -> np.ndarray:
    """A historian stamps the value in force at the start with its last change, maybe long before. That is no outage."""
    seconds = [stamps[1] for tag, (stamps, _) in readings.items() if len(stamps) > 1 and tag not in ROLES]
    early = distinct[: np.searchsorted(distinct, min(seconds), side="right")] if seconds else distinct[:0]
    breaks = np.flatnonzero(np.diff(early) > outage) + 1
    if not len(breaks) or all(stamps[0] == distinct[0] for stamps, _ in readings.values() if len(stamps)):
        return distinct
    for tag, (stamps, signal) in readings.items():
        readings[tag] = np.maximum(stamps, early[breaks[-1]]), signal
    return distinct[breaks[-1] :]


def _distinct(stamps: list[np.ndarray]) -> np.ndarray:
    """Tags that are logged together have the same stamps, which need sorting only once."""
    others = [own for own in stamps[1:] if not np.array_equal(own, stamps[0])]
    return _once_each(np.concatenate([stamps[0], *others]))


def _once_each(stamps: np.ndarray) -> np.ndarray:
    ordered = np.sort(stamps, kind="stable")  # quick on sorted runs, unlike np.unique
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) > 0]


def _typical_step(stamps: np.ndarray) -> float:
    return float(np.quantile(np.diff(stamps), 0.5, method="lower")) if len(stamps) > 1 else SECOND


def _grid_step(usual: float, steps: np.ndarray) -> float:
    """The step of the busiest tag, in seconds; but one that logs in bursts must not make the grid huge."""
    mean = np.minimum(steps, grid.OUTAGE_PERIODS * np.quantile(steps, 0.9, method="lower")).mean() if len(steps) else 0
    step = max(usual, mean / 10, 1000) / SECOND
    nearest = _ROUND_STEPS[abs(np.log(_ROUND_STEPS / step)).argmin()]
    return float(nearest) if abs(nearest / step - 1) <= grid.JITTER else float(f"{step:.3g}")
