"""Fitting a model: place the runs, fit the method, and set its limits on refits that did not see them."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.data.dataset import Dataset
from fdd_core.data.reading import Data, as_dataset
from fdd_core.errors import InputError
from fdd_core.methods.base import Method, Training
from fdd_core.methods.options import resolve
from fdd_core.model import training as checked
from fdd_core.model.detector import Detector
from fdd_core.model.folds import Recipe, hold_out, placement_of, reference_of
from fdd_core.model.judging import HeldOut, published_limits
from fdd_core.model.layout import Layout, Samples
from fdd_core.model.model import Model
from fdd_core.model.provenance import fingerprints
from fdd_core.model.reference import Reference, Run
from fdd_core.model.scoring import Scorer
from fdd_core.model.screening import odd_batches
from fdd_core.model.settings import method_named, options_of
from fdd_core.model.spikes import without_spikes
from fdd_core.model.training import Material, Quality
from fdd_core.model.tuning import tune
from fdd_core.model.watches import Watches, with_watches

Progress = Callable[[float, str], None]


def fit(
    data: Data,
    method: str = "auto",
    quality: Quality = None,
    *,
    tags: list[str] | None = None,
    batches: list[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """Fit a model on normal data.

    `quality` names quality columns, or is a table with one row per batch. `tags` and `batches` choose among those
    of the data. `progress` is called with the fraction done and a few words.
    """
    report = progress or (lambda fraction, text: None)
    kind = method_named(method)
    settings = resolve(options_of(kind), options)
    dataset = as_dataset(data)
    is_batch, qualities = "batch" in dataset.frame, checked.quality_of(dataset, quality)
    quality_names = [] if qualities is None else [str(name) for name in qualities.columns]
    _check_needs(kind, is_batch, quality_names)
    layout, named, notes = _samples(dataset, tags, batches, qualities)

    report(0.05, "Aligning the batches" if is_batch else "Looking at the data")
    tamed, spikes = without_spikes(named, is_batch)
    material = checked.arrange(tamed, layout, is_batch, kind, settings)
    odd = odd_batches(material) if is_batch else []
    left_out = [batch.name for batch in odd if kind.leaves_out_odd and not batch.is_variant]
    material = replace(material, runs=[run for run in material.runs if run.name not in left_out])
    varying = _varying(material)
    varying_tags = [tag for tag, varies in zip(layout.tags, varying, strict=True) if varies]
    recipe = Recipe(material, kind, settings, varying, varying_tags, quality_names)
    scorer, found = _learn(recipe, layout, {batch.name for batch in odd if kind.leaves_out_odd}, report)
    summary = {
        "method": method,
        "fitted": datetime.now(UTC).isoformat(timespec="seconds"),
        "kind": "batch" if is_batch else "continuous",
        "alignment": ("trajectory" if material.warped else "clock") if is_batch else None,
        "tags": layout.tags,
        "varying_tags": varying_tags,
        "constant_tags": [tag for tag in layout.tags if tag not in varying_tags],
        "qualities": quality_names,
        "modes": material.modes if len(material.modes) > 1 else [],
        "samples": sum(len(samples) for samples in named.values()),
        "batches": list(named) if is_batch else [],
        "odd_batches": {batch.name: layout.tags[batch.tag] for batch in odd},
        "left_out_batches": left_out,
        "wild_readings": {tag: count for tag, count in zip(layout.tags, spikes.tolist(), strict=True) if count},
        **notes,
        **found,
    }
    report(1.0, "Done")
    return Model(
        scorer,
        dataset.period,
        {name: unit for name, unit in dataset.units.items() if name in layout.tags + quality_names},
        {tag: text for tag, text in dataset.descriptions.items() if tag in layout.tags},
        fingerprints([samples.values for samples in named.values()]),
        summary,
    )


def _check_needs(method: type[Method], is_batch: bool, qualities: list[str]) -> None:
    if method.needs_batches and not is_batch:
        raise InputError(f"{method.name} needs batches, and the data has no batch column. Choose auto or pca.")
    if method.needs_quality and not qualities:
        raise InputError(f"{method.name} needs a quality to learn from. Name a quality column, or choose auto.")


def _samples(
    data: Dataset, tags: list[str] | None, batches: list[str] | None, qualities: pd.DataFrame | None
) -> tuple[Layout, dict[str, Samples], dict[str, Any]]:
    """The chosen runs as arrays, and notes for the summary."""
    rows = checked.choose_rows(data, batches)
    used = np.concatenate(list(rows.values()))
    in_order = len(used) == len(data.frame) and bool((np.diff(used) == 1).all())
    frame = data.frame if in_order else data.frame.iloc[used]
    chosen = checked.choose_tags(data, tags, [] if qualities is None else list(qualities.columns))
    empty = [tag for tag in chosen if frame[tag].count() < 2]
    if empty == chosen:
        raise InputError("None of the chosen tags has any values. Check the export.")
    layout = Layout.learn(frame, [tag for tag in chosen if tag not in empty])
    samples = layout.encode(frame)
    if qualities is not None:
        samples = replace(samples, quality=qualities.to_numpy(float)[used])
    ends = np.cumsum([len(own) for own in rows.values()])
    named = {
        name: samples.take(slice(end - len(own), end)) for (name, own), end in zip(rows.items(), ends, strict=True)
    }
    times = frame["time"] if data.period else None
    span = None if times is None else [times.min().isoformat(), times.max().isoformat()]
    return layout, named, {"empty_tags": empty, "time_span": span}


def _varying(material: Material) -> np.ndarray:
    reference = reference_of(material, material.runs)
    largest = np.fmax.reduce([_largest_offset(run, reference) for run in material.runs])
    varying = largest > 0.01 * material.floor
    if not varying.any():
        same = "is the same in every batch" if material.is_batch else "is constant"
        raise InputError(f"Every tag {same}, so there is nothing to learn. Choose tags and times where the plant runs.")
    return varying


def _largest_offset(run: Run, reference: Reference) -> np.ndarray:
    return np.fmax.reduce(np.abs(run.samples.values - placement_of(run, reference).centre))


def _learn(recipe: Recipe, layout: Layout, unusual: set[str], report: Progress) -> tuple[Scorer, dict[str, Any]]:
    """The scorer, and what the summary says of it."""
    report(0.2, "Fitting")
    material, asked = recipe.material, list(recipe.options)
    recipe, detector, training = _fit_whole(recipe)
    unseen = hold_out(recipe, lambda done, of: report(0.3 + 0.6 * done / of, f"Setting the limits: {done} of {of}"))
    method, unseen = tune(detector.method, unseen, training, recipe.options)
    published = published_limits(method, training, recipe.options["confidence"]) if training else None
    held_out = HeldOut.judge(recipe, unseen, unusual, published)
    limits = with_watches(held_out.limits, material, unseen, recipe.varying)
    scorer = Scorer(
        layout,
        replace(detector, method=method),
        limits,
        held_out.batch_limits,
        Watches.learn(material, unseen),
        material.modes,
        recipe.qualities,
        material.is_batch,
    )
    return scorer, {
        "settings": {name: recipe.options[name] for name in asked},
        "limits": dict(zip(limits.names, limits.limit.tolist(), strict=True)),
        **held_out.describe(layout.tags),
        **detector.filler.describe(),
        **method.describe(),
    }


def _fit_whole(recipe: Recipe) -> tuple[Recipe, Detector, Training | None]:
    """The training rows are kept only for the paper's limits, which come from them."""
    reference, filler, training = recipe.training(recipe.material.runs)
    recipe = replace(recipe, options=recipe.method.settle(training, recipe.options))
    detector = Detector(reference, recipe.varying, filler, recipe.method.fit(training, recipe.options))
    return recipe, detector, training if recipe.options["limits"] == "paper" else None
