"""What sources that keep a connection share: a thread that reconnects, and the hand-over to the monitoring loop."""

import logging
import random
import threading
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, ClassVar

from fdd_core.errors import InputError
from fdd_core.live.sources.base import EVERY_TAG, Context, Delivery, Observation, Setting, Source, Status

FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0  # seconds between tries
MOST_WAITING = 500_000  # observations that the loop has not fetched

CREDENTIALS = (
    Setting("user", "User name", str, None, "Leave it empty if none is needed."),
    Setting("password", "Password", str, None, "Stored on the server, and never shown again.", secret=True),
)
PASSWORD_IN_CLEAR = Setting(
    "password_in_clear",
    "Send the password unencrypted",
    bool,
    False,
    "Only where encryption is not on offer. Anyone on the network can then read it.",
    advanced=True,
)

log = logging.getLogger(__name__)


class LinkedSource(Source):
    """Its cursor is the time up to which it has delivered: nothing is sent again, so a restart is an outage too."""

    library: ClassVar[str]

    def __init__(self, values: dict[str, Any], context: Context, cursor: Any = None) -> None:
        super().__init__(values, context, cursor)
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._waiting: list[Observation] = []
        self._until: float | None = None
        self._newest: float | None = cursor  # None once the outage that followed it is marked
        self._mark_outage()
        self._thread = threading.Thread(target=self._keep_connected, name=f"{self.name} source", daemon=True)

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        if find_spec(cls.library) is None:
            raise InputError(f'{cls.title} is not installed. Run: pip install "fdd-dashboard[{cls.name}]"')
        values = super().check(given)
        if values["password"] and not values["user"]:
            raise InputError("There is a password but no user name. Give both, or neither.")
        if values["password"] and not (cls.encrypts(values) or values["password_in_clear"]):
            raise InputError(
                "The password would cross the network unencrypted. Turn encryption on, "
                f'or choose "{PASSWORD_IN_CLEAR.label}" under More settings.'
            )
        return values

    @classmethod
    @abstractmethod
    def encrypts(cls, values: dict[str, Any]) -> bool: ...

    @abstractmethod
    def listen(self) -> None:
        """Connect and deliver until `closing` is set. Raises InputError, with cause and fix, when the link fails."""

    def deliver(self, observations: list[Observation], until: float | None = None) -> None:
        with self._lock:
            if len(self._waiting) > MOST_WAITING:
                self.count_refusal("too frequent")
                self._mark_outage()
                return
            self._waiting += observations
            self._until = until or self._until
            times = [observation.time for observation in observations]
            self._newest = max(filter(None, [*times, until, self._newest]), default=None)

    def count_refusal(self, reason: str) -> None:
        self.refused = self.refused + Counter([reason])  # a new one, since the loop may be reading the old

    def poll(self) -> Delivery:
        if self._thread.ident is None:
            self._thread.start()
        with self._lock:
            news = self._waiting or self._until
            delivery = Delivery(self._waiting, self._newest if news else None, self._until)
            self._waiting, self._until = [], None
        return delivery

    def close(self) -> None:
        self.closing.set()

    def _mark_outage(self) -> None:
        if self._newest is not None:
            self._waiting.append(Observation(self._newest + 1e-3, EVERY_TAG, None))
        self._newest = self._until = None

    def _keep_connected(self) -> None:
        wait = FIRST_WAIT
        while not self.closing.is_set():
            try:
                self.listen()
                return
            except InputError as error:
                problem = str(error)
            except Exception as error:
                log.exception("The %s source of unit %s failed", self.title, self.context.unit_id)
                problem = f"The connection failed ({type(error).__name__}). The server's log has the details."
            wait = FIRST_WAIT if self._newest is not None else min(2 * wait, LONGEST_WAIT)
            with self._lock:
                self._mark_outage()
            self.status = Status(False, problem)
            self.closing.wait(wait * random.uniform(0.7, 1))  # so that a plant's units do not all knock at once
