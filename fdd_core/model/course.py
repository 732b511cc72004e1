"""Learning the usual course of a grade: where each sample of its training batches lies on one common trajectory."""

from dataclasses import replace

import numpy as np

from fdd_core.model.alignment import Aligner
from fdd_core.model.layout import UNKNOWN
from fdd_core.model.reference import Run, Trajectory, learn_aligner

ROUNDS = 2
SKETCH_POINTS = 60
MOST_BATCHES_TO_LEARN_FROM = 30


def sketches(runs: list[Run]) -> np.ndarray:
    """Batches x points x tags: each batch stretched to one length, with the tag's mean in its gaps."""
    picked = np.stack(
        [run.samples.values[np.linspace(0, len(run.samples) - 1, SKETCH_POINTS).round().astype(int)] for run in runs]
    )
    seen = ~np.isnan(picked)
    means = np.where(seen, picked, 0).sum(axis=(0, 1)) / np.maximum(seen.sum(axis=(0, 1)), 1)
    return np.where(seen, picked, means)


def by_clock(runs: list[Run]) -> tuple[list[Run], np.ndarray]:
    """The runs placed by age, and each position's phase. Samples past the well-supported length share its end."""
    lengths = sorted(len(run.samples) for run in runs)
    length = lengths[-min(len(runs), max(3, len(runs) // 5))]
    places = [np.minimum(np.arange(len(run.samples)), length - 1) for run in runs]
    placed = [replace(run, position=place, hindsight=place) for run, place in zip(runs, places, strict=True)]
    return placed, np.full(length, UNKNOWN)


def by_trajectory(runs: list[Run], floor: np.ndarray) -> tuple[list[Run], np.ndarray]:
    """The runs placed by their course, and each position's phase. It starts from the most typical batch."""
    teachers = runs[:: -(-len(runs) // MOST_BATCHES_TO_LEARN_FROM)]
    aligner, phase = _first_aligner(teachers, floor)
    for _ in range(ROUNDS):
        teachers = [_placed_in_hindsight(run, aligner) for run in teachers]
        aligner = learn_aligner(teachers, phase, floor)
    return [_placed(run, aligner) for run in runs], phase


def runs_by_the_clock(runs: list[Run], warped: list[Run], phase: np.ndarray, floor: np.ndarray) -> bool:
    """Whether warping spoils tags that a timer drives, such as a reversing agitator, and gains little elsewhere."""
    some = slice(None, None, -(-len(runs) // MOST_BATCHES_TO_LEARN_FROM))
    gain = _log_spread(*by_clock(runs[some]), floor, False) - _log_spread(warped[some], phase, floor, True)
    # One such tag is no reason: many exports hold the elapsed time itself.
    return bool((gain < -0.3).sum() >= 2 and gain.clip(-0.7, 0.7).mean() < 0.2)


def _log_spread(runs: list[Run], phase: np.ndarray, floor: np.ndarray, warped: bool) -> np.ndarray:
    scale = np.log(Trajectory.learn(runs, phase, floor, warped).scale)
    return np.mean([scale[run.position].mean(axis=0) for run in runs], axis=0)


def _placed_in_hindsight(run: Run, aligner: Aligner) -> Run:
    path = aligner.in_hindsight(run.samples.values, run.samples.phase)
    return replace(run, position=path, hindsight=path)


def _placed(run: Run, aligner: Aligner) -> Run:
    position, _ = aligner.follow(run.samples.values, run.samples.phase, {})
    return replace(_placed_in_hindsight(run, aligner), position=position)


def _first_aligner(runs: list[Run], floor: np.ndarray) -> tuple[Aligner, np.ndarray]:
    sketch = sketches(runs)
    offsets = np.abs(sketch - np.median(sketch, axis=0))
    spread = 1.25 * offsets.mean(axis=(0, 1)) + floor
    lengths = np.log([len(run.samples) for run in runs])
    gaps = np.array([np.isnan(run.samples.values).mean() for run in runs])
    oddness = (offsets / spread).mean(axis=(1, 2)) + 2 * np.abs(lengths - np.quantile(lengths, 0.8)) + 2 * gaps
    best = int(np.argmin(oddness))
    typical = runs[best].samples
    stretched = sketch[best][np.linspace(0, SKETCH_POINTS - 1, len(typical)).round().astype(int)]
    centre = np.where(np.isnan(typical.values), stretched, typical.values)
    return Aligner(centre, np.tile(spread, (len(centre), 1)), typical.phase), typical.phase
