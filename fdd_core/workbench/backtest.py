"""Run several models over the same history, and say which alarms each gains and loses against the first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from fdd_core.data.dataset import Dataset
from fdd_core.errors import InputError
from fdd_core.model.alarms import AlarmPolicy
from fdd_core.model.model import Model
from fdd_core.parallel import each

CELLS_A_TASK = 200_000  # short runs go to a worker together, since the models go with each task


@dataclass(frozen=True)
class PastRun:
    unit: str
    name: str
    data: Dataset
    policy: AlarmPolicy = AlarmPolicy()


@dataclass(frozen=True)
class Change:
    """One alarm. It is kept if the two models' alarms overlap in time."""

    change: str  # gained, lost or kept
    row: int  # where it was raised, by the model that raises it; for a kept one, by the new model
    time: str | None
    severity: float
    sentence: str
    earlier_by: int | None = None  # samples


@dataclass(frozen=True)
class Outcome:
    """One model on one run, against the first model."""

    unit: str
    run: str
    model: int  # its place among the models
    changes: list[Change]
    trained_on: bool = False  # by either model, which flatters that one
    problem: str = ""  # why the run could not be scored


@dataclass(frozen=True)
class _Raised:
    start: float  # in seconds, or in rows without real times: two models may sample at different rates
    end: float
    change: Change


def backtest(models: Sequence[Model], history: Iterable[PastRun]) -> Iterator[Outcome]:
    """An outcome for each run and each model after the first. History is read only as the workers need it."""
    if len(models) < 2:
        raise InputError("A back-test compares models. Give the one in use, then at least one other.")
    for outcomes in each(partial(_test, list(models)), _tasks(history)):
        yield from outcomes


def _tasks(history: Iterable[PastRun]) -> Iterator[list[PastRun]]:
    task, cells = [], 0
    for run in history:
        task.append(run)
        if (cells := cells + run.data.frame.size) >= CELLS_A_TASK:
            yield task
            task, cells = [], 0
    if task:
        yield task


def _test(models: list[Model], runs: list[PastRun]) -> list[Outcome]:
    outcomes = []
    for run in runs:
        old, *others = (_alarms(model, run) for model in models)
        for number, new in enumerate(others, 1):
            where = run.unit, run.name, number
            if isinstance(old, str) or isinstance(new, str):
                outcomes.append(Outcome(*where, [], problem=old if isinstance(old, str) else str(new)))
            else:
                trained = models[0].trained_on(run.data) or models[number].trained_on(run.data)
                outcomes.append(Outcome(*where, _compare(old, new, models[number].period), trained))
    return outcomes


def _alarms(model: Model, run: PastRun) -> list[_Raised] | str:
    try:
        replay = model.replay(run.data, run.policy)
    except InputError as refusal:
        return str(refusal)
    times = replay.frame["time"] if run.data.has_real_times else None
    origin = run.data.frame["time"].min() if times is not None else None
    clock = np.arange(len(replay)) if times is None else (times - origin).dt.total_seconds().to_numpy()
    found = []
    for alarm in replay.alarms:
        time = None if times is None else pd.Timestamp(times.iloc[alarm.start]).isoformat(" ", "seconds")
        change = Change("kept", alarm.start, time, alarm.severity, replay.diagnose(alarm.start).sentence)
        found.append(_Raised(float(clock[alarm.start]), float(clock[alarm.end]), change))
    return found


def _compare(old: list[_Raised], new: list[_Raised], period: float | None) -> list[Change]:
    changes = []
    for alarm, before in zip(new, _first_overlaps(new, old), strict=True):
        earlier = None if before is None else round((before.start - alarm.start) / (period or 1))
        changes.append(replace(alarm.change, change="gained" if before is None else "kept", earlier_by=earlier))
    lost = [alarm for alarm, after in zip(old, _first_overlaps(old, new), strict=True) if after is None]
    return sorted(changes + [replace(alarm.change, change="lost") for alarm in lost], key=lambda change: change.row)


def _first_overlaps(alarms: list[_Raised], others: list[_Raised]) -> list[_Raised | None]:
    nearest = np.searchsorted([other.end for other in others], [alarm.start for alarm in alarms]).tolist()
    return [
        others[index] if index < len(others) and others[index].start <= alarm.end else None
        for alarm, index in zip(alarms, nearest, strict=True)
    ]
