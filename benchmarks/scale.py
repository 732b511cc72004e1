"""`auto` on the largest jobs, and the commands as users time them. Each runs in a new process.

python benchmarks/scale.py
"""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import plant

import fdd_core


def many_batches() -> Callable[[], object]:
    data = plant.batches(500, 2000, 50)
    return lambda: fdd_core.fit(data)


def a_year(gaps: bool = False) -> Callable[[], object]:
    model, year = fdd_core.fit(plant.continuous(20_000, 200)), plant.continuous(525_600, 200, seed=1)
    if gaps:
        year.loc[::2, "T0"] = year.loc[100_000:200_000, "T1"] = float("nan")
    return lambda: model.score(year)


def measure(title: str, prepare: Callable[..., Callable[[], object]], *arguments: object) -> None:
    job, started = prepare(*arguments), time.perf_counter()
    job()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{title}: {time.perf_counter() - started:.1f} s, {peak:.1f} GB with the data", flush=True)


def commands() -> None:
    with tempfile.TemporaryDirectory() as folder:
        plant.batches(50, 500, 20).to_csv(Path(folder, "good.csv"), index=False, float_format="%.4f")
        plant.batches(1, 500, 20, seed=1).to_csv(Path(folder, "new.csv"), index=False, float_format="%.4f")
        for command in ("--help", "fit good.csv --out m.fdd", "score m.fdd new.csv --out scores.csv"):
            times = []
            for _ in range(3):
                started = time.perf_counter()
                arguments = [sys.executable, "-m", "fdd_app.cli", *command.split()]
                subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
                times.append(time.perf_counter() - started)
            print(f"fdd {command}: {sorted(times)[1]:.2f} s", flush=True)


if __name__ == "__main__":
    commands()
    for job in (
        ("Fit 500 batches x 2,000 x 50", many_batches),
        ("Score a year of minutes x 200 tags", a_year),
        ("The same with gaps in 60% of the rows", a_year, True),
    ):
        process = multiprocessing.get_context("spawn").Process(target=measure, args=job)
        process.start()
        process.join()
