"""A kneader, its model, and a workspace whose monitoring loop the test turns by hand."""

import time
from functools import cache

import pandas as pd

import fdd_core
from fdd_core.evaluation import kneader
from fdd_core.live import history, journal, units
from fdd_core.live.loop import Monitor
from fdd_core.live.settings import UnitSettings
from fdd_core.live.status import unit_states
from fdd_core.workspace import models
from fdd_core.workspace.workspace import Workspace

PATIENCE = 60


@cache
def model(method="auto", seed=0, continuous=False):
    frame = kneader.simulate(10, seed).frame
    return fdd_core.fit(frame.drop(columns="batch") if continuous else frame, method)


def batches(*faults, rows=None):
    """A batch for each fault, or None for a good one; faults begin in the fifth minute."""
    frames = [kneader.simulate(1, fault=it, minute=5, first_batch=50 + n).frame[:rows] for n, it in enumerate(faults)]
    return pd.concat(frames, ignore_index=True)


def append(path, frame):
    frame.to_csv(path, mode="a", index=False, header=not path.exists())


class Plant:
    def __init__(self, folder):
        self.workspace = Workspace(folder)
        self.monitor = Monitor(self.workspace)
        self.inbox = self.workspace.folder("incoming")

    def add(self, name="log.csv", fitted=None, source=None, **settings):
        model_id = models.add(self.workspace, fitted or model(), "Kneader")
        given = {"path": name} | (source or {})
        return units.add(self.workspace, name, "file", given, model_id, UnitSettings(**settings))

    def log(self, frame, name="log.csv"):
        append(self.inbox / name, frame)
        self.settle()

    def settle(self):
        while self.monitor.tick():
            pass

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, unit_states(self.workspace)
            self.settle()
            time.sleep(0.01)

    def state(self, unit_id=1):
        return unit_states(self.workspace, unit_id)[0]

    def alarms(self, **wanted):
        return journal.find_alarms(self.workspace, journal.AlarmFilter(**wanted), -1)[::-1]

    def runs(self, unit_id=1):
        return journal.records(self.workspace, "SELECT * FROM runs WHERE unit_id = ? ORDER BY id", (unit_id,))

    def recorded(self, unit_id=1):
        tables = [history.table(self.workspace, it["id"]).assign(batch=it["name"]) for it in self.runs(unit_id)]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def monitor_for_ever(folder, progress):
    """For a process that is going to be killed. It says when it has saved something."""
    plant = Plant(folder)
    saved = "SELECT checkpoint FROM unit_checkpoints"
    before = [tuple(row) for row in plant.workspace.query(saved)]
    while plant.monitor.tick() and before == [tuple(row) for row in plant.workspace.query(saved)]:
        pass
    progress.send(True)
    while True:
        plant.monitor.tick()
