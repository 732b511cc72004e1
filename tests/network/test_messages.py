import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fdd_core.live.allowance import Allowance
from fdd_core.live.sources.messages import Refused, read_message

NOW = 1_700_000_100.0
THEN = 1_700_000_000.0


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"T": 1, "on": True, "batch": "007", "P": None}, {"T": 1.0, "on": 1.0, "batch": "007", "P": None}),
        ({"values": {"T": 1}}, {"T": 1.0}),
        ({"motor": {"load": 2}}, {"motor/load": 2.0}),
        ({"T": {"value": 1, "quality": "Good", "unit": "C"}}, {"T": 1.0}),
        ({"T": {"value": 1, "quality": 192}, "P": {"value": 2, "quality": "Uncertain"}}, {"T": 1.0, "P": None}),
        ([{"tag": "T", "value": 1}, {"Tag": "P", "Value": 2, "Quality": False}], {"T": 1.0, "P": None}),
        ({"T": 1, "quality": 97.5}, {"T": 1.0, "quality": 97.5}),
    ],
)
def test_the_shapes_of_a_message(message, expected):
    observations = read_message(json.dumps(message).encode(), NOW)
    assert observations == [(NOW, tag, value) for tag, value in expected.items()]


@pytest.mark.parametrize(
    "stamp", [THEN, THEN * 1e3, int(THEN * 1e9), "2023-11-14T22:13:20Z", "2023-11-14 23:13:20.000+01:00"]
)
def test_the_spellings_of_a_time(stamp):
    message = json.dumps({"Timestamp": stamp, "T": 1}).encode()
    assert read_message(message, NOW) == [(THEN, "T", 1.0)]
    assert read_message(message, NOW, own_times=False) == [(NOW, "T", 1.0)]


@pytest.mark.parametrize(
    ("payload", "value"), [(b" 71.5\n", 71.5), (b"false", 0.0), (b"Heating", "Heating"), (b"007", "007"), (b"", None)]
)
def test_a_bare_value_takes_the_given_name(payload, value):
    assert read_message(payload, NOW, "T") == [(NOW, "T", value)]


REFUSED = [
    (b'{"T": 1', "malformed"),
    (b"\xff\x00", "malformed"),
    (b"71.5", "malformed"),
    (b'{"*": null}', "malformed"),
    (b"[1, 2]", "malformed"),
    (b"[" * 100_000, "malformed"),
    (b"{}", "no values"),
    (b'{"T": [1]}', "not a single value"),
    (b'{"T": "' + b"x" * 300 + b'"}', "too large"),
    (b'{"a":' * 20 + b"1" + b"}" * 20, "too large"),
    (b" " * 2**21, "too large"),
    (b'{"time": "14/11/2023", "T": 1}', "unreadable time"),
    (b'{"time": 86400, "T": 1}', "unreadable time"),
    (b'{"time": "2023-11-14T22:13:20", "T": 1}', "time without a zone"),
    (b'[{"T": 1}, {"time": "2099-01-01T00:00Z", "T": 1}]', "time in the future"),
]


@pytest.mark.parametrize(("payload", "reason"), REFUSED, ids=[reason for _, reason in REFUSED])
def test_a_bad_message_is_refused_whole(payload, reason):
    with pytest.raises(Refused) as refusal:
        read_message(payload, NOW)
    assert refusal.value.reason == reason


KEYS = st.sampled_from(["time", "value", "values", "tag", "quality", "T", ""])
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(JSON)
def test_any_json_is_read_or_refused(content):
    try:
        observations = read_message(json.dumps(content).encode(), NOW, "topic")
    except Refused:
        return
    assert all(1e9 <= time <= NOW + 300 and isinstance(value, float | str | None) for time, _, value in observations)


def test_an_allowance_gives_its_burst_and_then_its_rate_to_each_key():
    now = [0.0]
    allowance = Allowance(burst=3, per_second=0.5, clock=lambda: now[0])
    assert [allowance.take("a") for _ in range(4)] == [True, True, True, False]
    assert allowance.take("b")
    now[0] = 2
    assert [allowance.take("a") for _ in range(2)] == [True, False]
    now[0] = 1000
    assert [allowance.take("a") for _ in range(4)] == [True, True, True, False]
