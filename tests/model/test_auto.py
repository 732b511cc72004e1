"""What the default method promises, on plants whose faults are known."""

import numpy as np
import pandas as pd
import plants
import pytest

import fdd_core
from fdd_core.evaluation import kneader


@pytest.fixture(scope="module")
def model():
    return fdd_core.fit(plants.batches(12))


@pytest.fixture
def batch():
    return plants.batch("new", np.random.default_rng(9), 60)


def over(model, frame):
    return (model.score(frame)["severity"] > 1).to_numpy()


def at_first_alarm(model, frame):
    replay = model.replay(frame)
    return replay.alarms[0].start, replay.diagnose(replay.alarms[0].start)


@pytest.mark.parametrize("count", [5, 10, 30])
def test_the_limit_holds_on_new_batches(count):
    rates = [over(fdd_core.fit(plants.batches(count, seed)), plants.batches(20, 50 + seed)).mean() for seed in range(4)]
    assert np.mean(rates) < 0.02


def test_a_step_is_named_sized_and_dated_when_the_alarm_is_raised(model, batch):
    row, diagnosis = at_first_alarm(model, plants.with_step(batch, "speed", -8, 30))
    first, second = diagnosis.suspects[:2]
    assert (row, first.tag, first.since) == (32, "speed", 3)
    assert first.deviation == pytest.approx(-8, abs=1.5)
    assert second.contribution < first.contribution / 10  # no smearing over the tags that go with it
    assert "below normal since sample 31" in diagnosis.sentence


def test_two_faulty_tags_are_both_named(model, batch):
    _, diagnosis = at_first_alarm(model, plants.with_step(plants.with_step(batch, "speed", 9, 30), "heat", -9, 30))
    assert {suspect.tag for suspect in diagnosis.suspects[:2]} == {"speed", "heat"}


def test_a_short_fault_is_caught_and_clears(model, batch):
    flags = over(model, plants.with_step(batch, "speed", 9, 20, 30))
    assert flags[20:30].all()
    assert not flags[35:].any()


def test_noise_a_broken_relation_and_a_stuck_sensor_are_caught():
    model, random = fdd_core.fit(plants.continuous(1000)), np.random.default_rng(1)
    normal = plants.continuous(300, seed=2)
    speed = normal["speed"].to_numpy()
    faults = [speed + 1.2 * random.normal(size=300), 200 - speed, np.full(300, speed[100])]
    for faulty in faults:
        frame = normal.assign(speed=np.r_[speed[:100], faulty[100:]])
        assert over(model, frame)[120:].mean() > 0.7
        assert model.contributions(frame)[120:].mean().idxmax() == "speed"
    assert "speed is stuck at" in model.replay(frame).diagnose(150).sentence


def test_a_feed_that_freezes_whole_is_bad_data_and_no_fault():
    model, frame = fdd_core.fit(plants.continuous(1000)), plants.continuous(100, seed=2)
    frame.iloc[50:] = frame[:50].mean().to_numpy()
    scores = model.score(frame)
    assert scores["data_alert"][70:].all()
    assert not scores["alarm"].any()


def test_a_slow_drift_is_not_learnt_as_normal():
    model, frame = fdd_core.fit(plants.continuous(1000)), plants.continuous(3000, seed=3)
    frame["heat"] += np.minimum(np.arange(3000) / 500, 3)
    assert over(model, frame)[1500:].mean() > 0.95


@pytest.mark.parametrize(
    ("course", "words"),
    [
        (np.r_[np.linspace(0, 0.4, 24), np.full(30, 0.4), np.linspace(0.4, 1, 36)], "stalled"),
        (np.linspace(0, 1, 28), "rushing"),
        (np.r_[np.linspace(0, 1, 60), np.ones(45)], "overrun"),
    ],
)
def test_alignment_does_not_hide_a_wrong_pace(model, course, words):
    replay = model.replay(plants.batch("odd", np.random.default_rng(2), course=course))
    late = np.flatnonzero(replay.scores["pace"] > replay.scores["pace_limit"])
    assert replay.scores["alarm"].iloc[late].any()
    assert words in replay.diagnose(late[3]).sentence
    assert replay.verdict["severity"] > 1


def test_progress_follows_the_course_and_a_batch_cut_short_is_abnormal(model, batch):
    assert np.abs(model.score(batch)["progress"] - np.linspace(0, 1, 60)).max() < 0.08
    assert model.score_batches(batch)["abnormal"].tolist() == [False]
    assert model.score_batches(batch[:30])["abnormal"].tolist() == [True]


def test_a_phase_column_places_a_batch_where_its_tags_cannot():
    def flat(name, random):
        lengths = random.integers(15, 40, 2)
        frame = pd.DataFrame(random.normal(size=(lengths.sum(), 3)), columns=list("abc"))
        return frame.assign(batch=name, phase=np.repeat(["fill", "cook"], lengths))

    random = np.random.default_rng(0)
    model, new = fdd_core.fit(pd.concat([flat(name, random) for name in range(10)])), flat("new", random)
    progress = model.score(new)["progress"]
    assert progress[new["phase"] == "fill"].max() < progress[new["phase"] == "cook"].min()
    assert [row["progress"] for row in map(model.stream().push, new.to_dict("records"))] == progress.tolist()


def test_bad_training_batches_are_pointed_out_and_do_not_blunt_the_model(batch):
    frame = plants.batches(10)
    frame.loc[frame["batch"] == "0-2", "speed"] += 12
    frame.loc[frame["batch"] == "0-7", "flow"] -= 2
    model = fdd_core.fit(frame)
    assert model.summary["odd_batches"] == {"0-2": "speed", "0-7": "flow"}
    assert over(model, plants.with_step(batch, "speed", 6, 30))[30:].mean() > 0.9


@pytest.mark.parametrize("labelled", [False, True])
def test_grades_are_told_apart(labelled, batch):
    def as_grade(frame, rich):
        frame = frame.assign(speed=frame["speed"] + 30 * rich, flow=frame["flow"] + 5 * rich)
        return frame.assign(mode="rich" if rich else "lean") if labelled else frame

    model = fdd_core.fit(pd.concat([as_grade(plants.batches(8, rich), rich) for rich in (0, 1)]))
    assert model.summary["modes"] == (["lean", "rich"] if labelled else ["grade 1", "grade 2"])
    scores = model.score(as_grade(batch, 1))
    assert set(scores["mode"]) == {model.summary["modes"][1]}
    assert not scores["alarm"].any()
    assert over(model, plants.with_step(as_grade(batch, 1), "speed", -8, 30))[30:].all()


def test_a_change_of_operating_mode_is_no_fault():
    def two_modes(seed):
        return pd.concat([plants.continuous(400, seed), plants.continuous(400, seed + 1) + [9, 0, -9, 9, 0, 20]])

    model, new = fdd_core.fit(two_modes(0)), two_modes(5)
    scores = model.score(new)
    assert scores["mode"].tolist() == ["mode 1"] * 400 + ["mode 2"] * 400
    assert not scores["alarm"].iloc[390:420].any()
    assert over(model, plants.with_step(new, "heat", 3, 600))[600:].mean() > 0.9


def test_a_constant_tag_that_moves_is_noticed(batch):
    model = fdd_core.fit(plants.batches(8).assign(setpoint=5.0))
    row, diagnosis = at_first_alarm(model, plants.with_step(batch.assign(setpoint=5.0), "setpoint", 0.1, 30))
    assert (row, diagnosis.suspects[0].tag) == (32, "setpoint")
    assert diagnosis.suspects[0].deviation == pytest.approx(0.1)


def test_rounded_and_on_off_tags_raise_no_false_alarms_but_a_wrong_state_does():
    def coarse(frame):
        return frame.assign(speed=(frame["speed"] / 4).round(), pump=np.where(frame["flow"] > 10, "Run", "Stop"))

    model, new = fdd_core.fit(coarse(plants.batches(12))), coarse(plants.batches(15, seed=4))
    assert over(model, new).mean() < 0.02
    wrong = new[new["batch"] == "4-0"].copy()
    wrong.loc[45:, "pump"] = "Stop"
    assert "pump is Stop" in at_first_alarm(model, wrong)[1].sentence


def test_more_tags_than_samples():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 3)) @ random.normal(size=(3, 150)) + random.normal(size=(400, 150)))
    frame = frame.add_prefix("T")
    model = fdd_core.fit(frame[:80])
    assert over(model, frame[80:]).mean() < 0.03
    assert at_first_alarm(model, plants.with_step(frame[80:140], "T7", 12, 10))[1].suspects[0].tag == "T7"


def test_the_kneader_is_aligned_by_its_timer_and_its_faults_are_named():
    model = fdd_core.fit(kneader.simulate(10))
    assert model.summary["alignment"] == "clock"
    for name in ("F1", "F2", "F3", "F4"):
        _, diagnosis = at_first_alarm(model, kneader.simulate(1, fault=name, first_batch=30))
        assert diagnosis.suspects[0].tag in kneader.FAULTS[name].causes


def test_where_settings_are_changed_in_training_a_change_alarms_once_and_clears():
    def with_settings(frame, changed):
        return plants.with_step(frame.assign(first=1.0, second=2.0), changed, 1, 100)

    model = fdd_core.fit(with_settings(plants.continuous(1000), "first"))
    replay = model.replay(with_settings(plants.continuous(300, seed=2), "second").assign(first=2.0))
    assert [(alarm.start, alarm.cleared) for alarm in replay.alarms] == [(102, True)]
    assert replay.diagnose(102).suspects[0].tag == "second"


def test_upsets_in_training_are_named_and_leave_the_other_tags_sharp():
    frame = plants.continuous(1000)
    for tag, start in (("heat", 50), ("level", 450), ("flow", 850)):
        frame = plants.with_step(frame, tag, 300, start, start + 20)
    model = fdd_core.fit(frame)
    assert model.summary["upset_tags"] == ["heat", "level", "flow"]
    assert model.summary["false_alarm_rate"] > 0.03
    assert over(model, plants.with_step(plants.continuous(200, seed=2), "speed", 8, 100))[100:].mean() > 0.9


def test_a_timer_is_no_fault_in_a_batch_that_outlasts_all_the_others():
    def timed(name, length):
        frame = pd.DataFrame(np.random.default_rng(length).normal(size=(length, 3)), columns=list("abc"))
        return frame.assign(batch=name, minutes=np.arange(length) / 2)

    model = fdd_core.fit(pd.concat([timed(name, 80 + 4 * name) for name in range(10)]), alignment="clock")
    assert not model.score(timed("long", 135))["alarm"].any()


def test_a_batch_that_was_long_in_alarm_is_abnormal(model, batch):
    swinging = plants.with_step(plants.with_step(batch, "speed", 7, 30, 45), "speed", -7, 45)
    assert model.score_batches(swinging)["abnormal"].all()


def test_batches_that_were_taken_for_a_rare_grade_are_pointed_out(shared):
    model = fdd_core.fit(shared / "data/dupont/data.csv.gz")
    assert {"50", "52", "53", "54", "55"} <= set(model.summary["odd_batches"])
