"""From a user's table to runs placed on their trajectories, with every check on what a fit needs."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fdd_core.data.dataset import Dataset, label_of
from fdd_core.data.reading import Data, as_dataset
from fdd_core.errors import InputError
from fdd_core.methods.base import Method, Options
from fdd_core.model import course
from fdd_core.model.groups import find_grades, find_modes
from fdd_core.model.layout import UNKNOWN, Layout, Samples, listed
from fdd_core.model.reference import Run

FEWEST_BATCHES = 5
FEWEST_ROWS = 30
FEWEST_SAMPLES_A_BATCH = 3
FEWEST_BATCHES_A_GRADE = 3
MOST_TAGS = 2000
OUTAGE_PERIODS = 10
Quality = list[str] | Data | None


@dataclass(frozen=True)
class Material:
    """The training runs, and what all refits share."""

    runs: list[Run]
    phases: list[np.ndarray]  # per grade: the phase of each position
    floor: np.ndarray  # per tag: the least standard deviation that is believed
    modes: list[str]
    is_batch: bool
    warped: bool = False
    labelled: bool = False


def choose_rows(data: Dataset, batches: list[str] | None) -> dict[str, np.ndarray]:
    """The rows of each training batch, or of each stretch between outages."""
    if "batch" not in data.frame:
        if batches is not None:
            raise InputError("The data has no batch column, so no batches can be chosen. Cut it into batches first.")
        return _stretches(data)
    rows = data.batch_rows()
    if batches is not None:
        wanted = {str(label_of(name)) for name in batches}
        if absent := sorted(wanted - set(rows)):
            raise InputError(f"The data has no batch {listed(absent)}. Choose among its batches.")
        rows = {name: index for name, index in rows.items() if name in wanted}
    rows = {name: index for name, index in rows.items() if len(index) >= FEWEST_SAMPLES_A_BATCH}
    if len(rows) < FEWEST_BATCHES:
        raise InputError(
            f"A batch model needs at least {FEWEST_BATCHES} good batches of {FEWEST_SAMPLES_A_BATCH} samples or "
            f"more, and the data has {len(rows)}. Add batches or, if the process is continuous, drop the batch column."
        )
    return rows


def _stretches(data: Dataset) -> dict[str, np.ndarray]:
    count, period = len(data.frame), data.period
    if count < FEWEST_ROWS:
        raise InputError(f"A model needs at least {FEWEST_ROWS} rows, and the data has {count}. Export a longer time.")
    steps = data.frame["time"].diff().dt.total_seconds() / period if period else np.ones(count)
    jumps = np.flatnonzero(steps > OUTAGE_PERIODS)
    return {f"stretch {number}": rows for number, rows in enumerate(np.split(np.arange(count), jumps), 1)}


def choose_tags(data: Dataset, tags: list[str] | None, qualities: list[str]) -> list[str]:
    if absent := [tag for tag in tags or [] if tag not in data.tags]:
        raise InputError(f"The data has no tag {listed(absent)}. Its tags are {listed(data.tags, 20)}.")
    chosen = [tag for tag in dict.fromkeys(data.tags if tags is None else tags) if tag not in qualities]
    if not 0 < len(chosen) <= MOST_TAGS:
        raise InputError(f"A model takes from 1 to {MOST_TAGS} tags, and there are {len(chosen)}. Choose its tags.")
    return chosen


def quality_of(data: Dataset, quality: Quality) -> pd.DataFrame | None:
    """Each row's qualities, from columns of the data or from a table with one row per batch."""
    if isinstance(quality, str) and quality in data.tags:
        quality = [quality]
    if quality is None or (isinstance(quality, list | tuple) and not quality):
        return None
    if isinstance(quality, list | tuple):
        if absent := [name for name in quality if name not in data.tags]:
            raise InputError(f"The data has no quality column {listed(absent)}. Name one of its columns.")
        table = data.frame[list(quality)]
    else:
        results = as_dataset(quality)
        if "batch" not in results.frame or "batch" not in data.frame:
            raise InputError("A table of qualities is matched by batch. Give it, and the data, a batch column.")
        by_batch = results.frame.groupby("batch")[results.tags].last()
        table = by_batch.select_dtypes("number").reindex(data.frame["batch"])
    if table.columns.empty or any(kind.kind not in "fiub" for kind in table.dtypes):
        raise InputError("A quality must be a column of numbers. Choose another.")
    if flat := [str(name) for name, column in table.items() if column.nunique() < 2]:
        raise InputError(f"The quality {listed(flat)} does not vary in the training data. Choose another.")
    return table


def arrange(
    named: dict[str, Samples], layout: Layout, is_batch: bool, method: type[Method], options: Options
) -> Material:
    """Group the runs into grades or modes, and place every sample on its trajectory."""
    origin = [np.zeros(len(samples), np.int64) for samples in named.values()]
    runs = [Run(name, samples, zeros, zeros) for (name, samples), zeros in zip(named.items(), origin, strict=True)]
    floor = _floor(runs)
    if not is_batch:
        runs, modes = _with_modes(runs, layout, floor, method.uses_modes)
        return Material(runs, [np.array([UNKNOWN])], floor, modes, is_batch=False)
    grades, names, labelled = _grades(runs, layout, method.uses_modes)
    groups = [
        [replace(run, grade=grade) for run, its in zip(runs, grades, strict=True) if its == grade]
        for grade in range(len(names))
    ]
    courses, warped = _courses(groups, floor, options["alignment"], bool(layout.phases))
    placed = {run.name: run for own, _ in courses for run in own}
    return Material(
        [placed[name] for name in named], [phase for _, phase in courses], floor, names, True, warped, labelled
    )


def _courses(
    grades: list[list[Run]], floor: np.ndarray, alignment: str, has_phases: bool
) -> tuple[list[tuple[list[Run], np.ndarray]], bool]:
    """Each grade's placed runs and phases, and whether they were warped. Batches of one length are aligned already."""
    if alignment == "auto" and has_phases:
        alignment = "trajectory"
    even = all(len({len(run.samples) for run in runs}) == 1 for runs in grades)
    if alignment == "trajectory" or (alignment == "auto" and not even):
        courses = [course.by_trajectory(runs, floor) for runs in grades]
        timed = (course.runs_by_the_clock(runs, *own, floor) for runs, own in zip(grades, courses, strict=True))
        if alignment == "trajectory" or not all(timed):
            return courses, True
    return [course.by_clock(runs) for runs in grades], False


def _floor(runs: list[Run]) -> np.ndarray:
    """Rounding alone gives a tag some spread, even where the training batches happen to show none."""
    values = np.concatenate([run.samples.values[:: -(-len(run.samples) * len(runs) // 50_000)] for run in runs])
    ordered = np.sort(values, axis=0)
    steps = np.diff(ordered, axis=0)
    resolution = np.where(steps > 0, steps, np.inf).min(axis=0)
    low, high = np.nan_to_num(ordered[0]), np.nan_to_num(np.fmax.reduce(ordered, axis=0))
    # An on/off tag's one step is no rounding: a wrong state has to stand out.
    rounding = np.minimum(0.4 * resolution, 0.1 * (high - low))
    return np.maximum(rounding, 2e-4 * (high - low)) + 1e-7 * np.abs(high) + 1e-12


def _grades(runs: list[Run], layout: Layout, find: bool) -> tuple[np.ndarray, list[str], bool]:
    labels = [run.samples.mode[run.samples.mode >= 0] for run in runs]
    if layout.modes and all(len(own) and (own == own[0]).all() for own in labels):
        grades = np.array([own[0] for own in labels])
        if np.bincount(grades, minlength=len(layout.modes)).min() >= FEWEST_BATCHES_A_GRADE:
            return grades, layout.modes, True
    grades = find_grades(course.sketches(runs)) if find else np.zeros(len(runs), np.int64)
    return grades, [f"grade {number + 1}" for number in range(grades.max() + 1)], False


def _with_modes(runs: list[Run], layout: Layout, floor: np.ndarray, wanted: bool) -> tuple[list[Run], list[str]]:
    modes, names = np.zeros(sum(len(run.samples) for run in runs), np.int64), ["mode 1"]
    if wanted and layout.modes:
        labels = pd.Series(np.concatenate([run.samples.mode for run in runs]))
        modes, names = labels.where(labels >= 0).ffill().bfill().to_numpy(np.int64), layout.modes
        if rare := [name for name, rows in zip(names, np.bincount(modes), strict=False) if rows < FEWEST_ROWS]:
            raise InputError(
                f"The mode {listed(rare)} has fewer than {FEWEST_ROWS} rows. Leave its rows out, or drop the column."
            )
    elif wanted:
        table = pd.DataFrame(np.concatenate([run.samples.values for run in runs]), copy=False)
        modes = find_modes(((table - table.mean()) / floor.clip(table.std().to_numpy())).ffill().fillna(0).to_numpy())
        names = [f"mode {number + 1}" for number in range(modes.max() + 1)]
    pieces = np.split(modes, np.cumsum([len(run.samples) for run in runs])[:-1])
    return [replace(run, samples=replace(run.samples, mode=own)) for run, own in zip(runs, pieces, strict=True)], names
