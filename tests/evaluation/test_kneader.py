import orjson
import pandas as pd
import pytest

from fdd_core import InputError
from fdd_core.evaluation import kneader


def test_batches_are_seeded_and_of_uneven_length():
    data = kneader.simulate(8)
    lengths = data.frame.groupby("batch").size()
    assert len(data.tags) == 10 and data.period == 10 and set(data.units) == set(data.tags)
    assert lengths.between(360, 528).all() and lengths.nunique() > 5
    assert data.frame.equals(kneader.simulate(8).frame)
    assert not data.frame[:100].equals(kneader.simulate(1, seed=1).frame[:100])


@pytest.mark.parametrize(
    ("fault", "tag", "change"),
    [
        ("F1", kneader.SPEED, 1.5),
        ("F2", kneader.SPEED, 2.0),
        ("F3", kneader.JACKET, 2.0),
        ("F4", kneader.CHARGE, -24),
        ("F5", kneader.CURRENT, 4.3),
    ],
)
def test_a_fault_has_its_size_twenty_minutes_on_and_none_before(fault, tag, change):
    normal, faulty = kneader.simulate(1).frame, kneader.simulate(1, fault=fault, minute=30).frame
    pd.testing.assert_frame_equal(normal[:180], faulty[:180])
    assert faulty[tag][300] - normal[tag][300] == pytest.approx(change, rel=0.15)


def test_warm_jacket_water_opens_the_valve():
    normal, faulty = kneader.simulate(1).frame, kneader.simulate(1, fault="F3").frame
    assert faulty[kneader.VALVE][350] > normal[kneader.VALVE][350] + 5


def test_a_restored_kneader_carries_on_exactly():
    first = kneader.Kneader(seed=3)
    for _ in range(100):
        first.step()
    first.start_fault("F2")
    second = kneader.Kneader.restore(orjson.loads(orjson.dumps(first.state())))
    assert [first.step() for _ in range(600)] == [second.step() for _ in range(600)]
    assert first.fault is None


def test_an_unknown_fault_is_refused():
    with pytest.raises(InputError, match="F1, F2"):
        kneader.Kneader().start_fault("F9")
