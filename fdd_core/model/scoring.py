"""The one causal scoring path. Replay scores a run in one step and a stream in many, with the same numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdd_core.errors import InputError
from fdd_core.methods.base import Method, Rows, Scores, State, Statistic
from fdd_core.model.alarms import AlarmPolicy
from fdd_core.model.calibration import Limits
from fdd_core.model.detector import Detector
from fdd_core.model.layout import Layout, Samples
from fdd_core.model.reference import Placement
from fdd_core.model.tracking import Streaks, track
from fdd_core.model.watches import CONSTANT, CONSTANT_LIMIT, PACE, STUCK, WATCHES, Watches
from fdd_core.stored import Stored


def verdict_of(method: Method, rows: Rows, severity: np.ndarray) -> dict[str, float]:
    """The statistics of a finished batch: the method's own, or else one from its samples' severities."""
    return method.judge(rows) or {"mean_severity": 0.2 + float(np.nan_to_num(severity).clip(0).mean())}


def lasting_alarm(severity: np.ndarray) -> float:
    """Over 1 for a batch that was long over the limit, or far over it for a while: no verdict may call it normal."""
    long, brief = np.quantile(np.nan_to_num(severity), [0.7, 0.95])
    return float(max(long, brief / 4))


def overruled(verdict: float, *others: float) -> float:
    """Other severities count only once they are over the limit."""
    return max([verdict, *(other for other in others if other > 1)])


@dataclass(frozen=True)
class Scorer(Stored):
    layout: Layout
    detector: Detector
    limits: Limits
    batch_limits: Limits
    watches: Watches
    modes: list[str]
    qualities: list[str]
    is_batch: bool

    @cached_property
    def statistics(self) -> tuple[Statistic, ...]:
        declared = {statistic.name: statistic for statistic in (*self.detector.method.statistics, *WATCHES)}
        return tuple(declared[name] for name in self.limits.names)

    def step(self, samples: Samples, state: State, policy: AlarmPolicy) -> "Step":
        """Score the next samples of a run, and update `state`."""
        placement, z, rows = self.detector.prepare(samples, state)
        scores = self.detector.method.score(rows, state.setdefault("method", {}))
        statistics = dict(scores.statistics)
        if self.is_batch:
            statistics[PACE] = placement.pace
        streaks = track(samples.values, self._evidence(z, scores), state.setdefault("tracking", {}))
        if not self.detector.all_vary:
            statistics[CONSTANT] = self.watches.moved(z, streaks, ~self.detector.varying).max(axis=1)
        if STUCK in self.limits.names:
            statistics[STUCK] = self.watches.stuck(streaks).max(axis=1)
        severities = self.limits.severities(statistics)
        gaps = np.isnan(z).sum(axis=1)
        # With nothing measured, a low severity would pass for health.
        severity = np.where(gaps == z.shape[1], np.nan, severities.max(axis=0))
        alarm = policy.apply(severity, state.setdefault("alarm", {}))
        return Step(self, samples, placement, z, rows, scores, statistics, severities, severity, alarm, gaps, streaks)

    def widen(self, own: np.ndarray, rest: np.ndarray | float) -> np.ndarray:
        """Columns for all tags from those of the varying ones."""
        if self.detector.all_vary:
            return own
        wide = np.empty((len(own), len(self.layout.tags)))
        wide[:] = rest
        wide[:, self.detector.varying] = own
        return wide

    def _evidence(self, z: np.ndarray, scores: Scores) -> np.ndarray:
        if scores.evidence is not None:
            return self.widen(scores.evidence, z)
        if scores.normal is None:
            return z
        return (z - self.widen(scores.normal[0], 0.0)) / self.widen(scores.normal[1], 1.0)

    def view_named(self, name: str | None) -> str:
        views = [view.name for view in self.detector.method.views]
        if found := [view for view in views if name is None or view.casefold() == name.casefold()]:
            return found[0]
        raise InputError(f"This model has no contributions to {name!r}. Choose one of {', '.join(views)}.")


@dataclass(frozen=True)
class Step:
    """Everything known of some scored samples. Tables are samples x tags."""

    scorer: Scorer
    samples: Samples
    placement: Placement
    z: np.ndarray
    rows: Rows
    scores: Scores
    statistics: dict[str, np.ndarray]
    severities: np.ndarray  # statistics x samples
    severity: np.ndarray
    alarm: np.ndarray
    gaps: np.ndarray
    streaks: Streaks

    @property
    def frozen(self) -> np.ndarray:
        return self.streaks.held > self.scorer.watches.frozen_after

    def columns(self) -> dict[str, np.ndarray | float]:
        """The columns of `score`, less the role columns; one number stands for a whole column."""
        scorer, columns = self.scorer, dict[str, np.ndarray | float]()
        for name, limit in zip(scorer.limits.names, scorer.limits.limit.tolist(), strict=True):
            columns[name], columns[f"{name}_limit"] = self.statistics[name], limit
        columns["severity"], columns["alarm"], columns["gaps"] = self.severity, self.alarm, self.gaps
        columns["data_alert"] = (self.gaps > 0) | self.frozen.any(axis=1)
        if scorer.is_batch:
            columns["progress"], columns["lag"] = self.placement.progress, self.placement.lag
        mode = self.placement.grade if self.scores.mode is None and scorer.is_batch else self.scores.mode
        if len(scorer.modes) > 1 and mode is not None:
            columns["mode"] = np.array(scorer.modes, dtype=object)[mode]
        if self.scores.predicted is not None:
            for name, predicted in zip(scorer.qualities, self.scores.predicted.T, strict=True):
                columns[f"predicted {name}"] = predicted
        return columns

    def contributions(self, view: str | None = None) -> np.ndarray:
        scorer = self.scorer
        view = scorer.view_named(view)
        blame = scorer.widen(self.scores.explain(view), 0.0)
        # A constant tag that has moved, or a stuck one, outweighs the rest.
        watched, constant = np.zeros_like(blame), ~scorer.detector.varying
        watched[:, constant] = scorer.watches.moved(self.z, self.streaks, constant) / CONSTANT_LIMIT
        if STUCK in self.statistics and view == scorer.view_named(None):
            watched = np.maximum(watched, np.minimum(scorer.watches.stuck(self.streaks), 2))
        return np.where(watched > 1, watched * (np.abs(blame).max(axis=1, keepdims=True) + 1), blame)

    def fault_sizes(self, row: int, suspects: np.ndarray) -> np.ndarray:
        """How far each tag is off, in its own units, given a mask of the tags that are to blame."""
        if self.scores.fault_sizes is None:
            return np.nan_to_num(self.samples.values[row] - self.normal()[0][row])
        sizes = self.scores.fault_sizes(row, suspects[self.scorer.detector.varying])
        return np.nan_to_num(self.scorer.widen(sizes[None], self.z[row])[0]) * self.placement.scale[row]

    def normal(self) -> tuple[np.ndarray, np.ndarray]:
        """Each tag's expected value and standard deviation, in its own units."""
        centre, scale = self.placement.centre, self.placement.scale
        if self.scores.normal is None:
            return centre, scale
        shift, spread = self.scores.normal
        return centre + scale * self.scorer.widen(shift, 0.0), scale * self.scorer.widen(spread, 1.0)

    def verdict(self) -> dict[str, float]:
        """The statistics, their limits and the severity of a whole run that was scored in this one step."""
        limits, own = self.scorer.batch_limits, len(self.scores.statistics)
        statistics = verdict_of(self.scorer.detector.method, self.rows, self.severities[:own].max(axis=0))
        severity = float(limits.severity({name: np.array([value]) for name, value in statistics.items()})[0])
        watched = float(np.quantile(self.severities[own:], 0.95, axis=1).max(initial=0))
        trajectory = self.scorer.detector.reference.grades[self.placement.grade[-1]]
        unfinished = trajectory.shortfall(int(self.placement.position[-1]))
        severity = overruled(severity, watched, unfinished, lasting_alarm(self.severity))
        named = {f"{name}_limit": limit for name, limit in zip(limits.names, limits.limit.tolist(), strict=True)}
        return statistics | named | {"severity": np.nan if np.isnan(self.severity).all() else severity}
