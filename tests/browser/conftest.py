"""A real server and a real Chromium. A test fails on any console error, outside request or server traceback."""

import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from fdd_core.workspace.workspace import Workspace

APP = Path(__file__).resolve().parents[2] / "app.py"
PATIENCE = 60  # seconds; only a failing test waits this long
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@dataclass
class Server:
    url: str
    workspace: Workspace
    process: subprocess.Popen
    log: Path

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module")
def start_server(tmp_path_factory):
    """start_server(*more_arguments, workspace=None) runs `fdd serve` on a free port until the module ends."""
    with ExitStack() as running:

        def start(*arguments, workspace=None):
            folder = tmp_path_factory.mktemp("server")
            workspace, log = workspace or folder / "workspace", folder / "server.log"
            command = [sys.executable, APP, "--port", "0", "--workspace", workspace, *arguments]
            with log.open("w") as output:
                process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, cwd=folder)
            running.callback(process.wait)
            running.callback(process.kill)
            deadline = time.monotonic() + PATIENCE
            while not (address := re.search(r"running at (\S+) ", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            return Server(address[1], Workspace(workspace), process, log)

        yield start


@pytest.fixture(scope="module")
def server(start_server):
    """One server for a module's tests, on a workspace that starts empty. A module may define its own."""
    return start_server()


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM)
        yield chromium
        chromium.close()


@pytest.fixture
def problems():
    """What went wrong in the page. A test that provokes an error checks it here and removes it."""
    return []


@pytest.fixture
def page(browser, server, problems):
    """A 1366 x 768 tab in which page.goto("/models") opens `server`."""

    def check_request(request):
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob") and address.hostname != "127.0.0.1":
            problems.append(f"outside request: {request.url}")

    logged = len(server.log.read_text())
    context = browser.new_context(base_url=server.url, viewport={"width": 1366, "height": 768})
    context.set_default_timeout(PATIENCE * 1000)
    context.on("request", check_request)
    context.on("console", lambda message: message.type == "error" and problems.append(message.text))
    context.on("weberror", lambda failure: problems.append(str(failure.error)))
    yield context.new_page()
    context.close()
    assert "Traceback" not in server.log.read_text()[logged:], server.log.read_text()[logged:]
    assert problems == []
