"""One batch or stretch of time, scored, with all that a chart or a diagnosis needs."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdd_core.model.alarms import Alarm, alarms_in
from fdd_core.model.diagnosis import BAND, Diagnosis, Wording, diagnose
from fdd_core.model.scoring import Step

if TYPE_CHECKING:
    from fdd_core.model.model import Model


def clock_text(time: pd.Timestamp, now: pd.Timestamp, period: float | None) -> str:
    day = "" if time.date() == now.date() else f"{time.day} {time:%b} "
    return day + time.strftime("%H:%M:%S" if (period or 0) < 60 else "%H:%M")


def with_roles(frame: pd.DataFrame, columns: dict) -> pd.DataFrame:
    roles = {role: frame[role].array for role in ("time", "batch") if role in frame}
    return pd.DataFrame(roles | columns, index=frame.index)


class Replay:
    """Tables are samples x tags in the tags' own units. A `row` is a position, counted from 0."""

    def __init__(self, model: "Model", frame: pd.DataFrame, step: Step) -> None:
        self.model, self.frame, self.step = model, frame, step
        self._contributions: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def scores(self) -> pd.DataFrame:
        return with_roles(self.frame, self.step.columns())

    @cached_property
    def alarms(self) -> list[Alarm]:
        return alarms_in(self.step.alarm, self.step.severity)

    @cached_property
    def verdict(self) -> dict[str, float]:
        """Its row of `score_batches`, taking the batch as finished."""
        return self.step.verdict()

    @cached_property
    def values(self) -> pd.DataFrame:
        """The readings, with the model's estimates in the gaps."""
        step = self.step
        estimate = step.placement.centre + step.placement.scale * step.scorer.widen(step.rows.z, 0.0)
        return self._table(np.where(np.isnan(step.z), estimate, step.samples.values))

    @cached_property
    def filled(self) -> pd.DataFrame:
        return self._table(np.isnan(self.step.z))

    @cached_property
    def frozen(self) -> pd.DataFrame:
        return self._table(self.step.frozen)

    @cached_property
    def expected(self) -> pd.DataFrame:
        return self._table(self.step.normal()[0])

    @cached_property
    def low(self) -> pd.DataFrame:
        return self.expected - BAND * self.step.normal()[1]

    @cached_property
    def high(self) -> pd.DataFrame:
        return self.expected + BAND * self.step.normal()[1]

    @cached_property
    def deviations(self) -> pd.DataFrame:
        """Signed, in standard deviations from `expected`."""
        return (self.values - self.expected) / self.step.normal()[1]

    def contributions(self, view: str | None = None) -> pd.DataFrame:
        return self._table(self._blame(view))

    def diagnose(self, row: int, view: str | None = None) -> Diagnosis:
        row, model = range(len(self))[row], self.model
        wording = Wording(model.units, model.descriptions, model.period, lambda back: self._moment(row, back))
        return diagnose(self.step, row, self._blame(view)[row], wording)

    def _blame(self, view: str | None) -> np.ndarray:
        view = self.step.scorer.view_named(view)
        if view not in self._contributions:
            self._contributions[view] = self.step.contributions(view)
        return self._contributions[view]

    def _moment(self, row: int, back: int) -> str:
        times = self.frame.get("time")
        if times is None or times.dtype.kind != "M" or pd.isna(times.iloc[[max(row - back, 0), row]]).any():
            return f"sample {self.step.placement.age[row] - back + 1}"
        earlier = pd.Timedelta(seconds=max(back - row, 0) * (self.model.period or 0))  # before a resumed state
        return clock_text(times.iloc[max(row - back, 0)] - earlier, times.iloc[row], self.model.period)

    def _table(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, index=self.frame.index, columns=self.model.tags)
