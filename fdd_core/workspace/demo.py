"""Simulated plants to try FDD on: good data, a model fitted on it, and new data with a fault."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

import fdd_core
from fdd_core.evaluation import examples, kneader
from fdd_core.workspace import comparisons, datasets, models
from fdd_core.workspace.jobs import RunningJob
from fdd_core.workspace.workspace import Workspace

GOOD_BATCHES = 20


@dataclass(frozen=True)
class Demo:
    """What to replay."""

    model_id: int
    dataset_id: int
    batch: str | None


def _kneader() -> examples.Example:
    faults = ["F3", None, "F1", "F2", "F4", "F5"]
    frames, known = [], {}
    for number, fault in enumerate(faults, GOOD_BATCHES + 1):
        frame = kneader.simulate(1, fault=fault, first_batch=number).frame
        frames.append(frame.assign(batch=frame["batch"] + f": {kneader.FAULTS[fault].title if fault else 'No fault'}"))
        if fault:
            usual = kneader.FAULTS[fault]
            known[frames[-1]["batch"][0]] = round(usual.minute * 60 / kneader.PERIOD), usual.causes[-1]
    good, first = kneader.simulate(GOOD_BATCHES), kneader.FAULTS["F3"]
    return examples.Example(
        "Kneader",
        good,
        good.with_frame(pd.concat(frames, ignore_index=True)),
        method="auto",
        onset=round(first.minute * 60 / kneader.PERIOD),
        cause=first.causes[0],
        batch_faults=known,
    )


PLANTS: dict[str, Callable[[], examples.Example]] = {
    "kneader": _kneader,
    "multimode": examples.multimode,
    "quality": examples.quality,
    "gappy": examples.gappy,
}


def find(workspace: Workspace, name: str) -> Demo | None:
    rows = workspace.query("SELECT model_id, dataset_id, batch FROM demos WHERE name = ?", (name,))
    return Demo(*rows[0]) if rows else None


def load(workspace: Workspace, name: str = "kneader", progress: Callable[[float, str], None] | None = None) -> Demo:
    """Put one of PLANTS into the workspace, unless it is there."""
    if found := find(workspace, name):
        return found
    plant = PLANTS[name]()
    model = fdd_core.fit(plant.training, plant.method, progress=progress, **plant.options)
    options = dict(plant.options)
    settings = {"method": plant.method, "quality": options.pop("quality", None), "options": options}
    with workspace.transaction() as connection:
        if found := find(workspace, name):  # another browser was quicker
            return found
        training_id = datasets.add(workspace, plant.training, f"{plant.title}: good data")
        test_id = datasets.add(workspace, plant.test, f"{plant.title}: new data")
        comparisons.mark_faults(workspace, test_id, plant.batch_faults or {"": (plant.onset, plant.cause)})
        model_id = models.add(workspace, model, plant.title, training_id, settings)
        demo = Demo(model_id, test_id, next(iter(plant.test.batch_rows()), None))
        connection.execute("INSERT INTO demos VALUES (?, ?, ?, ?)", (name, model_id, test_id, demo.batch))
    return demo


def load_as_job(job: RunningJob, name: str) -> None:
    job.progress(0, "Simulating the plant")
    load(job.workspace, name, job.progress)
