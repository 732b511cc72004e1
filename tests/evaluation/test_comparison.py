import numpy as np
import pandas as pd
import plants
import pytest
from fdd_app.cli import main

import fdd_core
from fdd_core.data.dataset import Dataset
from fdd_core.evaluation.cases import Case, Mark, cases_of
from fdd_core.evaluation.comparison import compare
from fdd_core.evaluation.metrics import judge
from fdd_core.evaluation.planning import unseen_parts
from fdd_core.parallel import cluster


def timed(frame, freq="10s"):
    return Dataset(frame.assign(time=pd.date_range("2025", periods=len(frame), freq=freq)))


@pytest.fixture(scope="module")
def model():
    return fdd_core.fit(timed(plants.continuous(600)), "pca")


@pytest.fixture
def calm():
    """The plant at the middle of its normal range, so that only what a test adds is over the limit."""
    return pd.DataFrame(np.random.default_rng(0).normal([50, 5, 60, 10, 30, 100], 0.01, (100, 6)), columns=plants.TAGS)


def test_every_figure_of_a_known_run(model, calm):
    run = plants.with_step(plants.with_step(calm, "heat", 20, 10, 14), "flow", 20, 60, 90)
    outcome, *_ = judge(model, Case("run", timed(run), onset=50, causes=("flow",)))
    assert (outcome.normal_samples, outcome.false_samples, outcome.false_alarms) == (50, 4, 1)
    assert (outcome.result, outcome.faulty_samples, outcome.missed_samples) == ("Caught", 50, 20)
    assert (outcome.delay_samples, outcome.delay_seconds, outcome.blamed, outcome.cause_rank) == (12, 120, "flow", 1)
    assert judge(model, Case("run", timed(run), onset=50, causes=("level",)))[0].cause_rank > 1


@pytest.mark.parametrize("end", [70, 100])
def test_an_alarm_that_stood_before_the_fault_earns_nothing(model, calm, end):
    outcome, *_ = judge(model, Case("run", timed(plants.with_step(calm, "heat", 20, 10, end)), onset=50))
    assert (outcome.result, outcome.delay_samples, outcome.false_alarms) == ("Already in alarm", None, 1)


def test_data_at_another_rate_keeps_its_onset(model, calm):
    outcome, *_ = judge(model, Case("run", timed(plants.with_step(calm, "heat", 20, 60), "5s"), onset=60))
    assert (outcome.normal_samples, outcome.false_samples, outcome.delay_seconds) == (30, 0, 20)


def test_training_rows_are_cut_out_of_a_longer_export(model):
    export = pd.concat([plants.continuous(310, seed=1), plants.continuous(600), plants.continuous(400, seed=2)])
    parts, trained = unseen_parts(Case("export", timed(export.reset_index(drop=True)), onset=1200), {"m": model})
    assert trained == ["m"] and [part.onset is None for part in parts] == [True, False]
    assert 240 < len(parts[0]) <= 310 and 330 < len(parts[1]) <= 400
    assert len(parts[1]) - parts[1].onset == 110


def test_training_batches_are_left_out_for_all_models_even_when_renamed():
    frame = plants.batches(9)
    names = list(frame["batch"].unique())
    models = {
        "early": fdd_core.fit(frame, "pca", batches=names[:6]),
        "late": fdd_core.fit(frame, "pca", batches=names[1:7]),
    }
    cases = cases_of(Dataset(frame[frame.columns[::-1]].assign(batch="new " + frame["batch"])), "file")
    comparison = compare(models, cases)
    assert list(comparison.tests["test"]) == ["new 0-7", "new 0-8"]
    assert comparison.left_out["new 0-0"] == ["early"] and len(comparison.left_out) == 7
    with pytest.raises(fdd_core.InputError, match="All of the test data was used to train early, late"):
        compare(models, cases[:7])


@pytest.fixture(scope="module")
def comparison(model):
    blind = fdd_core.fit(plants.continuous(600), "pca", tags=plants.TAGS[:3])
    cases = cases_of(Dataset(plants.continuous(500, seed=3), {"heat": "K"}), "new")
    return compare({"blind": blind, "full": model}, cases, add=["step", "stuck"], size=6)


def test_added_faults_cover_every_tag_and_count_no_normal_sample_twice(comparison):
    assert comparison.tests["kind"].value_counts().to_dict() == {"step": 6, "stuck": 6, "normal": 1}
    assert comparison.outcomes.groupby("model")["normal_samples"].sum().tolist() == [500, 500]
    steps = comparison.by_kind.set_index(["kind", "model"]).loc["step"]
    assert steps.loc["full", "missed_share"] < 0.02 and steps.loc["full", "cause_first"] == 1
    assert steps.loc["blind", "missed_share"] == pytest.approx(0.5, abs=0.03)
    assert comparison.advice.startswith("full did best")


def test_a_little_over_the_smallest_bias_is_caught_and_a_third_of_it_is_not(model, comparison):
    bias = comparison.biases.set_index(["model", "tag"]).loc["full", "heat"]

    def caught(size):
        runs = [plants.with_step(plants.continuous(40, seed), "heat", size, 20) for seed in range(10, 40)]
        return np.mean([model.score(run)["alarm"].any() for run in runs])

    assert bias["unit"] == "K"
    assert caught(1.3 * bias["smallest_bias"]) > 0.8 and caught(bias["smallest_bias"] / 3) < 0.3


def test_a_noisy_model_is_not_advised(model):
    shifted = Dataset(plants.with_step(plants.continuous(200, seed=3), "heat", 5, 0))
    cases = cases_of(shifted, "run", {"run": Mark("150")})
    assert compare({"m": model}, cases).advice.startswith("No model is quiet enough")


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"add": ["spike"]}, "'spike'"), ({"size": np.nan}, "size"), ({"add": ["step"], "add_to": ["x"]}, "added to x")],
)
def test_faults_that_cannot_be_added(model, calm, options, cause):
    with pytest.raises(fdd_core.InputError, match=cause):
        compare({"m": model}, cases_of(Dataset(calm), "run"), **options)


def test_a_missing_tag_is_named(model, calm):
    with pytest.raises(fdd_core.InputError, match="run lacks tags that m needs: flow"):
        compare({"m": model}, cases_of(Dataset(calm.drop(columns="flow")), "run"))


def test_the_command(model, calm, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("=m.fdd")
    plants.with_step(calm, "flow", 20, 60).to_csv("bad.csv", index=False)
    command = ["evaluate", "=m.fdd", "--data", "bad.csv", "--out", "result", "--faulty"]
    assert main([*command, "bad.csv", "61", "flow"]) == 0
    assert "2 samples" in capsys.readouterr().out
    summary = pd.read_csv("result/summary.csv").iloc[0]
    assert (summary["model"], summary["delay_samples"], summary["cause_rank"]) == ("'=m.fdd", 2, 1)
    assert main([*command, "other.csv"]) == 2
    assert "no batch or continuous file 'other.csv'" in capsys.readouterr().err
    assert main(["evaluate", "=m.fdd", "--data", "result/tests.csv", "--out", "result"]) == 2
    assert "would be lost" in capsys.readouterr().err


def test_a_dask_cluster_gives_the_same_result(model):
    distributed = pytest.importorskip("distributed")
    cases = cases_of(Dataset(plants.continuous(120, seed=3)), "new")
    here = compare({"m": model}, cases, add=["ramp"])
    workers = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**workers) as local, cluster(local.scheduler_address):
        there = compare({"m": model}, cases, add=["ramp"])
        assert local.scheduler.n_tasks > 0
    for name, table in here.tables.items():
        pd.testing.assert_frame_equal(there.tables[name], table)
