"""GPT-2 in charlm, beside `transformers` on the same cores. It downloads GPT-2 if it is not in the cache."""

import statistics
from collections.abc import Callable
from typing import Any

import torch
from playwright.sync_api import Page

import charlm
from benchmarks import browser
from benchmarks.report import row, seconds, table
from charlm.analysis import heads

TEXT = "When Mary and John went to the big store, {} gave a drink to"  # 15 tokens
NAMES = ("John", "Mary", "Tom", "Ann", "Paul", "Kate", "Bob")


@torch.no_grad()
def main() -> None:
    from transformers import AutoModelForCausalLM

    run = charlm.pull("openai-community/gpt2")
    theirs: Any = AutoModelForCausalLM.from_pretrained(run.source.folder, dtype=torch.float32)
    text = TEXT.format(NAMES[0])
    ids = torch.tensor([run.window(text)])
    one_pass = 1e3 * seconds(lambda: theirs(ids), 15)

    table("GPT-2", "charlm", "`transformers`", "Ratio")
    ours = seconds(lambda: heads.silenced(run.shared_model(), run.window(text), run.settings.family.branches))
    row(
        "Silencing all 144 heads, against 144 passes",
        f"{ours:.2f} s",
        f"{0.144 * one_pass:.1f} s",
        f"{0.144 * one_pass / ours:.1f}x",
    )

    def stream() -> None:
        for [sample] in run.stream(1, text, 100, top_k=50, seed=0):
            _ = sample.text
        assert len(sample.ids) == 100

    def generate() -> None:
        theirs.generate(ids, do_sample=True, top_k=50, min_new_tokens=100, max_new_tokens=100, pad_token_id=0)

    ours, baseline = seconds(stream), seconds(generate)
    row("Streaming 100 tokens, against `generate`", f"{ours:.2f} s", f"{baseline:.2f} s", f"{baseline / ours:.2f}x")

    with browser.running_app() as (page, server, _):
        browser.visit(page, "/attention")
        before = browser.megabytes(server)
        _visit(page, "")
        typed = _median(page, "keydown", lambda i: _type(page, TEXT.format(NAMES[(i + 1) % len(NAMES)])))
        row(
            "A new 15-token text to its arcs",
            f"{typed:.0f} ms",
            f"one pass: {one_pass:.0f} ms",
            f"+ {typed - one_pass:.0f} ms",
        )
        for view in ("", "&tab=one"):
            _visit(page, view)
            taken = _median(page, "keydown", lambda i: _choose(page, "layer", i))
            row(f"Another layer, in {'One head' if view else 'Arcs'}", f"{taken:.0f} ms", "", "")
        stages = page.locator(".st-key-url-stage button")
        row("Another stage", f"{_median(page, 'click', lambda i: stages.nth((i + 2) % 6).click):.0f} ms", "", "")
        added, weights = browser.megabytes(server) - before, 4 * run.record.design.parameters / 1e6
        row(
            "Memory added to the server, against the fp32 weights",
            f"{added:.0f} MB",
            f"{weights:.0f} MB",
            f"{added / weights:.2f}x",
        )


def _visit(page: Page, view: str) -> None:
    browser.visit(page, f"/attention?run=gpt2&layer=11{view}")
    page.wait_for_selector(".chart[data-drawn]")


def _type(page: Page, text: str) -> Callable[[], None]:
    page.locator(".st-key-url-text input").fill(text)
    return lambda: page.keyboard.press("Enter")


def _choose(page: Page, key: str, option: int) -> Callable[[], None]:
    page.locator(f".st-key-url-{key} input").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(str(option + 2))
    return lambda: page.keyboard.press("Enter")


def _median(page: Page, event: str, prepare: Callable[[int], Callable[[], object]]) -> float:
    """Milliseconds from an action to the changed chart. `prepare` gets ready for it, and returns it."""
    times = []
    for i in range(len(NAMES) - 1):
        act = prepare(i)
        page.wait_for_timeout(400)
        page.evaluate(browser.STOPWATCH, [event, ".chart"])
        act()
        times.append(page.evaluate("stopwatch"))
        page.locator(browser.IDLE).wait_for()
    return statistics.median(time or 5000 for time in times)  # the stopwatch gives up then
