"""How often something may happen: sign-in attempts, messages, notifications."""

import threading
import time
from collections.abc import Callable, Hashable

FORGET_ABOVE = 10_000  # keys


class Allowance:
    """A token bucket for each key: `burst` at once, then `per_second`."""

    def __init__(self, burst: float, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._cost, self._depth, self._clock = 1 / per_second, burst / per_second, clock
        self._full_at: dict[Hashable, float] = {}
        self._lock = threading.Lock()

    def take(self, key: Hashable = None, amount: float = 1) -> bool:
        with self._lock:
            now = self._clock()
            if len(self._full_at) > FORGET_ABOVE:
                self._full_at = {other: full for other, full in self._full_at.items() if full > now}
            owed = max(self._full_at.get(key, now) - now, 0) + amount * self._cost
            if owed > self._depth:
                return False
            self._full_at[key] = now + owed
            return True

    def give_back(self, key: Hashable = None) -> None:
        with self._lock:
            if key in self._full_at:
                self._full_at[key] -= self._cost
