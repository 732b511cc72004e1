import numpy as np
import pandas as pd
import pytest
from maths import central_differences, correlated, fitted, training_of

import fdd_core
from fdd_core.evaluation.standins import QUALITIES, SwissRoll
from fdd_core.methods.hcns import Hcns
from fdd_core.methods.layers import extract, high_order, low_order, objective
from fdd_core.methods.mode_choice import follow_in_order, follow_modes

MODE = np.repeat([0, 1, 2], [40, 25, 35])


@pytest.fixture
def sides():
    x = correlated(100, 7) ** 3
    return x[:, :5], x[:, 5:]


def test_the_gradient_of_the_objective(sides):
    vectors = np.random.default_rng(0).normal(size=7)
    value, gradient = objective(vectors, *sides, MODE)
    assert gradient == pytest.approx(
        central_differences(lambda: objective(vectors, *sides, MODE)[0], vectors), abs=1e-6
    )
    assert objective(vectors * np.repeat([7, 0.1], [5, 2]), *sides, MODE)[0] == pytest.approx(value)


def test_the_order_of_a_modes_rows_is_irrelevant(sides):
    random = np.random.default_rng(0)
    order, vectors = np.lexsort([random.random(100), MODE]), random.normal(size=7)
    shuffled = [side[order] for side in sides]
    assert objective(vectors, *shuffled, MODE)[0] == pytest.approx(objective(vectors, *sides, MODE)[0])
    assert abs(low_order(*shuffled, MODE, random) @ low_order(*sides, MODE, random)) == pytest.approx(1)


@pytest.mark.parametrize("weight", [low_order, high_order])
def test_a_layer_and_its_remainder_give_back_the_data(sides, weight):
    x = sides[0] - sides[0].mean(axis=0)
    layer, rest, _ = extract(x, sides[1], MODE, weight, 3, np.random.default_rng(0))
    scores = x @ layer.projection
    assert scores @ layer.loadings.T + rest == pytest.approx(x)
    assert x @ layer.remainder == pytest.approx(rest)
    assert np.corrcoef(scores.T) == pytest.approx(np.eye(3), abs=1e-9)


def test_the_first_common_score_is_the_shared_source():
    random, mode = np.random.default_rng(0), np.repeat([0, 1, 2], 400)
    shared, own = random.uniform(-1.7, 1.7, (1200, 1)), random.normal(size=(1200, 1))
    x = shared * random.normal(size=8) + own * random.normal(size=(3, 8))[mode] + random.normal(0, 0.1, (1200, 8))
    method = fitted(Hcns, training_of(x, random.normal(shared, 0.1), mode), common_high=1)
    for number in range(3):
        score = x[mode == number] / method.spreads[number] @ method.roots[number][0]
        assert abs(np.corrcoef(score[:, 0], shared[mode == number, 0])[0, 1]) > 0.99


def test_another_mode_takes_over_only_after_three_samples():
    first, second, neither = [0.5, 9], [9, 0.5], [9, 4]
    ratios = np.array([first, second, first, second, second, neither, second, second, second, first])
    current, judged = follow_modes(ratios, 3, {})
    assert current.tolist() == [0] * 8 + [1, 1]
    assert judged.tolist() == [0, 1, 0, 1, 1, 0, 1, 1, 1, 0]


def test_the_papers_rule_tries_only_the_next_mode():
    ratios = np.where(np.eye(3)[[0, 2, 1, 0]], 0.5, 9)
    assert follow_in_order(ratios, {})[0].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(("method", "labelled"), [("hcns", True), ("cni-pls", True), ("cni-pls", False)])
def test_modes_are_followed_in_any_order_and_a_change_is_no_fault(method, labelled):
    plant = SwissRoll()
    training, new = plant.run(200), plant.run(300, order=(2, 0, 1))
    model = fdd_core.fit(training if labelled else training.drop(columns="mode"), method, quality=QUALITIES)
    scores = model.score(new[model.tags])
    assert scores["mode"].nunique() == 3 and not scores["alarm"].any()
    assert scores["mode"].groupby(new["mode"]).value_counts().nlargest(3).sum() > 0.99 * len(new)
    assert not labelled or (scores["mode"] == new["mode"]).mean() > 0.99

    new.loc[450:, "Sensor 2"] += 1.5
    suspect, second, *_ = model.replay(new[model.tags]).diagnose(460).suspects
    assert second.deviation == pytest.approx(second.value - second.expected)
    assert (suspect.tag, suspect.deviation) == ("Sensor 2", pytest.approx(1.5, abs=0.3))


def test_a_mode_without_lab_results_is_named():
    training = SwissRoll().run(60)
    training.loc[training["mode"] == "Grade B", QUALITIES] = np.nan
    with pytest.raises(fdd_core.InputError, match="0 training rows in mode 'Grade B'"):
        fdd_core.fit(training, "hcns", quality=QUALITIES)


def test_layers_shrink_to_fit_few_tags():
    x = correlated(100, 7)
    assert sum(fitted(Hcns, training_of(x[:, :6], x[:, 6:])).describe()["layers"].values()) == 5
    with pytest.raises(fdd_core.InputError, match="needs more tags"):
        fitted(Hcns, training_of(x[:, :4], x[:, 6:]))


def test_one_wild_training_value_does_not_make_all_new_data_alarm():
    random = np.random.default_rng(0)
    causes = random.normal(size=(1600, 3))
    frame = pd.DataFrame(causes @ random.normal(size=(3, 8)) + random.normal(0, 0.2, (1600, 8))).add_prefix("tag ")
    training, new = frame[:600].assign(quality=causes[:600, 0]), frame[600:]
    training.loc[17, "tag 3"] += 20 * training["tag 3"].std()
    assert (fdd_core.fit(training, "hcns", ["quality"]).score(new)["severity"] > 1).mean() < 0.03
