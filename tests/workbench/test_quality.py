import numpy as np
import pandas as pd
import pytest

import fdd_core
from fdd_core import InputError
from fdd_core.workbench.quality import EndQuality, Specification
from fdd_core.workbench.runs import runs_in

LENGTH, NOISE = 60, 0.2


def plant(count, seed):
    """`early` is settled by the first sample and `late` only in the last third; `lottery` has no cause in the data."""
    random, frames, results = np.random.default_rng(seed), [], []
    for number in range(count):
        feed, heat = random.standard_normal(2)
        frame = pd.DataFrame(0.3 * random.standard_normal((LENGTH, 4)), columns=["feed", "heat", "c", "d"])
        frame["feed"] += feed
        frame.loc[40:, "heat"] += heat
        frames.append(frame.assign(batch=f"B{number}"))
        noise = NOISE * random.standard_normal(3)
        results.append((f"B{number}", 50 + feed + noise[0], heat + noise[1], feed + heat + noise[2], random.normal()))
    return pd.concat(frames, ignore_index=True), pd.DataFrame(
        results, columns=["Lot", "early", "late", "both", "lottery"]
    )


@pytest.fixture(scope="module")
def fitted():
    data, results = plant(50, 0)
    model = fdd_core.fit(data, "pca")
    return model, EndQuality.fit(model, data, results)


@pytest.fixture(scope="module")
def unseen(fitted):
    (model, predictor), (data, results) = fitted, plant(100, 1)
    predicted = [predictor.predict(model.replay(run), finished=True) for _, run in runs_in(data)]
    return {name: np.array([tables[name] for tables in predicted]) for name in predictor.qualities}, results


def test_the_error_is_near_the_lab_noise_and_the_intervals_cover(unseen):
    predicted, results = unseen
    covered = []
    for name in ("early", "late", "both"):
        middle, low, high = predicted[name][:, -1].T
        assert np.sqrt(np.mean((middle - results[name]) ** 2)) < 1.6 * NOISE
        covered += list(results[name].between(low, high))
    assert 0.84 <= np.mean(covered) <= 0.97


def test_there_is_no_prediction_without_skill(unseen):
    predicted, _ = unseen
    assert np.isnan(predicted["lottery"]).all()
    assert np.isnan(predicted["late"][:, :40]).all() and np.isfinite(predicted["late"][:, 50:]).all()


def test_the_interval_narrows_when_the_batch_tells_more(unseen):
    width = np.diff(unseen[0]["both"][:, :, 1:]).mean(axis=0)
    assert width[-1] < 0.5 * width[30]


def test_a_running_batch_gets_the_numbers_that_its_replay_will(fitted):
    (model, predictor), (data, _) = fitted, plant(1, 2)
    whole = predictor.predict(model.replay(data))["both"]
    for rows in (1, 17, 45):
        pd.testing.assert_frame_equal(predictor.predict(model.replay(data[:rows]))["both"], whole[:rows])


def test_a_saved_predictor_predicts_the_same(fitted, tmp_path):
    model, predictor = fitted
    predictor.save(tmp_path / "quality.fdd")
    replay = model.replay(plant(1, 2)[0])
    again = EndQuality.load(tmp_path / "quality.fdd")
    pd.testing.assert_frame_equal(again.predict(replay)["early"], predictor.predict(replay)["early"])


def test_refusals_name_the_cause(fitted):
    (model, predictor), (data, results) = fitted, plant(12, 3)
    with pytest.raises(InputError, match="0 of the batches have a result.*xB0"):
        EndQuality.fit(model, data, results.assign(Lot="x" + results["Lot"]))
    with pytest.raises(InputError, match="no batch column"):
        EndQuality.fit(model, data, results.drop(columns="Lot"))
    with pytest.raises(InputError, match="another model"):
        predictor.predict(fdd_core.fit(data, "pca").replay(data[:LENGTH]))


def test_an_interval_against_the_specification():
    judge = Specification(1, 5).judge
    assert [judge(2, 4), judge(4, 6), judge(6, 7), judge(0, 9)] == ["within", "across", "outside", "across"]
    assert Specification(high=0).judge(-9, -1) == "within" and Specification().judge(0, 1) is None
