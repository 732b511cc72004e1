"""Keep what this release stores in tests/released, for every later one to open: python tests/freeze_release.py"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import plants
from live_plant import Plant

import fdd_core
from fdd_core.live import alarms
from fdd_core.live.backup import back_up
from fdd_core.methods import METHODS
from fdd_core.workbench.quality import EndQuality, Specification
from fdd_core.workbench.store import lab, lessons, notes
from fdd_core.workbench.store.sources import open_source
from fdd_core.workspace import datasets
from fdd_web.access import accounts


def timed(frame, start):
    return frame.assign(time=pd.date_range(start, periods=len(frame), freq="min"))


def freeze_models(folder):
    """Every method, on batches and on two modes, with the severities that it gives to new.csv."""
    new = plants.with_step(plants.batch("new", np.random.default_rng(4), 60), "speed", 12, 30).round(3)
    new.loc[10:12, "flow"] = np.nan
    modes = pd.concat([plants.continuous(200), plants.continuous(200, 1) + 15], ignore_index=True)
    for name, method in METHODS.items():
        for kind, frame in {"batches": plants.batches(6), "continuous": modes}.items():
            if kind == "batches" or not method.needs_batches:
                quality = ["purity"] if method.needs_quality else None
                frame = frame.assign(purity=frame["speed"] - frame["flow"]) if quality else frame
                model = fdd_core.fit(frame, name, quality)
                model.save(folder / f"{name}-{kind}.fdd")
                new[f"{name}-{kind}"] = model.score(new)["severity"]
    new.to_csv(folder / "new.csv", index=False)


def freeze_workspace(folder):
    """A unit is stopped in its second batch; `rest.csv` is what its file gains next."""
    plant, good = Plant(folder / "running"), fdd_core.Dataset.from_frame(timed(plants.batches(14), "2025-01-01"))
    workspace, model = plant.workspace, fdd_core.fit(good)
    datasets.add(workspace, good, "January")
    plant.add(fitted=model)
    live = timed(plants.with_step(plants.batches(2, seed=1, length=60), "speed", 12, 30, 50).round(3), "2025-02-01")
    plant.log(live[:90])
    live[90:].to_csv(folder / "rest.csv", index=False)
    alarms.acknowledge(workspace, 1, "operator")
    alarms.comment(workspace, 1, "operator", "Belt slipped")
    accounts.add(workspace, "engineer", "engineer", "a password for tests")
    notes.add(workspace, "data:1", ["0-3"], "operator", notes.REJECTED)
    results = good.frame.groupby("batch")[["speed"]].mean().rename(columns={"speed": "purity"})
    lab.add_results(workspace, "data:1", results)
    lab.specify(workspace, 1, {"purity": Specification(low=99)})
    lab.keep_predictor(workspace, 1, "data:1", EndQuality.fit(model, good, results.reset_index()))
    unit = open_source(workspace, "unit:1")
    episode = lessons.Episode(unit.key, (batch := unit.batches(1)[0].key), 32, 50)
    lessons.teach(workspace, episode, unit.replay(batch, 1), unit.title(batch), "Belt slipped", "", "operator")
    plant.monitor.close()
    back_up(workspace.path, folder / "copy")
    return folder / "copy"


if __name__ == "__main__":
    target = Path(__file__).with_name("released") / version("fdd-dashboard")
    target.mkdir(parents=True)
    freeze_models(target)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.make_archive(target / "workspace", "zip", freeze_workspace(Path(scratch)))
        shutil.copy(Path(scratch, "rest.csv"), target)
