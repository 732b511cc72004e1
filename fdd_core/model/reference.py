"""What is normal at each point of a batch, for each grade. Continuous data has a trajectory of one point."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fdd_core.methods.base import State
from fdd_core.methods.positions import mean_by_position
from fdd_core.model.alignment import Aligner
from fdd_core.model.layout import Samples
from fdd_core.stored import Stored

POOLED_SHARE = 0.03  # of the trajectory, on either side of a position, whose variances are pooled
TYPICAL_SHARE = 0.3  # of a tag's typical variance that is added everywhere, with ten batches
TIMING_ERROR = 0.5  # samples


@dataclass(frozen=True)
class Run:
    """A training batch or stretch, placed on its grade's trajectory."""

    name: str
    samples: Samples
    position: np.ndarray  # as a running batch would be placed
    hindsight: np.ndarray  # as placed once the whole batch is known
    grade: int = 0


@dataclass(frozen=True)
class Trajectory(Stored):
    centre: np.ndarray  # positions x tags
    scale: np.ndarray
    phase: np.ndarray  # of each position
    age: np.ndarray  # in samples, at which batches are usually at each position
    age_spread: np.ndarray

    @classmethod
    def learn(cls, runs: list[Run], phase: np.ndarray, floor: np.ndarray, warped: bool) -> Self:
        length, count = len(phase), len(runs)
        values = np.concatenate([run.samples.values for run in runs])
        position = np.concatenate([run.position for run in runs])
        centre = mean_by_position(np.concatenate([run.hindsight for run in runs]), values, length)
        reach = max(2, round(POOLED_SHARE * length))
        values -= centre[position]
        variance = mean_by_position(position, np.square(values, out=values), length, reach)
        if length > 1:
            # Few batches give a spread that is tiny by luck, so lean on the rest of the batch.
            variance = variance * count / max(count - 1, 1) + TYPICAL_SHARE * 10 / count * np.median(variance, axis=0)
        if warped and length > 1:
            variance += (TIMING_ERROR * np.gradient(centre, axis=0)) ** 2
        ages = np.concatenate([np.arange(len(run.samples), dtype=float) for run in runs])[:, None]
        age = mean_by_position(position, ages, length)
        age_variance = mean_by_position(position, (ages - age[position]) ** 2, length, reach)
        age_spread = np.sqrt(age_variance + (0.02 * age) ** 2 + 1)
        return cls(centre, np.sqrt(variance + floor**2), phase, age[:, 0], age_spread[:, 0])

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.centre, self.scale, self.phase)


@dataclass(frozen=True)
class Placement:
    grade: np.ndarray
    position: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    age: np.ndarray  # samples since the start
    lag: np.ndarray  # samples behind the usual pace; negative when ahead
    lag_spread: np.ndarray
    progress: np.ndarray  # 0 to 1

    @property
    def slip(self) -> np.ndarray:
        return self.lag

    @property
    def pace(self) -> np.ndarray:
        return np.abs(self.lag) / self.lag_spread

    @property
    def shortfall(self) -> float:
        return 0.0


@dataclass(frozen=True)
class Reference(Stored):
    grades: list[Trajectory]
    warped: bool  # batches are placed by their course; otherwise by their age
    labelled: bool  # the grades are the values of the mode column

    @property
    def positions(self) -> int:
        return max(len(grade.phase) for grade in self.grades)

    @cached_property
    def _stacked(self) -> tuple[np.ndarray, ...]:
        """All grades end to end, so that one index looks everything up."""
        starts = np.cumsum([0, *(len(grade.phase) for grade in self.grades)])
        progress = np.concatenate([np.linspace(0, 1, len(grade.phase)) for grade in self.grades])
        parts = ("centre", "scale", "age", "age_spread")
        return starts, progress, *(np.concatenate([getattr(grade, part) for grade in self.grades]) for part in parts)

    def place(self, samples: Samples, state: State) -> Placement:
        ages = np.arange(state.get("age", 0), state.get("age", 0) + len(samples))
        state["age"] = int(ages[-1]) + 1
        states = state.setdefault("grades", [{} for _ in self.grades])
        followed = [self._follow(grade, samples, ages, own) for grade, own in zip(self.grades, states, strict=True)]
        if len(followed) == 1:
            return self.at(np.zeros(len(ages), np.int64), followed[0][0], ages)
        grade = np.argmin([cost for _, cost in followed], axis=0)
        if self.labelled:
            grade = np.where(samples.mode >= 0, samples.mode, grade)
        return self.at(grade, np.array([position for position, _ in followed])[grade, np.arange(len(ages))], ages)

    def at(self, grade: np.ndarray, position: np.ndarray, ages: np.ndarray) -> Placement:
        starts, progress, centre, scale, age, age_spread = self._stacked
        index = starts[grade] + position
        if len(centre) == 1:  # spares two copies of a long continuous table
            shape = (len(index), centre.shape[1])
            normal = (
                (centre, scale) if len(index) == 1 else (np.broadcast_to(centre, shape), np.broadcast_to(scale, shape))
            )
        else:
            normal = centre[index], scale[index]
        return Placement(grade, position, *normal, ages, ages - age[index], age_spread[index], progress[index])

    def _follow(
        self, grade: Trajectory, samples: Samples, ages: np.ndarray, state: State
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.warped:
            return grade.aligner.follow(samples.values, samples.phase, state)
        position = np.minimum(ages, len(grade.phase) - 1)
        if len(self.grades) == 1:
            return position, position
        z = (samples.values - grade.centre[position]) / grade.scale[position]
        cost = np.nansum(2 * np.log1p(z**2 / 3) + np.log(grade.scale[position]), axis=1)
        cost[0] += state.get("cost", 0.0)
        cost = np.cumsum(cost)
        state["cost"] = float(cost[-1])
        return position, cost
