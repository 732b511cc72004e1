import pytest

from fdd_web.words import time_span


@pytest.mark.parametrize(
    ("seconds", "words"), [(0.25, "0.25 s"), (60, "1 min"), (100, "100 s"), (149 * 60, "2.5 h"), (216_000, "2.5 days")]
)
def test_a_duration_keeps_its_half(seconds, words):
    assert time_span(seconds) == words
