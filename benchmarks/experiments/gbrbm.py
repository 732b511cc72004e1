"""The free energy against a Mahalanobis distance, and its ways to name a tag."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import fdd_core
from experiments import Row, percent
from experiments.tennessee import DETECTABLE, ONSET, Tennessee
from fdd_core.evaluation import standins
from fdd_core.methods.quadratic import squared_length, whitener

SHAPES = {"Two clusters": standins.two_clusters, "Circle": standins.circle, "Cubic curve": standins.cubic_curve}


def matched(training: pd.DataFrame, normal: pd.DataFrame, faulty: pd.DataFrame) -> Row:
    model, root = fdd_core.fit(training, "gbrbm"), whitener(training.to_numpy())
    scorers = {
        "GBRBM": lambda frame: model.score(frame)["free_energy"],
        "Mahalanobis distance": lambda frame: squared_length((frame - training.mean()).to_numpy() @ root),
    }
    return {name: percent(np.mean(score(faulty) > np.quantile(score(normal), 0.99))) for name, score in scorers.items()}


def shapes() -> Iterator[Row]:
    """Per cent detected at exactly 1% false alarms."""
    for name, shape in SHAPES.items():
        yield {"Normal data": name, **matched(shape(500)[0], *shape(2000, seed=1))}


def tennessee(data: Path) -> Iterator[Row]:
    """Per cent false alarms / detection."""
    plant = Tennessee(data / "tennessee")
    variants = {
        "Default": {},
        "Training limit": {"limits": "paper"},
        "No whitening, as in the paper": {"whiten": False},
    }
    row = {name: percent(*plant.rates(plant.fit("gbrbm", **options))) for name, options in variants.items()}
    faulty = pd.concat([plant.runs[fault][ONSET:] for fault in DETECTABLE], ignore_index=True)
    at_one = matched(plant.training[plant.tags], plant.runs[0], faulty)
    yield row | {f"{name}, limit moved to 1%": f"1.0 / {detected}" for name, detected in at_one.items()}


def diagnosis(data: Path) -> Iterator[Row]:
    """Per cent of samples in which a biased sensor is ranked first."""
    plant = Tennessee(data / "tennessee")
    model = plant.fit("gbrbm")
    yield {view.label: percent(plant.named_first(model, view.name)) for view in model.views}


SIMULATED, PUBLIC = [shapes], [tennessee, diagnosis]
