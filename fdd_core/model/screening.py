"""Finding the bad batches among the "good" ones, by medians, so that two alike cannot hide each other."""

from dataclasses import dataclass

import numpy as np

from fdd_core.methods.positions import mean_by_position
from fdd_core.model.course import sketches
from fdd_core.model.reference import Run
from fdd_core.model.training import FEWEST_BATCHES, FEWEST_BATCHES_A_GRADE, Material

SEGMENTS = 8
# Distances from the median batch, in robust standard deviations.
NOTABLE, ODD, PLAIN, GROSS = 3.5, 5.0, 6.0, 14.0
MOST_ODD = 0.2
RARE_GRADE = 0.2  # of the commonest one's batches


@dataclass(frozen=True)
class OddBatch:
    name: str
    tag: int  # in which it differs most
    distance: float
    is_variant: bool  # it looks like a rarer way to run, which a model that left it out would alarm on for ever


def odd_batches(material: Material) -> list[OddBatch]:
    """The few batches that lie far from the rest of their grade, the oddest first."""
    found = []
    for grade, phase in enumerate(material.phases):
        runs = [run for run in material.runs if run.grade == grade]
        odd = _in_grade(runs, len(phase), material.floor)
        found += sorted(odd, key=lambda batch: -batch.distance)[: len(runs) - FEWEST_BATCHES_A_GRADE]
    if not material.labelled:
        found += _in_rare_grades(material, {batch.name for batch in found})
    count = len(material.runs)
    most = min(int(MOST_ODD * count), count - FEWEST_BATCHES + 1)
    return sorted(found, key=lambda batch: -batch.distance)[:most]


def _in_rare_grades(material: Material, known: set[str]) -> list[OddBatch]:
    """What was taken for a rare grade may as well be one fault in several batches. Only the engineer can tell."""
    grades = np.array([run.grade for run in material.runs])
    sizes = np.bincount(grades)
    rare = np.flatnonzero(sizes[grades] < RARE_GRADE * sizes.max())
    if not len(rare):
        return []
    sketch = sketches(material.runs)
    common = sketch[grades == sizes.argmax()]
    distances = np.abs(sketch - common.mean(axis=0)).mean(axis=1) / (common.std(axis=0).mean(axis=0) + material.floor)
    odd = (OddBatch(material.runs[i].name, int(distances[i].argmax()), float(distances[i].max()), True) for i in rare)
    return [batch for batch in odd if batch.name not in known]


def _in_grade(runs: list[Run], length: int, floor: np.ndarray) -> list[OddBatch]:
    step = -(-length // (16 * SEGMENTS))
    profiles = np.stack(
        [mean_by_position(run.hindsight // step, run.samples.values, -(-length // step)) for run in runs]
    )
    middle = np.median(profiles, axis=0)
    parts = np.array_split(profiles - middle, min(SEGMENTS, len(middle)), axis=1)
    offsets = np.abs(np.stack([part.mean(axis=1) for part in parts], axis=1))
    usual = np.quantile(offsets, 0.7, axis=0)
    scaled = offsets / (np.sqrt(usual**2 + np.mean(usual, axis=0) ** 2 / 2) + floor)
    seen = np.array([~np.isnan(run.samples.values).all(axis=0) for run in runs])
    distances = np.quantile(scaled, 0.8, axis=1) * seen  # batches x tags, in the worst quarter of the batch
    odd = []
    for index in np.flatnonzero(distances.max(axis=1) > ODD):
        own, tag = distances[index], int(distances[index].argmax())
        common = (distances[:, tag] > max(NOTABLE, own[tag] / 3)).sum() >= max(3, 0.1 * len(runs))
        one_tag = (own > max(NOTABLE, own[tag] / 4)).sum() == 1
        sensor_fault = one_tag and own[tag] > PLAIN and not _is_setting(runs[index], tag, middle[:, tag], step)
        wrecked = own[tag] > GROSS and (own > ODD).mean() > 0.5
        odd.append(OddBatch(runs[index].name, tag, float(own[tag]), bool(common or not (sensor_fault or wrecked))))
    return odd


def _is_setting(run: Run, tag: int, usual: np.ndarray, step: int) -> bool:
    """Whether the tag stood still while it was far off, as a set point does and a biased sensor does not."""
    values = run.samples.values[:, tag]
    offsets = np.abs(values - usual[run.hindsight // step])[1:]
    return bool(np.mean(np.diff(values)[offsets >= np.nanquantile(offsets, 0.8)] == 0) > 0.5)
