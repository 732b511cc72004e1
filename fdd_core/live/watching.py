"""One model on one file, with no workspace: what `fdd watch` prints."""

import json
import math
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from fdd_core.errors import InputError
from fdd_core.live.events import Raised, Returned, Scored, Started
from fdd_core.live.settings import UnitSettings
from fdd_core.live.silence import Silence
from fdd_core.live.sources.base import Context
from fdd_core.live.sources.files import FileSource
from fdd_core.live.watcher import Watcher
from fdd_core.model.model import Model

POLL_EVERY = 0.05  # seconds
TOP_TAGS = 3


def watch(
    model: Model, path: Path, reading: dict[str, Any], settings: UnitSettings, only_new: bool, once: bool
) -> Iterator[dict[str, Any] | str]:
    """A mapping for each alarm event, and a sentence whenever the source's status changes."""
    settings.check()
    path = path.resolve()
    if unknown := set(settings.out_of_service) - set(model.tags):
        raise InputError(f"The model has no tag {min(unknown)!r} to take out of service. Check the spelling.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Check the path.")
    by_file = reading.get("files", "batches" if model.is_batch and path.is_dir() else None) == "batches"
    given = {"path": str(path), "reading": json.dumps(reading), "only_new": only_new, "file_is_batch": by_file}
    source = FileSource(FileSource.check(given), Context(folders=(Path(path.anchor),)))
    watcher, silence = Watcher(settings, {"": 1}, lambda _: model, lossy=False), Silence()
    status, batch, row = None, None, None
    while True:
        delivery = source.poll()
        is_last = once and not delivery.more
        if is_last and not source.status.connected:
            raise InputError(source.status.text)
        if source.status != status:
            yield (status := source.status).text
        for event in silence.follow(watcher, delivery, source.status.text) + (watcher.flush() if is_last else []):
            if isinstance(event, Started):
                batch = event.batch
            elif isinstance(event, Scored):
                row = event.row
            elif isinstance(event, Raised | Returned):
                yield _told(event) | {"batch": batch, "row": row}
        if is_last:
            return
        if not delivery.more:
            time.sleep(POLL_EVERY)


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
