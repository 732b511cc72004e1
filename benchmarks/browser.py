"""How quick the dashboard is in Chromium, on a workspace of 1,000 batches, 100 models and 100,000 alarms.

It begins with the first use after an install, on an empty workspace and with nothing compiled yet.
Run it with the test extras installed: python benchmarks/browser.py
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Page, ViewportSize, sync_playwright

import fdd_core
from fdd_core.workspace import datasets, models
from fdd_core.workspace.workspace import Workspace

APP = Path(__file__).resolve().parents[1] / "app.py"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SCREEN: ViewportSize = {"width": 1366, "height": 768}
LONG_BATCH = "/monitor?model=1&data=1&batch=6"
# Each page, with what is on the screen once it can be used.
PAGES = {
    "/": "main h1, main h2:not(.bi-signpost-split + *)",
    "/monitor?model=2&data=2": ".control-charts .heatmaplayer image",
    LONG_BATCH: ".control-charts .heatmaplayer image",
    "/data": ".ag-row",
    "/models": ".ag-row",
    "/models/new?data=2": "#fit-batches .ag-row",
    "/models/summary?model=2": ".barlayer path",
    "/journal": ".ag-row",
}
TIME_TO_SHOW = """([address, selector]) => new Promise((done, fail) => {
    const began = performance.now();
    setTimeout(() => fail(new Error(`No ${selector} in: ${document.body.innerText}`)), 30000);
    if (address) fdd.navigate(address);
    const look = () => document.querySelector(selector)
        ? done(performance.now() - (address ? began : 0)) : requestAnimationFrame(look);
    look();
})"""
TIME_CLICKS = """() => {
    window.waits = [];
    addEventListener("pointerup", (event) => (window.released = event.timeStamp), true);
    const painted = () => requestAnimationFrame(() => setTimeout(() => waits.push(performance.now() - released)));
    new MutationObserver(painted).observe(document.querySelector(".diagnosis"), { childList: true });
}"""
TIME_FRAMES = """(count) => new Promise((done) => {
    const stamps = [];
    const frame = (stamp) => (stamps.push(stamp) > count ? done(stamps) : requestAnimationFrame(frame));
    requestAnimationFrame(frame);
})"""


def batches(count: int, samples: int, tags: int = 20) -> pd.DataFrame:
    random = np.random.default_rng(0)
    course = np.sin(np.linspace(0, 3, samples)[:, None] * np.arange(1, tags + 1))
    values = np.tile(course, (count, 1)) + 0.05 * random.normal(size=(count * samples, tags))
    values[-samples // 2 :, 3] += 1
    frame = pd.DataFrame(values, columns=[f"Tag {number}" for number in range(tags)])
    times = pd.date_range("2025-01-01", periods=len(frame), freq="s")
    return frame.assign(time=times, batch=np.repeat(np.arange(1, count + 1), samples).astype(str))


def fill(workspace: Workspace) -> None:
    for name, frame, good, copies in (("Long", batches(6, 10_000), 5, 1), ("Many", batches(1000, 100), 200, 99)):
        data = fdd_core.Dataset.from_frame(frame)
        dataset_id, model = datasets.add(workspace, data, name), fdd_core.fit(data, batches=range(1, good + 1))
        for _ in range(copies):
            models.add(workspace, model, name, dataset_id)
    with workspace.transaction() as connection:
        connection.executemany(
            """INSERT INTO alarms (unit_id, unit, kind, tag, priority, sentence, raised_at, returned_at,
            acknowledged_at) VALUES (1, 'Unit', 'process', ?1, 'high', ?1 || ' is high.', ?2, ?2 + 30, ?2 + 40)""",
            ((f"Tag {number % 20}", time.time() - 60 * (100_000 - number)) for number in range(100_000)),
        )


@contextmanager
def serving(workspace: Path, **environment: str) -> Iterator[str]:
    began = time.perf_counter()
    command = [sys.executable, str(APP), "--port", "0", "--workspace", str(workspace)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as server:
        try:
            url = re.search(r"running at (\S+) ", server.stdout.readline())[1]
            print(f"Server up in {time.perf_counter() - began:.2f} s")
            yield url
        finally:
            server.kill()


def time_first_use(page: Page, look: float = 4) -> None:
    """The user looks at each page for `look` seconds before clicking."""
    steps = [
        ("/", "Load the demo plant", ".tag-trace .scatterlayer path"),
        ("/models/new?data=1", "Fit the model", "text=False alarms to expect"),
    ]
    for address, button, outcome in steps:
        page.goto(address)
        page.get_by_role("button", name=button).first.wait_for()
        page.wait_for_timeout(look * 1000)
        began = time.perf_counter()
        page.get_by_role("button", name=button).first.click()
        page.wait_for_selector(outcome, state="attached", timeout=120_000)
        print(f"First use, from a click on {button!r} to its result: {time.perf_counter() - began:.1f} s")


def time_pages(page: Page) -> None:
    print(f"\n{'Page, in ms':40}{'first visit':>14}{'reload':>10}{'by a link':>12}")
    for address, selector in PAGES.items():
        waits = []
        for _ in range(4):
            page.goto(address, wait_until="commit")
            waits.append(page.evaluate(TIME_TO_SHOW, [None, selector]))
        links = []
        for _ in range(3):
            page.evaluate(TIME_TO_SHOW, ["/not-found", ".bi-signpost-split"])
            links.append(page.evaluate(TIME_TO_SHOW, [address, selector]))
        print(f"{address:40}{waits[0]:14.0f}{statistics.median(waits[1:]):10.0f}{statistics.median(links):12.0f}")


def time_clicks(page: Page, count: int = 30) -> None:
    page.goto(LONG_BATCH)
    page.wait_for_selector(".tag-trace .scatterlayer path")
    page.evaluate(TIME_CLICKS)
    box = page.locator(".chart-overlay").bounding_box()
    for click in range(count):
        page.mouse.click(box["x"] + box["width"] * (click + 0.5) / count, box["y"] + 40)
        page.wait_for_function("count => waits.length > count", arg=click)
        page.wait_for_timeout(300)
    middle, slow = np.percentile(page.evaluate("waits"), [50, 95])
    print(f"\nClick to bars painted, 10,000 samples: median {middle:.0f} ms, 95th percentile {slow:.0f} ms")


def time_replay(page: Page) -> None:
    page.get_by_role("button", name="Replay").click()
    frames = np.diff(page.evaluate(TIME_FRAMES, 300))
    print(f"Replay, 10,000 samples: {1000 / frames.mean():.0f} frames a second, the slowest {frames.max():.0f} ms")


def measure_memory(page: Page, updates: int) -> None:
    """The server is made to look live, with new samples at every poll, so that the screen redraws as on a unit."""
    answered = 0

    def as_live(route):
        nonlocal answered
        answer = route.fetch(url=re.sub(r"&known=\w+", "", route.request.url)).json()
        answered += 1
        severity = next(trace for trace in answer["figure"]["data"] if "customdata" in trace)
        severity["y"][-1] = answered % 3
        route.fulfill(json=answer | {"live": True, "growing": True})

    page.route(re.compile("/charts"), as_live)
    page.goto(LONG_BATCH)
    devtools = page.context.new_cdp_session(page)
    for goal in (updates // 3, 2 * updates // 3, updates):
        while answered < goal:
            page.wait_for_timeout(100)
        devtools.send("HeapProfiler.collectGarbage")
        heap, nodes = devtools.send("Runtime.getHeapUsage")["usedSize"], devtools.send("Memory.getDOMCounters")["nodes"]
        print(f"Live view after {answered} updates: {heap / 1e6:.1f} MB of heap, {nodes} nodes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=150, help="redraws of the live view (default: 150)")
    updates = parser.parse_args().updates
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        with serving(Path(folder, "empty"), NUMBA_CACHE_DIR=str(Path(folder, "compiled"))) as url:
            time_first_use(page := browser.new_page(base_url=url, viewport=SCREEN))
            page.close()
        fill(Workspace(Path(folder, "full")))
        with serving(Path(folder, "full")) as url:
            page = browser.new_page(base_url=url, viewport=SCREEN)
            time_pages(page)
            time_clicks(page)
            time_replay(page)
            measure_memory(page, updates)


if __name__ == "__main__":
    main()
