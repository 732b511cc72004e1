"""Frames from callers, the grid, cutting, appending and health."""

import json

import numpy as np
import pandas as pd
import pytest

from fdd_core import Dataset, InputError
from fdd_core.data.appending import append
from fdd_core.data.cutting import Cutter, cut
from fdd_core.data.exports.lines import LineReader
from fdd_core.data.exports.spans import read_spans, spans_within
from fdd_core.data.grid import Grid, lay_ticks, to_period
from fdd_core.data.health import health_of
from fdd_core.data.profile import Profile
from fdd_core.data.rules import Condition, CutRule, Phase, Span

START = pd.Timestamp("2024-03-04 10:00")


def timed(seconds, **columns):
    return Dataset.from_frame(pd.DataFrame({"time": START + pd.to_timedelta(list(seconds), "s"), **columns}))


def labels(column):
    return [None if pd.isna(it) else it for it in column]


def test_a_callers_frame_is_understood_and_left_alone():
    given = {"Date": ["13/03/2024"] * 3, "Time": ["10:00", "10:01", "10:02"], "Lot": [7, 7.0, "7"], "sample": [1, 2, 3]}
    frame = pd.DataFrame(given | {"T": [1.5, "Bad", "2"], "on": [True, False, True], "Pump": list("aab")}, [5, 5, 2])
    before = frame.copy()
    data = Dataset.from_frame(frame)
    pd.testing.assert_frame_equal(frame, before)
    assert data.tags == ["T", "on", "Pump"] and data.period == 60 and list(data.batch_rows()) == ["7"]
    assert data.frame.index.tolist() == [5, 5, 2] and data.frame["Pump"].dtype == "category"
    np.testing.assert_array_equal(data.frame[["T", "on"]], [[1.5, 1], [np.nan, 0], [2, 1]])
    assert Dataset.from_frame(pd.DataFrame({"T": [1, 2]}, pd.date_range(START, periods=2, freq="5s"))).period == 5


@pytest.mark.parametrize(("columns", "message"), [("aa", "Two columns"), ("ab", "b holds infinity")])
def test_a_bad_frame_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_frame(pd.DataFrame([[1, np.inf]], columns=list(columns)))


def test_another_rate_is_reached_from_the_past_alone_batch_by_batch():
    data = timed(range(50), batch=[1] * 25 + [2] * 25, T=range(50))
    assert to_period(data, 1.04) is data
    assert to_period(data, 10).frame["T"].tolist() == [0, 10, 20, 25, 35, 45]
    assert to_period(timed([0, 10, 20, 5000, 5010], T=range(5)), 5).frame["T"].tolist() == [0, 0, 1, 1, 2, 3, 3, 4]


@pytest.mark.parametrize("seed", range(10))
def test_the_live_grid_equals_the_grid_of_a_file_across_restarts(seed):
    rng = np.random.default_rng(seed)
    stamps = np.cumsum(rng.choice([300, 2000, 5100, 17_000, 400_000], 200, p=[0.3, 0.3, 0.2, 0.17, 0.03])) * 1000
    tags, state, rows = rng.choice(["a", "b"], 200), None, []
    for value, (stamp, tag) in enumerate(zip(stamps, tags, strict=True)):
        grid = Grid(5, state=json.loads(json.dumps(state)))
        rows += grid.push(stamp / 1e6, {str(tag): value})
        state = grid.state()
    rows += grid.interrupt(1e9)
    ticks = lay_ticks(stamps, 5_000_000, 50_000_000, stamps[:0], 2)
    assert [round(time * 1e6) for time, _ in rows] == ticks.stamps.tolist()
    own = np.flatnonzero(tags == "a")
    assert [row.get("a", -1) for _, row in rows] == np.append(own, -1)[ticks.holding(stamps[own])].tolist()


def test_a_live_file_tells_the_repeated_hour_apart_across_a_restart():
    head, profile, state, times = "time;T\n27.10.2024 01:40;1\n", Profile(timezone="Europe/Berlin"), None, []
    for clock in ("01:40", "02:10", "02:40", "02:10", "02:40", "03:10"):
        reader = LineReader(head, profile, state=state)
        times += [line.time for line in reader.parse(f"27.10.2024 {clock};1\n")]
        state = json.loads(json.dumps(reader.state()))
    assert np.diff(times).tolist() == [1800] * 5


RUNNING = [Condition("speed", ">", 5)]


def test_conditions_cut_batches_and_phases_and_blips_are_no_batches():
    data = timed(
        range(0, 720, 60), speed=[0, 9, 0, 9, 9, np.nan, 9, 0, 9, 9, 9, 0], T=[0, 0, 0, 1, 5, 1, 1, 0, 1, 1, 5, 0]
    )
    phases = [Phase("Heat", RUNNING), Phase("Hold", [Condition("T", ">=", 5)])]
    frame = cut(
        data, CutRule("conditions", start=RUNNING, min_duration=120, phases_by="conditions", phases=phases)
    ).frame
    first, second = "2024-03-04 10:03:00", "2024-03-04 10:08:00"
    assert labels(frame["batch"]) == [None] * 3 + [first] * 4 + [None] + [second] * 3 + [None]
    assert labels(frame["phase"].dropna()) == ["Heat", "Hold", "Hold", "Hold", "Heat", "Heat", "Hold"]


def test_ids_gaps_and_tables_cut_batches(tmp_path):
    data = timed([0, 60, 120, 180, 1000, 1060, 1120], id=[7, np.nan, 7, 0, 8, 7, 7])
    assert labels(cut(data, CutRule("id", "id")).frame["batch"]) == ["7", "7", "7", None, "8", "7 (2)", "7 (2)"]
    assert [len(rows) for rows in cut(data, CutRule("gaps", gap=300)).batch_rows().values()] == [4, 3]
    (tmp_path / "t.csv").write_text("Lot;End;Start\nA;04/03/2024 10:02;04/03/2024 10:01\nB;;04/03/2024 10:16\n")
    rule = CutRule("table", table=spans_within(tmp_path / "t.csv", "batch", data))
    assert labels(cut(data, rule).frame["batch"]) == [None, "A", "A"] + [None] * 4


RULES = [
    CutRule("id", "id", min_duration=3, phases_by="tag", phase_tag="pump"),
    CutRule("gaps", gap=20, phases_by="gaps", phase_gap=3),
    CutRule("conditions", start=[Condition("pump", "is on")], min_duration=2),
    CutRule("conditions", start=[*RUNNING, Condition("id", "is not", 0)], end=[Condition("pump", "is", "off")]),
    CutRule(
        "id", "id", phases_by="conditions", phases=[Phase("a", RUNNING), Phase("b", [Condition("pump", "is off")])]
    ),
    CutRule("table", table=[Span("A", "2024-03-04 10:01", "2024-03-04 10:03")]),
]


@pytest.mark.parametrize("rule", RULES)
def test_a_live_stream_is_cut_where_the_file_is_across_restarts(rule):
    rng = np.random.default_rng(1)

    def wandering(*levels):
        return np.repeat(rng.choice(np.array(levels, object), 300), rng.integers(1, 7, 300))[:300]

    seconds = np.cumsum(rng.choice([1, 5, 30], 300, p=[0.85, 0.1, 0.05]))
    data = timed(seconds, id=wandering(0, 1, 2, None), speed=wandering(0, 9, None), pump=wandering("On", "Off", None))
    state, rows = None, []
    for row in data.frame.to_dict("records"):
        cutter = Cutter(CutRule.from_json(json.loads(json.dumps(rule.to_json()))), state=state)
        rows += cutter.push(row.pop("time").timestamp(), row)
        state = json.loads(json.dumps(cutter.state()))
    expected = cut(data, rule).frame.head(len(rows))
    assert len(rows) > 295 and expected["batch"].notna().any()
    for role in expected.filter(["batch", "phase"]):
        assert [row[role] for _, row in rows] == labels(expected[role])


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (CutRule("id", "lot"), "'lot', which the data does not have"),
        (CutRule("conditions", start=[Condition("T", ">", "warm")]), "needs a number"),
        (CutRule("table", table=[Span("A", "2024-03-05", "2024-03-04")]), "before it starts"),
    ],
)
def test_a_bad_rule_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        cut(timed([0], T=[1]), rule)


def test_appending_repeats_no_overlap_and_takes_new_tags_and_states():
    old = timed([60, 120, 180], T=[1, 2, np.nan], Pump=["On"] * 3)
    joined, _ = append(old, timed([0, 121, 181, 241], T=[0, 99, 3, 4], Pump=["Off"] * 4, P=[5, 6, 7, 8]))
    np.testing.assert_array_equal(joined.frame[["T", "P"]].T, [[0, 1, 2, 3, 4], [5, np.nan, 6, 7, 8]])
    assert joined.frame["Pump"].tolist() == ["Off", "On", "On", "On", "Off"]
    with pytest.raises(InputError, match="has dates and times"):
        append(old, Dataset.from_frame(pd.DataFrame({"T": [1]})))


def test_appending_without_times_goes_by_content():
    old = Dataset.from_frame(pd.DataFrame({"batch": [1, 1, 2], "T": [1, 2, 3]}))
    new = Dataset.from_frame(pd.DataFrame({"batch": [2, 2, 1, 3], "T": [3, 4, 9, 5]}))
    joined, _ = append(old, new)
    assert joined.frame.to_numpy().tolist() == [["1", 1], ["1", 2], ["2", 3], ["2", 4], ["1 (2)", 9], ["3", 5]]
    assert len(append(joined, new)[0].frame) == 6


def test_health_finds_what_was_planted():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)), columns=["fine", "spiky", "stuck", "gappy"])
    frame.loc[[50, 300], "spiky"], frame.loc[100:199, "stuck"], frame.loc[400:, "gappy"] = 80, 0.5, np.nan
    fine, spiky, stuck, gappy, constant = health_of(Dataset(frame.assign(constant=1.0)))
    assert (fine.concern, spiky.spikes, stuck.longest_flat, constant.concern) == ("", 2, 100, "Constant")
    assert (gappy.coverage, gappy.gaps, gappy.longest_gap, gappy.concern) == (0.8, 1, 100, "20% missing")


@pytest.mark.parametrize(
    "text",
    [
        "Lot,Start date,Start time,End date,End time\nA,2024-03-14,22:00,2024-03-15,01:30\nB,2024-03-15,02:00,,\n",
        "Date;Lot;From;To\n14.03.2024;A;22:00;01:30\n15.03.2024;B;02:00;\n",
    ],
)
def test_a_batch_log_with_dates_and_times_apart(write, text):
    assert read_spans(write(text)) == [Span("A", "2024-03-14 22:00:00", "2024-03-15 01:30:00")]
