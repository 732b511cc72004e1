"""Many units at 1 Hz on one core, with browsers open: backlog, processor share, memory, and sample-to-pixel time.

    python benchmarks/live_load.py [--units 200] [--tags 30] [--browsers 10] [--stand-ins 0] [--seconds 60]

Each unit follows a CSV file of its own, to which this script appends a row a second. Half the browsers show the
overview and half a unit's charts. The server is held to one core; this script and the browsers get the others.
Ten browsers need about two cores to themselves, which in a plant they have. On a smaller machine give
`--browsers 2 --stand-ins 8`: a stand-in asks the server what a browser would, and draws nothing.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd
import psutil
from browser import APP, OFFLINE
from playwright.sync_api import sync_playwright

import fdd_core
from fdd_core.live import units
from fdd_core.live.status import unit_states
from fdd_core.workspace import models
from fdd_core.workspace.workspace import Workspace

BATCH = 600  # samples
WARM_UP = 10  # seconds
POLL_EVERY = 0.4  # as in assets/live.js and assets/monitor.js
# Notes when each new sample time is first painted: on the unit's tile, or on the monitor's clock.
WATCH = """(unit) => {
    window.shown = [];
    const read = () => document.querySelector(`.tile[href$="=${unit}"]`)?.dataset.sample
        ?? Date.parse(document.querySelector("#monitor .clock")?.textContent.replace(" ", "T")) / 1000;
    let last = 0;
    setInterval(() => document.querySelector(`.tile[href$="=${unit}"]`)?.scrollIntoView({ block: "nearest" }), 3000);
    new MutationObserver(() => {
        const sample = Number(read());
        if (!(sample > last)) return;
        last = sample;
        requestAnimationFrame(() => setTimeout(() => shown.push([sample, Date.now() / 1000])));
    }).observe(document.body, { childList: true, subtree: true, characterData: true });
}"""


def batch(tags: int, random: np.random.Generator) -> np.ndarray:
    course = np.sin(np.linspace(0, 3, BATCH)[:, None] * (1 + np.arange(tags) / 10))
    common = random.normal(size=(BATCH, 3)) @ np.random.default_rng(0).normal(size=(3, tags))
    return 50 + 10 * course + 0.2 * common + random.normal(0, 0.1, (BATCH, tags))


def prepare(workspace: Workspace, args: argparse.Namespace) -> list[Path]:
    random, names = np.random.default_rng(1), [f"T{number}" for number in range(args.tags)]
    frames = [pd.DataFrame(batch(args.tags, random), columns=names).assign(batch=f"G{it}") for it in range(12)]
    training = pd.concat(frames, ignore_index=True)
    training["time"] = pd.date_range("2025-01-01", periods=len(training), freq="s")
    model_id = models.add(workspace, fdd_core.fit(training, args.method), "Load")
    files = [workspace.folder("incoming") / f"{number}.csv" for number in range(args.units)]
    for file in files:
        training[:5].to_csv(file, columns=["time", "batch", *names], index=False)  # so that the charts can open
        units.add(workspace, f"Unit {file.stem}", "file", {"path": str(file)}, model_id)
    return files


def log_rows(files: list[Path], tags: int, stop: threading.Event, written: dict[tuple[int, int], float]) -> None:
    """The units' rows are spread evenly over each second."""
    lines = [",".join(f"{value:.3f}" for value in row) for row in batch(tags, np.random.default_rng(2))]
    first = second = int(time.time()) + 1
    while not stop.is_set():
        number, row = divmod(second - first, BATCH)
        for index, file in enumerate(files):
            time.sleep(max(0, second + index / len(files) - time.time()))
            with file.open("a") as log:
                log.write(f"{datetime.fromtimestamp(second)},B{number},{lines[row]}\n")
            written[index + 1, second] = time.time()
        second += 1


def stand_in(url: str, unit: int | None, stop: threading.Event) -> None:
    """For a browser on this unit's charts, or with None on the overview."""

    def ask(path: str) -> bytes:
        with urlopen(url + path) as answer:
            return answer.read()

    known = ""
    while not stop.wait(POLL_EVERY):
        ask(f"/live/units/{unit}" if unit else "/live/tiles")
        if unit and (version := json.loads(ask(f"/feeds/unit/charts?id={unit}&known={known}")).get("version")):
            known = version
            ask(f"/feeds/unit/diagnosis?id={unit}")


def open_pages(stack: ExitStack, url: str, args: argparse.Namespace) -> list:
    playwright = stack.enter_context(sync_playwright())
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
    pages = []
    for number in range(args.browsers):
        page, unit = (
            chromium.new_page(viewport={"width": 1366, "height": 768}),
            1 + number * args.units // args.browsers,
        )
        page.goto(f"{url}/unit?id={unit}" if number % 2 else url, timeout=120_000)
        page.wait_for_selector(".control-charts .scatterlayer" if number % 2 else ".tile", timeout=120_000)
        page.evaluate(WATCH, unit)
        pages.append(("charts" if number % 2 else "overview", unit, page))
    return pages


def browser_seconds(server: psutil.Process) -> float:
    return sum(sum(it.cpu_times()[:2]) for it in psutil.Process().children(recursive=True) if it != server)


def measure(server: psutil.Process, workspace: Workspace, seconds: int) -> None:
    began, used, memory, behind = time.time(), sum(server.cpu_times()[:2]), [], []
    drawn = browser_seconds(server)
    while time.time() < began + seconds:
        time.sleep(1)
        memory.append(server.memory_info().rss / 1e6)
        behind.append(time.time() - min(unit["sample_time"] or 0 for unit in unit_states(workspace)))
    print(f"server: {(sum(server.cpu_times()[:2]) - used) / (time.time() - began):.0%} of one core")
    print(f"browsers: {(browser_seconds(server) - drawn) / (time.time() - began):.0%} of one core")
    print("memory by quarter of the run, MB:", *(f"{np.mean(part):.0f}" for part in np.array_split(memory, 4)))
    # A row is written up to 1 s after its stamp, and the next one is due 1 s later.
    print(f"slowest unit's sample: at most {max(behind):.1f} s old, at the end {behind[-1]:.1f} s (2 is no lag)")


def report_latency(pages: list, written: dict[tuple[int, int], float], began: float, ended: float) -> None:
    waits: dict[str, list[float]] = {}
    for screen, unit, page in pages:
        shown = page.evaluate("shown")
        for second in range(int(began) + 1, int(ended) - 3):
            painted = min((at for sample, at in shown if sample >= second), default=ended)
            waits.setdefault(screen, []).append(painted - written[unit, second])
    for screen, own in waits.items():
        print(f"to the pixel, {screen}: median {np.median(own):.2f} s, 95th percentile {np.quantile(own, 0.95):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    defaults = {"units": 200, "tags": 30, "browsers": 10, "stand-ins": 0, "seconds": 60, "method": "auto"}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    args = parser.parse_args()
    with ExitStack() as stack:
        workspace = Workspace(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        files, stop, written = prepare(workspace, args), threading.Event(), {}
        first, *others = psutil.Process().cpu_affinity()
        psutil.Process().cpu_affinity([first])
        command = [sys.executable, APP, "--port", "0", "--workspace", workspace.path]
        server = stack.enter_context(psutil.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        psutil.Process().cpu_affinity(others or [first])
        url = re.search(r"running at (\S+) ", server.stdout.readline())[1]
        pages = open_pages(stack, url, args) if args.browsers else []  # before the load, which would slow it
        threads = [threading.Thread(target=log_rows, args=(files, args.tags, stop, written))]
        for number in range(args.stand_ins):
            unit = args.units - number % args.units if number % 2 else None
            threads.append(threading.Thread(target=stand_in, args=(url, unit, stop)))
        for thread in threads:
            thread.start()
            stack.callback(thread.join)
        stack.callback(stop.set)
        time.sleep(WARM_UP)
        began = time.time()
        measure(server, workspace, args.seconds)
        report_latency(pages, written, began, time.time())


if __name__ == "__main__":
    main()
