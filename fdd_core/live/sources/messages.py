"""JSON messages, as MQTT and HTTP push bring them, read as observations."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import orjson

from fdd_core.errors import InputError
from fdd_core.live.sources.base import EVERY_TAG, Observation

LARGEST_MESSAGE = 2**20  # bytes
MOST_VALUES = 100_000  # in one message
LONGEST_TEXT = 256  # of a tag's name, or of a value that is text
DEEPEST = 8
AHEAD = 300  # seconds. One sample from the far future would make all that follow it late.
EARLIEST = 1e9  # 2001; smaller numbers are counters, or clocks that were never set

_TIME_KEYS = ("time", "timestamp", "ts")
_GOOD = ("ok", "true", *map(str, range(192, 220)))  # 192 to 219 are OPC Classic's good codes


class Refused(InputError):
    """`reason` is one of a few short phrases, by which refusals are counted."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(f"The message was refused: {reason}. {advice}")
        self.reason = reason


def too_large() -> Refused:
    return Refused("too large", f"Send at most {LARGEST_MESSAGE:,} bytes and {MOST_VALUES:,} values at a time.")


def too_frequent() -> Refused:
    return Refused("too frequent", "Send less often, with more values in each message.")


def read_message(
    payload: bytes, now: float, name: str = "", own_times: bool = True, unnamed: str = ""
) -> list[Observation]:
    """All of a message, or Refused. `name` goes before the names in it; a value left with none is called `unnamed`."""
    if len(payload) > LARGEST_MESSAGE:
        raise too_large()
    content = _decoded(payload)
    reader = _Reader(now, own_times, unnamed)
    observations: list[Observation] = []
    for sample in content if isinstance(content, list) else [content]:
        if isinstance(content, list) and not isinstance(sample, dict):
            raise Refused("malformed", "Each item of a list must be an object.")
        observations += reader.walk(sample, name, now, 0)
        if len(observations) > MOST_VALUES:
            raise too_large()
    if not observations:
        raise Refused("no values", 'Send values like {"Temperature": 71.5}.')
    return observations


def plain_value(value: Any) -> float | str | None:
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        raise Refused("too large", f"A value that is text may have {LONGEST_TEXT} characters.")
    if value is None or isinstance(value, str):
        return value
    if not isinstance(value, int | float):
        raise Refused("not a single value", "A value is a number, true or false, text, or null for bad quality.")
    return float(value) if math.isfinite(value) else None


def _decoded(payload: bytes) -> Any:
    try:
        text = payload.decode("utf-8-sig").strip()
        return orjson.loads(text) if text.startswith(("{", "[", '"')) else _bare(text)
    except ValueError:
        raise Refused("malformed", "Send JSON in UTF-8, with null in place of NaN.") from None


def _bare(text: str) -> Any:
    """A payload such as 71.5, true or Heating."""
    if not text.isprintable():
        raise ValueError("binary")
    try:
        return orjson.loads(text or "null")
    except ValueError:
        return text


class _Reader:
    def __init__(self, now: float, own_times: bool, unnamed: str) -> None:
        self._now, self._own_times, self._unnamed = now, own_times, unnamed

    def walk(self, content: Any, name: str, time: float, depth: int) -> Iterator[Observation]:
        if len(name) > LONGEST_TEXT or depth > DEEPEST:
            raise Refused("too large", f"A tag's name may have {LONGEST_TEXT} characters and {DEEPEST} levels.")
        if not isinstance(content, dict):
            name = name or self._unnamed
            if name in ("", EVERY_TAG):
                raise Refused("malformed", 'Name each value, as in {"Temperature": 71.5}.')
            yield Observation(time, name, plain_value(content))
            return
        special = {key.lower(): value for key, value in content.items()}
        stamp = next((special[key] for key in _TIME_KEYS if key in special), None)
        if stamp is not None and self._own_times:
            time = self._time(stamp)
        if "value" in special:
            good = _is_good(special.get("quality", "good"))
            tag = _joined(name, str(special["tag"])) if "tag" in special else name
            yield from self.walk(special["value"] if good else None, tag, time, depth + 1)
            return
        for key, value in content.items():
            if key.lower() not in _TIME_KEYS:
                yield from self.walk(value, name if key == "values" else _joined(name, key), time, depth + 1)

    def _time(self, stamp: Any) -> float:
        seconds = _from_text(stamp) if isinstance(stamp, str) else _from_number(stamp)
        if seconds < EARLIEST:
            raise Refused("unreadable time", "Give ISO 8601, or seconds or milliseconds since 1970.")
        if seconds > self._now + AHEAD:
            raise Refused("time in the future", "Set the sender's clock and time zone right.")
        return seconds


def _is_good(quality: Any) -> bool:
    return str(quality).lower().startswith("good") or str(quality).lower() in _GOOD


def _joined(name: str, key: str) -> str:
    return f"{name}/{key}" if name else key


def _from_number(stamp: Any) -> float:
    seconds = stamp if isinstance(stamp, int | float) else 0
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        if seconds >= 1000 * EARLIEST:
            seconds /= 1000
    return seconds


def _from_text(stamp: str) -> float:
    try:
        moment = datetime.fromisoformat(stamp)
    except ValueError:
        return 0
    if moment.tzinfo is None:
        raise Refused("time without a zone", "End the time with Z, or with an offset such as +01:00.")
    return moment.timestamp()
