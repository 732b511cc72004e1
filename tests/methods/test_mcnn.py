import numpy as np
import pandas as pd
import plants
import pytest
from maths import central_differences, correlated, fitted, rows_of, training_of

import fdd_core
from fdd_core.evaluation.standins import curved_quality
from fdd_core.methods.correlation_network import Network, correlation
from fdd_core.methods.mcnn import Mcnn


@pytest.fixture(params=["complete", "sparse"])
def problem(request):
    x = correlated(30)
    y = x[:, 4:].copy()
    if request.param == "sparse":
        y[::3, 0], y[1::4, 1] = np.nan, np.nan
    return x[:, :4].copy(), y


def test_rho_is_the_correlation_with_the_best_linear_fit():
    x = correlated(50)
    features, y = x[:, :4], x[:, 4:5]
    best = np.corrcoef(y[:, 0], features @ np.linalg.lstsq(features, y[:, 0])[0])[0, 1]
    mixed = features @ np.random.default_rng(0).normal(size=(4, 4)) + 3
    assert correlation(features, y, ridge=0)[0] == pytest.approx(best)
    assert correlation(mixed, -40 * y, ridge=0)[0] == pytest.approx(best)


def test_the_gradient_of_rho(problem):
    features, y = problem
    gradient = correlation(features, y)[1]
    assert gradient == pytest.approx(central_differences(lambda: correlation(features, y)[0], features), abs=1e-8)
    assert gradient.sum(axis=0) == pytest.approx(0, abs=1e-12)


def test_the_gradients_of_the_weights(problem):
    (z, y), random = problem, np.random.default_rng(0)
    network = Network(
        [random.normal(size=s) for s in [(4, 5), (5, 3), (3, 2)]], [random.normal(size=n) for n in (5, 3, 2)]
    )

    def loss():
        return -correlation(network.features(z), y)[0] + 0.05 * sum((weights**2).sum() for weights in network.weights)

    for gradient, array in zip(network.loss_gradients(z, y, 0.1), network.weights + network.biases, strict=True):
        assert gradient == pytest.approx(central_differences(loss, array), abs=1e-7)


def test_t2_of_quality_has_its_mean_and_is_shared_out_in_full():
    x = correlated(120, 8)
    z, method = x[:, :6], fitted(Mcnn, training_of(x[:, :6], x[:, 6:]), weight_decay=0.01)
    scores, origin = method.score(rows_of(z), {}), method.score(rows_of(np.zeros((1, 6))), {})
    t2 = scores.statistics["T2_quality"]
    assert t2.mean() == pytest.approx(2 * 119 / 120)
    assert scores.explain("T2_quality").sum(axis=1) == pytest.approx(t2 - origin.statistics["T2_quality"], abs=1e-6)


@pytest.fixture(scope="module")
def model():
    return fdd_core.fit(curved_quality(500), "mcnn", quality=["Quality"])


def test_a_curved_quality_is_predicted(model):
    new = curved_quality(1000, seed=1)
    assert model.score(new.drop(columns="Quality"))["predicted Quality"].corr(new["Quality"]) > 0.9
    assert model.summary["held_out_correlation"]["Quality"] > 0.9


def test_an_alarm_says_whether_quality_is_affected(model):
    new = curved_quality(60, seed=2)
    verdicts = {"Sensor 2": "It affects product quality", "Sensor 3": "It may affect", "Sensor 6": "It does not appear"}
    for tag, words in verdicts.items():
        replay = model.replay(plants.with_step(new, tag, 3, 0))
        sentences = [replay.diagnose(row).sentence for row in range(60)]
        assert np.mean([words in sentence and tag in sentence for sentence in sentences]) > 0.5


def test_a_tag_with_a_u_shaped_effect_is_seldom_called_harmless(model):
    replay = model.replay(plants.with_step(curved_quality(100, seed=2), "Sensor 1", 3, 0))
    assert np.mean(["does not appear" in replay.diagnose(row).sentence for row in range(100)]) < 0.4


def test_backpropagation_names_the_input_that_moved_quality(model):
    faulty = plants.with_step(curved_quality(200, seed=2), "Sensor 2", 3, 0)
    scores = model.score(faulty)
    blamed = model.contributions(faulty, "T2_quality")[scores["T2_quality"] > scores["T2_quality_limit"]]
    assert len(blamed) > 40 and (blamed.idxmax(axis=1) == "Sensor 2").mean() > 0.9


def test_a_quality_that_cannot_be_predicted_is_called_unknown():
    frame = plants.continuous(150).assign(luck=np.random.default_rng(1).normal(size=150))
    model = fdd_core.fit(frame, "mcnn", quality=["luck"], weight_decay=0.1, unrelated_from="features")
    assert model.summary["weak_qualities"] == ["luck"]
    assert "Effect on quality unknown" in model.replay(plants.with_step(frame, "heat", 500, 0)).diagnose(9).sentence


def test_sparse_lab_samples_are_enough():
    frame, new = plants.continuous(400), plants.continuous(200, seed=1)
    lab = (frame["heat"] - frame["flow"]).where(frame.index % 10 == 0)
    model = fdd_core.fit(frame.assign(lab=lab), "mcnn", quality=["lab"], weight_decay=0.01)
    assert (model.score(new)["predicted lab"] - new["heat"] + new["flow"]).std() < 0.3 * lab.std()


def test_a_table_with_a_row_per_batch():
    frame = plants.batches(12)
    offset = pd.Series(np.random.default_rng(0).normal(size=12), frame["batch"].unique())
    frame["torque"] += 3 * frame["batch"].map(offset)
    results = offset.rename("strength").rename_axis("batch").reset_index()
    model = fdd_core.fit(frame, "mcnn", quality=results, weight_decay=0.1, alignment="clock")
    assert model.summary["held_out_correlation"]["strength"] > 0.6


def test_too_few_lab_results_are_refused():
    frame = plants.continuous(100).assign(lab=np.repeat([1.0, 2.0], 50))
    with pytest.raises(fdd_core.InputError, match="'lab' has fewer than 5 different results"):
        fdd_core.fit(frame, "mcnn", quality=["lab"])
