import json

import numpy as np
import pytest
from live_plant import batches, model

from fdd_core.live.events import Raised, Scored
from fdd_core.live.intake import Intake
from fdd_core.live.names import TagNames
from fdd_core.live.settings import UnitSettings
from fdd_core.live.sources.base import EVERY_TAG, Delivery, Observation
from fdd_core.live.watcher import Watcher


def intake(**more):
    return Intake(TagNames(["a", "b"], {}), ["a", "b"], 10, **more)


def both(at, value):
    return [Observation(at, "a", value), Observation(at, "b", value)]


def values(samples):
    return [(at, row.get("a")) for at, row in samples]


def test_tags_match_by_map_case_and_role():
    names = TagNames(["Temp", "Flow", "Level"], {"Flow": "FI103.PV"})
    row = {"temp ": 1, "FI103.PV": 2, "Flow": 9, "Batch ID": "B1", "Other": 3}
    assert names.rename(row) == {"Temp": 1, "Flow": 2, "batch": "B1"}


def test_what_arrives_together_is_sorted_and_the_late_and_repeated_are_counted():
    taker = intake()
    assert values(taker.take(Delivery(both(1010, 2) + both(1000, 1)))) == [(1000, 1), (1010, 2)]
    assert taker.take(Delivery(both(1005, 7) + both(1010, 2))) == []
    assert taker.refused == {"late": 2, "repeated": 2} and not taker.heard
    assert values(taker.take(Delivery(both(1020, 3)))) == [(1020, 3)]


def test_a_sample_waits_for_all_its_tags_also_over_a_restart():
    taker = intake()
    assert taker.take(Delivery([Observation(1000, "a", 1)])) == []
    taker = intake(state=json.loads(json.dumps(taker.state())))
    assert taker.take(Delivery([Observation(1000, "b", 2)])) == [(1000, {"a": 1, "b": 2})]


def test_jittery_samples_are_each_scored_once_and_at_once():
    taker, jitter = intake(), np.random.default_rng(0).uniform(-1.5, 1.5, 50)
    given = [taker.take(Delivery(both(1000 + 10 * n + late, n))) for n, late in enumerate(jitter)]
    assert [[row["a"] for _, row in samples] for samples in given] == [[n] for n in range(50)]


def test_values_hold_while_the_source_vouches_but_not_across_an_outage():
    taker = intake()
    assert values(taker.take(Delivery(both(1000, 1), until=1025))) == [(1000, 1), (1010, 1), (1020, 1)]
    taker.take(Delivery([Observation(1026, EVERY_TAG, None)]))
    assert taker.take(Delivery([Observation(1050, "b", 2)], until=1055)) == [(1050, {"b": 2})]


def test_faster_rows_are_brought_to_the_models_rate():
    rows = [(1000.0 + n, {"a": n, "b": n}) for n in range(35)]
    assert values(intake().take(Delivery(rows=rows))) == [(1000, 0), (1010, 10), (1020, 20), (1030, 30)]


def test_rows_that_share_a_coarse_stamp_are_all_kept():
    rows = [(1000.0 + 60 * (n // 6), {"a": n, "b": n}) for n in range(18)]
    assert [row["a"] for _, row in intake().take(Delivery(rows=rows))] == list(range(18))


def test_one_stamp_from_the_future_does_not_blind_the_unit_for_good(monkeypatch):
    taker = intake()
    taker.take(Delivery(both(4e9, 0)))
    scored = []
    for n in range(20):
        monkeypatch.setattr("fdd_core.live.intake.time.monotonic", lambda now=1 + 10 * n: now)
        scored += taker.take(Delivery(both(1000 + 10 * n, n)))
    assert values(scored)[-1] == (1190, 19)


@pytest.mark.parametrize("method", ["auto", "mpca"])
def test_a_lost_link_is_a_gap_in_the_batch_and_no_process_alarm(method):
    watcher, events = Watcher(UnitSettings(), {"": 1}, lambda _: model(method), lossy=True), []
    for number, row in enumerate(batches(None, rows=200).to_dict("records")):
        at = row.pop("time").timestamp()
        if not 80 <= number < 120:
            events += watcher.take(Delivery([Observation(at, *reading) for reading in row.items()]))
    severities = np.array([event.severity for event in events if isinstance(event, Scored)])
    assert len(severities) == 200 and np.flatnonzero(np.isnan(severities)).tolist() == list(range(80, 120))
    assert [event for event in events if isinstance(event, Raised)] == []


def test_rows_after_the_clock_was_set_back_are_scored_once_that_is_clear(monkeypatch):
    taker, scored = intake(), []
    for n in range(40):
        monkeypatch.setattr("fdd_core.live.intake.time.monotonic", lambda now=1 + 10 * n: now)
        scored += taker.take(Delivery(rows=[(9000.0 + 10 * n - 3600 * (n >= 20), {"a": n, "b": n})]))
    assert [row["a"] for _, row in scored] == list(range(40)) and not taker.refused["late"]


def test_one_row_stamped_years_ahead_costs_no_other():
    rows = [(4e9 if n == 5 else 1000.0 + 10 * n, {"a": n, "b": n}) for n in range(10)]
    assert [row["a"] for _, row in intake().take(Delivery(rows=rows))] == list(range(10))


def test_a_batch_named_on_its_first_row_only_goes_on_but_one_that_stops_being_named_ends():
    labels = ["A", "", "", "", "B", "B", "", "", ""]
    rows = [(1000.0 + 10 * n, {"a": n, "b": n, "batch": label}) for n, label in enumerate(labels)]
    assert [row["batch"] for _, row in intake().take(Delivery(rows=rows))] == [*"AAAABB", ""]


def test_whole_samples_that_fail_to_come_are_not_made_up():
    taker, sent = intake(), [0, 1, 2, 3, 8, 9]
    given = [it for n in sent for value in both(1000 + 10 * n, n) for it in taker.take(Delivery([value]))]
    assert values(given) == [(1000 + 10 * n, n) for n in sent]
