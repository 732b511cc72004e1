"""GPNMF against PCA, and the ways to fill a gap."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fdd_core
from experiments import Row, biased, percent
from experiments.tennessee import Tennessee
from fdd_core.evaluation.standins import wandering, with_gaps

FILLINGS = ("markov", "markov-random", "hold", "conditional")


def one_series() -> Iterator[Row]:
    """RMS error of the filled values in standard deviations, over ten series."""
    row = {}
    for filling in FILLINGS[:3]:
        errors = []
        for seed in range(10):
            series = pd.DataFrame({"power": wandering(500, 0.95, np.random.default_rng(seed))})
            gappy = with_gaps(series, 0.1, seed)
            replay = fdd_core.fit(gappy, "pca", filling=filling).replay(gappy)
            errors += list((replay.values - series).to_numpy()[replay.filled])
        row[f"`{filling}`"] = f"{np.sqrt(np.mean(np.square(errors))):.2f}"
    yield row


def tennessee(data: Path) -> Iterator[Row]:
    """Per cent false alarms / detection, and of samples in which a biased sensor is ranked first."""
    plant = Tennessee(data / "tennessee")
    size = plant.fit("gpnmf", iterations=1).summary["settings"]["components"]
    for method in ("gpnmf", "pca"):
        model, published = (plant.fit(method, components=size, limits=limits) for limits in ("held-out", "paper"))
        row = {"Method": f"`{method}`, {size} components", "Held-out limits": percent(*plant.rates(model))}
        named = percent(*(plant.named_first(model, view) for view in ("combined", "SPE", "T2")))
        yield row | {"Paper's limits": percent(*plant.rates(published)), "Named first: default / SPE / T²": named}


def gaps(data: Path) -> Iterator[Row]:
    """Per cent false alarms / detection with cells missing at random, and detection of a 1% bias."""
    plant = Tennessee(data / "tennessee")
    tag, normal = plant.tags[20], plant.runs[0][:500]
    faulty = biased(normal, tag, 0.01 * normal[tag] * (normal.index >= 50))
    models = {f"`{filling}`": plant.fit("gpnmf", filling=filling) for filling in FILLINGS}
    variants = {"Complete data": (models["`markov`"], lambda run, share: run)}
    variants["Zeros in the gaps"] = models["`markov`"], lambda run, share: with_gaps(run, share).fillna(0)
    for name, (model, spoil) in (variants | {name: (model, with_gaps) for name, model in models.items()}).items():
        row = {"Filling": name}
        for share in (0.1, 0.3):
            row[f"{share:.0%} missing"] = percent(*plant.rates(model, prepare=partial(spoil, share=share)))
        run = spoil(faulty, 0.1)
        row["1% bias detected"] = percent((model.score(run)["severity"][50:] > 1).mean())
        row["Blamed by SPE, T²"] = ", ".join(
            "right" if model.contributions(run, view)[50:].mean().idxmax() == tag else "wrong" for view in ("SPE", "T2")
        )
        yield row


SIMULATED, PUBLIC = [one_series], [tennessee, gaps]
