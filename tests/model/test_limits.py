import numpy as np
import plants
import pytest
from scipy import stats

import fdd_core
from fdd_core import AlarmPolicy
from fdd_core.methods.limits import chi2_limit, kernel_quantile, t2_limit
from fdd_core.methods.regression import complete
from fdd_core.model.calibration import new_run_quantile


def test_textbook_limits_match_their_distributions():
    assert t2_limit(3, 20, 0.99) == pytest.approx(3 * 399 / (20 * 17) * stats.f.ppf(0.99, 3, 17))
    assert chi2_limit(4.0, 8.0, 0.99) == pytest.approx(stats.chi2.ppf(0.99, 4))
    assert kernel_quantile(stats.norm.ppf(np.arange(1, 20000) / 20000), 0.99) == pytest.approx(2.326, abs=0.03)


def test_one_wild_run_does_not_set_the_limit_and_few_runs_widen_it():
    runs = list(np.random.default_rng(0).normal(size=(40, 500)))
    assert 2.33 < new_run_quantile(runs, 0.99) < 2.75 < new_run_quantile(runs[:5], 0.99)
    assert new_run_quantile([*runs[:9], runs[9] * 100], 0.99) < 1.2 * new_run_quantile(runs[:10], 0.99)


def test_a_lower_confidence_gives_more_samples_over_the_limit():
    train, new = plants.continuous(3000), plants.continuous(5000, seed=1)
    rates = [(fdd_core.fit(train, "pca", confidence=c).score(new)["severity"] > 1).mean() for c in (0.9, 0.99)]
    assert 0.05 < rates[0] < 0.1
    assert 0.002 < rates[1] < 0.01


def test_a_gap_takes_its_conditional_mean():
    covariance = np.array([[2.0, 0.8, 0.3], [0.8, 1.0, 0.5], [0.3, 0.5, 1.5]])
    samples = np.array([[np.nan, 2.0, np.nan], [1.0, 2.0, 3.0]])
    complete(samples, np.linalg.inv(covariance))
    np.testing.assert_allclose(samples, [[1.6, 2.0, 1.0], [1.0, 2.0, 3.0]])


def test_an_alarm_waits_to_rise_and_to_clear():
    severity = np.array([2, 2, 0, 2, 2, np.nan, 2, 0.9, 0.9, 0.9, 0, 0, 0])
    standing = AlarmPolicy(on_delay=3, off_delay=2, deadband=0.2).apply(severity, {})
    assert np.flatnonzero(standing).tolist() == [6, 7, 8, 9, 10]


def test_training_rows_are_recognised_under_another_name():
    train = plants.batches(6)
    model = fdd_core.fit(train)
    assert model.trained_on(train[train["batch"] == "0-3"].assign(batch="renamed"))
    assert not model.trained_on(plants.batches(1, seed=1))


def test_mpca_gives_the_published_dupont_answers(shared):
    data = fdd_core.read(shared / "data/dupont/data.csv.gz")
    model = fdd_core.fit(data, "mpca", components=2)
    assert model.summary["explained_variance"] == pytest.approx([0.383, 0.176], abs=5e-4)
    verdicts = model.score_batches(data).set_index("batch")
    assert verdicts["SPE"].idxmax() == "49"
    assert set(verdicts["T2"].nlargest(5).index) == {"50", "52", "53", "54", "55"}
    assert set(model.summary["odd_batches"]) == {"50", "51", "52", "53", "54", "55"}
    assert 57 <= model.score(data).query("batch == '49'")["SPE"].argmax() + 1 <= 63


@pytest.mark.parametrize("method", ["auto", "pca", "mpca", "nmi-wmpca", "gbrbm"])
def test_limits_from_ten_real_batches_hold(shared, method):
    data, rates = fdd_core.read(shared / "data/nylon/data.csv.gz"), []
    for seed in range(3):
        chosen = np.random.default_rng(seed).permutation(list(data.batch_rows()))[:10].tolist()
        scores = fdd_core.fit(data, method, batches=chosen).score(data)
        rates.append((scores["severity"][~scores["batch"].isin(chosen)] > 1).mean())
    assert np.mean(rates) < 0.03
