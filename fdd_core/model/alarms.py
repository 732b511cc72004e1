"""The policy that turns severities into alarms."""

from dataclasses import dataclass

import numpy as np

from fdd_core.data.spells import true_spans
from fdd_core.errors import InputError
from fdd_core.methods.base import State


@dataclass(frozen=True)
class AlarmPolicy:
    on_delay: int = 3  # samples in a row over the limit that raise an alarm
    off_delay: int = 5  # samples in a row under the limit, less the deadband, that clear it
    deadband: float = 0.2  # in severity

    def __post_init__(self) -> None:
        if self.on_delay < 1 or self.off_delay < 1 or not 0 <= self.deadband < 1:
            raise InputError("Give delays of at least one sample, and a deadband from 0 to below 1.")

    def apply(self, severity: np.ndarray, state: State) -> np.ndarray:
        """Whether the alarm stands at each sample. A sample without a severity changes nothing."""
        active, streak = state.get("active", False), state.get("streak", 0)
        standing = []
        for value in severity.tolist():
            if value == value:
                streak = streak + 1 if (value < 1 - self.deadband if active else value > 1) else 0
                if streak >= (self.off_delay if active else self.on_delay):
                    active, streak = not active, 0
            standing.append(active)
        state["active"], state["streak"] = active, streak
        return np.array(standing, dtype=bool)


@dataclass(frozen=True)
class Alarm:
    """Row positions, counted from 0."""

    start: int  # where it was raised
    end: int  # its last row
    peak: int
    severity: float  # at the peak
    cleared: bool


def alarms_in(alarm: np.ndarray, severity: np.ndarray) -> list[Alarm]:
    edges = true_spans(alarm).tolist()
    peaks = [start + int(np.argmax(np.nan_to_num(severity[start:stop]))) for start, stop in edges]
    return [
        Alarm(start, stop - 1, peak, float(severity[peak]), stop < len(alarm))
        for (start, stop), peak in zip(edges, peaks, strict=True)
    ]
