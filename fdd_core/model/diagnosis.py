"""What is off, by how much and since when, in plant words."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fdd_core.model.scoring import Step
from fdd_core.model.watches import PACE

BAND = 3.0  # half the width of the normal band, in standard deviations
NEGLIGIBLE = 0.2  # standard deviations
SUSPECT_SHARE = 0.2  # of the largest contribution


@dataclass(frozen=True)
class Suspect:
    tag: str
    contribution: float
    value: float  # NaN in a gap
    expected: float
    deviation: float  # the estimated size of the fault, in the tag's units; its sign says high or low
    since: int  # samples for which it has been off, this one included; 0 if it is not
    frozen: bool


@dataclass(frozen=True)
class Diagnosis:
    sentence: str
    suspects: list[Suspect]  # every tag, the most to blame first
    severity: float
    over_limit: list[str]  # statistics, the worst first


@dataclass(frozen=True)
class Wording:
    units: dict[str, str]
    descriptions: dict[str, str]
    period: float | None
    moment: Callable[[int], str]  # names the sample this many back

    def amount(self, tag: str, number: float) -> str:
        digits = f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
        return f"{digits} {self.units.get(tag, '')}".strip()

    def name(self, tag: str) -> str:
        return f"{self.descriptions[tag]} ({tag})" if self.descriptions.get(tag) else tag


def duration(samples: float, period: float | None) -> str:
    """A number of samples as a time, where the sample period is known."""
    if not period:
        return f"{samples:.0f} sample{'' if round(samples) == 1 else 's'}"
    seconds = samples * period
    size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return f"{round(seconds / size, 1):g} {unit}"


def diagnose(step: Step, row: int, contributions: np.ndarray, wording: Wording) -> Diagnosis:
    tags, names, severities = step.scorer.layout.tags, step.scorer.limits.names, step.severities[:, row]
    values, expected = step.samples.values[row], step.normal()[0][row]
    deviation = step.fault_sizes(row, contributions >= SUSPECT_SHARE * contributions.max())
    frozen = step.streaks.held[row] > step.scorer.watches.frozen_after
    order = np.argsort(-contributions, kind="stable")
    columns = (contributions, values, expected, deviation, step.streaks.off[row], frozen)
    suspects = [
        Suspect(tags[tag], *rest) for tag, *rest in zip(order, *(c[order].tolist() for c in columns), strict=True)
    ]
    over = [names[index] for index in np.argsort(-severities) if severities[index] > 1]
    severity = float(step.severity[row])
    if np.isnan(severity):
        return Diagnosis("No tag has a reading here, so the state of the process is unknown.", suspects, severity, [])
    parts = [_tag_sentence(suspects[0], int(order[0]), step, row, wording)]
    if PACE in over:
        parts = [_pace_sentence(step, row, wording), *([] if over == [PACE] else parts)]
    if over:
        parts.append(step.scorer.detector.method.remark(set(over)))
    else:
        parts = ["Within limits.", *(parts if suspects[0].since else [])]
    return Diagnosis(" ".join(filter(None, parts)), suspects, severity, over)


def _pace_sentence(step: Step, row: int, wording: Wording) -> str:
    lag, progress = float(step.placement.lag[row]), float(step.placement.progress[row])
    time = duration(abs(lag), wording.period)
    if lag > 0 and progress > 0.97:
        return f"The batch has overrun: it should have ended about {time} ago."
    if lag > 0:
        return f"The batch has stalled or slowed: at {progress:.0%} of its course it is {time} behind."
    return f"The batch is rushing: at {progress:.0%} of its course it is {time} ahead."


def _tag_sentence(suspect: Suspect, index: int, step: Step, row: int, wording: Wording) -> str:
    tag, name = suspect.tag, wording.name(suspect.tag)
    since = f" since {wording.moment(suspect.since - 1)}" if suspect.since else ""
    if np.isnan(suspect.value):
        return f"{name} has no reading now, and was off normal before."
    if tag in step.scorer.layout.states:
        states = [*step.scorer.layout.states[tag], "in a state that training never saw"]
        return f"{name} is {states[int(suspect.value)]}, which is unusual here{since}."
    value, size = wording.amount(tag, suspect.value), wording.amount(tag, abs(suspect.deviation))
    side = "above" if suspect.deviation > 0 else "below"
    if suspect.frozen:
        return f"{name} is stuck at {value} since {wording.moment(int(step.streaks.held[row, index]))}."
    if not suspect.since or abs(suspect.deviation) < NEGLIGIBLE * step.normal()[1][row, index]:
        return f"{name} is out of step with the other tags or its own recent course (it reads {value})."
    return f"{name} is {size} {side} normal{since} (it reads {value})."
