"""Test a source's connection: what it delivers now, and which of its tags the model's would be."""

import difflib
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fdd_core.live.names import TagNames
from fdd_core.live.sources.base import EVERY_TAG, Context, Source, Status

PATIENCE = 6.0  # seconds
LINGER = 0.7  # after the first values, for the other tags' to come
MOST_TAGS = 5_000


@dataclass(frozen=True)
class Probe:
    status: Status
    values: dict[str, Any]  # the newest of each tag
    time: float | None
    refused: dict[str, int]

    def match(self, wanted: Iterable[str], tag_map: dict[str, str]) -> dict[str, str]:
        """The source's tag for each wanted name that the unit would find."""
        names = TagNames(wanted, tag_map)
        return {name: tag for tag in self.values for name in names.of(tag)}

    def lookalike(self, name: str, taken: Iterable[str]) -> str | None:
        """Only a hint: TI101 and TI102 look alike too, so a person must choose."""
        free = {tag.casefold(): tag for tag in self.values.keys() - set(taken)}
        close = [tag for tag in free if name.casefold() in tag] or difflib.get_close_matches(name.casefold(), free, 1)
        return free[min(close, key=len)] if close else None


def probe(kind: type[Source], values: dict[str, Any], context: Context) -> Probe:
    source = kind(values, context)
    seen: dict[str, Any] = {}
    newest, deadline, untried = None, time.monotonic() + PATIENCE, source.status
    try:
        while time.monotonic() < deadline and len(seen) < MOST_TAGS:
            delivery = source.poll()
            for at, row in [*delivery.rows, *((it.time, {it.tag: it.value}) for it in delivery.observations)]:
                newest, seen = at, (dict.fromkeys(seen) if delivery.rows else seen) | row
            if seen:
                deadline = min(deadline, time.monotonic() + LINGER)
            if not delivery.more:
                if kind.redelivers or (source.status != untried and not source.status.connected):
                    break
                time.sleep(0.05)
    finally:
        source.close()
    seen.pop(EVERY_TAG, None)
    return Probe(source.status, seen, newest, dict(source.refused))
