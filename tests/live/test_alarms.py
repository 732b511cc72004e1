import time

import pytest

from fdd_core import InputError
from fdd_core.live import alarms, journal, retention
from fdd_core.live.journal import AlarmFilter


@pytest.fixture
def workspace(plant):
    return plant.workspace


def raise_(workspace, at=1000.0, tag="TI101", batch="B1", unit_id=1):
    suspects = [{"tag": tag, "contribution": 9.0}]
    found = alarms.Occurrence(
        unit_id, f"R{unit_id}", "process", "high", f"{tag} is high", at, tag, batch, suspects=suspects
    )
    return alarms.raise_alarm(workspace, found, repeat_within=600)


def state(workspace, alarm_id):
    return journal.get_alarm(workspace, alarm_id)["state"]


@pytest.mark.parametrize(
    ("steps", "between"), [(("acknowledged", "returned"), "acknowledged"), (("returned", "acknowledged"), "returned")]
)
def test_an_alarm_closes_once_it_has_returned_and_is_acknowledged(workspace, steps, between):
    alarm = raise_(workspace)
    do = {
        "acknowledged": lambda: alarms.acknowledge(workspace, alarm, "operator"),
        "returned": lambda: alarms.return_alarm(workspace, alarm, 1100),
    }
    seen = [state(workspace, alarm)]
    for step in steps:
        do[step](), do[step]()
        seen.append(state(workspace, alarm))
    assert seen == ["unacknowledged", between, "closed"]
    assert [event["event"] for event in journal.events_after(workspace, 0)] == ["raised", *steps]


@pytest.mark.parametrize(
    ("again", "is_same"), [({}, True), ({"at": 1800}, False), ({"tag": "PI102"}, False), ({"batch": "B2"}, False)]
)
def test_only_the_same_fault_soon_after_is_the_same_alarm(workspace, again, is_same):
    first = raise_(workspace)
    alarms.acknowledge(workspace, first, "operator")
    alarms.return_alarm(workspace, first, 1100)
    second = raise_(workspace, **{"at": 1200} | again)
    assert (second == first) == is_same
    assert state(workspace, second) == "unacknowledged"


def test_a_shelf_covers_its_own_tag_until_it_expires(workspace):
    first = raise_(workspace)
    alarms.shelve(workspace, first, "operator", 3600, "Being repaired")
    alarms.return_alarm(workspace, first, 1100)
    same, other = raise_(workspace, 9000, batch="B2"), raise_(workspace, 9000, tag="PI102")
    alarms.expire_shelves(workspace, time.time() + 3500)
    assert [state(workspace, it) for it in (first, same, other)] == ["shelved", "shelved", "unacknowledged"]
    alarms.expire_shelves(workspace, time.time() + 3700)
    assert [state(workspace, it) for it in (first, same)] == ["returned", "unacknowledged"]


@pytest.mark.parametrize(("seconds", "reason"), [(3600, " "), (0, "why"), (1e9, "why"), (float("nan"), "why")])
def test_shelving_needs_a_reason_and_an_end(workspace, seconds, reason):
    with pytest.raises(InputError):
        alarms.shelve(workspace, raise_(workspace), "operator", seconds, reason)
    assert state(workspace, 1) == "unacknowledged"


def test_search_rate_and_offenders(workspace):
    for at, tag, unit_id in [(0, "TI101", 1), (100, "TI101", 1), (700, "PI102", 2)]:
        raise_(workspace, at, tag, unit_id=unit_id)
    alarms.comment(workspace, 2, "operator", "Valve 100% stuck")

    def found(**wanted):
        return [alarm["id"] for alarm in journal.find_alarms(workspace, AlarmFilter(**wanted))]

    assert (found(text="ti101"), found(text="valve TI101"), found(text="%"), found(text="' OR 1")) == (
        [2, 1],
        [2],
        [2],
        [],
    )
    assert (found(unit_id=2), found(since=50, until=700)) == ([3], [2])
    assert journal.alarm_counts(workspace, AlarmFilter(), 600) == {0: 2, 600: 1}
    assert [(it["tag"], it["alarms"]) for it in journal.worst_offenders(workspace, AlarmFilter())] == [
        ("TI101", 2),
        ("PI102", 1),
    ]


def test_retention_takes_only_closed_alarms_and_only_when_set(workspace):
    closed, standing = raise_(workspace), raise_(workspace, tag="PI102")
    alarms.acknowledge(workspace, closed, "operator")
    alarms.return_alarm(workspace, closed, 1100)
    next_year = time.time() + 365 * retention.DAY
    retention.prune(workspace, next_year)
    assert journal.count_alarms(workspace, AlarmFilter()) == 2
    retention.keep_for(workspace, None, 30)
    retention.prune(workspace, next_year)
    assert [alarm["id"] for alarm in journal.find_alarms(workspace, AlarmFilter())] == [standing]
