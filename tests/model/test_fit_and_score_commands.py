import subprocess
import sys

import numpy as np
import pandas as pd
import plants
import pytest
from fdd_app.cli import main

import fdd_core


def test_the_commands_give_the_library_s_numbers(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plants.batches(6).to_csv("good.csv", index=False)
    new = plants.with_step(plants.batch("=1+1", np.random.default_rng(3)), "speed", 15, 30)
    new.to_csv("new.csv", index=False)
    assert main(["fit", "good.csv", "--method", "pca", "--components", "2", "--out", "m.fdd"]) == 0
    assert main(["score", "m.fdd", "new.csv", "--out", "scores.csv"]) == 0
    assert "1 alarms" in capsys.readouterr().out
    scores = pd.read_csv("scores.csv")
    np.testing.assert_allclose(scores["severity"], fdd_core.fit("good.csv", "pca", components=2).score(new)["severity"])
    assert set(scores["batch"]) == {"'=1+1"}
    assert main(["score", "m.fdd", "new.csv", "--by-batch", "--out", "verdicts.csv"]) == 0
    assert pd.read_csv("verdicts.csv")[["abnormal", "suspect"]].to_numpy().tolist() == [[True, "speed"]]


def test_refusals_exit_with_2_and_lose_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plants.batches(3).to_csv("few.csv", index=False)
    assert main(["fit", "few.csv", "--out", "m.fdd"]) == 2
    assert "at least 5" in capsys.readouterr().err
    assert main(["fit", "few.csv", "--out", "few.csv"]) == 2
    assert "would be lost" in capsys.readouterr().err
    assert main(["score", "absent.fdd", "few.csv", "--out", "scores.csv"]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["few.csv"]


def test_help_imports_nothing_heavy():
    code = "import sys; from fdd_app.cli import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "dash"} & set(loaded)


def test_a_dask_cluster_fits_the_same_model(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir(tmp_path)
    plants.batches(6).to_csv("good.csv", index=False)
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        assert main(["fit", "good.csv", "--out", "m.fdd", "--scheduler", local.scheduler_address]) == 0
        assert local.scheduler.n_tasks > 0
    assert fdd_core.load("m.fdd").id == fdd_core.fit("good.csv").id
