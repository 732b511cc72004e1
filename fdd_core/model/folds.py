"""Refits without some of the runs, to see how the model treats data that it has not met."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fdd_core.methods.base import Method, Options, Rows, Training
from fdd_core.model.detector import Detector, deviations
from fdd_core.model.filling import FILLERS, Filler
from fdd_core.model.reference import Placement, Reference, Run, Trajectory
from fdd_core.model.training import Material
from fdd_core.parallel import each

MOST_FOLDS = 10
FOLDS_WHEN_PLENTY = 5
PLENTY_OF_BATCHES = 25
MOST_CELLS_TO_REFIT_ON = 5_000_000  # of batch data; more batches than this would change a refit by very little
CELLS_WORTH_THREADS = 200_000
UPSET = 4.0  # standard deviations beyond all that a refit has seen of a tag


@dataclass(frozen=True)
class Unseen:
    """A run as seen by a detector that was fitted without it."""

    run: Run
    fold: int
    method: Method
    rows: Rows
    pace: np.ndarray
    upsets: np.ndarray  # samples x all tags: readings that were taken for gaps


@dataclass(frozen=True)
class Recipe:
    """How to fit a detector on any subset of the runs."""

    material: Material
    method: type[Method]
    options: Options
    varying: np.ndarray
    tags: list[str]  # the varying ones
    qualities: list[str]

    def training(self, runs: list[Run]) -> tuple[Reference, Filler, Training]:
        reference = reference_of(self.material, runs)
        gappy = [deviations(run.samples.values, placement_of(run, reference)) for run in runs]
        gappy = gappy if self.varying.all() else [np.ascontiguousarray(z[:, self.varying]) for z in gappy]
        filler = FILLERS[self.options["filling"]](gappy, self.options["seed"])
        rows = [
            self._labelled(run, Rows(filler.fill(z, {}), np.isnan(z), run.position))
            for run, z in zip(runs, gappy, strict=True)
        ]
        positions = reference.positions if self.material.is_batch else 0
        return reference, filler, Training(rows, self.tags, positions, self.material.modes, self.qualities)

    def fit(self, runs: list[Run]) -> Detector:
        reference, filler, training = self.training(runs)
        return Detector(reference, self.varying, filler, self.method.fit(training, self.options))

    def see(self, detector: Detector, run: Run, fold: int, known: tuple[np.ndarray, np.ndarray] | None) -> Unseen:
        """Readings outside the `known` range are upsets. A limit that covered them would be blind to every tag."""
        samples = run.samples
        upsets = (
            (samples.values < known[0]) | (samples.values > known[1]) if known else np.zeros((len(samples), 0), bool)
        )
        if upsets.any():
            samples = replace(samples, values=np.where(upsets, np.nan, samples.values))
        placement, _, rows = detector.prepare(samples, {})
        return Unseen(run, fold, detector.method, self._labelled(run, rows), placement.pace, upsets)

    def _labelled(self, run: Run, rows: Rows) -> Rows:
        mode = np.full(len(rows.z), run.grade) if self.material.is_batch else run.samples.mode
        return replace(rows, mode=mode, quality=run.samples.quality)


def reference_of(material: Material, runs: list[Run]) -> Reference:
    grades = [
        Trajectory.learn([run for run in runs if run.grade == grade], phase, material.floor, material.warped)
        for grade, phase in enumerate(material.phases)
    ]
    return Reference(grades, material.warped, material.labelled)


def placement_of(run: Run, reference: Reference) -> Placement:
    return reference.at(np.full(len(run.position), run.grade), run.position, np.arange(len(run.position)))


def split(material: Material) -> list[tuple[Run, int]]:
    """Each batch, or block of time, with its fold. Every fold holds its share of each grade or mode."""
    if material.is_batch:
        count = len(material.runs)
        folds = FOLDS_WHEN_PLENTY if count >= PLENTY_OF_BATCHES else min(count, MOST_FOLDS)
        turn = np.argsort(np.argsort([run.grade for run in material.runs], kind="stable"))
        return list(zip(material.runs, (turn % folds).tolist(), strict=True))
    modes = np.concatenate([run.samples.mode for run in material.runs])
    fold = np.empty(len(modes), np.int64)
    for mode in np.unique(modes):
        rows = np.flatnonzero(modes == mode)
        fold[rows] = np.arange(len(rows)) * FOLDS_WHEN_PLENTY // len(rows)
    blocks, offset = [], 0
    for run in material.runs:
        own = fold[offset : offset + len(run.samples)]
        edges = [0, *(np.flatnonzero(np.diff(own)) + 1).tolist(), len(own)]
        for first, end in zip(edges, edges[1:], strict=False):
            name, zeros = f"rows {offset + first + 1}-{offset + end}", run.position[first:end]
            blocks.append((Run(name, run.samples.take(slice(first, end)), zeros, zeros), int(own[first])))
        offset += len(own)
    return blocks


def hold_out(recipe: Recipe, done: Callable[[int, int], None]) -> list[Unseen]:
    """Every run as a refit without it sees it, in the order of `split`."""
    parts = split(recipe.material)
    folds = sorted({fold for _, fold in parts})
    cells = sum(run.samples.values.size for run, _ in parts)

    def refit(fold: int) -> dict[int, Unseen]:
        kept = [run for run, its in parts if its != fold]
        detector = recipe.fit(thinned(kept) if recipe.material.is_batch else kept)
        known = None if recipe.material.is_batch else _known_range(kept, detector.reference.grades[0].scale[0])
        return {index: recipe.see(detector, run, fold, known) for index, (run, its) in enumerate(parts) if its == fold}

    unseen: dict[int, Unseen] = {}
    for finished, seen in enumerate(each(refit, folds, workers=-1 if cells > CELLS_WORTH_THREADS else 1), 1):
        unseen |= seen
        done(finished, len(folds))
    return [unseen[index] for index in range(len(parts))]


def _known_range(runs: list[Run], scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = extremes(runs)
    return low - UPSET * scale, high + UPSET * scale


def extremes(runs: list[Run]) -> tuple[np.ndarray, np.ndarray]:
    """Each tag's lowest and highest reading."""
    low, high = (pick.reduce([pick.reduce(run.samples.values) for run in runs]) for pick in (np.fmin, np.fmax))
    return low, high


def thinned(batches: list[Run]) -> list[Run]:
    """Evenly fewer batches of each grade, where there are very many cells."""
    step = sum(run.samples.values.size for run in batches) // MOST_CELLS_TO_REFIT_ON + 1
    grades = [[run for run in batches if run.grade == grade] for grade in {run.grade for run in batches}]
    return [run for own in grades for run in own[:: max(1, min(step, len(own) // PLENTY_OF_BATCHES))]]
