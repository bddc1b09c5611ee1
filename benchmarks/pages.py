"""The app in headless Chromium, which shares the same cores and draws without a GPU."""

import itertools
import json
import statistics
import time
from collections.abc import Iterator
from urllib.parse import quote_plus

from playwright.sync_api import Page

import charlm
from benchmarks import browser
from benchmarks.commands import charlm as command
from benchmarks.report import row, table
from charlm.runs import commands

# path: the key of a slider that reruns the page, if the view has one
VIEWS = {
    "/": "steps",
    "/flow?run=names-transformer": None,
    "/flow?tab=backward&run=names-transformer": None,
    "/flow?tab=update&run=names-transformer": "step",
    "/shapes": "n_hidden",
    "/shapes?tab=tree&run=names-wavenet": None,
    "/shapes?tab=flatten": "C",
    "/shapes?tab=convolution&run=names-wavenet": "step",
    "/attention": None,
    "/attention?tab=what-if": None,
    "/attention?tab=averaging": "T",
    "/softmax": None,
    "/softmax?tab=head-size": "T",
    "/normalization": "batch",
    "/normalization?tab=batch": "examples",
    "/sample?run=names-transformer": "temperature",
    "/sample?tab=steps&run=names-transformer": "top_k",
    "/data?tab=examples": "B",
    "/embeddings?run=names-wavenet": None,
    "/health?run=deep-tanh": None,
    "/health?live=true": "depth",
    "/sound?tab=mulaw": None,
}
LARGE = {"n_layer": 6, "n_head": 6, "n_embd": 192, "block_size": 256, "steps": 20, "batch_size": 2}
LARGE_VIEW = "/attention?run=large&view=grid&text=" + quote_plus("the class of the " * 15)
PICTURES = {"/": ".st-key-transport .text", "/sample?run=names-transformer": ".stHtml"}
SHARES = (0.3, 0.55, 0.4, 0.7, 0.2, 0.62, 0.47)
MOVES = len(SHARES)


def releases(page: Page, path: str, key: str) -> Iterator[float | None]:
    for share in itertools.cycle(SHARES):
        yield browser.release(page, page.locator(f".st-key-url-{key}"), share, PICTURES.get(path, ".chart"))
        page.wait_for_timeout(400)


def nudges(page: Page) -> Iterator[float | None]:
    for key in itertools.cycle(["ArrowLeft"] * 3 + ["ArrowRight"] * 3):
        yield browser.nudge(page, key)
        page.wait_for_timeout(300)


def median(times: Iterator[float | None]) -> str:
    taken = [time for time in itertools.islice(times, MOVES) if time is not None]
    return f"{statistics.median(taken):.0f}" if taken else "no change"


def sliders(page: Page) -> dict[str, tuple[str, str]]:
    found = {}
    for path, key in VIEWS.items():
        browser.visit(page, path)
        own = median(nudges(page)) if page.locator(".film").count() else ""
        found[path] = median(releases(page, path, key)) if key else "", own
    return found


def start_training(page: Page, path: str) -> tuple[charlm.Run, float]:
    """The run, and the seconds from the click until its first point is drawn."""
    browser.visit(page, path)
    page.evaluate("addEventListener('pointerup', event => window.clicked = event.timeStamp, true)")
    page.locator(".st-key-train button").click()
    page.get_by_text("step (running)").or_(page.get_by_text("step (queued)")).wait_for()
    drawn = "document.querySelector('.plot')._fullData.findLast(t => t.name.startsWith('validation'))?._length"
    unfinished = "!document.querySelector('.stats').textContent.includes('finished')"
    waited = page.wait_for_function(f"{unfinished} && {drawn} < 12 && {drawn} && performance.now() - clicked")
    return charlm.open_run("latest"), waited.json_value() / 1000


def live_trials(page: Page) -> Iterator[float]:
    """The milliseconds from each release of a slider, while a trial trains, until the next has its first point."""
    browser.visit(page, "/?steps=20000")
    page.locator(".st-key-url-live label").first.click()
    page.evaluate("addEventListener('pointerup', event => window.clicked = event.timeStamp, true)")
    newest = "document.querySelector('.plot')._fullData.at(-1)"
    for share in itertools.cycle(SHARES):
        page.wait_for_timeout(1500)
        before = page.evaluate(f"{newest}.name")
        track = page.locator(".st-key-url-lr").bounding_box()
        assert track
        page.mouse.click(track["x"] + track["width"] * share * 0.7, track["y"] + track["height"] - 20)
        drawn = f"before => {newest}.name !== before && {newest}._length && performance.now() - clicked"
        yield page.wait_for_function(drawn, arg=before).json_value()


def wait_for(run: charlm.Run) -> None:
    while run.status in ("queued", "running"):
        time.sleep(0.1)


def watched(page: Page, path: str, moving: bool) -> tuple[float, float]:
    """A run's training time with the page open, and the pictures drawn in a second."""
    run, _ = start_training(page, path)
    chart, shares = page.locator(".chart"), itertools.cycle(SHARES)
    began, drawn = time.perf_counter(), int(chart.get_attribute("data-drawn") or 0)
    while run.status == "running":
        time.sleep(0.5)
        if moving:
            browser.release(page, page.locator(".st-key-url-lr"), next(shares), ".stApp")
    pictures = int(chart.get_attribute("data-drawn") or 0) - drawn
    return run.record.train_seconds, pictures / (time.perf_counter() - began)


def training(page: Page) -> None:
    first = []
    for _ in range(3):
        run, seconds = start_training(page, "/")
        first.append(seconds)
        wait_for(run)
    row("From the click on Train to the first point", f"{statistics.median(first):.2f} s")
    row("From the release of a slider to a Live trial's first point", f"{median(live_trials(page))} ms")
    page.locator(".st-key-url-live label").first.click()
    for preset, steps in (("wavenet", 1000), ("gpt-quick", 600)):
        shares, pictures = {False: list[float](), True: list[float]()}, []
        for _ in range(3):  # in turns, since a machine's speed drifts
            alone = json.loads(command("train", preset, f"--set=steps={steps}", "--json"))["train_seconds"]
            for moving in shares:
                seconds, rate = watched(page, f"/?preset={preset}&steps={steps}", moving)
                shares[moving].append(alone / seconds)
                pictures.append(rate)
        for moving, found in shares.items():
            job = f"`{preset}` with the page open{' and a slider moved twice a second' * moving}"
            row(job, f"{statistics.median(found):.0%} of the CLI's speed")
        row(f"Pictures a second while `{preset}` trains", f"{statistics.median(pictures[::2]):.1f}")


def main() -> None:
    with browser.running_app() as (page, server, first_picture):
        table("In the app", "Measured")
        row("`charlm app` to the first picture", f"{first_picture:.1f} s")
        page.wait_for_timeout(8000)
        training(page)
        idle = sliders(page)
        charlm.train("gpt-quick", "python-docs", name="large", local_attention=False, **LARGE)  # type: ignore[arg-type]
        browser.visit(page, LARGE_VIEW)
        row("The step slider of Attention, with 6 x 6 heads on 255 tokens", f"{median(nudges(page))} ms")
        row("Server and worker, after every page was used", f"{browser.megabytes(server):,.0f} MB")
        run, _ = start_training(page, "/?steps=200000")
        busy = sliders(page)
        commands.ask_to_end(run.folder, "stopped")
        table("View", "Slider, ms", "While training", "Chart's own slider, ms", "While training")
        for path in VIEWS:
            row(f"`{path}`", idle[path][0], busy[path][0], idle[path][1], busy[path][1])


def flow() -> None:
    """The moves of Flow and of Health's untrained model."""
    table("Move", "ms")
    with browser.running_app() as (page, _, _):
        page.wait_for_timeout(8000)
        for tab in ("forward", "backward"):
            browser.visit(page, f"/flow?tab={tab}&run=names-transformer")
            row(f"A press of Walk, {tab}", browser.median(page, browser.presses(page, "walk")))
            row(f"Another block, {tab}", browser.median(page, browser.choices(page, "block")))
            row(f"The step slider, {tab}", median(nudges(page)))
            names = ("olivia", "amelia", "sophia", "evelyn", "harper", "camila", "violet")
            row(f"A new text, {tab}", browser.median(page, browser.typings(page, names)))
        for path in ("/flow?tab=update&run=names-transformer", "/health?live=true"):
            browser.visit(page, path)
            row(f"`{path}`: {VIEWS[path]}", median(releases(page, path, VIEWS[path] or "")))


def memory() -> None:
    """Four rounds, each of ten runs and about 250 slider moves across the pages."""
    table("Slider moves", "Runs", "Server and worker, MB")
    with browser.running_app() as (page, server, _):
        for round_ in range(1, 5):
            for preset in ("mlp", "wavenet", "gpt-quick", "gated-wavenet", "bigram") * 2:
                browser.visit(page, f"/?preset={preset}&steps=50")
                page.locator(".st-key-train button").click()
                page.wait_for_timeout(500)
                wait_for(charlm.open_run("latest"))
            for path, key in VIEWS.items():
                browser.visit(page, path.split("run=")[0].rstrip("?&"))  # the runs just trained
                list(itertools.islice(releases(page, path, key) if key else nudges(page), 15))
            row(round_ * 15 * len(VIEWS), round_ * 10, f"{browser.megabytes(server):,.0f}")
