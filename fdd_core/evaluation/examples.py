"""The demo's continuous examples: one with operating modes, one with a quality, one with gaps."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fdd_core.data.dataset import Dataset
from fdd_core.evaluation import standins


@dataclass(frozen=True)
class Example:
    """Fit it with `fit(example.training, example.method, **example.options)`, then replay `test`."""

    title: str
    training: Dataset
    test: Dataset
    method: str
    onset: int  # position of the first faulty row of `test`
    cause: str  # the tag that is off from there
    options: dict[str, Any] = field(default_factory=dict)
    batch_faults: dict[str, tuple[int, str]] = field(default_factory=dict)  # the onset and cause in each faulty batch


def multimode() -> Example:
    plant = standins.SwissRoll(seed=1)
    training = plant.run(500)
    test = plant.run(150, order=(0, 2, 1)).drop(columns=["mode", *standins.QUALITIES])
    test.loc[370:, "Sensor 2"] += 1.5
    return Example(
        "Three grades",
        *_timed(training, test, seconds=60),
        method="hcns",
        onset=370,
        cause="Sensor 2",
        options={"quality": standins.QUALITIES},
    )


def quality() -> Example:
    test = standins.curved_quality(400, seed=1).drop(columns="Quality")
    test.loc[220:279, "Sensor 5"] += 3
    test.loc[300:, "Sensor 2"] += 3
    return Example(
        "Product quality",
        *_timed(standins.curved_quality(500), test, seconds=60),
        method="mcnn",
        onset=220,
        cause="Sensor 5",
        options={"quality": ["Quality"]},
    )


def gappy() -> Example:
    tag = "Main steam temperature"
    test = standins.boiler(500, seed=1)
    test.loc[250:, tag] *= 1.01
    units = {name: unit for name, (*_, unit) in standins.BOILER.items()}
    return Example(
        "Boiler with gaps",
        *_timed(standins.boiler(1500), standins.with_gaps(test, 0.1), seconds=3, units=units),
        method="gpnmf",
        onset=250,
        cause=tag,
    )


def examples() -> list[Example]:
    return [multimode(), quality(), gappy()]


def _timed(
    training: pd.DataFrame, test: pd.DataFrame, seconds: int, units: dict[str, str] | None = None
) -> tuple[Dataset, Dataset]:
    def timed(frame: pd.DataFrame, start: str) -> Dataset:
        times = pd.date_range(start, periods=len(frame), freq=f"{seconds}s")
        return Dataset(pd.DataFrame({"time": times}).join(frame), dict(units or {}))

    return timed(training, "2025-03-03 06:00"), timed(test, "2025-03-10 06:00")
