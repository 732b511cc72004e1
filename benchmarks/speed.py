"""Fit, replay and one live sample, beside process-improve, pyphi and BibMon, in one run.

    pip install ".[peers]" && python benchmarks/speed.py [small] [large] [continuous]

Our times include alignment and held-out limits. The batch peers get their batches stretched to one length
beforehand, outside their time. A ratio is the time of the quickest peer over ours.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import plant

import fdd_core

BATCH_SIZES = {"small": (10, 100, 10), "large": (50, 500, 20)}
CONTINUOUS_SIZES = ((500, 50), (100_000, 50))
Times = dict[str, float]


def seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """The median of a few runs; a slow job runs once."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < 5:
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def ours(method: str, train: pd.DataFrame, new: pd.DataFrame) -> Times:
    model, samples = fdd_core.fit(train, method), new.head(2000).to_dict("records")
    streams = [model.stream() for _ in range(3)]
    pushes = np.median(
        [[seconds(partial(stream.push, sample), 1) for sample in samples] for stream in streams],
        axis=0,
    )
    early, *_, late = np.array_split(pushes, 5)
    return {
        "fit": seconds(lambda: fdd_core.fit(train, method)),
        "replay": seconds(lambda: model.score(new), 21),
        "sample": pushes.mean(),
        "late / early": late.mean() / early.mean(),
    }


def stretched(frame: pd.DataFrame, length: int) -> dict[str, pd.DataFrame]:
    return {
        name: rows.drop(columns="batch").iloc[np.linspace(0, len(rows) - 1, length).round()].reset_index(drop=True)
        for name, rows in frame.groupby("batch")
    }


def process_improve(train: pd.DataFrame, new: pd.DataFrame, length: int) -> Times:
    from process_improve.batch import BatchMonitor, BatchPCA

    batches, (batch,), fitted = stretched(train, length), stretched(new, length).values(), []

    def fit() -> None:
        model = BatchPCA(n_components=3).fit(batches)
        fitted[:] = model, BatchMonitor(model).fit(batches)

    return {
        "fit": seconds(fit),
        "replay": seconds(lambda: fitted[1].monitor(batch)),
        "sample": seconds(lambda: fitted[0].predict_online(batch, length // 2)),
    }


def pyphi(train: pd.DataFrame, new: pd.DataFrame, length: int) -> Times:
    """It cannot score one sample. Its replay is timed without the charts that `monitor` draws."""
    from pyphi import batch as phi

    table, batch = (pd.concat(stretched(frame, length)).reset_index(0, names="batch") for frame in (train, new))
    fitted = {}

    def fit() -> None:
        fitted.update(phi.mpca(table, 3))
        phi.monitor(fitted, table, shush=True)

    def replay() -> None:
        online = phi._uf_hor_mon_loadings(fitted.copy())
        online |= {part: online[f"{part}_ufm"] for part in ("mx", "sx", "P")}
        phi._mimic_monitoring(online, batch, batch["batch"].iloc[0], shush=True)

    with redirect_stdout(StringIO()):
        return {"fit": seconds(fit), "replay": seconds(replay)}


def bibmon(train: pd.DataFrame, new: pd.DataFrame) -> Times:
    import bibmon

    model, train, new = bibmon.PCA(), train.set_index("time"), new.set_index("time")
    return {
        "fit": seconds(lambda: model.fit(train, redefine_limit=True)),
        "replay": seconds(lambda: model.predict(new), 21),
        "sample": seconds(lambda: model.predict(new.head(1)), 21),
    }


def fit_in_new_process(size: tuple[int, int, int], cache: str) -> float:
    """With FDD's imports, and with numba's compilation if the cache is empty."""
    script = (
        f"import plant, time; data = plant.batches{size}; started = time.perf_counter();"
        "import fdd_core; fdd_core.fit(data); print(time.perf_counter() - started)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    return float(subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent, env=environment))


def show(title: str, peers: dict[str, Times], own: dict[str, Times]) -> None:
    best = pd.DataFrame(peers).min(axis=1)

    def cell(job: str, value: float, with_ratio: bool) -> str:
        if job not in best:
            return f"{value:.2f}"
        text = f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"
        ratio = best[job] / value
        return f"{text}, {ratio:,.{0 if ratio >= 10 else 1}f}x" if with_ratio else text

    rows = {
        who: {job: cell(job, value, who in own) for job, value in times.items()} for who, times in (peers | own).items()
    }
    print(f"\n{title}\n{pd.DataFrame(rows).T.fillna('').to_string()}", flush=True)


def on_batches(size: tuple[int, int, int]) -> None:
    train, new = plant.batches(*size), plant.batches(1, *size[1:], seed=1)
    own = {method: ours(method, train, new) for method in ("auto", "mpca")}
    with tempfile.TemporaryDirectory() as cache:
        own["auto, first run after install"] = {"fit": fit_in_new_process(size, cache)}
        own["auto, in a new process"] = {"fit": fit_in_new_process(size, cache)}
    peers = {"process-improve": process_improve(train, new, size[1]), "pyphi": pyphi(train, new, size[1])}
    show("{} batches x {} samples x {} tags".format(*size), peers, own)


def on_continuous_data(rows: int, tags: int) -> None:
    train, new = plant.continuous(rows, tags), plant.continuous(rows, tags, seed=1)
    own = {method: ours(method, train, new) for method in ("auto", "pca")}
    show(f"{rows:,} rows x {tags} tags", {"BibMon": bibmon(train, new)}, own)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or [*BATCH_SIZES, "continuous"]:
        if name in BATCH_SIZES:
            on_batches(BATCH_SIZES[name])
        else:
            for size in CONTINUOUS_SIZES:
                on_continuous_data(*size)
