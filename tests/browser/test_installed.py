"""`charlm app` as a user starts it. `.ci/run` points CHARLM_UNDER_TEST at the command of an installed wheel."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
from playwright.sync_api import expect

from tests.browser.conftest import listening
from tests.browser.driving import settle, watched
from tests.waiting import until


def test_the_app_trains_leaves_no_process_and_tells_an_open_tab_after_a_restart(browser, tmp_path, workspace):
    command = (
        [os.environ["CHARLM_UNDER_TEST"]] if "CHARLM_UNDER_TEST" in os.environ else [sys.executable, "-m", "charlm"]
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    @contextmanager
    def serving():
        app = psutil.Popen([*command, "app", "--no-browser", f"--port={port}"], cwd=tmp_path, stdout=subprocess.DEVNULL)
        try:
            until(lambda: listening(port))
            yield app
        finally:
            app.kill()  # the harshest end: the worker has to notice by itself
            app.wait()

    def gone(process):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE

    with watched(browser.new_page()) as page:
        with serving() as app:
            page.goto(f"http://127.0.0.1:{port}/attention")
            settle(page)
            assert page.locator(".plot .hm").count() > 0
            page.goto(f"http://127.0.0.1:{port}/train?preset=lecture-mlp&steps=10000000")
            settle(page)
            page.locator(".st-key-train button").click()
            expect(page.get_by_text("step (running)")).to_be_visible()
            link, (worker,) = page.url, app.children()
        until(lambda: gone(worker))
        assert '"status":"paused"' in next(workspace.glob("runs/*/run.json")).read_text(encoding="utf-8")

        with serving() as app:
            expect(page.get_by_text("step (paused)")).to_be_visible()
            assert page.url == link
            (worker,) = app.children()
        until(lambda: gone(worker))
