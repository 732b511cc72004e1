"""What each release stored still opens, whole, and gives the same numbers."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from live_plant import Plant

import fdd_core
from fdd_core.live import history, journal
from fdd_core.workbench.store import lab, lessons, notes
from fdd_core.workbench.store.sources import open_source
from fdd_core.workspace import datasets, models
from fdd_web.access import accounts

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.fdd")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_model_scores_as_it_did(path):
    new, model = pd.read_csv(path.with_name("new.csv")), fdd_core.load(path)
    np.testing.assert_allclose(model.score(new)["severity"], new[path.stem], rtol=1e-6, atol=1e-8)
    assert model.replay(new).diagnose(40).sentence


def row_counts(folder):
    with closing(sqlite3.connect(folder / "workspace.sqlite")) as database:
        tables = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        return {name: database.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for (name,) in tables}


@pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda folder: folder.name)
def test_a_workspace_opens_whole_and_its_unit_resumes(release, tmp_path, request):
    shutil.unpack_archive(release / "workspace.zip", tmp_path)
    stored, plant = row_counts(tmp_path), Plant(tmp_path)
    request.addfinalizer(plant.monitor.close)
    workspace, model = plant.workspace, models.load(plant.workspace, 1)
    assert row_counts(tmp_path).items() >= stored.items()
    assert model.trained_on(datasets.load(workspace, 1))
    assert accounts.password_is_right(workspace, "engineer", "a password for tests")
    assert notes.judgements(workspace, "data:1") == {"0-3": notes.REJECTED}
    assert journal.alarm_history(workspace, 1)[-1]["text"] == "Belt slipped"
    unit = open_source(workspace, "unit:1")
    replay = unit.replay(unit.batches(1)[0].key, 1)
    assert "Belt slipped" in lessons.recollect(workspace, lessons.Episode("data:1", "other", 32, 50), replay).sentence
    assert len(lab.outlook(workspace, model).predictor.predict(replay)["purity"]) == 60

    plant.log(pd.read_csv(release / "rest.csv"))
    np.testing.assert_allclose(plant.recorded()[history.SEVERITY], model.score(plant.inbox / "log.csv")["severity"])
