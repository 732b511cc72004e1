import numpy as np
import pandas as pd
import pytest

import fdd_core
from fdd_core.data.dataset import Dataset
from fdd_core.workbench.backtest import PastRun, backtest
from fdd_core.workbench.health import Health
from fdd_core.workbench.score_map import ScoreMap


def noise(rows, seed):
    return pd.DataFrame(np.random.default_rng(seed).standard_normal((rows, 4)), columns=list("abcd"))


def test_the_ellipse_holds_95_per_cent_and_not_an_odd_batch():
    random = np.random.default_rng(0)
    profiles = (random.standard_normal((600, 2)) * [3, 1]) @ np.linalg.qr(random.standard_normal((12, 2)))[0].T
    profiles[0] *= 10 / np.linalg.norm(profiles[0]) * 2
    found = ScoreMap.of(profiles, np.arange(600) > 0)
    distance = ((np.array(found.scores) / found.radii) ** 2).sum(axis=1)
    assert np.mean(distance[1:] < 1) == pytest.approx(0.95, abs=0.02) and distance[0] > 4
    assert found.shares == pytest.approx([0.9, 0.1], abs=0.02)


@pytest.mark.parametrize(
    ("severities", "state"),
    [
        ([3, 3, 3, 3], "unknown"),
        ([0.2] * 18 + [1.5, 1.2], "sound"),
        ([0.2] * 17 + [1.5] * 3, "drifted"),
        ([1.5, 0.2, 0.3, 0.1] * 5, "drifted"),
        ([1.5] * 30 + [0.2] * 20, "sound"),
    ],
)
def test_health(severities, state):
    assert Health.of(severities, 0.99).state == state


def test_a_back_test_tells_gained_lost_and_kept():
    old, new = (fdd_core.fit(noise(600, 0), "pca", tags=list(tags), confidence=0.999) for tags in ("abc", "bcd"))
    history = noise(300, 1) / 2
    for tag, first in (("a", 40), ("b", 120), ("d", 200)):
        history.loc[first : first + 20, tag] += 15
    runs = [PastRun("u", "faulty", Dataset(history)), PastRun("u", "lacks d", Dataset(history[list("abc")]))]
    faulty, lacking = backtest([old, new], runs)
    assert [(c.change, c.row, c.sentence[0]) for c in faulty.changes] == [
        ("lost", 42, "a"),
        ("kept", 122, "b"),
        ("gained", 202, "d"),
    ]
    assert not faulty.trained_on and "lacks tags" in lacking.problem
