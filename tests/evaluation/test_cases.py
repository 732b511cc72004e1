import numpy as np
import pandas as pd
import pytest

from fdd_core import InputError
from fdd_core.data.dataset import Dataset
from fdd_core.evaluation.cases import Mark, cases_of
from fdd_core.evaluation.injection import Injection


def onset(start, freq="min", zone=None):
    times = pd.date_range("2025-03-03 23:30", periods=100, freq=freq, tz=zone)
    (case,) = cases_of(Dataset(pd.DataFrame({"time": times, "x": 0.0})), "run", {"run": Mark(start)})
    return case.onset


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(
    ("start", "row"),
    [("", 0), ("1", 0), ("Sample 41", 40), ("25 min", 25), ("1,5h", 90), ("23:45", 15), ("0:10", 40)]
    + [("2025-03-04 00:10", 40), ("2025-03-04T00:09:30", 40)],
)
def test_ways_to_say_when_a_fault_starts(start, row, zone):
    assert onset(start, zone=zone) == row


@pytest.mark.parametrize(
    ("start", "cause"),
    [(text, "cannot start at") for text in ("soon", "04/03/2025 00:10", "25:61", "9" * 30 + " d", "-5", "nat")]
    + [(text, "lies outside") for text in ("0", "101", "3 h", "12:00", "2025-03-03 20:00")],
)
def test_a_start_that_cannot_be_is_refused(start, cause):
    with pytest.raises(InputError, match=cause):
        onset(start)


def test_a_clock_time_that_comes_twice_is_refused():
    with pytest.raises(InputError, match="more than one day"):
        onset("12:00", freq="h")


def test_an_unknown_cause_is_refused():
    with pytest.raises(InputError, match="no tag 'y'"):
        cases_of(Dataset(pd.DataFrame({"x": [1.0]})), "run", {"run": Mark(causes=("y",))})


@pytest.mark.parametrize(
    ("kind", "after"), [("step", [5, np.nan, 7, 8]), ("ramp", [4, np.nan, 8, 10]), ("stuck", [2, np.nan, 2, 2])]
)
def test_added_faults(kind, after):
    frame = pd.DataFrame({"x": [1, 2, 3, np.nan, 5, 6], "y": 0.0})
    faulty = Injection(kind, "x", 2.0).apply(frame, 2)
    np.testing.assert_array_equal(faulty["x"], [1, 2, *after])
    assert frame["x"][5] == 6 and not faulty["y"].any()


def test_added_noise_has_its_size():
    faulty = Injection("noise", "x", -2.0).apply(pd.DataFrame({"x": np.zeros(4000)}), 2000)["x"]
    assert not faulty[:2000].any() and faulty[2000:].std() == pytest.approx(2, rel=0.05)
