"""Do the job of docs/walkthrough.md in a browser, and take its pictures anew.

    python scripts/walkthrough.py DATA_FOLDER

The folder holds dryer/data.csv.gz and etch/data.csv.gz. It needs Playwright and a Chromium.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@contextmanager
def dashboard(scratch: Path) -> Iterator[Page]:
    command = [sys.executable, str(ROOT / "app.py"), "--port", "0", "--workspace", str(scratch / "workspace")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            address = next(found[1] for line in server.stdout or () if (found := re.search(r"running at (\S+) ", line)))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
            context = browser.new_context(
                base_url=address, viewport={"width": 1366, "height": 768}, device_scale_factor=0.8
            )
            context.set_default_timeout(45_000)
            yield context.new_page()
        finally:
            server.kill()


def picture(page: Page, name: str, scroll: int = 0) -> None:
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)  # charts draw after their page
    page.evaluate("top => scrollTo({top, behavior: 'instant'})", scroll)
    page.screenshot(path=ROOT / "docs" / "images" / f"walkthrough-{name}.png")


def press(page: Page, words: str) -> None:
    page.get_by_role("button", name=words).first.click()


def open_tab(page: Page, words: str) -> None:
    page.locator(".tab-bar").get_by_role("link", name=words).click()


def import_file(page: Page, file: Path) -> None:
    page.goto("/data")
    with page.expect_file_chooser() as chooser:
        press(page, "Choose files")
    chooser.value.set_files(file)
    page.locator("#import-start").click()
    page.locator(".page-header").get_by_text("Fit a model").click()


def tick_first_batches(page: Page, count: int) -> None:
    grid = page.locator("#fit-batches")
    grid.locator(".ag-header-select-all input").first.uncheck()
    grid.locator('.ag-row[row-index="0"] input').click()
    page.mouse.wheel(0, 34 * (count - 8))
    grid.locator(f'.ag-row[row-index="{count - 1}"] input').click(modifiers=["Shift"])
    page.locator("#fit-batch-count", has_text=f"{count} chosen").wait_for()


def dryer(page: Page, file: Path) -> None:
    import_file(page, file)
    tick_first_batches(page, 33)
    press(page, "Fit the model")
    open_tab(page, "Batches")
    page.locator("#batches-listing .ag-row").first.wait_for()
    picture(page, "batches")
    page.get_by_role("link", name="64", exact=True).click()
    page.get_by_placeholder("Cause:").first.fill("High differential pressure")
    press(page, "Record")
    page.get_by_text("Recorded cause").wait_for()
    page.goto(page.url.replace("batch=64", "batch=62"))
    page.get_by_text("Like batch 64").wait_for()
    picture(page, "batch")
    with page.expect_popup() as report:
        press(page, "Report")
    report.value.set_viewport_size({"width": 840, "height": 900})
    picture(report.value, "report")


def etch(page: Page, file: Path) -> None:
    import_file(page, file)
    press(page, "Fit the model")
    open_tab(page, "Review")
    press(page, "Select the odd ones")
    page.locator(".comparison").wait_for()
    page.get_by_placeholder("Reason for excluding").fill("Unlike the other wafers")
    picture(page, "review", scroll=110)
    press(page, "Exclude and refit")
    page.get_by_role("heading", name=re.compile(" v2$")).wait_for()
    open_tab(page, "Versions")
    press(page, "Run the back-test")
    page.locator("#backtest-result").wait_for()
    picture(page, "versions")
    open_tab(page, "Review")
    with page.expect_popup() as report:
        press(page, "Report")
    report.value.get_by_text("Unlike the other wafers").first.wait_for()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, dashboard(Path(scratch)) as page:
        for job in (dryer, etch):
            job(page, shutil.copy(data / job.__name__ / "data.csv.gz", Path(scratch, f"{job.__name__}.csv.gz")))


if __name__ == "__main__":
    main()
