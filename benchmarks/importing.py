"""How fast large exports are read, beside a bare pandas.read_csv with its times parsed.

    python benchmarks/importing.py [--megabytes 200] [--kinds wide local long]

Each reading runs in a fresh process, whose peak memory includes Python and the libraries.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

ISO = "%Y-%m-%d %H:%M:%S"
KINDS = {  # separator, decimal mark, time format
    "wide": (",", ".", ISO),
    "local": (";", ",", "%d.%m.%Y %H:%M:%S"),
    "long": (",", ".", ISO),
}
TAGS, ROWS = 30, 20_000


def write_export(path: Path, kind: str, megabytes: float) -> None:
    """One block of random values, written again and again under later times."""
    separator, decimal, spelling = KINDS[kind]
    names = [f"TI{100 + i}" for i in range(TAGS)]
    values = np.char.replace(np.char.mod("%.3f", np.random.default_rng(0).normal(80, 15, (ROWS, TAGS))), ".", decimal)
    if kind == "long":
        header, rests = (
            ["Time", "Tag", "Value"],
            [[f"{n},{v}" for n, v in zip(names, row, strict=True)] for row in values],
        )
    else:
        header, rests = ["Time", *names], [[separator.join(row)] for row in values]
    with path.open("w", encoding="utf-8") as file:
        file.write(separator.join(header) + "\n")
        start = pd.Timestamp("2024-01-13")
        while file.tell() < megabytes * 1e6:
            times = pd.date_range(start, periods=ROWS, freq="s").strftime(spelling)
            file.writelines(f"{at}{separator}{it}\n" for at, own in zip(times, rests, strict=True) for it in own)
            start += pd.Timedelta(seconds=ROWS)


def read_once(reader: str, kind: str, path: str) -> None:
    import fdd_core.data.exports.importing

    separator, decimal, spelling = KINDS[kind]
    started = time.process_time()
    if reader == "fdd":
        fdd_core.read(path)
    else:
        pd.read_csv(path, sep=separator, decimal=decimal, parse_dates=["Time"], date_format=spelling)
    print(time.process_time() - started)


def measure(reader: str, kind: str, path: Path) -> tuple[float, int]:
    """Processor seconds, and the peak of resident bytes as sampled."""
    child = psutil.Popen([sys.executable, __file__, "--once", reader, kind, str(path)], stdout=subprocess.PIPE)
    peak = 0
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.005)
    return float(child.stdout.read()), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--once", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.once:
        return read_once(*args.once)
    print("kind     MB  pandas s   fdd s  ratio  peak memory / file")
    for kind in args.kinds:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "export.csv")
            write_export(path, kind, args.megabytes)
            (bare, _), (ours, peak) = (measure(reader, kind, path) for reader in ("pandas", "fdd"))
            size = path.stat().st_size
        print(f"{kind:6}{size / 1e6:5.0f}{bare:10.2f}{ours:8.2f}{ours / bare:7.2f}{peak / size:8.2f}", flush=True)
    return None


if __name__ == "__main__":
    main()
