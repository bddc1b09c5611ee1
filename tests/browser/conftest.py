"""One server and one Chromium for all browser tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from charlm import paths
from charlm.runs import commands, store
from charlm.runs.record import ACTIVE
from tests.browser.driving import PATIENCE, settle, watched
from tests.waiting import until

expect.set_options(timeout=PATIENCE)


@dataclass
class Server:
    url: str
    home: Path  # its workspace
    log: Path
    process: psutil.Popen


@pytest.fixture(scope="session")
def chromium():
    """Playwright's driver of it, and where it is."""
    with sync_playwright() as playwright:
        found = map(
            shutil.which, ["chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path]
        )
        path = next(filter(None, found), None)
        if path is None:
            pytest.skip("needs Chromium: put it on the PATH, or run `playwright install chromium`")
        yield playwright.chromium, path


@pytest.fixture(scope="session")
def server(chromium, tmp_path_factory):
    """The real app, with an empty workspace and an empty download cache."""
    folder = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    home, log = folder / "home", folder / "log.txt"
    env = os.environ | {"CHARLM_HOME": str(home), "CHARLM_DOWNLOADS": str(folder / "downloads")}
    command = [sys.executable, "-m", "streamlit", "run", "app.py", f"--server.port={port}", "--server.headless=true"]
    with log.open("wb") as output:
        process = psutil.Popen(command, cwd=paths.app_root(), env=env, stdout=output, stderr=subprocess.STDOUT)
    try:
        while not listening(port):
            assert process.poll() is None, log.read_text(encoding="utf-8")
            time.sleep(0.1)
        yield Server(f"http://127.0.0.1:{port}", home, log, process)
    finally:
        process.terminate()
        for straggler in psutil.wait_procs([process], timeout=20)[1]:
            straggler.kill()


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def context(chromium, server, tmp_path_factory):
    """Its tabs share a profile on disk and one process, which both keep compiled scripts: a new tab costs far less."""
    (driver, path), profile = chromium, tmp_path_factory.mktemp("profile")
    options = {"args": ["--process-per-site", "--disable-gpu"], "viewport": {"width": 1280, "height": 720}}
    with driver.launch_persistent_context(profile, executable_path=path, base_url=server.url, **options) as shared:
        shared.pages[0].goto("/_stcore/health")  # which keeps that process alive between tests
        yield shared


@pytest.fixture(scope="session")
def browser(context):
    return context.browser


@pytest.fixture
def tidy(server, monkeypatch):
    """The test works in the server's workspace, and leaves no run there for another to show or to queue behind."""
    monkeypatch.setenv("CHARLM_HOME", str(server.home))
    before = store.list_runs(cells=True)
    yield
    made = [run for run in store.list_runs(cells=True) if run not in before]
    for run in made:
        commands.ask_to_end(run.folder, "stopped")
    until(lambda: not any(run.status in ACTIVE for run in made))
    store.delete(*made)


@pytest.fixture
def page(context, server, tidy):
    """A 1280x720 tab. The test fails on a traceback, a JavaScript error or a request to another host."""
    faults = []
    logged = server.log.stat().st_size

    def check(request):
        if request.url.startswith("http") and urlsplit(request.url).hostname != "127.0.0.1":
            faults.append(f"request to {request.url}")

    tab = watched(context.new_page())
    tab.on("request", check)
    tab.on("pageerror", lambda error: faults.append(str(error)))
    yield tab
    faults += tab.locator(".stException, .failure").all_inner_texts()
    tab.close()
    log = server.log.read_bytes()[logged:].decode(errors="replace")
    # Streamlit also logs a CharlmError from a fragment or a callback, which the user sees as a sentence.
    faults += [trace for trace in log.split("Traceback")[1:] if "CharlmError: " not in trace]
    assert not faults


@pytest.fixture
def visit(page):
    """`visit("/softmax?scale=8")` opens a view, waits until it is drawn, and returns the page."""

    def open_view(path):
        page.goto(path)
        settle(page)
        return page

    return open_view


@pytest.fixture(scope="session")
def fresh(browser, server):
    """A second window, since a tab in the background draws one frame a second. Each address gets a new session."""
    with browser.new_page(base_url=server.url, viewport={"width": 1280, "height": 720}) as tab:
        yield watched(tab)
