"""The checks that every registered method passes, on batches and on continuous data."""

import json

import numpy as np
import pandas as pd
import plants
import pytest

import fdd_core
from fdd_core.methods import METHODS

CASES = [
    (name, kind)
    for name, method in METHODS.items()
    for kind in ("batches", "continuous")
    if kind == "batches" or not method.needs_batches
]


def fitted(name, kind):
    frame = plants.batches(6) if kind == "batches" else plants.continuous(250)
    if not METHODS[name].needs_quality:
        return fdd_core.fit(frame, name)
    return fdd_core.fit(frame.assign(purity=frame["speed"] - frame["flow"] / 20), name, quality=["purity"])


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def model(case):
    return fitted(*case)


@pytest.fixture(scope="module")
def new(case):
    """Unseen data with gaps, an empty row and a fault. Its second batch outlasts all that trained."""
    random = np.random.default_rng(5)
    if case[1] == "batches":
        frame = pd.concat([plants.batch("a", random), plants.batch("b", random, 90)], ignore_index=True)
    else:
        frame = plants.continuous(120, seed=5)
    frame = plants.with_step(frame, "speed", 15, 25, 45)
    frame[plants.TAGS] = frame[plants.TAGS].mask(random.random((len(frame), 6)) < 0.03)
    frame.loc[70, plants.TAGS] = np.nan
    return frame


def assert_same(one, other):
    pd.testing.assert_frame_equal(one, other, check_dtype=False, rtol=1e-7, atol=1e-9)


def test_streaming_equals_replay_even_when_restored_midway(model, new):
    stream, rows, blame = model.stream(), [], []
    for number, sample in enumerate(new.to_dict("records")):
        if number % 17 == 0:
            stream = model.stream(state=stream.state())
        rows.append(stream.push(sample))
        blame.append({suspect.tag: suspect.contribution for suspect in stream.diagnose().suspects})
    assert_same(pd.DataFrame(rows), model.score(new))
    assert_same(pd.DataFrame(blame)[model.tags], model.contributions(new))


def test_later_rows_never_change_earlier_scores(model, new):
    assert_same(model.score(new[:33]), model.score(new)[:33])
    assert_same(model.contributions(new[:33]), model.contributions(new)[:33])


def test_scoring_changes_neither_the_model_nor_the_data(model, new, tmp_path):
    model.save(tmp_path / "before.fdd")
    original = new.copy()
    model.score(new), model.contributions(new), model.score_batches(new)
    model.save(tmp_path / "after.fdd")
    assert fdd_core.load(tmp_path / "before.fdd").id == fdd_core.load(tmp_path / "after.fdd").id
    pd.testing.assert_frame_equal(new, original)


def test_column_order_and_extra_columns_are_irrelevant(model, new):
    pd.testing.assert_frame_equal(model.score(new[new.columns[::-1]].assign(spare=1.0)), model.score(new))


def test_save_and_load_are_exact(model, new, tmp_path):
    model.save(tmp_path / "model.fdd")
    loaded = fdd_core.load(tmp_path / "model.fdd")
    pd.testing.assert_frame_equal(loaded.score(new), model.score(new), check_exact=True)
    pd.testing.assert_frame_equal(loaded.score_batches(new), model.score_batches(new), check_exact=True)
    assert loaded.summary == json.loads(json.dumps(model.summary, allow_nan=False))


def test_the_same_seed_gives_the_same_model(model, case):
    assert fitted(*case).id == model.id


def test_additive_contributions_add_up(model, new):
    scores = model.score(new)
    for view in model.views:
        blame = model.contributions(new, view.name)
        assert np.isfinite(blame.to_numpy()).all()
        if view.adds_up_to:
            rest = scores[view.adds_up_to] - blame.sum(axis=1)
            assert np.ptp(rest) < 1e-4 * scores[view.adds_up_to].abs().max()


def test_a_large_fault_alarms_and_is_blamed_on_its_tag(model, new):
    scores = model.score(new)
    assert scores["alarm"][30:45].any()
    assert model.contributions(new)[27:45].mean().idxmax() == "speed"


def test_severity_is_one_at_the_limit_and_keeps_rising(model, new):
    scores = model.score(new).drop(index=70)
    over = [scores[s.name] > scores[f"{s.name}_limit"] for s in model.statistics if s.alarms]
    assert (np.any(over, axis=0) == (scores["severity"] > 1)).all()
    huge, huger = (model.score(plants.with_step(new, "speed", size, 25))["severity"][26:30] for size in (1e3, 1e6))
    assert np.isfinite(huger).all()
    assert huger.mean() > huge.mean() > 1


def test_a_row_without_readings_never_looks_healthy(model, new):
    row = model.score(new).loc[70]
    assert np.isnan(row["severity"])
    assert row["data_alert"]


def test_an_alarm_clears_once_its_sensor_is_out_of_service(case, model):
    frame = plants.batch("a", np.random.default_rng(6), 62) if case[1] == "batches" else plants.continuous(62, seed=6)
    samples, stream = plants.with_step(frame, "speed", 15, 15).to_dict("records"), model.stream()
    assert [stream.push(sample) for sample in samples[:22]][-1]["alarm"]
    stream.out_of_service = {"speed"}
    assert not [stream.push(sample) for sample in samples[22:58]][-1]["alarm"]
