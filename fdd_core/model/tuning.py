"""Giving a method the held-out figures that it needs before it can score."""

from dataclasses import replace
from typing import Any

import numpy as np

from fdd_core.methods.base import Method, Options, Rows, Training
from fdd_core.model.folds import Unseen

MOST_CELLS = 1_000_000
FEWEST_RUNS = 20


def tune(
    whole: Method, unseen: list[Unseen], in_sample: Training | None, options: Options
) -> tuple[Method, list[Unseen]]:
    """The method and its refits, tuned. No refit is tuned on a run that it will be judged by."""
    if type(whole).tune is Method.tune:
        return whole, unseen
    if in_sample:
        fields = whole.tune(in_sample.runs, [whole.inner(run) for run in in_sample.runs], options)
        return _with(whole, fields), [replace(seen, method=_with(seen.method, fields)) for seen in unseen]
    sample = [(seen.fold, rows, seen.method.inner(rows)) for seen, rows in _sample(unseen)]

    def tuned(method: Method, without: int | None) -> Method:
        kept = [(rows, inner) for fold, rows, inner in sample if fold != without]
        return _with(method, method.tune([rows for rows, _ in kept], [inner for _, inner in kept], options))

    refits = {fold: tuned(method, fold) for fold, method in {seen.fold: seen.method for seen in unseen}.items()}
    return tuned(whole, None), [replace(seen, method=refits[seen.fold]) for seen in unseen]


def _with(method: Any, fields: dict[str, Any]) -> Method:
    return replace(method, **fields)


def _sample(unseen: list[Unseen]) -> list[tuple[Unseen, Rows]]:
    """Where there is much data: evenly fewer runs of each fold and mode, and but the start of long blocks of time."""
    excess = sum(seen.rows.z.size for seen in unseen) // MOST_CELLS + 1
    step = max(1, min(excess, len(unseen) // FEWEST_RUNS))
    groups: dict[tuple[int, tuple[int, ...]], list[Unseen]] = {}
    for seen in unseen:
        groups.setdefault((seen.fold, _modes(seen.rows)), []).append(seen)
    chosen = [seen for group in groups.values() for seen in group[::step]]
    return [(seen, _start(seen.rows, max(2000, len(seen.rows.z) * step // excess))) for seen in chosen]


def _modes(rows: Rows) -> tuple[int, ...]:
    return () if rows.mode is None else tuple(np.unique(rows.mode))


def _start(rows: Rows, count: int) -> Rows:
    if rows.position.any() or len(_modes(rows)) > 1 or rows.quality is not None:
        return rows  # its end may hold what its start lacks
    return rows.take(slice(count))
