"""Attention: which earlier tokens each token looks at, how that is computed, and what happens without it."""

import plotly.graph_objects as go

from charlm.analysis import attention, averaging, what_if
from charlm.models.transformer import SelfAttention
from pages.attention import reading as ui
from viz import averaging as averaging_figures
from viz.attention import all_heads, heads_shown
from viz.attention_stages import STAGES, one_head
from viz.ui import controls, page, runs, url
from viz.ui.chart import Click, chart
from viz.what_if import before_and_after

FORMULA = r"""
$$\mathrm{wei} = \mathrm{softmax}\!\left(\mathrm{mask}\!\left(\frac{q\,k^\top}{\sqrt{\mathrm{head\_size}}}\right)\right)
\qquad \mathrm{out} = \mathrm{wei}\; v$$

"""


def all_heads_tab() -> None:
    with controls.row("small"):
        reading = ui.pick_reading()
        layer, head = ui.pick_head(reading)
        query, _ = controls.choice("query", range(len(reading.tokens)), len(reading.tokens) - 1)
        if reading.short:
            ui.text_view(reading, layer, head, query)
    then = "Then press play, and watch it learn where to look." if reading.short else "The text is under the chart."
    page.hint(f"Click a small head to enlarge it. {then}")
    s = reading.run.settings
    shown = heads_shown(s.n_layer, s.n_head, layer, head)
    if len(shown) < s.n_layer * s.n_head:
        page.note(f"{len(shown)} of {s.n_layer * s.n_head} heads are shown. Layer and Head lead to the others.")

    def draw(step: int) -> go.Figure:
        return all_heads(reading.trace(step), reading.labels, layer, head, query)

    def clicked(click: Click) -> None:
        if click.trace < len(shown):
            url.update(layer=shown[click.trace][0], head=shown[click.trace][1])
        ui.choose_cell(click)

    runs.step_chart(reading.run, draw, "heads", on_click=clicked)
    if not reading.short:
        ui.text_view(reading, layer, head, query)
    page.explain(FORMULA + "The words under each head are measured on this text.", attention.habit, model=s)


def one_head_tab() -> None:
    lecture = url.get("lecture", False, {"true": True, "false": False}.__getitem__)
    with controls.row("small"):
        if lecture:
            ui.pick_lecture()
            pieces, layer, head = list("01234567"), 0, 0
            final = averaging.lecture_head(controls.toggle("Mask", "mask", True))
        else:
            reading = ui.pick_reading(width=180)
            layer, head = ui.pick_head(reading)
            pieces, final = reading.tokens, reading.trace()
        stage = controls.segmented("Stage", "stage", STAGES, "dot")
        with controls.more():
            query = ui.pick_token("Query: the cell's row", "query", pieces, len(pieces) - 1)
            heaviest = int(attention.stages(final, layer, head).wei[query].argmax())
            key = ui.pick_token("Key: the cell's column", "key", pieces, heaviest)
            if not lecture:
                ui.pick_lecture()

    def draw(step: int) -> go.Figure:
        return one_head(reading.trace(step), reading.labels, layer, head, stage, query, key)

    if lecture:
        page.hint("Switch the mask off, and the same head is an encoder.", mask=False)
        page.note("Seed 1337, x = randn(4, 8, 32), head_size 16, untrained and not scaled.")
        chart(one_head(final, pieces, 0, 0, stage, query, key), "stages", on_click=ui.choose_cell)
    else:
        example = {"lecture": True, "stage": "softmax", "query": None, "key": None, "mask": None}
        page.hint("Click a cell, then walk the stages. Or see the lecture's own head.", **example)
        runs.step_chart(reading.run, draw, "stages", on_click=ui.choose_cell)
    words = FORMULA + "Blue is positive and orange is negative."
    if lecture:
        page.explain(words, SelfAttention)
    else:
        page.explain(words, model=reading.run.settings)


def what_if_tab() -> None:
    with controls.row("small"):
        reading = ui.pick_reading()
        run, changes = reading.run, ui.pick_changes(reading.run)
        with controls.more():
            layer, head = ui.pick_head(reading)
            query = ui.pick_token("Predict after", "query", reading.tokens, len(reading.tokens) - 1)
    page.hint("Silence the head that is drawn, and see what it was good for.", silence=f"{layer}.{head}")

    def draw(step: int) -> go.Figure:
        traces = [reading.trace(step, each) for each in dict.fromkeys([ui.AS_TRAINED, changes])]
        losses = ui.losses(run, step, changes)
        return before_and_after(traces, reading.labels, run.shared_model(step), changes, losses, layer, head, query)

    runs.step_chart(run, draw, "what-if", on_click=ui.choose_cell)
    words = "The weights stay as trained: a model trained without the mask, the scaling or a head would adapt."
    page.explain(words, what_if.Changes.edits, what_if.logit_lens, model=run.settings)


def averaging_tab() -> None:
    page.hint("Check it in your head, with the lecture's three rows of digits.", x="digits", T=3, C=2, seed=42)
    with controls.row():
        T = controls.slider("Tokens, T", "T", 2, 16, 8)
        C = controls.slider("Channels, C", "C", 1, 32, 2)
        seed = controls.slider("Seed", "seed", 0, 2000, 1337)
        kind = controls.segmented("x", "x", {"randn": "randn", "digits": "digits"})
        versions = averaging.four_versions(T, C, seed, digits=kind == "digits")
        gap = max(float((version.out - versions[0].out).abs().max()) for version in versions[1:3])
        page.stats({"1, 2 and 3 differ by at most": f"{gap:.1g}"})
    chart(averaging_figures.four_versions(versions), "averaging")
    steps = averaging.by_loop, averaging.triangle, averaging.softmax_of_past, averaging.self_attention, SelfAttention
    page.explain("From averaging to attention: all four are `wei @ something`, and only the last looks at x.", *steps)


page.header("Attention", "Each token chooses which earlier tokens to look at, and takes a weighted average of them.")
tab = page.tabs({"all": "All heads", "one": "One head", "what-if": "What if", "averaging": "Averaging"}, ["mask"])
{"all": all_heads_tab, "one": one_head_tab, "what-if": what_if_tab, "averaging": averaging_tab}[tab]()
