import importlib
import time

import pytest

import fdd_core
from fdd_core.workspace import fitting, jobs
from fdd_core.workspace.workspace import Workspace

TASKS = """
import os, time
from fdd_core import InputError

def double(job, number):
    return {"twice": 2 * number}

rehearsed = False

def rehearse():
    global rehearsed
    rehearsed = True

def was_rehearsed(job):
    return rehearsed

def refuse(job):
    (job.folder / "half-written").touch()
    raise InputError("Too few batches. Add some.")

def break_down(job):
    raise KeyError("a secret")

def die(job):
    os._exit(1)

def hang(job):
    (job.folder / "half-written").touch()
    job.progress(0.5, "Halfway")
    time.sleep(600)
"""


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def tasks(tmp_path, monkeypatch):
    (tmp_path / "sample_tasks.py").write_text(TASKS)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module("sample_tasks")


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_result_is_kept(workspace, tasks):
    job_id = jobs.start(workspace, "sums", "Doubling", tasks.double, number=21)
    assert jobs.wait(workspace, job_id).state == "done"
    jobs.cancel(workspace, job_id)
    job = jobs.get(Workspace(workspace.path), job_id)
    assert (job.state, job.result) == ("done", {"twice": 42})


@pytest.mark.parametrize(
    ("task", "message"),
    [("refuse", "Too few batches. Add some."), ("break_down", "(KeyError)"), ("die", "stopped unexpectedly")],
)
def test_a_failure_is_explained_and_leaves_no_files(workspace, tasks, task, message):
    job = jobs.wait(workspace, jobs.start(workspace, "test", task, getattr(tasks, task)))
    assert job.state == "failed" and message in job.message
    until(lambda: not any(workspace.folder("jobs").iterdir()))


def test_cancel_stops_a_task_that_never_asks(workspace, tasks):
    job_id = jobs.start(workspace, "test", "Hanging", tasks.hang)
    until(lambda: jobs.get(workspace, job_id).message == "Halfway")
    assert [job.fraction for job in jobs.running(workspace, "test")] == [0.5]
    jobs.cancel(workspace, job_id)
    until(lambda: not any(workspace.folder("jobs").iterdir()))
    assert jobs.get(workspace, job_id).state == "cancelled"


@pytest.fixture
def orphan(workspace):
    """A job that counts as running, with no process behind it."""
    workspace.query("INSERT INTO jobs (id, kind, title, task, arguments, started) VALUES (1, 'test', '', '', '{}', 0)")
    return jobs.RunningJob(workspace, 1)


def test_a_restart_marks_what_was_cut_short(workspace, orphan):
    jobs.mark_interrupted(workspace)
    assert "server stopped" in jobs.get(workspace, orphan.id).message
    assert not orphan.folder.exists()


def test_a_cancelled_job_stores_nothing(workspace, orphan):
    jobs.cancel(workspace, orphan.id)
    with pytest.raises(SystemExit), orphan.finishing():
        pytest.fail("the outcome was stored")


def test_a_job_that_has_stored_its_outcome_cannot_be_cancelled(workspace, orphan):
    with orphan.finishing():
        pass
    jobs.cancel(workspace, orphan.id)
    assert jobs.get(workspace, orphan.id).state == "running"


def test_the_next_job_of_its_kind_takes_the_process_that_got_ready(workspace, tasks):
    jobs.get_ready(workspace, "sums", tasks.rehearse)
    started = (jobs.start(workspace, kind, "Asking", tasks.was_rehearsed) for kind in ("other", "sums", "sums"))
    assert [jobs.wait(workspace, job_id).result for job_id in started] == [False, True, False]


def test_a_fit_rehearses_on_data_that_it_accepts(monkeypatch):
    models, fit = [], fdd_core.fit
    monkeypatch.setattr(fdd_core, "fit", lambda data: models.append(fit(data)) or models[0])
    fitting.rehearse()
    assert models[0].is_batch
