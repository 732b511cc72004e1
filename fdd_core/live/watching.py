"""One model on one file, with no workspace: what `fdd watch` prints."""

import json
import math
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from fdd_core.errors import InputError
from fdd_core.live.events import Raised, Returned, Scored, Started
from fdd_core.live.names import LABELS, TagNames
from fdd_core.live.settings import UnitSettings
from fdd_core.live.silence import Silence
from fdd_core.live.sources.base import Context, Delivery
from fdd_core.live.sources.files import FileSource
from fdd_core.live.tag_alerts import MISSING_AFTER
from fdd_core.live.watcher import Watcher
from fdd_core.model.layout import listed
from fdd_core.model.model import Model

POLL_EVERY = 0.05  # seconds
TOP_TAGS = 3


def watch(
    model: Model, path: Path, reading: dict[str, Any], settings: UnitSettings, only_new: bool, once: bool
) -> Iterator[dict[str, Any] | str]:
    """A mapping for each alarm event, and a sentence whenever the source's status changes or rows are dropped."""
    settings.check()
    path = path.resolve()
    if unknown := set(settings.out_of_service) - set(model.tags):
        raise InputError(f"The model has no tag {min(unknown)!r} to take out of service. Check the spelling.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Check the path.")
    by_file = reading.get("files", "batches" if model.is_batch else None) == "batches"
    given = {"path": str(path), "reading": json.dumps(reading), "only_new": only_new, "file_is_batch": by_file}
    source = FileSource(FileSource.check(given), Context(folders=(Path(path.anchor),), is_complete=once))
    watcher, silence = Watcher(settings, {"": 1}, lambda _: model, lossy=False), Silence()
    status, batch, row, refused = None, None, None, Counter[str]()
    names = _NameCheck(model.tags, watcher.names)
    while True:
        delivery = source.poll()
        is_last = once and not delivery.more
        if is_last and not source.status.connected:
            raise InputError(source.status.text)
        if source.status != status:
            yield (status := source.status).text
        names.see(delivery, is_last)
        for event in silence.follow(watcher, delivery, source.status.text) + (watcher.flush() if is_last else []):
            if isinstance(event, Started):
                batch = event.batch
            elif isinstance(event, Scored):
                row = event.row
            elif isinstance(event, Raised | Returned):
                yield _told(event) | {"batch": batch, "row": row}
        if not delivery.more and (dropped := watcher.intake.refused + source.refused - refused):
            refused += dropped
            yield f"Not scored: {', '.join(f'{count} {reason}' for reason, count in dropped.items())}."
        if is_last:
            return
        if not delivery.more:
            time.sleep(POLL_EVERY)


class _NameCheck:
    """Refuses a file that has none of the model's tags. Waiting would not help there."""

    def __init__(self, tags: list[str], names: TagNames) -> None:
        self._tags, self._names = tags, names
        self._others: dict[str, None] = {}
        self._found, self._rows = False, 0

    def see(self, delivery: Delivery, is_last: bool) -> None:
        if self._found:
            return
        self._others |= dict.fromkeys([tag for _, row in delivery.rows for tag in row if tag not in LABELS])
        self._others |= dict.fromkeys(observation.tag for observation in delivery.observations)
        self._found = any(name in self._tags for tag in self._others for name in self._names.of(tag))
        self._rows += len(delivery.rows)
        if self._others and not self._found and (is_last or self._rows >= MISSING_AFTER):
            raise InputError(
                f"The file has values of {listed(list(self._others))}, but of none of the model's tags "
                f"({listed(self._tags)}). Check that the model and the file belong together."
            )


def _told(event: Raised | Returned) -> dict[str, Any]:
    told = {
        "event": "raised" if isinstance(event, Raised) else "returned",
        "kind": event.kind,
        "time": datetime.fromtimestamp(event.time).astimezone().isoformat(),
        "tag": event.tag or None,
    }
    if isinstance(event, Returned):
        return told | {"reason": event.reason or "Back to normal."}
    fields = ("tag", "contribution", "deviation", "value")
    top = [{name: _finite(suspect[name]) for name in fields} for suspect in event.suspects[:TOP_TAGS]]
    return told | {"severity": _finite(event.severity), "sentence": event.sentence, "top_tags": top}


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
