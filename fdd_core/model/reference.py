"""What is normal at each point of a batch, for each grade. Continuous data has a trajectory of one point."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fdd_core.methods.base import State
from fdd_core.methods.positions import mean_by_position
from fdd_core.model.alignment import Aligner
from fdd_core.model.layout import Samples
from fdd_core.stored import Stored

POOLED_SHARE = 0.03  # of the trajectory, on either side of a position, whose variances are pooled
TYPICAL_SHARE = 0.3  # of a tag's typical variance that is added everywhere, with ten batches
SLOPE_ERROR = 0.2  # samples by which a batch's timing is uncertain
JUMP_ERROR = 0.25  # share of a sudden move, such as a valve's, that counts as spread just before and after it
ENOUGH_JUMPS = 200
END_SAMPLES = 10  # whose slope goes on in a batch that outlasts its clock
LONG_TAIL = 20.0
EARLIEST_END = 5.0  # standard deviations short of where batches end


@dataclass(frozen=True)
class Run:
    """A training batch or stretch, placed on its grade's trajectory."""

    name: str
    samples: Samples
    position: np.ndarray  # as a running batch would be placed
    hindsight: np.ndarray  # as placed once the whole batch is known
    grade: int = 0


def _nearby(series: np.ndarray, reach: int) -> np.ndarray:
    return sliding_window_view(np.pad(series, ((reach, reach), (0, 0)), mode="edge"), 2 * reach + 1, axis=0)


def _variance(values: np.ndarray, centre: np.ndarray, position: np.ndarray, batches: int) -> np.ndarray:
    offsets = values - centre[position]
    reach = max(2, round(POOLED_SHARE * len(centre)))
    variance = mean_by_position(position, np.square(offsets, out=offsets), len(centre), reach)
    return variance * batches / max(batches - 1, 1) if len(centre) > 1 else variance


def _timing_variance(centre: np.ndarray, batches: int) -> np.ndarray:
    """A sudden move may come a little early or late, unless training has seen so many that it would have shown."""
    moves = np.abs(np.diff(centre, axis=0, prepend=centre[:1]))
    sudden = np.maximum(moves - np.median(_nearby(moves, 4), axis=2), 0)
    seen = batches * (sudden > 0.5 * sudden.max(axis=0)).sum(axis=0)
    return (JUMP_ERROR * _nearby(sudden, 2)[:, :, 1:].max(axis=2) * (seen < ENOUGH_JUMPS)) ** 2


def _centre(runs: list[Run], length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values = np.concatenate([run.samples.values for run in runs])
    hindsight = np.concatenate([run.hindsight for run in runs])
    return values, hindsight, mean_by_position(hindsight, values, length)


def aligning_scale(values: np.ndarray, centre: np.ndarray, hindsight: np.ndarray, batches: int) -> np.ndarray:
    """Alignment needs the sudden moves sharp, where scoring must forgive their timing."""
    variance = _variance(values, centre, hindsight, batches)
    slope = np.gradient(centre, axis=0)
    return np.sqrt(variance + TYPICAL_SHARE * np.median(variance, axis=0) + (slope / 2) ** 2)


def learn_aligner(runs: list[Run], phase: np.ndarray, floor: np.ndarray) -> Aligner:
    values, hindsight, centre = _centre(runs, len(phase))
    return Aligner(centre, np.hypot(aligning_scale(values, centre, hindsight, len(runs)), floor), phase)


@dataclass(frozen=True)
class Trajectory(Stored):
    centre: np.ndarray  # positions x tags
    scale: np.ndarray
    sharp_scale: np.ndarray | None  # for alignment
    phase: np.ndarray  # of each position
    age: np.ndarray  # in samples, at which batches are usually at each position
    age_spread: np.ndarray
    end: list[float]  # the mean and standard deviation of the position at which batches end
    drift: np.ndarray  # per tag and sample, past the end: timers and totalisers keep rising

    @classmethod
    def learn(cls, runs: list[Run], phase: np.ndarray, floor: np.ndarray, warped: bool) -> Self:
        length, count = len(phase), len(runs)
        values, hindsight, centre = _centre(runs, length)
        position, drift = np.concatenate([run.position for run in runs]), np.zeros(len(floor))
        if length == 1:
            scale = np.sqrt(_variance(values, centre, position, count) + floor**2)
            return cls(centre, scale, None, phase, np.zeros(1), np.ones(1), [0.0, 1.0], drift)
        ages = np.concatenate([np.arange(len(run.samples), dtype=float) for run in runs])[:, None]
        if not warped:
            if (late := ages[:, 0] > position).any():
                centre = mean_by_position(position[~late], values[~late], length)
            drift = np.median(np.diff(centre[-END_SAMPLES:], axis=0), axis=0)
        variance = _variance(values, centre, position, count)
        # Few batches give a spread that is tiny by luck, so lean on the rest of the batch.
        variance += TYPICAL_SHARE * 10 / count * np.median(variance, axis=0)
        variance += _timing_variance(centre, count)
        variance += (SLOPE_ERROR * np.gradient(centre, axis=0)) ** 2 if warped else 0
        sharp = np.hypot(aligning_scale(values, centre, hindsight, count), floor) if warped else None
        age = mean_by_position(position, ages, length)
        age_spread = np.sqrt(_variance(ages, age, position, count) + (0.02 * age) ** 2 + 1)
        age_spread = np.maximum.accumulate(age_spread)  # time once lost or gained stays so
        age_spread *= 1 + LONG_TAIL * age_spread / (age + 20)  # where the pace varies much, it has a long tail too
        ends = [run.position[-1] for run in runs]
        end = [float(np.mean(ends)), float(np.hypot(np.std(ends), 0.03 * length + 1))]
        return cls(centre, np.sqrt(variance + floor**2), sharp, phase, age[:, 0], age_spread[:, 0], end, drift)

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.centre, self.scale if self.sharp_scale is None else self.sharp_scale, self.phase)

    def shortfall(self, position: int) -> float:
        """The severity of a batch's ending here."""
        return (self.end[0] - position) / self.end[1] / EARLIEST_END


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
    def pace(self) -> np.ndarray:
        return np.abs(self.lag) / self.lag_spread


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
        progress = np.concatenate(
            [np.minimum(np.arange(len(grade.phase)) / max(grade.end[0], 1), 1) for grade in self.grades]
        )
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
            if not self.warped and (ages > position).any():
                normal = self._past_the_end(*normal, grade, ages - position)
        return Placement(grade, position, *normal, ages, ages - age[index], age_spread[index], progress[index])

    def _past_the_end(
        self, centre: np.ndarray, scale: np.ndarray, grade: np.ndarray, samples: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        guess = samples[:, None] * np.array([own.drift for own in self.grades])[grade]
        return centre + guess, np.hypot(scale, guess)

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
