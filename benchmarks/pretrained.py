"""GPT-2 in charlm, beside `transformers` on the same cores. It downloads GPT-2 if it is not in the cache."""

import itertools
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
        _new_text(page, "its arcs", one_pass)
        row("Another layer, in Arcs", f"{browser.median(page, browser.choices(page, 'layer'))} ms", "", "")
        _visit(page, "&tab=one")
        for key in ("layer", "head"):
            row(f"Another {key}, in One head", f"{browser.median(page, browser.choices(page, key))} ms", "", "")
        stages = page.locator(".st-key-url-stage button")
        clicks = (("click", stages.nth(i % 6).click) for i in itertools.count(2))
        row("Another stage", f"{browser.median(page, clicks)} ms", "", "")
        added, weights = browser.megabytes(server) - before, 4 * run.record.design.parameters / 1e6
        row(
            "Memory added to the server, against the fp32 weights",
            f"{added:.0f} MB",
            f"{weights:.0f} MB",
            f"{added / weights:.2f}x",
        )
        browser.visit(page, "/flow?run=gpt2")
        _new_text(page, "Flow", one_pass)
        row("A press of Walk", f"{browser.median(page, browser.presses(page, 'walk'))} ms", "", "")
        tab = page.get_by_text("One update")
        row("One update's first curve", f"{browser.median(page, iter([('click', tab.click)]))} ms", "", "")


def _visit(page: Page, view: str) -> None:
    browser.visit(page, f"/attention?run=gpt2&layer=11{view}")
    page.wait_for_selector(".chart[data-drawn]")


def _new_text(page: Page, picture: str, one_pass: float) -> None:
    taken = browser.median(page, browser.typings(page, map(TEXT.format, NAMES)))
    row(
        f"A new 15-token text to {picture}",
        f"{taken} ms",
        f"one pass: {one_pass:.0f} ms",
        f"+ {taken - one_pass:.0f} ms",
    )
