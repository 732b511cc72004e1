"""Notices a source that has stopped delivering, by this machine's clock."""

import time

from fdd_core.live.events import Event, Raised, Returned
from fdd_core.live.sources.base import Delivery
from fdd_core.live.watcher import Watcher
from fdd_core.model.diagnosis import duration

SILENT = "silent"
PATIENCE = 1.0  # seconds past the sample period for which the rest of a sample is awaited


class Silence:
    def __init__(self, received_at: float | None = None, alerting: bool = False) -> None:
        self.received_at, self.alerting = received_at, alerting
        self._since = time.monotonic()  # a source that was just opened gets its full time before an alert
        self._flushed = False

    def is_stale(self, watcher: Watcher) -> bool:
        old = self.received_at is not None and time.time() - self.received_at > watcher.intake.silent_after
        return self.alerting or old

    def follow(self, watcher: Watcher, delivery: Delivery, source_text: str) -> list[Event]:
        """Give the watcher a delivery, and add to its events those of the source's silence."""
        events = watcher.take(delivery)
        if watcher.intake.heard:
            self.received_at, self._since, self._flushed = time.time() - delivery.age, time.monotonic(), False
            ended, self.alerting = self.alerting, False
            return [*[Returned(time.time(), SILENT)] * ended, *events]
        quiet = time.monotonic() - self._since
        if not self._flushed and quiet > (watcher.period or 0) + PATIENCE:
            self._flushed = True
            events += watcher.flush()
        if not self.alerting and quiet > watcher.intake.silent_after:
            self.alerting = True
            waited = duration(watcher.intake.silent_after, 1)
            events.append(Raised(time.time(), SILENT, f"No new data has come for {waited}. {source_text}"))
        return events
