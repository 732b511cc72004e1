import numpy as np
import pandas as pd
import pytest

import fdd_core
from fdd_web.monitor import explanation
from fdd_web.monitor.control_charts import control_charts
from fdd_web.monitor.events import events_of
from fdd_web.monitor.lines import MOST_POINTS, Window
from fdd_web.monitor.timeline import Timeline


def plant(count, seed):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(count, 4)), columns=list("ABCD"))
    return frame.assign(time=pd.date_range("2025-01-01", periods=count, freq="min"))


@pytest.fixture(scope="module")
def model():
    return fdd_core.fit(plant(600, 0), "pca")


def whole(replay):
    return Window(Timeline.of(replay.frame["time"], len(replay)))


def test_the_axis_keeps_rising_when_the_clocks_go_back():
    times = pd.Series(pd.date_range("2025-10-26 01:00", periods=8, freq="30min", tz="Europe/Berlin"))
    timeline = Timeline.of(times, 8)
    assert set(np.diff(timeline.x)) == {1_800_000} and timeline.title == "Times are in UTC+0200"
    assert timeline.label(0) == "01:00"


@pytest.mark.parametrize("times", [None, pd.Series([3.0, 1.0, 2.0]), pd.Series(pd.to_datetime(["2025", None, "2026"]))])
def test_samples_are_numbered_where_times_cannot_order_them(times):
    assert Timeline.of(times, 3).label(2) == "sample 3"


def test_a_click_finds_the_nearest_sample():
    timeline = Timeline.of(pd.Series([0.0, 10.0, 20.0]), 3)
    assert [timeline.row_near(x) for x in (-5, 4, 6, 16, 99)] == [0, 0, 1, 2, 2]


def test_an_outage_breaks_the_line_and_empties_the_heat_map():
    window = Window(Timeline.of(pd.Series([0.0, 1, 2, 50, 51]), 5))
    np.testing.assert_array_equal(window.line(np.arange(5.0))["y"], [0, 1, 2, np.nan, 3, 4])
    _, rows = window.cells(np.zeros(5), 100)
    assert rows.tolist() == [0, 1, 2, *[-1] * 47, 3, 4]


def test_events_name_faults_and_bad_data_apart(model):
    data = plant(300, 1)
    data.loc[50:59, "A"] = np.nan
    data.loc[70, "C"] = np.nan
    data.loc[100:104, list("ABCD")] = np.nan
    data.loc[200:, "B"] -= 20
    events = [(event.kind, event.start, event.end, event.what) for event in events_of(model.replay(data))]
    assert events == [
        ("data", 50, 59, "A has no reading"),
        ("data", 100, 104, "No tag has a reading"),
        ("alarm", 202, 299, "B low"),
    ]


def test_a_long_run_is_drawn_with_few_points_and_keeps_its_spike(model):
    data = plant(50_000, 2)
    data.loc[31_234, "D"] += 60
    replay = model.replay(data)
    lines = [it for it in control_charts(replay, whole(replay), None)["figure"]["data"] if it.get("mode") == "lines"]
    assert max(len(line["x"]) for line in lines) <= MOST_POINTS
    (severity,) = (line for line in lines if "customdata" in line)
    assert pd.Timestamp(severity["x"][severity["y"].argmax()]) == data["time"][31_234]


def test_the_heat_map_lists_tags_as_they_went_off(model):
    data = plant(300, 3)
    data.loc[100:, "D"] += 15
    data.loc[130:, "A"] -= 40
    replay = model.replay(data)
    assert control_charts(replay, whole(replay), None)["heatTags"][:2] == ["D", "A"]


def test_the_trace_marks_filled_points_and_hides_what_is_to_come(model):
    data = plant(100, 4)
    data.loc[[10, 90], "A"] = np.nan
    replay = model.replay(data)
    *_, measured, filled = explanation.tag_trace(replay, whole(replay), "A", 20, last_row=49)["data"]
    assert [pd.Timestamp(x) for x in filled["x"]] == [data["time"][10]]
    np.testing.assert_array_equal(measured["y"], data["A"].where(data.index < 50))


def test_the_trace_can_show_the_deviation_alone(model):
    data = plant(100, 4)
    replay = model.replay(data)
    low, high, measured, _ = explanation.tag_trace(replay, whole(replay), "A", 20, 99, relative=True)["data"]
    np.testing.assert_allclose(measured["y"], data["A"] - replay.expected["A"])
    np.testing.assert_allclose(low["y"], -high["y"])


def test_bars_are_sorted_shares_with_a_side(model):
    data = plant(50, 5)
    data.loc[40:, "C"] += 30
    replay = model.replay(data)
    bars = explanation.bars(replay, replay.diagnose(45).suspects)
    assert (bars[0].tag, bars[0].side, bars[0].width) == ("C", "high", 1)
    shares = [bar.share for bar in bars]
    assert shares == sorted(shares, reverse=True) and sum(shares) == pytest.approx(1)
