"""Fitting a model: place the runs, fit the method, and set its limits on refits that did not see them."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fdd_core.data.dataset import Dataset
from fdd_core.data.reading import Data, as_dataset
from fdd_core.errors import InputError
from fdd_core.methods.base import Method, Training
from fdd_core.methods.limits import kernel_quantile
from fdd_core.methods.options import resolve
from fdd_core.model import training as checked
from fdd_core.model.calibration import Limits, Values, expected_false_alarms
from fdd_core.model.detector import Detector
from fdd_core.model.folds import Recipe, Unseen, hold_out, placement_of, reference_of, thinned
from fdd_core.model.layout import Layout, Samples
from fdd_core.model.model import Model
from fdd_core.model.provenance import fingerprints
from fdd_core.model.reference import Reference, Run
from fdd_core.model.scoring import CONSTANT, CONSTANT_LIMIT, PACE, STUCK, Scorer, verdict_of
from fdd_core.model.screening import odd_batches
from fdd_core.model.settings import method_named, options_of
from fdd_core.model.tracking import frozen_after
from fdd_core.model.training import Material, Quality
from fdd_core.model.tuning import tune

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
    material = checked.arrange(named, layout, is_batch, kind, settings)
    odd = odd_batches(material) if is_batch else []
    left_out = [batch.name for batch in odd if kind.leaves_out_odd and not batch.is_variant]
    material = replace(material, runs=[run for run in material.runs if run.name not in left_out])
    varying = _varying(material)
    varying_tags = [tag for tag, varies in zip(layout.tags, varying, strict=True) if varies]

    report(0.2, "Fitting")
    recipe, detector, training = _fit_whole(Recipe(material, kind, settings, varying, varying_tags, quality_names))
    published = settings["limits"] == "paper"
    unseen = hold_out(recipe, lambda done, of: report(0.3 + 0.6 * done / of, f"Setting the limits: {done} of {of}"))
    tuned, unseen = tune(detector.method, unseen, training if published else None, recipe.options)
    detector = replace(detector, method=tuned)
    held_out = [seen.method.score(seen.rows, {}).statistics for seen in unseen]
    # A variant stays in the model, but the refit without it cannot know it, so its values would blunt the limits.
    unusual = {batch.name for batch in odd if kind.leaves_out_odd}
    usual = [index for index, seen in enumerate(unseen) if seen.run.name not in unusual]
    limits = (
        _published_limits(detector.method, training, settings["confidence"])
        if published
        else Limits.from_held_out([held_out[index] for index in usual], kind.statistics, settings["confidence"])
    )
    severities = [limits.severity(values) for values in held_out]
    verdicts = [verdict_of(seen.method, seen.rows, own) for seen, own in zip(unseen, severities, strict=True)]
    batch_limits = Limits.for_batches([verdicts[index] for index in usual], settings["confidence"])

    scorer = Scorer(
        layout,
        detector,
        _with_watches(limits, material, unseen, varying),
        batch_limits,
        frozen_after([run.samples.values for run in thinned(material.runs)]),
        material.modes,
        quality_names,
        is_batch,
    )
    summary = {
        "method": method,
        "settings": {name: recipe.options[name] for name in settings},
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
        "limits": dict(zip(scorer.limits.names, scorer.limits.limit.tolist(), strict=True)),
        "held_out": _held_out_records(unseen, severities, verdicts, batch_limits, material),
        **_trust([severities[index] for index in usual], published, settings["confidence"]),
        **notes,
        **detector.filler.describe(),
        **detector.method.describe(),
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


def _fit_whole(recipe: Recipe) -> tuple[Recipe, Detector, Training]:
    reference, filler, training = recipe.training(recipe.material.runs)
    recipe = replace(recipe, options=recipe.method.settle(training, recipe.options))
    detector = Detector(reference, recipe.varying, filler, recipe.method.fit(training, recipe.options))
    return recipe, detector, replace(training)  # without its cached copies


def _published_limits(method: Method, training: Training, confidence: float) -> Limits:
    scored = [method.score(run, {}).statistics for run in training.runs]
    pooled: Values = {name: np.concatenate([values[name] for values in scored]) for name in scored[0]}
    alarming = [statistic.name for statistic in method.statistics if statistic.alarms and statistic.name in pooled]
    limits = method.paper_limits(pooled, confidence)
    return Limits.from_published(
        pooled, limits or {name: kernel_quantile(pooled[name], confidence) for name in alarming}
    )


def _with_watches(limits: Limits, material: Material, unseen: list[Unseen], varying: np.ndarray) -> Limits:
    """Add what is watched beside any method. These limits lie beyond all normal runs, outside the budget."""
    if material.is_batch:
        worst = np.quantile([seen.pace.max() for seen in unseen], 0.95)
        limit = max(special.stdtrit(len(unseen) - 1, 0.9995), 1.5 * worst)
        limits = limits.with_fixed(PACE, 0.7 * limit, limit)  # a late batch adds no severity until it is very late
    if unseen[0].method.alarms_when_stuck:
        limits = limits.with_fixed(STUCK, 0.5, 1.0)
    return limits if varying.all() else limits.with_fixed(CONSTANT, 0.0, CONSTANT_LIMIT)


def _held_out_records(
    unseen: list[Unseen], severities: list[np.ndarray], verdicts: list[dict], limits: Limits, material: Material
) -> list[dict[str, Any]]:
    overall = limits.severity({name: np.array([verdict[name] for verdict in verdicts]) for name in limits.names})
    return [
        {
            "name": seen.run.name,
            "samples": len(severity),
            "severity": float(verdict),
            "over_limit": float(np.mean(severity > 1)),
            "peak": float(severity.max()),
            "pace": float(seen.pace.max()) if material.is_batch else None,
            "grade": material.modes[seen.run.grade] if material.is_batch and len(material.modes) > 1 else None,
        }
        for seen, severity, verdict in zip(unseen, severities, overall, strict=True)
    ]


def _trust(severities: list[np.ndarray], published: bool, confidence: float) -> dict[str, Any]:
    rate, low, high = expected_false_alarms(severities, None if published else confidence)
    return {"false_alarm_rate": rate, "false_alarm_range": [low, high]}
