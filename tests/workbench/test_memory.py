import json

import numpy as np
import pandas as pd
import pytest

import fdd_core
from fdd_core.workbench.memory import Fingerprint, recall

TAGS = list("abcdef")
ONSET = 50


def plant(rows, seed, offset=0.0, gain=1.0):
    return offset + gain * pd.DataFrame(np.random.default_rng(seed).standard_normal((rows, len(TAGS))), columns=TAGS)


def faults(size, seed):
    random, count = np.random.default_rng(seed), 150
    return {
        "a high": ("a", np.full(count, size)),
        "a low": ("a", np.full(count, -size)),
        "a noisy": ("a", size * random.standard_normal(count)),
        "a swinging": ("a", size * np.sin(np.arange(count) / 4 + seed)),
        "b high": ("b", np.full(count, size)),
    }


def fingerprints(size, seed, offset=0.0, gain=1.0, tags=TAGS, last=199):
    model, found = fdd_core.fit(plant(600, seed, offset, gain)[tags], "pca"), {}
    for name, (tag, course) in faults(size, seed).items():
        frame = plant(200, seed + 1, offset, gain)
        frame.loc[ONSET:, tag] += gain * course
        found[name] = Fingerprint.of(model.replay(frame), ONSET + 2, last)
    return found


@pytest.fixture(scope="module")
def past():
    return fingerprints(8, seed=0)


def test_a_fault_is_known_at_another_size_in_another_mode(past):
    for name, new in fingerprints(20, seed=5, offset=300, gain=0.1).items():
        assert recall(new, past.items())[0].label == name


def test_a_young_fault_is_compared_with_the_start_of_the_old(past):
    assert recall(fingerprints(8, seed=5, last=ONSET + 5)["a low"], past.items())[0].label == "a low"


@pytest.mark.parametrize("unknown", ["a high", "a low", "b high"])
def test_an_unknown_fault_is_left_unnamed(past, unknown):
    others = [(name, old) for name, old in past.items() if name != unknown]
    assert recall(fingerprints(8, seed=5)[unknown], others) == []


def test_tags_match_by_name(past):
    new = fingerprints(8, seed=5, tags=["f", "b", "d", "a"])["b high"]
    assert [match.label for match in recall(new, past.items())] == ["b high"]
    assert Fingerprint(list("wxyz"), new.traits).likeness(past["b high"]) == 0


def test_a_stored_fingerprint_is_the_same(past):
    again = Fingerprint.from_plain(json.loads(json.dumps(past["a noisy"].to_plain())))
    assert again.likeness(past["a noisy"]) == pytest.approx(1, abs=1e-4)


def test_an_alarm_of_one_sample_has_a_fingerprint():
    replay = fdd_core.fit(plant(200, 0), "pca").replay(plant(1, 1).assign(a=30.0))
    assert np.isfinite(Fingerprint.of(replay, 0, 0).traits).all()
