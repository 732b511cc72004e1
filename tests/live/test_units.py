import os
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from live_plant import append, batches, model

from fdd_core import InputError
from fdd_core.data.rules import Condition, CutRule
from fdd_core.evaluation.kneader import CURRENT, JACKET, SHAFTS, SPEED
from fdd_core.live import history, retention, units, watcher
from fdd_core.live.settings import UnitSettings
from fdd_core.live.sources.simulator import start_fault
from fdd_core.model.alarms import AlarmPolicy
from fdd_core.workspace import datasets, models


def test_live_scores_equal_those_of_the_file_and_a_fault_makes_one_alarm(plant):
    unit, data = plant.add(), batches(None, "F1", None)[:-300]
    for first in range(0, len(data), 170):
        plant.log(data[first : first + 170])
    recorded, scores = plant.recorded(), model().score(data)
    np.testing.assert_allclose(recorded[history.SEVERITY], scores["severity"], atol=1e-9)
    assert recorded[history.ALARM].tolist() == scores["alarm"].tolist()
    (alarm,) = plant.alarms()
    assert (alarm["tag"], alarm["batch"], alarm["model"], alarm["state"]) == (SPEED, "K-0051", "Kneader", "returned")
    assert alarm["peak"] == pytest.approx(scores["severity"].max())
    assert history.replay(plant.workspace, alarm["run_id"]).diagnose(alarm["row"]).sentence == alarm["sentence"]
    finished = history.finished(plant.workspace, unit)
    assert [(run["verdict"], run["alarms"]) for run in finished] == [("abnormal", 1), ("normal", 0)]
    assert plant.state()["state"] == "normal"


def test_finished_batches_become_a_data_set_that_outlives_retention(plant):
    unit, data = plant.add(), batches(None, None, None, rows=20)
    plant.log(data[:25])
    first = history.as_dataset(plant.workspace, unit)
    retention.keep_for(plant.workspace, 1, None)
    retention.prune(plant.workspace, time.time())
    assert [run["name"] for run in plant.runs()] == ["K-0051"]
    retention.keep_for(plant.workspace, None, None)
    plant.log(data[25:])
    assert history.as_dataset(plant.workspace, unit) == first
    pd.testing.assert_frame_equal(datasets.load(plant.workspace, first).frame, data[:40], check_dtype=False)


def test_a_deployment_takes_effect_between_batches_and_can_be_rolled_back(plant):
    unit, data = plant.add(), batches(None, None, None, rows=20)
    plant.log(data[:10])
    units.deploy(plant.workspace, unit, models.add(plant.workspace, model("mpca"), "Kneader"), "engineer")
    plant.log(data[10:20])
    assert units.deployments(plant.workspace, unit)[0]["effective_at"] is None
    plant.log(data[20:30])
    assert units.deployments(plant.workspace, unit)[0]["effective_at"] == plant.runs()[1]["started_at"]
    assert units.roll_back(plant.workspace, unit, "engineer") == 1
    plant.log(data[30:])
    assert [run["model_id"] for run in plant.runs()] == [1, 2, 1]


def test_the_recipe_chooses_the_model_and_one_without_a_model_says_so(plant):
    unit = plant.add(recipe_tag="Product")
    units.deploy(plant.workspace, unit, 1, "engineer", "A")
    units.deploy(plant.workspace, unit, models.add(plant.workspace, model("mpca"), "B"), "engineer", "B")
    units.deploy(plant.workspace, unit, None, "engineer")
    plant.log(batches(None, None, None, rows=10).assign(Product=np.repeat(["B", "A", "C"], 10)))
    assert [(run["recipe"], run["model_id"]) for run in plant.runs()] == [("B", 2), ("A", 1)]
    assert [alarm["kind"] for alarm in plant.alarms()] == ["no model"] and plant.state()["state"] == "data alert"


@pytest.mark.parametrize(
    "settings",
    [
        {"cutting": CutRule("conditions", start=[Condition("Running", "is on")])},
        {"idle_when": [Condition("Running", "<", 0.5)]},
    ],
)
def test_an_idle_or_cleaning_unit_raises_nothing(plant, settings):
    plant.add(**settings)
    data = batches(None, rows=60).drop(columns="batch").assign(Running=1.0)
    data.loc[30:, ["Running", JACKET, SPEED]] = [0.0, 95.0, np.nan]
    plant.log(data)
    assert (plant.alarms(), plant.state()["state"], len(plant.recorded())) == ([], "idle", 30)


def test_a_sensor_out_of_service_raises_nothing_while_the_rest_are_watched(plant):
    unit, data = plant.add(), batches("F1", rows=60).assign(**{SHAFTS[0]: 850.0})
    units.set_out_of_service(plant.workspace, unit, [SHAFTS[0]])
    plant.log(data)
    assert [alarm["tag"] for alarm in plant.alarms()] == [SPEED]
    assert plant.state()["out_of_service"] == [SHAFTS[0]]
    with pytest.raises(InputError, match="At least one"):
        units.set_out_of_service(plant.workspace, unit, model().tags)


def test_tags_that_go_missing_together_make_one_data_alert(plant):
    plant.add()
    data = batches(None, rows=60)
    data.loc[20:39, list(SHAFTS)] = np.nan
    plant.log(data[:15])
    plant.log(data[15:40])
    assert plant.state()["state"] == "data alert"
    plant.log(data[40:])
    assert [(alarm["kind"], alarm["state"]) for alarm in plant.alarms()] == [("missing", "returned")]


def test_a_frozen_tag_raises_a_data_alert(plant):
    plant.add()
    data = batches(None, rows=120)
    data.loc[40:, JACKET] = data.loc[40, JACKET]
    plant.log(data)
    assert [alarm["tag"] for alarm in plant.alarms(kind="frozen")] == [JACKET] and plant.state()["state"] != "normal"


def test_a_silent_source_raises_an_alert_until_data_comes(plant):
    plant.add(silent_after=0.2)
    data = batches(None, rows=20)
    plant.log(data[:10])
    plant.until(lambda: plant.alarms(kind="silent", states=["unacknowledged"]))
    assert plant.state()["state"] == "no data"
    plant.log(data[10:])
    assert [alarm["state"] for alarm in plant.alarms()] == ["returned"]


def test_a_file_that_stopped_growing_long_ago_never_looks_healthy(plant):
    append(plant.inbox / "log.csv", batches(None, rows=10))
    os.utime(plant.inbox / "log.csv", (1e9, 1e9))
    plant.add()
    plant.settle()
    assert plant.state()["state"] == "no data" and len(plant.recorded()) == 10


def test_continuous_stretches_carry_on_as_one_stream(plant, monkeypatch):
    monkeypatch.setattr(watcher, "STRETCH", 25)
    fitted, policy = model("auto", continuous=True), AlarmPolicy(on_delay=5)
    data = batches(None, rows=110).drop(columns="batch")
    data.loc[47:, CURRENT] += 200
    plant.add(fitted=fitted, policy=policy)
    plant.log(data)
    replayed = pd.concat([history.replay(plant.workspace, run["id"]).scores for run in plant.runs()])
    scores = fitted.score(data, policy)
    np.testing.assert_allclose(replayed["severity"], scores["severity"], atol=1e-9)
    assert replayed["alarm"].tolist() == scores["alarm"].tolist() and len(plant.runs()) == 5
    assert len(plant.alarms(kind="process", states=["unacknowledged"])) == 1


def test_another_file_ends_the_run_and_its_alarm(plant):
    unit = plant.add()
    plant.log(batches("F1", rows=60))
    units.update(plant.workspace, unit, "Renamed", "file", {"path": "other.csv"}, UnitSettings())
    plant.log(batches(None, rows=10), "other.csv")
    assert [(alarm["unit"], alarm["state"]) for alarm in plant.alarms()] == [("Renamed", "returned")]
    assert [run["name"] for run in plant.runs()] == ["K-0050", "K-0050 (2)"]


def test_a_paused_unit_catches_up_and_a_deleted_one_leaves_its_alarms(plant):
    unit, data = plant.add(), batches("F1", rows=60)
    plant.log(data[:10])
    units.set_enabled(plant.workspace, unit, False)
    plant.log(data[10:])
    assert (plant.state()["state"], len(plant.recorded())) == ("paused", 10)
    units.set_enabled(plant.workspace, unit, True)
    plant.settle()
    assert (plant.state()["state"], plant.state()["suspect"], len(plant.recorded())) == ("alarm", SPEED, 60)
    units.delete(plant.workspace, unit)
    plant.settle()
    assert [alarm["state"] for alarm in plant.alarms()] == ["returned"] and plant.runs() == []


def test_the_simulators_fault_buttons(plant):
    unit = units.add(plant.workspace, "Demo", "simulator", {"speed": 1000}, models.add(plant.workspace, model(), "K"))
    start_fault(plant.workspace, unit, "F1")
    plant.until(plant.alarms)
    assert plant.alarms()[0]["tag"] == SPEED


def test_a_password_stays_hidden_and_goes_to_no_other_server(plant):
    workspace, given = plant.workspace, {"host": "127.0.0.1", "topics": "a/#", "user": "fdd", "password": "s3cret"}
    unit = units.add(workspace, "M", "mqtt", given, models.add(workspace, model(), "K"))
    blank = given | {"password": ""}
    units.update(workspace, unit, "M", "mqtt", blank, replace(UnitSettings(), priority="low"))
    assert "s3cret" not in repr(units.get(workspace, unit))
    assert units.with_secrets(workspace, unit, "mqtt", blank)["password"] == "s3cret"
    assert units.with_secrets(workspace, unit, "mqtt", blank | {"port": "1999"})["password"] == ""


def test_a_refused_unit_leaves_nothing_behind(plant):
    plant.add()
    with pytest.raises(InputError, match="Another unit"):
        plant.add()
    with pytest.raises(InputError, match="priority"):
        plant.add("other.csv", priority="urgent")
    assert units.names(plant.workspace) == {1: "log.csv"}


def test_a_file_that_is_written_anew_for_each_batch(plant):
    plant.add(source={"file_is_batch": True})
    for _, batch in batches(None, None, rows=30).groupby("batch"):
        (plant.inbox / "log.csv").unlink(missing_ok=True)
        plant.log(batch.drop(columns=["batch", "time"]))
        plant.until(lambda batch=batch: plant.recorded()[SPEED].iloc[-1] == batch[SPEED].iloc[-1])
    assert [run["name"] for run in plant.runs()] == ["log", "log (2)"] and plant.alarms() == []


def test_rows_that_lay_waiting_while_the_server_was_down_do_not_look_current(plant):
    plant.add()
    data = batches(None, rows=20)
    plant.log(data[:10])
    plant.monitor.close()
    append(plant.inbox / "log.csv", data[10:])
    os.utime(plant.inbox / "log.csv", (1e9, 1e9))
    plant.settle()
    assert plant.state()["state"] == "no data" and len(plant.recorded()) == 20


def test_a_unit_whose_starting_tag_is_dead_does_not_pass_for_idle(plant):
    plant.add(cutting=CutRule("conditions", start=[Condition("Running", "is on")]))
    data = batches(None, rows=20).drop(columns="batch").assign(Running=["Bad Input"] * 10 + [0] * 10)
    plant.log(data[:10])
    assert plant.state()["state"] == "data alert" and [alarm["tag"] for alarm in plant.alarms()] == ["Running"]
    plant.log(data[10:])
    assert plant.state()["state"] == "idle" and [alarm["state"] for alarm in plant.alarms()] == ["returned"]


def test_a_damaged_model_can_be_replaced_in_the_middle_of_a_batch(plant):
    unit, data = plant.add(), batches(None, rows=20)
    plant.log(data[:10])
    plant.monitor.close()
    models.path(plant.workspace, 1).write_bytes(b"")
    models._load.cache_clear()
    plant.settle()
    assert plant.state()["state"] == "stopped"
    units.deploy(plant.workspace, unit, models.add(plant.workspace, model(), "Anew"), "engineer")
    plant.log(data[10:])
    assert [run["model_id"] for run in plant.runs()] == [1, 2] and plant.state()["state"] != "stopped"
