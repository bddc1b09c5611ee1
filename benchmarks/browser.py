"""Starting the app, and timing it from inside Chromium."""

import itertools
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import psutil
from playwright.sync_api import Locator, Page, sync_playwright

# Resolves with the milliseconds from the next `event` until what `selector` matches has changed and is on screen.
STOPWATCH = """([event, selector]) => { window.stopwatch = new Promise(done => {
  const look = () => [...document.querySelectorAll(selector)].map(e => e.dataset.drawn ?? e.textContent).join();
  const before = look(); // now, since a chart may hear of the event first, and draw at once
  addEventListener(event, ({ timeStamp }) => {
    const check = () => {
      if (look() === before) return;
      watcher.disconnect();
      requestAnimationFrame(() => done(performance.now() - timeStamp));
    };
    const watcher = new MutationObserver(check);
    watcher.observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true });
    check();
    setTimeout(() => done(null), 5000);
  }, { once: true, capture: true });
}); }"""
IDLE = '.stApp[data-test-script-state="notRunning"] .st-key-top'

Move = tuple[str, Callable[[], object]]  # the event that starts the stopwatch, and the action that makes it


@contextmanager
def running_app() -> Iterator[tuple[Page, psutil.Process, float]]:
    """A tab on the Train page, the server, and the seconds from the launch to the first picture."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=f"http://127.0.0.1:{port}", viewport={"width": 1280, "height": 720})
        start = time.perf_counter()
        command = [sys.executable, "-m", "charlm", "app", "--no-browser", f"--port={port}"]
        server = psutil.Popen(command, stdout=subprocess.DEVNULL)
        try:
            while server.poll() is None and not _listening(port):
                time.sleep(0.02)
            page.goto("/")
            page.wait_for_function("document.querySelector('.chart[data-drawn]')")
            yield page, server, time.perf_counter() - start
        finally:
            browser.close()
            server.terminate()
            server.wait()


def _listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def visit(page: Page, path: str) -> None:
    page.goto(path)
    page.locator(IDLE).wait_for()
    page.wait_for_timeout(1500)


def release(page: Page, slider: Locator, share: float, picture: str) -> float | None:
    """Drag a Streamlit slider to a share of its track, and time its release."""
    track = slider.bounding_box()
    assert track
    y = track["y"] + track["height"] - 20
    page.mouse.move(track["x"] + track["width"] * share, y)
    page.mouse.down()
    page.evaluate(STOPWATCH, ["pointerup", picture])
    page.mouse.up()
    return page.evaluate("stopwatch")


def nudge(page: Page, key: str) -> float | None:
    """Move a chart's own slider by one stop, and time that."""
    page.locator(".film .scrubber input").first.focus()
    page.evaluate(STOPWATCH, ["keydown", ".chart"])
    page.keyboard.press(key)
    return page.evaluate("stopwatch")


def median(page: Page, moves: Iterator[Move]) -> int:
    """Milliseconds from a move to the changed chart, over the first seven."""
    times = []
    for event, act in itertools.islice(moves, 7):
        page.wait_for_timeout(400)
        page.evaluate(STOPWATCH, [event, ".chart"])
        act()
        times.append(page.evaluate("stopwatch") or 5000)  # the stopwatch gives up then
        page.locator(IDLE).wait_for()
    return round(statistics.median(times))


def presses(page: Page, key: str) -> Iterator[Move]:
    return itertools.repeat(("click", page.locator(f".st-key-{key} button:visible").click))


def choices(page: Page, key: str) -> Iterator[Move]:
    """The first few options of a list in turn, from the second on."""
    for i in itertools.count(1):
        page.locator(f".st-key-url-{key} input").click()
        options = page.get_by_role("option")
        options.first.wait_for()
        yield "pointerup", options.nth(i % min(options.count(), 4)).click


def typings(page: Page, texts: Iterable[str]) -> Iterator[Move]:
    for text in texts:
        page.locator(".st-key-url-text input").fill(text)
        yield "keydown", lambda: page.keyboard.press("Enter")


def megabytes(server: psutil.Process) -> float:
    return sum(process.memory_info().rss for process in (server, *server.children(recursive=True))) / 1e6
