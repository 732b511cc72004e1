import json
import zipfile

import numpy as np
import pandas as pd
import plants
import pytest

import fdd_core
from fdd_core import InputError

GOOD = plants.batches(6)


@pytest.fixture(scope="module")
def model():
    return fdd_core.fit(GOOD)


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (plants.batches(4), {}, "at least 5 good batches"),
        (plants.continuous(20), {}, "at least 30 rows"),
        (GOOD, {"method": "magic"}, "no method 'magic'"),
        (GOOD, {"method": "pca", "components": 6}, "at most 5"),
        (GOOD, {"method": "mpca", "components": 5}, "6 batches"),
        (GOOD, {"method": "pca", "components": 1.5}, "whole number"),
        (GOOD, {"confidence": 99}, "up to 0.9999"),
        (GOOD, {"colour": "red"}, "no option 'colour'"),
        (GOOD, {"tags": ["heat", "smell"]}, "no tag smell"),
        (GOOD, {"batches": ["7"]}, "no batch 7"),
        (GOOD, {"method": "mcnn"}, "needs a quality"),
        (GOOD, {"method": "mcnn", "quality": ["purity"]}, "no quality column purity"),
        (GOOD.assign(purity=1.0), {"method": "mcnn", "quality": ["purity"]}, "does not vary"),
        (plants.continuous(), {"method": "mpca"}, "needs batches"),
        (plants.continuous() * 0 + 3, {}, "is constant"),
        (plants.continuous() * np.nan, {}, "values|empty"),
        (plants.with_step(GOOD, "flow", np.inf, 5, 6), {}, "flow"),
        (pd.concat([GOOD, GOOD["flow"]], axis=1), {}, "flow"),
    ],
)
def test_a_fit_is_refused_with_its_cause(frame, options, words):
    with pytest.raises(InputError, match=words):
        fdd_core.fit(frame, **options)


def test_scoring_names_what_is_missing(model):
    with pytest.raises(InputError, match="lacks tags.*flow"):
        model.score(GOOD.drop(columns="flow"))
    with pytest.raises(InputError):
        model.score(GOOD[:0])
    with pytest.raises(InputError, match="Choose one of cause"):
        model.contributions(GOOD, "Q")


def test_tags_match_whatever_their_case(model):
    pd.testing.assert_frame_equal(model.score(GOOD.rename(columns=str.upper)), model.score(GOOD))


def test_a_stream_takes_bad_readings_as_gaps_unless_the_tag_is_out_of_service(model):
    stream, sample = model.stream(), GOOD.iloc[0].to_dict()
    row = stream.push(sample | {"heat": "I/O Timeout", "flow": float("inf"), "level": None})
    assert (row["gaps"], row["data_alert"]) == (3, True)
    assert stream.data_alerts() == dict.fromkeys(["heat", "level", "flow"], ("missing", 1))
    stream.out_of_service = {"speed"}
    row = stream.push(GOOD.iloc[1].to_dict() | {"speed": 1e6})
    assert row["severity"] < 1
    assert not row["data_alert"]


def test_a_state_fits_only_its_own_model(model):
    with pytest.raises(InputError, match="another model"):
        fdd_core.fit(GOOD, "pca").stream(state=model.stream().state())


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_damaged_and_newer_model_files_are_refused(model, tmp_path):
    path = tmp_path / "model.fdd"
    model.save(path)
    whole = path.read_bytes()
    for content in (b"", b"time,a\n1,2\n", whole[: len(whole) // 2], whole[:200] + b"x" * 50 + whole[250:]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            fdd_core.load(path)

    path.write_bytes(whole)
    rewritten(path, lambda members: members.update({"arrays/0.npy": members["arrays/3.npy"]}))
    with pytest.raises(InputError, match="damaged"):
        fdd_core.load(path)

    path.write_bytes(whole)
    rewritten(path, lambda m: m.update({"model.json": json.dumps(json.loads(m["model.json"]) | {"version": 2})}))
    with pytest.raises(InputError, match="newer FDD"):
        fdd_core.load(path)


@pytest.mark.parametrize("method", ["auto", "pca"])
@pytest.mark.parametrize("make", [plants.continuous, plants.batches])
def test_a_wild_reading_in_training_hides_no_fault(method, make):
    train = make()
    train.loc[[50, 250], "speed"] = -9999
    model, new = fdd_core.fit(train, method), make(seed=1)[:50]
    assert model.summary["wild_readings"] == {"speed": 2}
    assert model.score(plants.with_step(new, "speed", 8, 20))["alarm"][25:].all()


def test_a_pulse_that_every_batch_has_is_not_wild():
    train = plants.batches(length=150)
    train.loc[train.groupby("batch").cumcount() == 70, "speed"] += 500
    assert fdd_core.fit(train).summary["wild_readings"] == {}


def test_a_short_run_of_idle_equipment_is_not_wild():
    train = plants.with_step(plants.continuous(2000), "flow", 500, 700, 710)
    assert fdd_core.fit(train).summary["wild_readings"] == {}
