"""Choosing fair tests: leaving out what any model was trained on, and spreading added faults over the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fdd_core.data.spells import true_spans
from fdd_core.errors import InputError
from fdd_core.evaluation.cases import Case
from fdd_core.evaluation.injection import KINDS, Injection
from fdd_core.model.diagnosis import BAND
from fdd_core.model.layout import listed
from fdd_core.model.model import Model

SHORTEST_RUN = 10
MOST_BLOCKS, SMALLEST_BLOCK = 200, 30
MOST_RUNS_TO_ADD_TO = 50
RUNS_FOR_SPREADS = 3


def unseen_parts(case: Case, models: Mapping[str, Model]) -> tuple[list[Case], list[str]]:
    """What none of the models was trained on, and the names of those that were trained on some of it.

    A batch goes whole. Continuous data loses the blocks that hold training rows, and the blocks next to them.
    """
    seen, trained = np.zeros(len(case), bool), []
    for name, model in models.items():
        own = _seen_rows(case, model)
        seen |= own
        trained += [name] * bool(own.any())
    edges = true_spans(~seen).tolist()
    return [case.part(start, stop) for start, stop in edges if stop - start >= SHORTEST_RUN or not trained], trained


def _seen_rows(case: Case, model: Model) -> np.ndarray:
    if model.is_batch:
        return np.full(len(case), model.trained_on(case.data))
    # A model keeps fingerprints of a sample of its rows, and a block must be long enough to hold some.
    sampled = 20 * model.summary["samples"] // max(len(model.fingerprints), 1)
    count = max(1, min(MOST_BLOCKS, len(case) // max(SMALLEST_BLOCK, sampled)))
    edges = np.linspace(0, len(case), count + 1).astype(int)
    seen = np.array([model.trained_on(case.part(a, b).data) for a, b in zip(edges, edges[1:], strict=False)])
    if "batch" in case.data.frame:
        return np.full(len(case), seen.any())
    return np.repeat(np.convolve(seen, [1, 1, 1])[1:-1] > 0, np.diff(edges))


def normal_runs(tests: Sequence[Case]) -> list[Case]:
    """The normal tests or, failing those, what comes before each recorded fault."""
    whole = [case for case in tests if case.onset is None]
    return whole or [case.part(0, case.onset) for case in tests if case.onset and case.onset >= SMALLEST_BLOCK]


def normal_spreads(model: Model, normal: Sequence[Case]) -> pd.Series:
    """The typical standard deviation of each analogue tag's normal band, in its own units."""
    replays = [model.replay(case.window(0, model.is_batch).data) for case in normal[:RUNS_FOR_SPREADS]]
    spreads = pd.concat([(replay.high - replay.expected) / BAND for replay in replays]).median()
    return spreads[[tag for tag in model.tags if tag not in model.scorer.layout.states]]


def with_added_faults(
    models: Mapping[str, Model], normal: Sequence[Case], kinds: Sequence[str], size: float, tags: Sequence[str] = ()
) -> list[Case]:
    """Of each kind, a fault on every tag and in every run, from its middle on. All models get the same faults."""
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise InputError(f"A fault of the kind {unknown[0]!r} cannot be added. Choose among {', '.join(KINDS)}.")
    if not 0 < size <= 1e6:
        raise InputError(f"An added fault cannot have the size {size:g}. Give a number above 0, such as 4.")
    runs = [case for case in normal if len(case) >= SHORTEST_RUN]
    runs = runs[:: -(-len(runs) // MOST_RUNS_TO_ADD_TO) or 1]
    if not runs or not kinds:
        return []
    spreads = pd.concat([normal_spreads(model, runs) for model in models.values()], axis=1).median(axis=1)
    if absent := [tag for tag in tags if tag not in spreads]:
        raise InputError(f"No fault can be added to {listed(absent)}. Choose among {listed(list(spreads.index), 20)}.")
    varying = {tag for model in models.values() for tag in model.summary["varying_tags"]}
    tags = tags or [tag for tag in spreads.index if tag in varying]
    count, is_batch = max(len(tags), len(runs)) * bool(tags), any(model.is_batch for model in models.values())
    cases = []
    for number in range(count):
        tag, run = tags[number % len(tags)], runs[number % len(runs)].window(number / count, is_batch)
        signed = float(size * spreads[tag] * (-1) ** (number + number // len(tags) * (len(tags) % 2 == 0)))
        cases += [case for kind in kinds if (case := _added(run, Injection(kind, tag, signed, number), models))]
    return sorted(cases, key=lambda case: list(KINDS).index(case.kind))


def _added(run: Case, injection: Injection, models: Mapping[str, Model]) -> Case | None:
    """None where the fault would change nothing, as for a stuck sensor on a flat line."""
    tag, onset = injection.tag, len(run) // 2
    column = next(filter(None, (m.scorer.layout.match(run.data.frame.columns).get(tag) for m in models.values())))
    values = run.data.frame[column]
    if values.dtype.kind not in "fiub" or values[onset:].nunique() < 1 + (injection.kind == "stuck"):
        return None
    name = f"{run.name}: {injection.words(run.data.units.get(column, ''))}"
    return Case(name, run.data, onset, (tag,), replace(injection, tag=column))
