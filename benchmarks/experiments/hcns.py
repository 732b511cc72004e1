"""HCnS against CnI-PLS."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fdd_core
from experiments import Row, biased, over, percent
from experiments.tennessee import Tennessee
from fdd_core.evaluation.standins import QUALITIES, SwissRoll
from fdd_core.model.model import Model

METHODS = {"HCnS": "hcns", "CnI-PLS": "cni-pls"}
SWISS_ROLL_SIZES = {
    "hcns": {"common_high": 2, "common_low": 1, "specific_high": 1, "specific_low": 1},
    "cni-pls": {"common": 3, "individual": 2},
}
VARIANTS = {
    "Held-out limits": ("held-out", True),
    "Paper's limits": ("paper", True),
    "Paper's limits, no residual": ("paper", False),
}
MODE_ROWS, FAULT_FROM = 500, 200


def flagged(model: Model, residual: bool, scores: pd.DataFrame) -> pd.Series:
    layers = [each.name for each in model.statistics if each.name.startswith("T2_") and each.name != "T2_residual"]
    return scores["severity"] > 1 if residual else over(scores, *layers)


def three_faults(model: Model, residual: bool, run: pd.DataFrame, tag: str, sizes: list[float]) -> list[float]:
    """False alarms, then detection of a step in the first mode, a ramp in the second and noise in the third."""
    count = MODE_ROWS - FAULT_FROM
    shapes = np.array([np.ones(count), np.arange(1, count + 1), np.random.default_rng(0).normal(size=count)])
    fault = np.pad(shapes * np.c_[sizes], ((0, 0), (FAULT_FROM, 0))).ravel()
    flags = flagged(model, residual, model.score(biased(run[model.tags], tag, fault))).to_numpy().reshape(3, -1)
    return [flags[:, :FAULT_FROM].mean(), *flags[:, FAULT_FROM:].mean(axis=1)]


def swiss_roll() -> Iterator[Row]:
    """Per cent false alarms / step / ramp / noise, over five draws."""
    draws = [(plant.run(MODE_ROWS), plant.run(MODE_ROWS)) for plant in map(SwissRoll, range(5))]
    for name, (limits, residual) in VARIANTS.items():
        row = {"Limits": name}
        for label, method in METHODS.items():
            fit = partial(fdd_core.fit, method=method, quality=QUALITIES, limits=limits, **SWISS_ROLL_SIZES[method])
            rates = [three_faults(fit(training), residual, run, "Sensor 2", [0.4, 0.008, 1]) for training, run in draws]
            row[label] = percent(*np.mean(rates, axis=0))
        yield row


def tennessee_modes(data: Path) -> Iterator[Row]:
    """Per cent false alarms / step / ramp / noise on the D feed."""

    def modes(kind: str, rows: int) -> pd.DataFrame:
        files = {mode: data / "tennessee-modes" / f"mode{mode}_{kind}.csv.gz" for mode in "123"}
        return pd.concat(
            [pd.read_csv(file)[:rows].assign(mode=mode) for mode, file in files.items()], ignore_index=True
        )

    training, run = modes("train", 1000), modes("normal_test", MODE_ROWS)
    columns = list(training.columns.drop(["sample", "mode"]))
    tags, quality = columns[:22] + columns[41:], columns[34:40]
    sizes = training.groupby("mode")[tags[1]].std() * [6, 0.03, 6]
    for name, (limits, residual) in VARIANTS.items():
        models = {label: fdd_core.fit(training, it, quality, tags=tags, limits=limits) for label, it in METHODS.items()}
        rates = {label: three_faults(model, residual, run, tags[1], list(sizes)) for label, model in models.items()}
        yield {"Limits": name} | {label: percent(*shares) for label, shares in rates.items()}


def tennessee(data: Path) -> Iterator[Row]:
    """Per cent false alarms / detection, in one mode."""
    plant = Tennessee(data / "tennessee")
    for name, (limits, residual) in VARIANTS.items():
        models = {label: plant.fit(method, limits=limits) for label, method in (METHODS | {"DLNGM": "dlngm"}).items()}
        rates = {label: plant.rates(model, partial(flagged, model, residual)) for label, model in models.items()}
        yield {"Limits": name} | {label: percent(*shares) for label, shares in rates.items()}


SIMULATED, PUBLIC = [swiss_roll], [tennessee_modes, tennessee]
