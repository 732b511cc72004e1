import numpy as np
import pytest
from maths import correlated, fitted, rows_of, training_of

import fdd_core
from fdd_core.evaluation import kneader
from fdd_core.methods.information import normalised_mutual_information
from fdd_core.methods.mi_mpca import MiMpca
from fdd_core.methods.nmi_wmpca import NmiWmpca, fuse, paper_shares
from fdd_core.methods.pca import Pca


def test_information_sees_a_square_that_correlation_misses():
    x, other = np.random.default_rng(0).uniform(-1, 1, (2, 10_000))
    nmi = normalised_mutual_information(np.c_[x, x**2, other])
    assert (nmi == nmi.T).all() and nmi.min() >= 0 and nmi.max() <= 1
    assert abs(np.corrcoef(x, x**2)[0, 1]) < 0.03
    assert nmi[0, 1] > 0.55 and nmi[0, 2] < 0.01


def test_information_is_divided_by_the_log_of_the_bins():
    even, coin = np.arange(1600.0) % 16, np.arange(1600.0) % 2
    assert normalised_mutual_information(np.c_[even, coin]) == pytest.approx(np.array([[1, 0.25], [0.25, 0.25]]))


def test_with_equal_weights_every_model_is_plain_pca():
    training, new = training_of(correlated()), rows_of(correlated(20, seed=1))
    weighted = NmiWmpca.fit(training, {"weights": np.ones((6, 6)), "sizes": np.full(6, 3), "confidence": 0.99})
    plain = fitted(Pca, training, components=3).score(new, {}).statistics
    assert weighted.inner(new) == pytest.approx(np.c_[plain["T2"], plain["SPE"]].repeat(6, axis=1))


def test_fusion_is_at_its_limit_when_every_model_is():
    assert fuse(np.ones((1, 10)), 0.99)[0] == pytest.approx(0.01)


def test_fusion_saturates_and_survives_extremes():
    probability, _ = fuse(np.array([[1e300] + [0.5] * 9, [0.0] * 10]), 0.99)
    assert probability == pytest.approx([0.45, 0], abs=0.005)


def test_the_papers_shares():
    shares = paper_shares(np.array([[2, 0.5, 0], [1e6, 1, 0.5]]))
    assert shares == pytest.approx(np.array([[np.e, 0.25, 0], [1, 0, 0]]) / [[np.e + 0.25], [1]])


@pytest.fixture(scope="module")
def model():
    first_hours = kneader.simulate(10).frame.groupby("batch").head(360)
    return fdd_core.fit(first_hours, "nmi-wmpca")


@pytest.mark.parametrize("name", kneader.FAULTS)
def test_each_kneader_fault_stands_out_and_is_blamed(model, name):
    batch = kneader.simulate(1, fault=name, first_batch=11).frame[:360]
    normal = kneader.simulate(1, first_batch=11).frame[:360]
    assert model.score(batch)["SPE"][300:].median() > 2 * model.score(normal)["SPE"][300:].median()
    assert model.contributions(batch)[300:].mean().idxmax() in kneader.FAULTS[name].causes


def test_a_tag_that_is_the_same_in_every_batch_gets_no_model(model):
    assert model.summary["constant_tags"] == [kneader.CLOCK]
    assert np.shape(model.summary["nmi"]) == (9, 9)


def test_mi_mpca_measures_its_variances_on_the_data():
    z = correlated()
    method = fitted(MiMpca, training_of(z), components=3)
    assert method.score(rows_of(z), {}).statistics["T2"].mean() == pytest.approx(3 * 299 / 300)
    turned = method.axes.T @ method.nmi @ method.axes
    assert turned == pytest.approx(np.diag(np.sort(turned.diagonal())[::-1]), abs=1e-12)
