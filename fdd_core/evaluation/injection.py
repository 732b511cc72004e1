"""Sensor faults added to normal data, for plants with no recorded faults."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

KINDS = {"step": "Step", "ramp": "Ramp", "noise": "Noise", "stuck": "Stuck sensor"}
USUAL_SIZE = 4.0  # in standard deviations of the tag's normal band


@dataclass(frozen=True)
class Injection:
    """`size` is in the tag's units: a step's height, a ramp's mean height, or the noise's standard deviation."""

    kind: str
    tag: str
    size: float
    seed: int = 0

    def apply(self, frame: pd.DataFrame, onset: int) -> pd.DataFrame:
        """A copy with the fault from row `onset` to the end. Gaps stay gaps."""
        values = frame[self.tag].to_numpy(float, copy=True)
        faulty = values[onset:]
        if self.kind == "stuck":
            faulty[~np.isnan(faulty)] = pd.Series(values).ffill().bfill().iloc[max(onset - 1, 0)]
        elif self.kind == "noise":
            faulty += np.random.default_rng(self.seed).normal(0, abs(self.size), len(faulty))
        else:
            faulty += self.size * (1 if self.kind == "step" else np.linspace(0, 2, len(faulty) + 1)[1:])
        return frame.assign(**{self.tag: values})

    def words(self, unit: str = "") -> str:
        def amount(size: float, sign: str = "+") -> str:
            return f"{float(f'{size:.3g}'):{sign}g} {unit}".strip()

        return {
            "step": f"{self.tag} steps by {amount(self.size)}",
            "ramp": f"{self.tag} ramps to {amount(2 * self.size)}",
            "noise": f"{self.tag} gains noise of {amount(abs(self.size), '')}",
            "stuck": f"{self.tag} sticks",
        }[self.kind]
