"""Made-up data of any size for the speed benchmarks: smooth courses, shared causes and noise."""

import numpy as np
import pandas as pd


def batches(count: int, samples: int, tags: int, seed: int = 0) -> pd.DataFrame:
    """Batches whose length and pace vary by about 5%. Every seed runs the same plant."""
    plant, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    waves, offsets, mixing = plant.uniform(1, 7, tags), plant.uniform(0, 6, tags), plant.normal(size=(3, tags))
    tables = []
    for _ in range(count):
        course = np.linspace(0, 1, round(samples * random.uniform(0.95, 1.05))) ** random.uniform(0.95, 1.05)
        causes = random.normal(size=3) + np.cumsum(random.normal(size=(len(course), 3)), axis=0) / samples**0.5
        noise = random.normal(size=(len(course), tags))
        tables.append(10 * np.sin(np.outer(course, waves) + offsets) + 0.2 * causes @ mixing + 0.1 * noise)
    frame = pd.DataFrame(np.concatenate(tables), columns=[f"T{tag}" for tag in range(tags)], copy=False)
    return frame.assign(batch=np.repeat([f"{seed}-{number}" for number in range(count)], list(map(len, tables))))


def continuous(rows: int, tags: int, seed: int = 0) -> pd.DataFrame:
    mixing, random = np.random.default_rng(0).normal(size=(8, tags)), np.random.default_rng(seed + 1)
    causes = pd.DataFrame(random.normal(size=(rows, 8))).ewm(alpha=0.1).mean().to_numpy()
    values = random.normal(scale=0.2, size=(rows, tags))
    values += causes @ mixing
    frame = pd.DataFrame(values, columns=[f"T{tag}" for tag in range(tags)], copy=False)
    return frame.assign(time=pd.date_range("2025-01-01", periods=rows, freq="min"))
