"""Limits from held-out values, and the one mapping from any statistic to severity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from fdd_core.methods.base import Method
from fdd_core.methods.quantiles import quantile
from fdd_core.stored import Stored

Values = dict[str, np.ndarray]  # statistic -> its values in one held-out run
MOST_VALUES = 200_000
# On the logarithm of each run's own 98% level:
LEAST_SPREAD = 0.15
FARTHEST_RUN = 2.2  # standard deviations
MARGIN = 0.8  # standard errors
LEAST_BATCH_SPREAD = 0.31  # of the logarithm of a whole batch's statistic: a few batches can be alike by luck


@dataclass(frozen=True)
class Limits(Stored):
    names: list[str]
    typical: np.ndarray
    limit: np.ndarray
    alarms: np.ndarray  # which statistics feed the severity

    @cached_property
    def _span(self) -> np.ndarray:
        return np.maximum(self.limit - self.typical, 1e-12)[:, None]

    def severities(self, statistics: Values) -> np.ndarray:
        """Statistics x samples: 0 at a typical normal value, 1 at the limit; -inf for those that raise no alarm."""
        each = (np.array([statistics[name] for name in self.names]) - self.typical[:, None]) / self._span
        return np.where(self.alarms[:, None], each, -np.inf)

    def severity(self, statistics: Values) -> np.ndarray:
        return self.severities(statistics).max(axis=0)

    def with_fixed(self, name: str, typical: float, limit: float) -> "Limits":
        parts = np.append(self.typical, typical), np.append(self.limit, limit), np.append(self.alarms, True)
        return Limits([*self.names, name], *parts)

    @classmethod
    def from_held_out(cls, runs: list[Values], method: type[Method], confidence: float) -> Self:
        """Limits that hold for the alarm as a whole: all statistics share the one false-alarm budget."""
        names, by_name = list(runs[0]), {statistic.name: statistic for statistic in method.statistics}
        pooled = np.array([np.concatenate([run[name] for run in runs]) for name in names])
        typical, highest = np.quantile(pooled, [0.5, 1], axis=1)
        high = np.median([quantile(np.array([run[name] for name in names]).T, 0.95)[0] for run in runs], axis=0)
        unit = np.maximum(np.where(high > typical, high, highest) - typical, 1e-12)
        unit *= [by_name[name].leniency for name in names]
        scaled = [(np.array([run[name] for name in names]) - typical[:, None]) / unit[:, None] for run in runs]
        alarms = np.array([by_name[name].alarms for name in names])
        worst = [run[alarms].max(axis=0) for run in scaled]
        factor = np.full(len(names), new_run_quantile(worst, confidence, method.most_spread))
        for index in np.flatnonzero(~alarms):
            factor[index] = min(
                new_run_quantile([run[index] for run in scaled], confidence), (highest - typical)[index] / unit[index]
            )
        return cls(names, typical, typical + factor * unit, alarms)

    @classmethod
    def from_published(cls, training: Values, limits: dict[str, float]) -> Self:
        names = list(training)
        typical = np.array([np.median(training[name]) for name in names])
        limit = np.array([limits.get(name, training[name].max()) for name in names])
        typical = np.where(typical < limit, typical, limit - np.abs(limit) - 1e-9)
        return cls(names, typical, limit, np.array([name in limits for name in names]))

    @classmethod
    def for_batches(cls, verdicts: list[dict[str, float]], confidence: float) -> Self:
        """With one value a batch there is no tail to count, so it is a prediction limit on the logarithms."""
        names, count = list(verdicts[0]), len(verdicts)
        logs = np.log(np.maximum([[verdict[name] for name in names] for verdict in verdicts], 1e-9))
        middle = np.median(logs, axis=0)
        spread = np.maximum(1.25 * np.abs(logs - middle).mean(axis=0), LEAST_BATCH_SPREAD)
        reach = special.stdtrit(count - 1, (1 + confidence) / 2) * np.sqrt(1 + 1 / count)
        return cls(names, np.exp(middle), np.exp(middle + reach * spread), np.ones(len(names), bool))


def new_run_quantile(runs: list[np.ndarray], confidence: float, most_spread: float = np.inf) -> float:
    """The level that a new run's samples stay under, given held-out runs whose typical value is about 0.

    Samples of one run go together, so a few runs say little of the tail. One that lies far beyond the others is
    scaled back, and the margin grows as the runs get fewer and less alike.
    """
    levels = np.log(np.maximum([quantile(run, 0.98)[0] for run in runs], 0.05))
    middle = np.median(levels)
    spread = np.clip(1.48 * np.median(np.abs(levels - middle)), LEAST_SPREAD, most_spread)
    factors = np.exp(np.minimum(middle + FARTHEST_RUN * spread - levels, 0))
    level = quantile(np.concatenate([run * factor for run, factor in zip(runs, factors, strict=True)]), confidence)[0]
    return float(max(level, 1e-6) * (1.1 + 0.4 / len(runs)) * np.exp(MARGIN * spread / np.sqrt(len(runs))))


def expected_false_alarms(
    severities: Sequence[np.ndarray], upsets: Sequence[np.ndarray], confidence: float | None, most_spread: float
) -> tuple[float, float, float]:
    """The share of new normal samples over the limit, and its 90% range.

    Each group of held-out runs is judged by the limit that the others give; the range resamples the runs.
    Upsets count as over it, since a plant that had some will have more.
    Without a confidence the limit did not come from these runs, and stays as it is.
    """
    groups, over = min(len(severities), 10), np.zeros(len(severities))
    step = -(-sum(map(len, severities)) // MOST_VALUES)
    for group in range(groups):
        others = [run[::step] for index, run in enumerate(severities) if index % groups != group]
        limit = 1.0 if confidence is None else new_run_quantile(others, confidence, most_spread)
        over[group::groups] = [
            np.mean((severities[index] > limit) | upsets[index]) for index in range(group, len(severities), groups)
        ]
    # A handful of clean runs does not prove a rate of zero, so a few imagined runs at the nominal rate join them.
    over = np.append(over, [] if confidence is None else np.array([0, 0, 3]) * (1 - confidence))
    draws = np.random.default_rng(0).choice(over, (500, len(over))).mean(axis=1)
    low, high = np.quantile(draws, [0.05, 0.95])
    return float(over.mean()), float(low), float(high)
