"""Fault memory: which past faults does this one look like?

A fault's fingerprint says which tags were to blame, and how: shifted, wandering, jittering or growing. It is in
standard deviations from normal, so it carries over to another operating mode, unit or version of the model.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np

from fdd_core.model.alarms import Alarm
from fdd_core.model.replay import Replay

Label = TypeVar("Label")

# A young fault is compared with the same first stretch of an old one, so each is kept at these ages, in samples.
AGES = (8, 16, 32, 64, 128, 256, 512, 1024)
LEAD_IN = (2, 16)  # the fewest and most samples before the alarm that belong to its fault
SAME_FAULT_WITHIN = 30  # samples between two alarms
LARGEST = 1000.0  # standard deviations
NORMAL_SIZE = 1.25  # a tag within this many standard deviations takes no part
BLAME_SHARE = 0.6  # of a tag's weight; the rest is for its size
MANNER_WEIGHTS = np.array([0.6, 1.0, 1.0, 1.5])  # shift, wander, jitter, growth
ALIKE = 0.6


def faults_in(replay: Replay) -> list[Alarm]:
    """The alarms, with those that came back soon joined into one."""
    faults: list[Alarm] = []
    for alarm in replay.alarms:
        if faults and alarm.start - faults[-1].end <= SAME_FAULT_WITHIN:
            worse = max(faults[-1], alarm, key=lambda it: it.severity)
            faults[-1] = replace(worse, start=faults[-1].start, end=alarm.end, cleared=alarm.cleared)
        else:
            faults.append(alarm)
    return faults


@dataclass(frozen=True, eq=False)
class Fingerprint:
    tags: list[str]
    traits: np.ndarray  # ages x (mean, standard deviation, jitter, growth, blame) x tags

    @classmethod
    def of(cls, replay: Replay, raised: int, last: int) -> Self:
        """Of the alarm that was raised at one row, as far as it had got at another."""
        lead_in = int(np.clip(replay.diagnose(raised).suspects[0].since - 1, *LEAD_IN))
        rows = slice(max(raised - lead_in, 0), min(last + 1, raised + AGES[-1]))
        blame = np.nan_to_num(replay.contributions().to_numpy()[rows]).clip(0)
        course = np.nan_to_num(replay.deviations.to_numpy()[rows]).clip(-LARGEST, LARGEST)
        # An age counts as reached when the course is nearer to it than to the one before.
        ages = [age for age in AGES if age == AGES[0] or len(course) >= 0.7 * age]
        return cls(replay.model.tags, np.array([_traits(course[:age], blame[:age]) for age in ages]))

    def likeness(self, other: "Fingerprint") -> float:
        """From 0 to 1. A tag that is off in one and that the other lacks counts against them."""
        age = min(len(self.traits), len(other.traits)) - 1
        own, theirs = self._directions[age], other._directions[age]
        if self.tags != other.tags:
            _, here, there = np.intersect1d(self.tags, other.tags, return_indices=True)
            own, theirs = own[:, here], theirs[:, there]
        return max(float((own * theirs).sum()), 0.0)

    def to_plain(self) -> dict[str, Any]:
        return {"version": 1, "tags": self.tags, "traits": self.traits.round(3).tolist()}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return cls(plain["tags"], np.array(plain["traits"]))

    @cached_property
    def _directions(self) -> np.ndarray:
        """Per age, a unit vector: each tag's manner of being off, weighted by its blame and by how far off it is.

        Blame finds a tag that only disagrees with the others; size carries over best to another method.
        """
        size = np.hypot(self.traits[:, :1], self.traits[:, 1:2]) + 1e-9
        manner = np.concatenate([self.traits[:, :3] / size, self.traits[:, 3:4]], axis=1) * MANNER_WEIGHTS[:, None]
        off, blame = _unit(np.maximum(size - NORMAL_SIZE, 0), 2), self.traits[:, 4:]
        return _unit(_unit(manner, 1) * (BLAME_SHARE * blame + (1 - BLAME_SHARE) * off), (1, 2))


@dataclass(frozen=True)
class Match(Generic[Label]):
    label: Label
    likeness: float


def recall(new: Fingerprint, past: Iterable[tuple[Label, Fingerprint]], least: float = ALIKE) -> list[Match[Label]]:
    """The past faults that look like the new one, the most alike first. None may."""
    matches = [Match(label, new.likeness(old)) for label, old in past]
    return sorted((match for match in matches if match.likeness >= least), key=lambda match: -match.likeness)


def _traits(course: np.ndarray, blame: np.ndarray) -> np.ndarray:
    jitter = np.sqrt((np.diff(course, axis=0) ** 2).sum(axis=0) / (2 * max(len(course) - 1, 1)))
    quarter = len(course) // 4
    early, late = (np.quantile(np.abs(part), 0.8, axis=0) for part in (course[: quarter or 1], course[quarter:]))
    blamed = np.sqrt(blame.mean(axis=0))
    beyond_most = _unit(np.maximum(blamed - np.quantile(blamed, 0.5, method="lower"), 0), 0)
    return np.array([course.mean(axis=0), course.std(axis=0), jitter, np.log((late + 1) / (early + 1)), beyond_most])


def _unit(vectors: np.ndarray, axis: int | tuple[int, int]) -> np.ndarray:
    return vectors / np.maximum(np.sqrt((vectors**2).sum(axis=axis, keepdims=True)), 1e-12)
