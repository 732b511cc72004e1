"""Follows the alarm journal and tells each receiver, in threads of its own, so that monitoring never waits.

A receiver's place in the journal moves only once it has taken the message, so nothing is lost to a restart or an
outage. Alarms that had to wait, for that or for the rate limit, go out together in one message.
"""

import logging
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import orjson

from fdd_core.errors import InputError
from fdd_core.live.alarms import PRIORITIES
from fdd_core.live.allowance import Allowance
from fdd_core.live.journal import Record, last_event_id, records
from fdd_core.live.notifications import receivers
from fdd_core.live.notifications.receivers import Receiver
from fdd_core.live.notifications.sending import Message
from fdd_core.workspace.workspace import Workspace

LOOK_EVERY = 0.5  # seconds
BURST, SPACING = 5, 60.0  # messages at once; then seconds between them
FIRST_RETRY, LONGEST_RETRY = 2.0, 300.0
GRACE = 5.0  # seconds for a message under way when the server stops; one that is cut off is sent again
LISTED = 10  # alarms spelled out in one message

log = logging.getLogger(__name__)


@dataclass
class _Progress:
    sender: threading.Thread | None = None
    retry_wait: float = 0.0
    not_before: float = 0.0


class Notifier:
    """Runs while it is entered. `url` is where people reach the dashboard."""

    def __init__(self, workspace: Workspace, url: str) -> None:
        self._workspace, self._url = workspace, url
        self._allowance = Allowance(BURST, 1 / SPACING)
        self._progress: dict[int, _Progress] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="notifier", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(GRACE)

    def _run(self) -> None:
        while not self._stopping.wait(LOOK_EVERY):
            try:
                self._look()
            except Exception:
                log.exception("Notifications could not be prepared")
                self._stopping.wait(SPACING)
        for progress in self._progress.values():
            if progress.sender:
                progress.sender.join()

    def _look(self) -> None:
        # Known before the receivers are read, so that a sender cannot finish unseen and its alarms go out twice.
        busy = {key for key, progress in self._progress.items() if progress.sender and progress.sender.is_alive()}
        newest = last_event_id(self._workspace)
        for receiver in receivers.listed(self._workspace):
            progress = self._progress.setdefault(receiver.id, _Progress())
            if receiver.last_event_id >= newest or receiver.id in busy or time.monotonic() < progress.not_before:
                continue
            if not self._allowance.take(receiver.id):
                continue
            if alarms := _due(self._workspace, receiver, newest):
                message = _message(alarms, self._url)
                progress.sender = threading.Thread(target=self._send, args=(receiver, message, newest), daemon=True)
                progress.sender.start()
            else:
                self._allowance.give_back(receiver.id)
                self._workspace.query("UPDATE receivers SET last_event_id = ? WHERE id = ?", (newest, receiver.id))

    def _send(self, receiver: Receiver, message: Message, newest: int) -> None:
        progress = self._progress[receiver.id]
        with closing(self._workspace) as workspace:
            try:
                receivers.tell(workspace, receiver.id, message)
            except InputError as error:
                self._allowance.give_back(receiver.id)
                progress.retry_wait = min(max(2 * progress.retry_wait, FIRST_RETRY), LONGEST_RETRY)
                progress.not_before = time.monotonic() + progress.retry_wait
                log.warning("%r was not notified, and will be tried again. %s", receiver.name, error)
                workspace.query("UPDATE receivers SET problem = ? WHERE id = ?", (str(error), receiver.id))
            else:
                progress.retry_wait = 0
                workspace.query(
                    "UPDATE receivers SET last_event_id = ?, sent_at = ?, problem = '' WHERE id = ?",
                    (newest, time.time(), receiver.id),
                )


def _due(workspace: Workspace, receiver: Receiver, newest: int) -> list[Record]:
    """Alarms that have called for attention since it was last told: the most urgent first, then the newest."""
    alarms = records(
        workspace,
        """SELECT alarms.id, unit, batch, priority, sentence, raised_at, state FROM alarms WHERE id IN (
            SELECT alarm_id FROM alarm_events JOIN alarms ON alarms.id = alarm_id
            WHERE alarm_events.id > ? AND alarm_events.id <= ?
            AND (event IN ('raised', 'repeated') OR event = 'unshelved' AND state = 'unacknowledged'))
        AND state != 'shelved' AND (?3 = '[]' OR unit_id IN (SELECT value FROM json_each(?3)))
        ORDER BY id DESC""",
        (receiver.last_event_id, newest, orjson.dumps(receiver.unit_ids).decode()),
    )
    wanted = PRIORITIES[PRIORITIES.index(receiver.least_priority) :]
    return [alarm for priority in reversed(wanted) for alarm in alarms if alarm["priority"] == priority]


def _message(alarms: list[Record], url: str) -> Message:
    paragraphs = [_paragraph(alarm, url) for alarm in alarms[:LISTED]]
    if len(alarms) > LISTED:
        paragraphs.append((f"And {len(alarms) - LISTED:,} more.", f"{url}/journal"))
    first, others = alarms[0], f" and {len(alarms) - 1:,} more" if len(alarms) > 1 else ""
    return Message(f"FDD: {first['priority']} alarm on {first['unit']}{others}", paragraphs)


def _paragraph(alarm: Record, url: str) -> tuple[str, str]:
    when = datetime.fromtimestamp(alarm["raised_at"]).astimezone()
    place = f"{alarm['unit']}, batch {alarm['batch']}" if alarm["batch"] else alarm["unit"]
    since = "" if alarm["state"] == "unacknowledged" else f", now {alarm['state']}"
    heading = f"{place}, {when:%Y-%m-%d %H:%M %Z} ({alarm['priority']}{since})"
    return f"{heading}\n{alarm['sentence']}", f"{url}/journal?alarm={alarm['id']}"
