"""The contract between a method and the shared gap filling, alignment, scaling, limits, alarms and charts."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fdd_core.methods.options import Option
from fdd_core.stored import Stored

# What a method carries from one sample to the next: arrays and plain values. Empty at the start of a run.
State = dict[str, Any]
Options = dict[str, Any]


@dataclass(frozen=True)
class Statistic:
    """A control chart. The statistic rises with abnormality, and may be negative."""

    name: str
    label: str
    alarms: bool = True  # False for a bounded one, which is charted but cannot give a severity
    leniency: float = 1.0  # moves its limit out, which leaves more of the false-alarm budget to the others


@dataclass(frozen=True)
class View:
    """A way to share the blame among tags; larger means more to blame."""

    name: str
    label: str
    adds_up_to: str | None = None  # the statistic that it sums to, up to a constant


@dataclass(frozen=True)
class Rows:
    """Consecutive samples of one batch or stretch of time. Tags that were constant in training are left out."""

    z: np.ndarray  # samples x tags: deviations from normal in standard deviations, gaps filled
    missing: np.ndarray  # which cells were filled
    position: np.ndarray  # each sample's place on the normal trajectory; 0 in continuous data
    mode: np.ndarray | None = None  # index into Training.modes; known at fit only
    quality: np.ndarray | None = None  # samples x qualities in their own units, NaN where unmeasured; at fit only

    def take(self, rows: slice) -> "Rows":
        return replace(self, **{name: part[rows] for name, part in vars(self).items() if part is not None})


@dataclass(frozen=True)
class Training:
    runs: list[Rows]
    tags: list[str]
    positions: int = 0  # length of the normal trajectory; 0 for continuous data
    modes: list[str] = field(default_factory=list)
    qualities: list[str] = field(default_factory=list)

    @cached_property
    def z(self) -> np.ndarray:
        return np.concatenate([run.z for run in self.runs])

    @cached_property
    def mode(self) -> np.ndarray:
        return np.concatenate([run.mode for run in self.runs if run.mode is not None])

    @cached_property
    def quality(self) -> np.ndarray:
        return np.concatenate([run.quality for run in self.runs if run.quality is not None])


@dataclass(frozen=True)
class Scores:
    statistics: dict[str, np.ndarray]
    explain: Callable[[str], np.ndarray]  # a view's name -> samples x tags; worked out only when asked for
    mode: np.ndarray | None = None  # index into Training.modes
    predicted: np.ndarray | None = None  # samples x qualities, in their own units
    normal: tuple[np.ndarray, np.ndarray] | None = None  # centre and spread of z, where a mode makes them not 0 and 1
    evidence: np.ndarray | None = None  # how far off each tag is, in standard errors, if known better than from z
    fault_sizes: Callable[[int, np.ndarray], np.ndarray] | None = None  # a row and its suspects' mask -> faults in z


class Method(Stored, ABC):
    """A frozen dataclass of fitted arrays, with its declaration as class attributes."""

    name: ClassVar[str]
    title: ClassVar[str]
    purpose: ClassVar[str]  # one plain sentence for the fit form
    statistics: ClassVar[tuple[Statistic, ...]]
    views: ClassVar[tuple[View, ...]]  # the first is the default
    options: ClassVar[tuple[Option, ...]] = ()
    defaults: ClassVar[Options] = {}  # its own defaults for the shared options, such as `filling`
    needs_batches: ClassVar[bool] = False
    needs_quality: ClassVar[bool] = False
    uses_modes: ClassVar[bool] = False  # modes are found where no column names them, and every fold holds each one
    leaves_out_odd: ClassVar[bool] = False  # odd training batches are not only pointed out
    alarms_when_stuck: ClassVar[bool] = False  # a restless tag that freezes is a fault as well as a data alert
    most_spread: ClassVar[float] = np.inf  # of the held-out runs' log levels, that its limit makes room for

    @classmethod
    def settle(cls, training: Training, options: Options) -> Options:
        """Make the choices that all held-out refits share, such as the number of components."""
        return options

    @classmethod
    @abstractmethod
    def fit(cls, training: Training, options: Options) -> Self:
        """`options` holds the method's own and the shared ones: `seed`, `confidence` and `limits`."""

    @abstractmethod
    def score(self, rows: Rows, state: State) -> Scores:
        """Score the next rows of a run and update `state`. How a run is cut into calls must not matter."""

    def inner(self, rows: Rows) -> np.ndarray:
        """Samples x values of a whole run, for a method that needs held-out figures before it can score."""
        return np.empty((len(rows.z), 0))

    def tune(self, runs: list[Rows], inner: list[np.ndarray], options: Options) -> dict[str, Any]:
        """Fields to replace, given `inner` of some runs as seen by refits without them.

        A refit is tuned too, on the runs that it did not leave out. With the paper's limits, the values are those of
        the training runs themselves.
        """
        return {}

    def paper_limits(self, training: dict[str, np.ndarray], confidence: float) -> dict[str, float] | None:
        """The published limits, given the training rows' statistics. None means a quantile of each."""
        return None

    def judge(self, rows: Rows) -> dict[str, float] | None:
        """Positive statistics of a whole finished batch. None means its mean severity."""
        return None

    def remark(self, over_limit: set[str]) -> str:
        """A sentence to add to a diagnosis, given the statistics that are over their limits."""
        return ""

    def describe(self) -> dict[str, Any]:
        """JSON values for the model's summary; anything per tag is in the order of Training.tags."""
        return {}
