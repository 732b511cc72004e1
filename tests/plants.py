"""Small made-up plants whose right answers are known."""

import numpy as np
import pandas as pd

TAGS = ["heat", "pressure", "level", "flow", "torque", "speed"]


def batch(name, random, length=None, course=None):
    """Six tags along one course, with two causes that they share. `course` gives each sample's progress."""
    course = np.linspace(0, 1, length or int(random.integers(54, 66))) if course is None else course
    count = len(course)
    shapes = np.c_[
        20 + 60 * course,
        2 + np.sin(np.pi * course),
        80 - 50 * course**2,
        10 + 4 * np.tanh(12 * (course - 0.5)),
        30 + 8 * np.cos(3 * np.pi * course),
        np.full(count, 100.0),
    ]
    causes = random.normal(size=2) * 0.7 + random.normal(size=(count, 2)) * 0.7
    mixing = np.array([[1, 0.8, 0.7, 0, 0.2, 0.6], [0.1, 0.4, -0.6, 1, 0.9, -0.7]])
    noise = causes @ mixing + 0.35 * random.normal(size=(count, 6))
    frame = pd.DataFrame(shapes + noise * [0.8, 0.03, 0.8, 0.15, 0.4, 1.0], columns=TAGS)
    return frame.assign(batch=str(name))


def batches(count=10, seed=0, **options):
    random = np.random.default_rng(seed)
    return pd.concat([batch(f"{seed}-{number}", random, **options) for number in range(count)], ignore_index=True)


def continuous(rows=400, seed=0):
    random = np.random.default_rng(seed)
    causes = random.normal(size=(rows + 50, 2))
    for row in range(1, len(causes)):
        causes[row] = 0.7 * causes[row - 1] + 0.71 * causes[row]
    mixing = np.array([[1, 0.8, 0.7, 0, 0.2, 0.6], [0.1, 0.4, -0.6, 1, 0.9, -0.7]])
    values = causes[50:] @ mixing + 0.3 * random.normal(size=(rows, 6))
    return pd.DataFrame(values + [50, 5, 60, 10, 30, 100], columns=TAGS)


def with_step(frame, tag, size, start, stop=None):
    changed = frame.copy()
    changed.iloc[start:stop, changed.columns.get_loc(tag)] += size
    return changed
