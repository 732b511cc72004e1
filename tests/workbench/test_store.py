import pandas as pd
import plants
import pytest
from fdd_app.cli import main

import fdd_core
from fdd_core import InputError
from fdd_core.data.dataset import Dataset
from fdd_core.evaluation import kneader
from fdd_core.live import history, units
from fdd_core.live.loop import Monitor
from fdd_core.live.sources.simulator import start_fault
from fdd_core.workbench.quality import Specification
from fdd_core.workbench.store import lab, lessons, notes, surveys
from fdd_core.workbench.store.lessons import Episode
from fdd_core.workbench.store.sources import open_source, sources_for
from fdd_core.workbench.store.standing import Standing, health_of, recent_good
from fdd_core.workspace import datasets, models
from fdd_core.workspace.workspace import Workspace


@pytest.fixture(scope="module")
def model():
    return fdd_core.fit(plants.batches(15), "pca")


@pytest.fixture
def workspace(tmp_path, model):
    """Model 1, and data set 1: its training batches, then six from a plant whose flow has shifted."""
    workspace = Workspace(tmp_path)
    frame = pd.concat(
        [plants.batches(15), plants.with_step(plants.batches(6, seed=1), "flow", 2, 0)], ignore_index=True
    )
    models.add(workspace, model, "Reactor", datasets.add(workspace, Dataset(frame), "March"))
    return workspace


def test_a_survey_agrees_with_the_model_and_follows_the_data(workspace, model):
    found, data = surveys.find(workspace, 1, 1), datasets.load(workspace, 1)
    assert [it.severity for it in found.batches] == pytest.approx(list(model.score_batches(data)["severity"]))
    assert [it.trained for it in found.batches] == [True] * 15 + [False] * 6
    assert surveys.find(workspace, 1, 1) == found
    with datasets.storing(workspace, Dataset(plants.batches(2, seed=5)), replaces=datasets.get(workspace, 1)):
        pass
    assert [it.name for it in surveys.find(workspace, 1, 1).batches] == ["5-0", "5-1"]


def test_only_new_batches_known_to_be_good_count_towards_drift(workspace):
    source = open_source(workspace, "data:1")
    batches = source.batches(1)
    notes.add(workspace, source.key, [it.key for it in batches[:15]], "operator", notes.ACCEPTED)
    assert health_of(source, 1, batches).state == "unknown"
    lab.add_results(workspace, source.key, pd.DataFrame({"purity": 99.0}, index=[it.key for it in batches[15:]]))
    assert health_of(source, 1, batches).state == "unknown"
    lab.specify(workspace, 1, {"purity": Specification(low=98)})
    assert (health_of(source, 1, batches).state, health_of(source, 1, batches).over) == ("drifted", 6)
    notes.add(workspace, source.key, ["1-5"], "operator", notes.REJECTED)
    assert recent_good(source, 1, batches)[-2:] == ["1-3", "1-4"]


def test_a_batch_that_was_excluded_is_not_offered_again(workspace, model):
    settings = {"excluded": [{"batch": "1-5", "reason": "Leak"}]}
    second, source = models.add(workspace, model, "Reactor", 1, settings, parent_id=1), open_source(workspace, "data:1")
    lab.add_results(workspace, source.key, pd.DataFrame({"purity": 99.0}, index=["1-4", "1-5"]))
    lab.specify(workspace, 1, {"purity": Specification(low=98)})
    assert Standing.of(source, second).of_batch("1-5") == "excluded"
    assert recent_good(source, second, source.batches(second)) == ["1-4"]


def test_a_batch_is_in_specification_only_when_every_result_is_in():
    limits = {"a": Specification(0, 1), "b": Specification(high=1), "unspecified": Specification()}
    standing = Standing({}, {"a": {"all": 1.0, "some": 0.5, "bad": 2.0}, "b": {"all": 0.0}}, limits)
    assert [standing.of_batch(it) for it in ("all", "some", "bad")] == ["in specification", "", "off specification"]


def test_a_cause_is_recalled_changed_and_forgotten(workspace, model):
    def told(batch, replay=None):
        replay = replay or source.replay(batch, 1)
        return lessons.recollect(workspace, Episode(source.key, batch, 2, 50), replay).sentence

    def teach(cause):
        episode = Episode(source.key, "1-0", 2, 50)
        lessons.teach(workspace, episode, source.replay("1-0", 1), source.title("1-0"), cause, "Freed it", "operator")

    source = open_source(workspace, "data:1")
    assert told("1-1") == ""
    teach("A guess")
    teach("Valve stuck")
    assert told("1-0") == "Recorded cause: Valve stuck. Fix: Freed it."
    assert told("1-1") == "Like batch 1-0 of March: Valve stuck. Fix: Freed it."
    other = model.replay(plants.with_step(plants.batches(1, seed=7), "speed", 15, 0))
    assert told("other", other) == "No past fault on record looks like this one."
    with pytest.raises(InputError, match="cause is empty"):
        teach("  ")
    (lesson,) = lessons.of_source(workspace, source.key)
    lessons.forget(workspace, lesson.id)
    assert told("1-1") == ""


@pytest.mark.parametrize("key", ["", "data:", "data:9", "unit:1", "file:1", "data:" + "9" * 30])
def test_a_damaged_source_is_refused(workspace, key):
    with pytest.raises(InputError):
        open_source(workspace, key)


def test_a_units_history_is_listed_and_back_tested(tmp_path, capsys):
    workspace, good = Workspace(tmp_path / "workspace"), kneader.simulate(10)
    blind = fdd_core.fit(good, "pca", tags=[kneader.SPEED, kneader.JACKET, kneader.CLOCK])
    model_id = models.add(workspace, fdd_core.fit(good, "pca"), "Kneader")
    unit_id = units.add(workspace, "K1", "simulator", {"head_start": 560, "speed": 1}, model_id)
    start_fault(workspace, unit_id, "F4")
    monitor = Monitor(workspace)
    while not history.finished(workspace, unit_id) or history.unarchived(workspace):
        monitor.tick()
    monitor.close()
    assert list(sources_for(workspace, models.get(workspace, model_id))) == ["unit:1"]
    (batch,) = open_source(workspace, "unit:1").batches(model_id)
    assert (batch.name, batch.verdict, batch.suspect) == ("K-1001", "Abnormal", kneader.CHARGE)

    blind.save(tmp_path / "blind.fdd")
    files = [models.path(workspace, model_id), tmp_path / "blind.fdd", "--out", tmp_path / "alarms.csv"]
    assert main(["backtest", *map(str, files), "--workspace", str(workspace.path), "--units", "K1"]) == 0
    assert set(pd.read_csv(tmp_path / "alarms.csv")["unit"]) == {"K1"}
    assert main(["backtest", *map(str, files), "--workspace", str(workspace.path), "--units", "K2"]) == 2
    assert "no unit K2" in capsys.readouterr().err
