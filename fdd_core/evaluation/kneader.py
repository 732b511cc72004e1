"""A seeded simulator of a jacketed batch kneader: a mixer's heat balance and motor load, with no chemistry."""

import math
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.data.dataset import Dataset
from fdd_core.errors import InputError

PERIOD = 10.0  # seconds between samples
CHANGEOVER = timedelta(minutes=20)
FIRST_START = datetime(2025, 3, 3, 6)

CHARGE, SPEED, VALVE = "Solvent charge", "Agitator speed", "Cooling valve"
JACKET, CURRENT, CLOCK = "Jacket temperature", "Motor current", "Kneading timer"
SHAFTS = tuple(f"Shaft temperature {number}" for number in range(1, 5))
UNITS = {
    CHARGE: "kg",
    SPEED: "rpm",
    VALVE: "%",
    JACKET: "°C",
    CURRENT: "A",
    **dict.fromkeys(SHAFTS, "°C"),
    CLOCK: "min",
}
DESCRIPTIONS = {
    CHARGE: "Solvent dosed into the trough",
    SPEED: "Blade speed, in either direction",
    VALVE: "Opening of the jacket's water valve",
    JACKET: "Cooling water in the jacket",
    CURRENT: "Current drawn by the agitator motor",
    SHAFTS[0]: "Front shaft, drive end",
    SHAFTS[1]: "Front shaft, free end",
    SHAFTS[2]: "Rear shaft, drive end",
    SHAFTS[3]: "Rear shaft, free end",
    CLOCK: "Time since the batch began",
}


@dataclass(frozen=True)
class Fault:
    title: str
    minute: float  # when it begins, unless told otherwise
    causes: tuple[str, ...]  # the tags that count as a right diagnosis


FAULTS = {
    "F1": Fault("Agitator speed steps up 5%", 30, (SPEED,)),
    "F2": Fault("Agitator speed drifts up 0.1 rpm a minute", 30, (SPEED,)),
    "F3": Fault("Jacket water warms 0.1 °C a minute", 30, (JACKET,)),
    "F4": Fault("Solvent charge a fifth low", 0, (CHARGE,)),
    "F5": Fault("Motor voltage 10% low", 0, (SPEED, CURRENT)),
}

_CHARGE_KG, _DOSING_KG_PER_S = 120.0, 0.5
_SET_RPM, _WATER_C, _SET_DOUGH_C = 30.0, 22.0, 31.0
_SHAFT_RESPONSE = ((45, 1.6), (70, 0.9), (55, 1.4), (85, 0.7))  # lag in seconds, friction's rise at full load in °C


@dataclass
class _Batch:
    """What one batch was dealt, and where it has got to."""

    seconds: float  # until the dough is ready
    target_charge: float
    stiffness: float
    fouling: float
    water: float
    dough: float
    shafts: list[float]
    elapsed: float = 0.0
    charge: float = 0.0
    valve: float = 15.0
    valve_reset: float = 15.0
    wander: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # load, water, mains
    fault: str | None = None
    fault_began: float = 0.0


def _direction(elapsed: float) -> int:
    """The blades run 240 s forward and 60 s back, with a pause of 15 s after each."""
    second = elapsed % 330
    return 1 if second < 240 else -1 if 255 <= second < 315 else 0


def _fault_named(name: str) -> Fault:
    if name not in FAULTS:
        raise InputError(f"The kneader has no fault {name!r}. Choose one of {', '.join(FAULTS)}.")
    return FAULTS[name]


class Kneader:
    """Runs batch after batch, a sample at a time. Batches are named K-0001, K-0002 and so on."""

    def __init__(self, seed: int = 0, first_batch: int = 1, start: datetime = FIRST_START) -> None:
        self._random = np.random.default_rng([seed, first_batch])
        self._number, self._time = first_batch, start
        self._batch = self._deal()

    @property
    def fault(self) -> str | None:
        return self._batch.fault

    @property
    def finished(self) -> bool:
        """Whether the last sample ended its batch."""
        return self._batch.elapsed == 0

    def start_fault(self, name: str | None) -> None:
        """Begin one of FAULTS with the next sample; it lasts until its batch ends. None ends it now."""
        if name is not None:
            _fault_named(name)
        self._batch.fault, self._batch.fault_began = name, self._batch.elapsed

    def step(self) -> dict[str, Any]:
        """The next sample: `time`, `batch` and the ten tags."""
        sample = {"time": self._time, "batch": f"K-{self._number:04d}", **self._advance()}
        self._time += timedelta(seconds=PERIOD)
        if self._batch.elapsed >= self._batch.seconds:
            self._number, self._time, self._batch = self._number + 1, self._time + CHANGEOVER, self._deal()
        return sample

    def state(self) -> dict[str, Any]:
        """Plain values for `restore`. The generator's 128-bit integers are text, which any JSON writer keeps."""
        generator = self._random.bit_generator.state
        return {
            "number": self._number,
            "time": self._time.isoformat(),
            "batch": asdict(self._batch),
            "random": {name: str(value) for name, value in generator["state"].items()},
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Kneader":
        kneader = cls(first_batch=state["number"], start=datetime.fromisoformat(state["time"]))
        kneader._batch = _Batch(**deepcopy(state["batch"]))
        generator = kneader._random.bit_generator
        generator.state = {**generator.state, "state": {name: int(value) for name, value in state["random"].items()}}
        return kneader

    def _deal(self) -> _Batch:
        charge, material, fouling, water, room, pace = self._random.standard_normal(6).tolist()
        dough = 23.0 + 0.7 * room
        return _Batch(
            seconds=60 * min(88.0, max(60.0, 74 + 4 * material + 5 * pace)),
            target_charge=_CHARGE_KG * (1 + 0.008 * charge),
            stiffness=1 + 0.025 * material,
            fouling=1 + 0.04 * fouling,
            water=_WATER_C + 0.2 * water,
            dough=dough,
            shafts=[dough] * len(SHAFTS),
        )

    def _advance(self) -> dict[str, float]:
        batch, noise = self._batch, self._random.standard_normal(12).tolist()
        batch.wander = [0.95 * old + 0.312 * new for old, new in zip(batch.wander, noise[9:], strict=True)]
        target = batch.target_charge * (0.8 if batch.fault == "F4" else 1.0)
        batch.charge += max(-_DOSING_KG_PER_S * PERIOD, min(_DOSING_KG_PER_S * PERIOD, target - batch.charge))
        speed, torque, current = self._drive()
        jacket = self._exchange_heat(torque * speed / _SET_RPM)
        sample = {
            CHARGE: round(batch.charge + 0.15 * noise[0], 1),
            SPEED: round(speed + 0.08 * noise[1], 2) if speed else 0.0,
            VALVE: round(min(100.0, max(0.0, batch.valve + 0.3 * noise[2])), 1),
            JACKET: round(jacket + 0.04 * noise[3], 2),
            CURRENT: round(current + 0.35 * noise[4], 1) if speed else 0.0,
            **{tag: round(batch.shafts[i] + 0.05 * noise[5 + i], 2) for i, tag in enumerate(SHAFTS)},
            CLOCK: round(batch.elapsed / 60, 3),
        }
        batch.elapsed += PERIOD
        return sample

    def _drift(self, fault: str) -> float:
        """A tenth of a unit for each minute that this fault has run."""
        batch = self._batch
        return 0.1 * (batch.elapsed - batch.fault_began) / 60 if batch.fault == fault else 0.0

    def _drive(self) -> tuple[float, float, float]:
        """Speed, relative torque and current. The dough stiffens as it is worked, and more if it is cold or dry."""
        batch, direction = self._batch, _direction(self._batch.elapsed)
        if not direction:
            return 0.0, 0.0, 0.0
        worked = 1 - 0.5 * math.exp(-4 * batch.elapsed / batch.seconds)
        dryness = 1 + 0.6 * (1 - batch.charge / _CHARGE_KG)
        stiffness = batch.stiffness * worked * dryness * math.exp(-0.012 * (batch.dough - _SET_DOUGH_C))
        setting = _SET_RPM * (1.05 if batch.fault == "F1" else 1.0) + self._drift("F2")
        torque = (
            stiffness * (1 + 0.012 * batch.wander[0]) * (setting / _SET_RPM) ** 0.7 * (1 if direction > 0 else 0.85)
        )
        voltage = (0.9 if batch.fault == "F5" else 1.0) * (1 + 0.004 * batch.wander[2])
        slip = 0.03 * torque / voltage**2
        return setting * (1.03 - slip), torque, math.hypot(14 * voltage, 46 * torque / voltage)

    def _exchange_heat(self, power: float) -> float:
        """Kneading heats the dough, and a PI loop on the water valve cools it. Returns the jacket's temperature."""
        batch = self._batch
        supply = batch.water + 0.08 * batch.wander[1] + self._drift("F3")
        cooling = (0.02 + 0.135 * (batch.valve / 100) ** 0.8) / batch.fouling * (batch.dough - supply)
        batch.dough += PERIOD * (power - cooling) / 75
        for i, (lag, friction) in enumerate(_SHAFT_RESPONSE):
            batch.shafts[i] += (batch.dough + friction * power - batch.shafts[i]) * PERIOD / lag
        error = sum(batch.shafts) / len(SHAFTS) - 1 - _SET_DOUGH_C
        batch.valve_reset = min(100.0, max(15.0, batch.valve_reset + 0.02 * error * PERIOD))
        batch.valve += 0.4 * (min(100.0, max(15.0, batch.valve_reset + 9 * error)) - batch.valve)
        return supply + 0.3 * (cooling - 0.8)


def simulate(
    batches: int = 10, seed: int = 0, fault: str | None = None, minute: float | None = None, first_batch: int = 1
) -> Dataset:
    """Whole batches, each with `fault` from `minute` on (by default the fault's usual minute), or normal.

    Another `first_batch` gives other batches, with later names and times, so test batches need no other seed.
    """
    usual = _fault_named(fault).minute if fault else 0
    onset = round((usual if minute is None else minute) * 60 / PERIOD)
    kneader = Kneader(seed, first_batch, FIRST_START + (first_batch - 1) * timedelta(hours=2))
    samples = []
    for _ in range(batches):
        count = 0
        while count == 0 or not kneader.finished:
            if count == onset:
                kneader.start_fault(fault)
            samples.append(kneader.step())
            count += 1
    return Dataset(pd.DataFrame(samples), dict(UNITS), dict(DESCRIPTIONS))
