"""Data sets in a workspace: storing, importing as a job, cutting, marks, and the command line."""

import io

import numpy as np
import pandas as pd
import pytest
from fdd_app.cli import main

from fdd_core import Dataset, InputError
from fdd_core.data.profile import Profile
from fdd_core.data.rules import CutRule, Span
from fdd_core.workspace import datasets, imports, jobs, preparation
from fdd_core.workspace.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


def export(minutes):
    return "time,R1.Charge,T\n" + "".join(f"2024-03-14 10:{i:02},{i // 10 if i % 10 else 0},{i}\n" for i in minutes)


def upload(workspace, text, name="week.csv"):
    token = imports.begin_upload(workspace, [len(text)])
    for offset in (0, 20):
        imports.receive(workspace, token, 0, name, offset, io.BytesIO(text.encode()[offset : 20 + offset * 10**6]))
    imports.complete_upload(workspace, token)
    return token


def stored_files(workspace):
    return [it for it in workspace.path.rglob("*") if it.is_file() and "sqlite" not in it.name]


def test_a_data_set_comes_back_whole_or_by_batch(workspace, monkeypatch):
    monkeypatch.setattr(datasets, "ROW_GROUP", 7)
    times = pd.date_range("2024-10-27", periods=40, freq="10min", tz="Europe/Berlin")
    frame = pd.DataFrame({"time": times, "batch": np.arange(40) // 10, "a.b": np.arange(40.0), "Pump": ["On"] * 40})
    data = Dataset.from_frame(frame)
    first, second = (datasets.add(workspace, data, "Line") for _ in range(2))
    pd.testing.assert_frame_equal(datasets.load(workspace, first).frame, data.frame)
    assert datasets.load_batch(workspace, first, "2").frame["a.b"].tolist() == list(range(20, 30))
    assert [(it.name, it.batch_count, it.period) for it in datasets.records(workspace)][0] == ("Line (2)", 4, 600)
    datasets.describe(workspace, first, "a.b", unit="bar")
    assert datasets.load(workspace, first, ["a.b"]).units == {"a.b": "bar"}
    with pytest.raises(InputError, match="Another data set"):
        datasets.rename(workspace, second, "Line")
    for dataset_id in (first, second):
        datasets.delete(workspace, dataset_id)
    assert stored_files(workspace) == []


def test_import_cut_append_and_undo_the_cut(workspace):
    def finished(job_id):
        job = jobs.wait(workspace, job_id)
        assert job.state == "done", job.message
        return {batch.name: batch.rows for batch in datasets.batches(workspace, job.result)}

    first = export(range(10, 25))
    token = upload(workspace, first, "../week: 1.csv")
    assert finished(imports.start(workspace, token, Profile(), "Line", save_as="Historian")) == {}
    (original,) = imports.originals(workspace, 1, 0)
    assert (original.name, original.read_text()) == ("_week_ 1.csv", first)
    assert finished(preparation.start_cutting(workspace, 1, CutRule("id", "R1.Charge"))) == {"1": 9, "2": 4}
    token, profile = upload(workspace, export(range(20, 35))), imports.profiles(workspace)["Historian"]
    assert finished(imports.start(workspace, token, profile, "", into=1)) == {"1": 9, "2": 9, "3": 4}
    assert datasets.get(workspace, 1).tags == ["T"]
    assert preparation.uncut(workspace, 1).frame["R1.Charge"].value_counts()[0] == 3
    assert len(stored_files(workspace)) == 4  # samples, labels and two originals
    assert finished(preparation.start_cutting(workspace, 1, CutRule())) == {}
    assert datasets.get(workspace, 1).tags == ["T", "R1.Charge"]


def test_a_failed_import_leaves_nothing_but_a_question_keeps_the_upload(workspace):
    failed = jobs.wait(
        workspace, imports.start(workspace, upload(workspace, export([1]) + "2024-03-15,1,inf"), Profile(), "A")
    )
    token = upload(workspace, "time,Temperature\n04/03/2024 10:00,1\n")
    asked = jobs.wait(workspace, imports.start(workspace, token, Profile(), "B"))
    assert "infinity" in failed.message and "day first" in asked.message and datasets.records(workspace) == []
    assert stored_files(workspace) and list(imports.waiting(workspace)) == [token]
    imports.discard(workspace, token)
    assert stored_files(workspace) == []
    with pytest.raises(InputError, match="over 4 GB"):
        imports.begin_upload(workspace, [5 * 2**30])


def test_a_fit_is_offered_the_normal_stretches_less_the_excluded(workspace):
    dataset_id = datasets.add(workspace, Dataset.from_frame(pd.DataFrame({"T": range(1, 11)})), "Line")
    preparation.set_marks(workspace, dataset_id, [Span("excluded", 4, 5)])
    assert len(preparation.training_data(workspace, dataset_id).frame) == 8
    preparation.set_marks(workspace, dataset_id, [Span("normal", 2, 7), Span("excluded", 4, 5)])
    assert preparation.training_data(workspace, dataset_id).frame["T"].tolist() == [2, 3, 6, 7]


def test_inspect_says_what_was_read_and_saves_a_profile(tmp_path, capsys):
    path, profile, out = (str(tmp_path / name) for name in ("a.csv", "profile.json", "out.csv"))
    (tmp_path / "a.csv").write_text("time;T\n04/03/2024 10:00;1,5\n04/03/2024 10:01;Bad\n")
    assert main(["inspect", path]) == 2 and "--day-first" in capsys.readouterr().err
    assert main(["inspect", path, "--day-first", "--save-profile", profile]) == 0
    assert "became gaps: 1" in capsys.readouterr().out
    assert main(["inspect", path, "--profile", profile, "--out", out]) == 0
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "2024-03-04 10:00:00,1.5"
