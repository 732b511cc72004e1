"""CPU seconds and peak memory of each method's fit, held-out limits included, as the data grows.

python benchmarks/methods.py [METHOD ...]
"""

import sys
import time
import tracemalloc

import numpy as np
import pandas as pd

import fdd_core
from fdd_core.methods import METHODS


def plant(batches: int, samples: int, tags: int) -> pd.DataFrame:
    """Tags that share four causes, with a quality; along a trajectory unless there is but one batch."""
    random, rows = np.random.default_rng(0), batches * samples
    causes = random.uniform(-1, 1, (rows, 4))
    values = causes @ random.normal(size=(4, tags)) + random.normal(0, 0.3, (rows, tags))
    if batches > 1:
        values += 10 * np.tile(np.sin(np.outer(np.linspace(0, 1, samples), random.uniform(1, 9, tags))), (batches, 1))
    frame = pd.DataFrame(values).add_prefix("tag ").assign(quality=random.normal(causes[:, 0] + causes[:, 1] ** 2, 0.2))
    return frame.assign(batch=np.repeat(np.arange(batches), samples)) if batches > 1 else frame


def seconds_to_fit(method: str, frame: pd.DataFrame) -> float:
    started = time.process_time()
    fdd_core.fit(frame, method, quality=["quality"])
    return time.process_time() - started


def megabytes_to_fit(method: str, frame: pd.DataFrame) -> float:
    tracemalloc.start()
    seconds_to_fit(method, frame)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    sizes = {"10x400x10": plant(10, 400, 10), "50x500x20": plant(50, 500, 20)}
    sizes |= {f"{rows:,} rows x 33": plant(1, rows, 33) for rows in (500, 10_000, 100_000)}
    seconds_to_fit("pca", sizes["10x400x10"])  # imports and compiles
    print(f"{'':10}", *(f"{name:>20}" for name in sizes))
    for method in sys.argv[1:] or METHODS:
        print(f"{method:10}", end="")
        for frame in sizes.values():
            if "batch" in frame or not METHODS[method].needs_batches:
                memory = f", {megabytes_to_fit(method, frame):3.0f} MB" if len(frame) % 10_000 == 0 else ""
                print(f" {f'{seconds_to_fit(method, frame):.2f} s{memory}':>20}", end="", flush=True)
        print()


if __name__ == "__main__":
    main()
