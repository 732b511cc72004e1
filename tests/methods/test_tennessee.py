"""Each method's figures on the Tennessee Eastman runs."""

import runpy
from pathlib import Path

import pytest

EXPERIMENT = Path(__file__).resolve().parents[2] / "benchmarks" / "experiments" / "tennessee.py"


@pytest.fixture(scope="module")
def plant(shared):
    return runpy.run_path(str(EXPERIMENT))["Tennessee"](shared / "data" / "tennessee")


@pytest.mark.parametrize(
    ("method", "least"), [("gbrbm", 0.9), ("gpnmf", 0.74), ("mcnn", 0.88), ("hcns", 0.88), ("cni-pls", 0.88)]
)
def test_false_alarms_and_detection(plant, method, least):
    false, detected = plant.rates(plant.fit(method))
    assert false <= 0.03 and detected >= least
