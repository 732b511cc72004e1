"""The simulated kneader as a live plant. Its clock starts at the present and runs faster than the wall's."""

import time
from datetime import UTC, datetime
from typing import Any

from fdd_core.errors import InputError
from fdd_core.evaluation.kneader import FAULTS, PERIOD, Kneader
from fdd_core.live.sources.base import Context, Delivery, Observation, Setting, Source, Status
from fdd_core.workspace.workspace import Workspace

_MOST_STEPS = 50  # in one poll
_CHANGEOVER_STEPS = 5  # the pause between batches is cut short, since there is nothing to watch


def start_fault(workspace: Workspace, unit_id: int, fault: str | None) -> None:
    """Begin one of FAULTS with the next sample, until its batch ends. None ends it now."""
    if fault is not None and fault not in FAULTS:
        raise InputError(f"The simulator has no fault {fault!r}. Choose one of {', '.join(FAULTS)}.")
    workspace.query(
        "INSERT INTO simulator_faults (unit_id, fault) SELECT id, ? FROM units WHERE id = ?", (fault, unit_id)
    )


class SimulatorSource(Source):
    name = "simulator"
    title = "Simulator"
    purpose = "A simulated batch kneader, with buttons that start a fault. It needs a model of the demo's kneader data."
    redelivers = True
    settings = (
        Setting("speed", "Speed", float, 10.0, "Times faster than a real kneader.", low=1, high=10_000),
        Setting("seed", "Seed", int, 1, "The same seed gives the same batches.", low=0, advanced=True),
        Setting("head_start", "Head start", int, 0, "Samples given at once.", low=0, high=10_000, advanced=True),
    )

    def __init__(self, values: dict[str, Any], context: Context, cursor: Any = None) -> None:
        super().__init__(values, context, cursor)
        self._interval = PERIOD / values["speed"]
        self._due = time.monotonic()
        if cursor:
            self._kneader, self._pressed = Kneader.restore(cursor["kneader"]), cursor["pressed"]
        else:
            start = datetime.fromtimestamp((time.time() // PERIOD - values["head_start"]) * PERIOD, UTC)
            self._kneader, self._pressed = Kneader(values["seed"], 1001, start), 0
            self._due -= values["head_start"] * self._interval

    def poll(self) -> Delivery:
        if time.monotonic() < self._due:
            return Delivery()
        self._obey_buttons()
        observations: list[Observation] = []
        for _ in range(_MOST_STEPS):
            observations += self._step()
            if time.monotonic() < self._due:
                break
        fault = self._kneader.fault
        self.status = Status(
            True, f"Simulating a fault: {FAULTS[fault].title}" if fault else "Simulating normal running"
        )
        cursor = {"kneader": self._kneader.state(), "pressed": self._pressed}
        return Delivery(observations, cursor, until=observations[-1].time, more=time.monotonic() >= self._due)

    def _step(self) -> list[Observation]:
        sample = self._kneader.step()
        at = sample.pop("time").timestamp()
        observations = [Observation(at, tag, value) for tag, value in sample.items()]
        self._due += self._interval
        if self._kneader.finished:
            observations.append(Observation(at + PERIOD, "batch", ""))
            self._due += _CHANGEOVER_STEPS * self._interval
        return observations

    def _obey_buttons(self) -> None:
        if self.context.workspace is None or self.context.testing:
            return
        query = "SELECT id, fault FROM simulator_faults WHERE unit_id = ? AND id > ? ORDER BY id"
        for press, fault in self.context.workspace.query(query, (self.context.unit_id, self._pressed)):
            self._kneader.start_fault(fault)
            self._pressed = press
