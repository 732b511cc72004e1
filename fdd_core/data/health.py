"""How fit each tag is to learn from: coverage, gaps, flat lines and spikes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fdd_core.data.dataset import Dataset
from fdd_core.data.spells import true_spans

SPIKE_STEPS = 8  # a spike jumps out and back by this many of the tag's large ordinary steps


@dataclass(frozen=True)
class TagHealth:
    tag: str
    coverage: float  # the share of rows with a value
    gaps: int  # runs of rows without one
    longest_gap: int  # rows
    longest_flat: int  # rows
    spikes: int
    low: float | None
    high: float | None
    states: list[str]  # empty for a tag of numbers
    concern: str  # the worst of these in a few words; empty where there is none

    @property
    def values(self) -> str:
        if self.low is None or self.high is None:
            return ", ".join(self.states)
        return f"{self.low:z.5g}" + (f" to {self.high:z.5g}" if self.high > self.low else "")


def health_of(dataset: Dataset) -> list[TagHealth]:
    return [_health(tag, dataset.frame[tag]) for tag in dataset.tags]


def _health(tag: str, column: pd.Series) -> TagHealth:
    states = list(map(str, column.cat.categories)) if isinstance(column.dtype, pd.CategoricalDtype) else []
    values = column.cat.codes.where(column.notna()).to_numpy(float) if states else column.to_numpy(float)
    missing = np.isnan(values)
    known, gaps = values[~missing], _run_lengths(missing)
    steps = np.diff(known)
    flat = int(_run_lengths(steps == 0).max(initial=0)) + bool(len(known))
    # A tag that steps between a few levels, such as a set point, is flat by nature and has no spikes.
    is_analogue = not states and len(np.unique(known[:: len(known) // 10_000 + 1])) > 12
    spikes = _spikes(steps) if is_analogue else 0
    coverage = len(known) / max(len(values), 1)
    concerns = {
        "No values": not len(known),
        "Constant": flat == len(known),
        f"{1 - coverage:.0%} missing": coverage < 0.9,
        f"Flat {flat / max(len(known), 1):.0%} of the time": is_analogue and flat > max(30, 0.1 * len(known)),
        "Has spikes": spikes > 0,
    }
    low, high = (float(known.min()), float(known.max())) if len(known) and not states else (None, None)
    concern = next(filter(concerns.get, concerns), "")
    return TagHealth(tag, coverage, len(gaps), int(gaps.max(initial=0)), flat, spikes, low, high, states[:8], concern)


def _run_lengths(flags: np.ndarray) -> np.ndarray:
    return np.diff(true_spans(flags))[:, 0]


def _spikes(steps: np.ndarray) -> int:
    sizes = abs(steps)
    moves = sizes[sizes > 0]
    large = sizes > SPIKE_STEPS * np.quantile(moves[:: len(moves) // 100_000 + 1], 0.9)
    return int((large[:-1] & large[1:] & (steps[:-1] * steps[1:] < 0)).sum())
