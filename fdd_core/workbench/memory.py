"""Fault memory: which past faults does this one look like?

A fault's fingerprint says which tags were off, and how: shifted, wandering, jittering or growing. It is measured in
standard deviations from normal, so it carries over to another operating mode, unit or version of the model.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np

from fdd_core.model.replay import Replay

Label = TypeVar("Label")

# A young fault is compared with the same first stretch of an old one, so each is kept at these ages, in samples.
AGES = (8, 16, 32, 64, 128, 256, 512, 1024)
LEAD_IN = 2  # samples over the limit before an alarm is raised
LARGEST = 1000.0  # standard deviations
NORMAL_SIZE = 1.25  # a tag within this many standard deviations takes no part
MANNER_WEIGHTS = np.array([1.0, 1.0, 2.0, 0.5])  # shift, wander, jitter, growth
ALIKE = 0.7


@dataclass(frozen=True, eq=False)
class Fingerprint:
    tags: list[str]
    traits: np.ndarray  # ages x (mean, standard deviation, jitter, growth) x tags

    @classmethod
    def of(cls, replay: Replay, raised: int, last: int) -> Self:
        """Of the alarm that was raised at one row, as far as it had got at another."""
        rows = slice(max(raised - LEAD_IN, 0), last + 1)
        course = np.nan_to_num(replay.deviations.to_numpy()[rows]).clip(-LARGEST, LARGEST)
        # An age counts as reached when the course is nearer to it than to the one before.
        ages = [age for age in AGES if age == AGES[0] or len(course) >= 0.7 * age]
        return cls(replay.model.tags, np.array([_traits(course[:age]) for age in ages]))

    def likeness(self, other: "Fingerprint") -> float:
        """From 0 to 1. A tag that is off in one and that the other lacks counts against them."""
        ages = min(len(self.traits), len(other.traits))
        oldest = slice(max(ages - 2, 0), ages)
        own, theirs = self._directions[oldest], other._directions[oldest]
        if self.tags != other.tags:
            _, here, there = np.intersect1d(self.tags, other.tags, return_indices=True)
            own, theirs = own[:, :, here], theirs[:, :, there]
        return max(float((own * theirs).sum(axis=(1, 2)).mean()), 0.0)

    def to_plain(self) -> dict[str, Any]:
        return {"version": 1, "tags": self.tags, "traits": self.traits.round(3).tolist()}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return cls(plain["tags"], np.array(plain["traits"]))

    @cached_property
    def _directions(self) -> np.ndarray:
        """Per age, a unit vector: each tag's manner of being off, weighted by how far off it is."""
        size = np.hypot(self.traits[:, :1], self.traits[:, 1:2]) + 1e-9
        manner = np.concatenate([self.traits[:, :3] / size, self.traits[:, 3:]], axis=1) * MANNER_WEIGHTS[:, None]
        return _unit(_unit(manner, 1) * np.maximum(size - NORMAL_SIZE, 0), (1, 2))


@dataclass(frozen=True)
class Match(Generic[Label]):
    label: Label
    likeness: float


def recall(new: Fingerprint, past: Iterable[tuple[Label, Fingerprint]], least: float = ALIKE) -> list[Match[Label]]:
    """The past faults that look like the new one, the most alike first. None may."""
    matches = [Match(label, new.likeness(old)) for label, old in past]
    return sorted((match for match in matches if match.likeness >= least), key=lambda match: -match.likeness)


def _traits(course: np.ndarray) -> np.ndarray:
    jitter = np.sqrt((np.diff(course, axis=0) ** 2).sum(axis=0) / (2 * max(len(course) - 1, 1)))
    halves = course[: (len(course) + 1) // 2], course[len(course) // 2 :]
    early, late = (np.quantile(np.abs(half), 0.8, axis=0) for half in halves)
    return np.array([course.mean(axis=0), course.std(axis=0), jitter, np.log((late + 1) / (early + 1))])


def _unit(vectors: np.ndarray, axis: int | tuple[int, int]) -> np.ndarray:
    return vectors / np.maximum(np.sqrt((vectors**2).sum(axis=axis, keepdims=True)), 1e-12)
