"""Whether MCNN tells faults that affect quality from those that do not."""

from collections.abc import Iterator
from pathlib import Path

import fdd_core
from experiments import Row, biased, over, percent
from experiments.tennessee import Tennessee
from fdd_core.evaluation.standins import SENSORS, curved_quality

RELEVANT, IRRELEVANT = [2, 6, 8, 12, 13, 18], [3, 4, 9, 11, 14, 15, 19]


def curved() -> Iterator[Row]:
    """Per cent of samples over the limits, with 3 added to one sensor."""
    model, new = fdd_core.fit(curved_quality(500), "mcnn", ["Quality"]), curved_quality(2000, seed=1)
    runs = {f"None (held-out correlation {model.summary['held_out_correlation']['Quality']:.2f})": (None, new)}
    for number, tag in enumerate(SENSORS[:6]):
        runs[f"{tag}, {'relevant' if number < 3 else 'irrelevant'}"] = tag, biased(new, tag, 3)
    for label, (tag, run) in runs.items():
        scores = model.score(run)
        affects = over(scores, "T2_quality")
        named = (model.contributions(run, "T2_quality")[affects].idxmax(axis=1) == tag).mean()
        yield {
            "Bias on": label,
            "Detected": percent((scores["severity"] > 1).mean()),
            '"Affects"': percent(affects.mean()),
            '"May affect"': percent((over(scores, "T2_related") & ~affects).mean()),
            "Named by backpropagation": percent(named) if tag in SENSORS[:3] else "",
        }


def tennessee(data: Path) -> Iterator[Row]:
    """Per cent of samples over the limits."""
    plant = Tennessee(data / "tennessee")
    variants = {
        "Default": {},
        "Paper's limits": {"limits": "paper"},
        "From the features": {"unrelated_from": "features"},
    }
    for name, options in variants.items():
        model = plant.fit("mcnn", **options)
        on_quality = [
            plant.rates(model, lambda scores: over(scores, "T2_quality"), faults=faults)[1]
            for faults in (RELEVANT, IRRELEVANT)
        ]
        yield {
            "Model": name,
            "False alarms / detection": percent(*plant.rates(model)),
            "Quality T² on relevant / irrelevant faults": percent(*on_quality),
            "Held-out correlation": f"{max(model.summary['held_out_correlation'].values()):.2f}",
        }


SIMULATED, PUBLIC = [curved], [tennessee]
