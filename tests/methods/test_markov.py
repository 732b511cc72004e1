import numpy as np
import pytest

import fdd_core
from fdd_core.evaluation import standins
from fdd_core.model.markov import GAP, LONGEST_HOLD, MarkovChain

PATTERN = np.tile([0.0, 0.0, 1.0, 1.0], 125)[:, None]
either_filling = pytest.mark.parametrize("seed", [None, 0], ids=["expected", "random"])


def wandering(columns, memory, seed=0):
    random = np.random.default_rng(seed)
    return np.column_stack([standins.wandering(500, memory, random) for _ in range(columns)])


@either_filling
def test_probabilities_sum_to_one(seed):
    assert MarkovChain.fit([wandering(3, 0.9)], seed).probabilities.sum(axis=-1) == pytest.approx(1)


@either_filling
def test_filling_keeps_readings_leaves_no_gap_and_never_looks_ahead(seed):
    chain, z = MarkovChain.fit([wandering(3, 0.9)], seed), 2 * wandering(3, 0.9, seed=1)
    z[np.random.default_rng(0).random(z.shape) < 0.3] = np.nan
    z[0], z[100:140, 1], z[99, 1] = np.nan, np.nan, 50
    filled, state = chain.fill(z, {}), {}
    assert np.isfinite(filled).all() and (filled == z)[~np.isnan(z)].all()
    assert (np.vstack([chain.fill(row[None], state) for row in z]) == filled).all()


@either_filling
def test_a_pattern_of_two_steps_memory_is_continued(seed):
    z = PATTERN[:60].copy()
    z[[10, 15, 20, 25, 30, 31, 32]] = np.nan
    assert np.abs(MarkovChain.fit([PATTERN], seed).fill(z, {}) - PATTERN[:60]).max() <= 1 / 14


def test_nothing_is_counted_across_a_gap_or_between_runs():
    runs = [np.array([[0.0], [1], [np.nan], [2], [3], [4]]), np.array([[5.0], [6]])]
    counts = MarkovChain.fit(runs).counts[0]
    assert (counts.sum(), counts[:, :GAP].sum(), counts[:GAP, :GAP].sum()) == (7, 4, 1)


def test_a_value_out_of_range_is_held_but_not_through_an_outage():
    filled = MarkovChain.fit([wandering(1, 0.9)]).fill(np.r_[9, [np.nan] * 80][:, None], {})[:, 0]
    assert (filled[: LONGEST_HOLD + 1] == 9).all() and abs(filled[-1]) < 1


def test_a_constant_is_filled_with_itself():
    assert MarkovChain.fit([np.full((50, 1), 7.0)]).fill(np.full((3, 1), np.nan), {}) == pytest.approx(7)


@pytest.mark.parametrize(("memory", "low", "high"), [(0, 0, 0.05), (0.9, 1, 1)])
def test_memory_is_found_only_where_there_is_some(memory, low, high):
    tests = MarkovChain.fit([wandering(100, memory)]).describe()["markov_test"]
    assert low <= np.mean([test["has_memory"] for test in tests]) <= high


def test_any_method_can_use_it():
    model = fdd_core.fit(standins.boiler(500), "pca", filling="markov")
    whole = standins.boiler(300, seed=1)
    replay = model.replay(standins.with_gaps(whole, 0.1))
    errors = ((replay.values - whole) / whole.std()).to_numpy()[replay.filled]
    assert len(errors) > 200 and np.sqrt(np.mean(errors**2)) < 0.65
    assert [test["has_memory"] for test in model.summary["markov_test"]] == [True] * 8
