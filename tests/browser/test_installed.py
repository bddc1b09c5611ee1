"""`charlm app` as a user starts it. `.ci/wheel` points CHARLM_UNDER_TEST at the command of an installed wheel."""

import os
import socket
import subprocess
import sys

import psutil
from playwright.sync_api import expect

from tests.browser.conftest import listening
from tests.browser.driving import settle
from tests.waiting import until


def test_the_app_opens_on_its_examples_trains_and_leaves_no_process(browser, tmp_path, workspace):
    command = (
        [os.environ["CHARLM_UNDER_TEST"]] if "CHARLM_UNDER_TEST" in os.environ else [sys.executable, "-m", "charlm"]
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    app = psutil.Popen([*command, "app", "--no-browser", f"--port={port}"], cwd=tmp_path, stdout=subprocess.DEVNULL)
    page = browser.new_page()
    try:
        until(lambda: listening(port))
        page.goto(f"http://127.0.0.1:{port}/attention")
        settle(page)
        assert page.locator(".plot .hm").count() > 0
        page.goto(f"http://127.0.0.1:{port}/?preset=lecture-mlp")
        page.locator(".st-key-train button").click()
        expect(page.get_by_text("step (running)")).to_be_visible(timeout=90_000)
        (worker,) = app.children()
    finally:
        page.close()
        app.kill()  # the harshest end: the worker has to notice by itself
        app.wait()
    until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    assert '"status":"paused"' in next(workspace.glob("runs/*/run.json")).read_text(encoding="utf-8")
