"""Small seeded processes that stand in for the papers' data, which are not public."""

import numpy as np
import pandas as pd

SENSORS = [f"Sensor {number}" for number in range(1, 13)]
QUALITIES = [f"Quality {number}" for number in range(1, 4)]
GRADES = ("Grade A", "Grade B", "Grade C")

# Normal level, change for one standard deviation of load, noise, unit.
BOILER = {
    "Power": (746.5, 1.2, 0.2, "MW"),
    "Coal flow": (281.0, 2.4, 0.6, "t/h"),
    "Air flow": (2460.0, 16.0, 5.0, "t/h"),
    "Feedwater flow": (2130.0, 11.0, 3.0, "t/h"),
    "Main steam pressure": (24.6, 0.08, 0.02, "MPa"),
    "Main steam temperature": (598.0, 0.9, 0.35, "°C"),
    "Reheat steam temperature": (596.0, 1.1, 0.4, "°C"),
    "Flue gas oxygen": (3.4, -0.09, 0.03, "%"),
}


class SwissRoll:
    """Three modes of twelve sensors and three qualities, driven by shared curved sources and two of each mode's own."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random = np.random.default_rng(seed)
        self._shared_x, self._shared_y = random.normal(size=(3, 12)), random.normal(size=(3, 3))
        self._own_x, self._own_y = random.normal(size=(3, 2, 12)), random.normal(size=(3, 2, 3))
        self._centres = random.normal(scale=3, size=(3, 12))

    def run(self, rows: int, order: tuple[int, ...] = (0, 1, 2)) -> pd.DataFrame:
        """`rows` samples of each mode in turn."""
        return pd.concat([self._stretch(mode, rows) for mode in order], ignore_index=True)

    def _stretch(self, mode: int, rows: int) -> pd.DataFrame:
        random = self._random
        angle = random.uniform(1.5 * np.pi, 4.5 * np.pi, rows)
        shared = np.column_stack([angle * np.cos(angle) / 7, angle * np.sin(angle) / 7, random.normal(size=rows)])
        own = np.column_stack([random.uniform(-(3**0.5), 3**0.5, rows), random.normal(size=rows)])
        x = random.normal(self._centres[mode] + shared @ self._shared_x + own @ self._own_x[mode], 0.05)
        y = random.normal(shared @ self._shared_y + 0.5 * own @ self._own_y[mode], 0.3)
        return pd.DataFrame(np.hstack([x, y]), columns=SENSORS + QUALITIES).assign(mode=GRADES[mode])


def curved_quality(rows: int, seed: int = 0) -> pd.DataFrame:
    """Six sensors and a quality that depends, far from linearly, on the first three alone."""
    random = np.random.default_rng(seed)
    a, b, c = random.uniform(-1, 1, (3, rows))
    clean = np.column_stack([a, b, a**2 + b, c, c**3, np.sin(2 * c), a**2 + np.sin(3 * a * b)])
    return pd.DataFrame(random.normal(clean, 0.05), columns=[*SENSORS[:6], "Quality"])


def wandering(rows: int, memory: float, random: np.random.Generator) -> np.ndarray:
    """A stationary first-order autoregression of unit variance."""
    from scipy.signal import lfilter  # slow to import, and the server would wait for it

    shocks = random.normal(size=rows)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)


def boiler(rows: int, seed: int = 0) -> pd.DataFrame:
    """Eight signals of a power boiler that follow one slowly wandering load."""
    random = np.random.default_rng(seed)
    load = wandering(rows, 0.95, random)
    return pd.DataFrame(
        {
            tag: level + gain * load + noise * wandering(rows, 0.5, random)
            for tag, (level, gain, noise, _) in BOILER.items()
        }
    )


def with_gaps(frame: pd.DataFrame, share: float, seed: int = 0) -> pd.DataFrame:
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def two_clusters(rows: int, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Normal samples around all +2 or all -2, and faulty ones between the two."""
    random = np.random.default_rng(seed)
    return _sensors(random.normal(random.choice([-2, 2], (rows, 1)), 0.5, (rows, 4)), random.normal(0, 0.5, (rows, 4)))


def circle(rows: int, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Normal samples on the unit circle, and faulty ones at its centre."""
    random = np.random.default_rng(seed)
    angle = random.uniform(0, 2 * np.pi, rows)
    return _sensors(
        random.normal(np.c_[np.cos(angle), np.sin(angle)], 0.08, (rows, 2)), random.normal(0, 0.1, (rows, 2))
    )


def cubic_curve(rows: int, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Normal samples along (t, t^2, t^3), and faulty ones with the second 0.4 high."""
    random = np.random.default_rng(seed)
    normal, faulty = random.normal(random.uniform(-1, 1, (2, rows, 1)) ** [1, 2, 3], 0.05)
    return _sensors(normal, faulty + [0, 0.4, 0])


def _sensors(normal: np.ndarray, faulty: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    names = SENSORS[: normal.shape[1]]
    return pd.DataFrame(normal, columns=names), pd.DataFrame(faulty, columns=names)
