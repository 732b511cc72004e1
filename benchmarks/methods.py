"""CPU seconds of each method's fit, with alignment and held-out limits, and how they grow with the data.

    python benchmarks/methods.py [METHOD ...]          # the usual sizes
    python benchmarks/methods.py --grow METHOD ...     # ten times the batches, samples, tags or rows, with memory

A size is batches x samples x tags, or rows x tags of continuous data.
"""

import argparse
import time
import tracemalloc

import numpy as np
import pandas as pd
import plant

import fdd_core
from fdd_core.methods import METHODS

USUAL = [(10, 400, 10), (50, 500, 20), (500, 33), (10_000, 33)]
GROWN = [(50, 500, 20), (500, 500, 20), (50, 5000, 20), (50, 500, 200), (10_000, 33), (100_000, 33)]


def data_of(size: tuple[int, ...]) -> pd.DataFrame:
    """With a quality that is a curved function of two tags."""
    frame = plant.batches(*size) if len(size) == 3 else plant.continuous(*size)
    return frame.assign(quality=np.random.default_rng(0).normal(frame["T0"] + frame["T1"] ** 2, 0.2))


def seconds_to_fit(method: str, frame: pd.DataFrame) -> float:
    started = time.process_time()
    fdd_core.fit(frame, method, quality=["quality"])
    return time.process_time() - started


def megabytes_to_fit(method: str, frame: pd.DataFrame) -> float:
    """A fit of its own, because tracing slows it."""
    tracemalloc.start()
    seconds_to_fit(method, frame)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("methods", metavar="METHOD", nargs="*", default=list(METHODS))
    parser.add_argument("--grow", action="store_true")
    args = parser.parse_args()
    frames = {"x".join(map(str, size)): data_of(size) for size in (GROWN if args.grow else USUAL)}
    seconds_to_fit("pca", data_of(USUAL[0]))  # imports and compiles
    print(f"{'':10}", *(f"{size:>16}" for size in frames))
    for method in args.methods:
        print(f"{method:10}", end="")
        for frame in frames.values():
            if "batch" in frame or not METHODS[method].needs_batches:
                memory = f", {megabytes_to_fit(method, frame):.0f} MB" if args.grow else ""
                print(f" {f'{seconds_to_fit(method, frame):.2f} s{memory}':>16}", end="", flush=True)
        print()


if __name__ == "__main__":
    main()
