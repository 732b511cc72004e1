import multiprocessing
import random
import shutil
import sys
import time

import pandas as pd
import pytest
from live_plant import PATIENCE, Plant, append, batches, monitor_for_ever

from fdd_core import InputError
from fdd_core.live import health, journal, loop, runner
from fdd_core.live.backup import back_up
from fdd_core.live.sources.files import FileSource

KILLS = 20


def everything(plant, unit):
    alarms = [
        {name: value for name, value in alarm.items() if name not in ("id", "run_id")}
        | {
            "events": [
                (it["event"], it["time"], it["text"]) for it in journal.alarm_history(plant.workspace, alarm["id"])
            ]
        }
        for alarm in plant.alarms(unit_id=unit)
    ]
    return alarms, [{name: value for name, value in run.items() if name != "id"} for run in plant.runs(unit)]


def assert_same(plant, other, unit=1):
    pd.testing.assert_frame_equal(plant.recorded(unit), other.recorded(unit), check_exact=True)
    assert everything(plant, unit) == everything(other, unit)


def test_killed_at_random_moments_it_ends_up_as_if_never_interrupted(tmp_path):
    data = batches(*[None, "F1", "F3", None, "F5"] * 4, rows=100)
    data.loc[520:540, "Cooling valve"] = None
    long = data.melt(["time", "batch"], var_name="tag").sort_values("time", kind="stable")
    calm, killed = Plant(tmp_path / "calm"), Plant(tmp_path / "killed")
    for plant in (calm, killed):
        plant.add("wide.csv"), plant.add("long.csv")
    calm.log(data, "wide.csv"), calm.log(long[:4000], "long.csv")
    # Where the system can fork, a new process need not import and compile everything again.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    chance, caught_behind = random.Random(0), 0
    for kill in range(KILLS):
        if kill % 4 == 0:
            append(killed.inbox / "wide.csv", data[100 * kill : 100 * kill + 400])
            append(killed.inbox / "long.csv", long[200 * kill : 200 * kill + 800])
        killed.workspace.close()  # a connection must not cross a fork
        progress, theirs = context.Pipe()
        process = context.Process(target=monitor_for_ever, args=(killed.workspace.path, theirs))
        process.start()
        try:
            assert progress.poll(PATIENCE)
            time.sleep(chance.uniform(0, 0.08))
        finally:
            process.kill()
            process.join()
        caught_behind += len(killed.recorded(1)) < 400 * (kill // 4 + 1)
    killed.settle()
    assert caught_behind >= 2 and len(calm.alarms()) > 10 and len(calm.recorded(2)) == 400
    assert_same(killed, calm, 1)
    assert_same(killed, calm, 2)


def test_a_full_disk_is_shown_stops_no_alarm_and_loses_nothing(plant, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "RETRY_SAVING_AFTER", 0)
    data, calm = batches(None, "F1", rows=150), Plant(tmp_path / "calm")
    calm.add(), plant.add()
    calm.log(data), plant.log(data[:10])
    plant.workspace.query("PRAGMA max_page_count = 1")  # SQLite then answers as it does on a full disk
    plant.log(data[10:])
    assert plant.state()["state"] == "alarm" and "disk is full" in plant.state()["unsaved"]
    assert health.report(plant.monitor)["status"] == "failing" and len(plant.recorded()) < len(data)
    plant.workspace.query("PRAGMA max_page_count = 1000000")
    plant.settle()
    assert plant.monitor.problem == plant.state()["unsaved"] == ""
    assert_same(plant, calm)


def test_a_broken_unit_is_shown_stops_no_other_and_comes_back(plant, monkeypatch):
    monkeypatch.setattr(runner, "FIRST_RETRY", 0)
    plant.add("bad.csv"), plant.add("good.csv")
    data, poll = batches(None, rows=20), FileSource.poll
    plant.log(data[:10], "bad.csv")
    with monkeypatch.context() as broken:
        broken.setattr(FileSource, "poll", lambda it: (poll(it), 1 / (it.values["path"] != "bad.csv"))[0])
        plant.log(data[10:], "bad.csv"), plant.log(data, "good.csv")
    assert [plant.state(unit)["state"] for unit in (1, 2)] == ["stopped", "normal"]
    assert health.report(plant.monitor)["units"] == {"stopped": 1, "normal": 1}
    plant.until(lambda: plant.state(1)["state"] == "normal")
    pd.testing.assert_frame_equal(plant.recorded(1), plant.recorded(2))
    assert [(alarm["kind"], alarm["state"]) for alarm in plant.alarms()] == [("stopped", "returned")]


def test_a_second_server_stands_by_and_takes_over(plant):
    plant.add()
    data, second = batches(None, rows=20), Plant(plant.workspace.path)
    plant.log(data[:10]), second.log(data[10:])
    assert second.monitor.standing_by and len(plant.recorded()) == 10
    plant.monitor.close()
    second.settle()
    assert len(plant.recorded()) == 20
    second.monitor.close()


def test_a_status_that_nobody_keeps_up_is_not_believed(plant):
    plant.add()
    plant.log(batches(None, rows=10))
    plant.workspace.query("UPDATE unit_status SET updated_at = updated_at - 60")
    assert plant.state()["state"] == "stopped"


def test_a_backup_made_while_running_carries_on_to_the_same_end(plant, tmp_path):
    plant.add()
    append(plant.inbox / "log.csv", batches(*["F1", None] * 8, rows=60))
    with loop.Monitor(plant.workspace):
        deadline = time.monotonic() + PATIENCE
        while len(plant.runs()) < 3 and time.monotonic() < deadline:
            time.sleep(0.005)
        back_up(plant.workspace.path, tmp_path / "copy")
    plant.settle()
    plant.monitor.close()
    expected = plant.recorded(), everything(plant, 1)
    plant.workspace.close()
    shutil.rmtree(plant.workspace.path)
    restored = Plant((tmp_path / "copy").rename(plant.workspace.path))
    restored.settle()
    pd.testing.assert_frame_equal(restored.recorded(), expected[0])
    assert everything(restored, 1) == expected[1]


def test_a_backup_replaces_nothing(plant, tmp_path):
    for source, target in [(plant.workspace.path, tmp_path), (plant.workspace.path, plant.inbox / "copy")]:
        with pytest.raises(InputError, match="new folder outside"):
            back_up(source, target)
    with pytest.raises(InputError, match="no workspace"):
        back_up(tmp_path / "typo", tmp_path / "copy")
