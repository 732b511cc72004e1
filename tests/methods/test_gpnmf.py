from itertools import islice

import numpy as np
import pytest
from maths import central_differences, correlated, fitted, rows_of, training_of

from fdd_core import InputError
from fdd_core.methods.gpnmf import Factorisation, Gpnmf


@pytest.mark.parametrize("seed", range(10))
def test_the_loss_never_rises_and_never_beats_pca(seed):
    z = correlated(25, seed=seed)
    steps = list(islice(Factorisation(z).steps(np.random.default_rng(seed).random((3, 25))), 100))
    losses, h = np.array([loss for loss, _ in steps]), steps[-1][1]
    assert (np.diff(losses) <= 1e-9).all() and losses[-1] < 0.9 * losses[0]
    assert all(each.min() >= 0 for _, each in steps)
    assert losses[-1] == pytest.approx(((z - h.T @ h @ z) ** 2).sum())
    assert losses[-1] >= (np.linalg.svd(z, compute_uv=False)[3:] ** 2).sum()


def test_the_gradient_matches_central_differences():
    problem, h = Factorisation(correlated(12)), np.random.default_rng(0).uniform(0.1, 0.4, (2, 12))
    _, up, down = problem.evaluate(h)
    assert 2 * (down - up) == pytest.approx(central_differences(lambda: problem.evaluate(h)[0], h), abs=1e-5)


def test_the_papers_plain_start_learns_nothing():
    *_, (_, h) = islice(Factorisation(correlated(30)).steps(np.eye(3, 30)), 50)
    assert np.count_nonzero(h) == 3


def test_the_residual_is_orthogonal_to_the_basis():
    z = correlated(100)
    method = fitted(Gpnmf, training_of(z), components=3, iterations=200)
    assert z @ method.spe_root @ method.basis == pytest.approx(0, abs=1e-8)
    assert method.score(rows_of(z), {}).statistics["T2"].mean() == pytest.approx(3 * 99 / 100)


def test_the_default_size_spans_all_the_causes():
    random = np.random.default_rng(0)
    causes = random.normal(size=(200, 3)).repeat(3, axis=1)
    z = causes - causes.mean(axis=0) + random.normal(0, 0.1, causes.shape)
    assert fitted(Gpnmf, training_of(z)).explained > 0.95


@pytest.mark.parametrize(
    ("tags", "components", "cause"), [(2, None, "3 tags"), (6, 1, "1 component"), (6, 6, "at most 5")]
)
def test_impossible_sizes_are_refused(tags, components, cause):
    with pytest.raises(InputError, match=cause):
        fitted(Gpnmf, training_of(correlated(tags=tags)), components=components)
