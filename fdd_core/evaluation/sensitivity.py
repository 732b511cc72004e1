"""The smallest bias that a model would catch on each tag, found by trying biases on normal runs."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from fdd_core.data.grid import to_period
from fdd_core.evaluation.cases import Case
from fdd_core.methods.base import State
from fdd_core.model.alarms import AlarmPolicy
from fdd_core.model.layout import Samples
from fdd_core.model.model import Model

TRIALS, ALLOWED_MISSES = 20, 2
WITHIN = 20  # samples
SMALLEST, LARGEST = 2.0**-4, 2.0**12  # in standard deviations
HALVINGS = 8  # leave the answer within 5%
_GOLDEN = 0.618  # multiples of it spread evenly, however many are taken


@dataclass(frozen=True)
class Trial:
    """A moment of a normal run: the model's state there, and the samples that follow."""

    state: State
    samples: Samples

    def alarms(self, model: Model, tag: int = 0, bias: float = 0.0) -> bool:
        values = self.samples.values.copy()
        values[:, tag] += bias
        step = model.scorer.step(replace(self.samples, values=values), deepcopy(self.state), AlarmPolicy())
        return bool(step.alarm.any())


def quiet_trials(model: Model, normal: Sequence[Case]) -> list[Trial]:
    """Moments all through the runs at which the model would raise no alarm of its own accord."""
    trials: list[Trial] = []
    for number in range(3 * TRIALS if normal else 0):
        place = (0.5 + number * _GOLDEN) % 1
        run = normal[number % len(normal)].window(place, model.is_batch)
        samples = model.scorer.layout.encode(to_period(run.data, model.period).frame)
        if len(samples) < 2:
            continue
        onset, state = max(1, round((0.1 + 0.7 * place) * len(samples)) - 1), State()
        model.scorer.step(samples.take(slice(onset)), state, AlarmPolicy())
        trial = Trial(state, samples.take(slice(onset, onset + WITHIN)))
        if not trial.alarms(model):
            trials.append(trial)
        if len(trials) == TRIALS:
            break
    return trials


def smallest_bias(model: Model, trials: list[Trial], tag: str, spread: float) -> float:
    """The least step, up or down by turns, that alarms within WITHIN samples in nine trials of ten; NaN if none."""
    index, allowed = model.tags.index(tag), ALLOWED_MISSES * len(trials) // TRIALS

    def is_caught(size: float) -> bool:
        misses = 0
        for number, trial in enumerate(trials):
            misses += not trial.alarms(model, index, size * spread * (-1) ** number)
            if misses > allowed:
                return False
        return True

    low, high = SMALLEST, LARGEST
    for _ in range(HALVINGS if trials else 0):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if is_caught(middle) else (middle, high)
    return high * spread if high < LARGEST else np.nan
