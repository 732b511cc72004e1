"""A large export through Chromium: upload, cancel, import and trend, while another client keeps asking for a page.

python benchmarks/uploading.py [--megabytes 1000]
"""

import argparse
import shutil
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from browser import OFFLINE, TIME_TO_SHOW, serving
from importing import write_export
from playwright.sync_api import Page, sync_playwright

from fdd_core import Dataset
from fdd_core.workspace import datasets
from fdd_core.workspace.workspace import Workspace


@contextmanager
def timed(step: str, url: str) -> Iterator[None]:
    waits, done = [], threading.Event()

    def keep_asking() -> None:
        while not waits or not done.wait(0.1):
            began = time.perf_counter()
            urllib.request.urlopen(f"{url.rstrip('/')}/_dash-layout").read()
            waits.append(time.perf_counter() - began)

    asker, began = threading.Thread(target=keep_asking, daemon=True), time.perf_counter()
    asker.start()
    yield
    seconds = time.perf_counter() - began
    done.set()
    asker.join()
    print(f"{step}: {seconds:.1f} s; other requests {1000 * np.median(waits):.0f} ms, at worst {1000 * max(waits):.0f}")


def choose(page: Page, export: Path) -> None:
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files(export)


def left_behind(workspace: Path) -> int:
    """Bytes of uploads and samples, once the server has had a moment to clear up."""
    time.sleep(3)
    paths = [path for folder in ("uploads", "jobs", "datasets") for path in (workspace / folder).rglob("*")]
    return sum(path.stat().st_size for path in paths if path.is_file())


def import_twice(page: Page, url: str, export: Path, workspace: Path) -> None:
    choose(page, export)
    page.wait_for_function("document.querySelector('.drop-zone progress').value > 0.1")
    page.get_by_role("button", name="Cancel").click()
    print(f"Bytes left by a cancelled upload: {left_behind(workspace)}")
    for cancel in (True, False):
        with timed("Upload and preview", url):
            choose(page, export)
            page.wait_for_selector("#import-start:enabled")
        page.click("#import-start")
        if cancel:
            page.get_by_text(f"Reading {export.name}").wait_for()
            page.get_by_role("button", name="Cancel").click()
            print(f"Bytes left by a cancelled import: {left_behind(workspace)}")
    with timed("Import", url):
        page.wait_for_selector("#tag-table .ag-row")


def draw_a_million(page: Page, workspace: Path) -> None:
    values = np.random.default_rng(0).normal(size=1_000_000)
    values[654_321] = 50
    frame = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=len(values), freq="s"), "T": values})
    address = f"/data/set?data={datasets.add(Workspace(workspace), Dataset(frame), 'Million')}"
    for visit in ("first chart in the tab", "later"):
        took = page.evaluate(TIME_TO_SHOW, [address, "#trend-chart .js-line"])
        highest = page.evaluate("Math.max(...document.querySelector('#trend-chart .js-plotly-plot').data[0].y)")
        print(f"A million points, {visit}: {took / 1000:.2f} s; spike kept: {highest == 50}")
        page.evaluate(TIME_TO_SHOW, ["/data", "#dataset-list .ag-row"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        export, workspace = Path(folder, "export.csv"), Path(folder, "workspace")
        write_export(export, "wide", parser.parse_args().megabytes)
        with serving(workspace) as url:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
            page.set_default_timeout(600_000)
            page.goto(f"{url.rstrip('/')}/data")
            import_twice(page, url, export, workspace)
            draw_a_million(page, workspace)


if __name__ == "__main__":
    main()
