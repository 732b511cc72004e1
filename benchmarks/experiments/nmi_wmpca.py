"""NMI-WMPCA against its baselines, on the simulated kneader."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

import fdd_core
from experiments import Row, over, percent
from fdd_core.evaluation import kneader
from fdd_core.model.model import Model

TEST_BATCHES, SAMPLES_A_MINUTE = 10, 6
MODELS = {
    "MPCA": ("mpca", 10),
    "MI-MPCA": ("mi-mpca", 10),
    "NMI-WMPCA": ("nmi-wmpca", 10),
    "NMI-WMPCA, 40 batches": ("nmi-wmpca", 40),
}


@cache
def model_of(method: str, batches: int, limits: str) -> Model:
    return fdd_core.fit(kneader.simulate(batches), method, alignment="clock", limits=limits)


@cache
def unseen(fault: str | None) -> pd.DataFrame:
    """As in the paper, runs of an hour, and of 20 minutes with the low voltage."""
    frame = kneader.simulate(TEST_BATCHES, fault=fault, first_batch=101).frame
    return frame.groupby("batch").head((20 if fault == "F5" else 60) * SAMPLES_A_MINUTE)


def flags(model: Model, fault: str | None, limits: str) -> np.ndarray:
    """Batches x samples. The paper judges by SPE alone."""
    scores = model.score(unseen(fault))
    flagged = over(scores, "BIS_SPE" if "BIS_SPE" in scores else "SPE") if limits == "paper" else scores["severity"] > 1
    return flagged.to_numpy().reshape(TEST_BATCHES, -1)


def detection(limits: str) -> Iterator[Row]:
    models = {label: model_of(*recipe, limits) for label, recipe in MODELS.items()}
    for name, fault in kneader.FAULTS.items():
        row, onset = {"Fault": name}, round(fault.minute * SAMPLES_A_MINUTE)
        for label, model in models.items():
            faulty = flags(model, name, limits)[:, onset:]
            first = np.median(np.where(faulty.any(axis=1), onset + faulty.argmax(axis=1), np.inf)) / SAMPLES_A_MINUTE
            row[label] = f"{f'{first:.1f}' if first < np.inf else 'none'}, {percent(1 - faulty.mean())}%"
        yield row
    false = {label: f"{percent(flags(model, None, limits).mean())}%" for label, model in models.items()}
    yield {"Fault": "False alarms", **false}


def paper_limits() -> Iterator[Row]:
    """The paper's limits, by SPE: median first detection in minutes, and faulty samples missed."""
    return detection("paper")


def held_out_limits() -> Iterator[Row]:
    """Held-out limits, by severity."""
    return detection("held-out")


def diagnosis() -> Iterator[Row]:
    """Per cent of batches in which a true cause leads over the last ten minutes."""
    model = model_of("nmi-wmpca", 10, "held-out")
    for label, view in {"Default": "combined", "SPE": "SPE", "The paper's": "paper"}.items():
        row = {"Contributions": label}
        for name, fault in kneader.FAULTS.items():
            blame = model.contributions(unseen(name), view).groupby(unseen(name)["batch"])
            leaders = [parts.tail(10 * SAMPLES_A_MINUTE).mean().idxmax() for _, parts in blame]
            row[name] = f"{100 * np.isin(leaders, fault.causes).mean():.0f}"
        yield row


SIMULATED, PUBLIC = [paper_limits, held_out_limits, diagnosis], []
