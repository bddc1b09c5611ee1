"""What if: a trained model without its mask, its scaling or some of its heads, or stopped after each layer."""

from functools import lru_cache

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from torch import Tensor

from charlm.analysis import embeddings, heads, what_if
from charlm.errors import CharlmError
from charlm.runs.inspectable import Inspectable
from pages.attention import picking
from pages.attention.reading import AS_TRAINED, Reading, losses
from viz import heads as head_figures
from viz import what_if as figures
from viz.ui import controls, page, runs, texts, url
from viz.ui.chart import Click

VIEWS = {"changes": "Before and after", "heads": "Which head matters?", "lens": "Logit lens"}
MOST_WORK = 144 * 48  # heads times tokens
AFTERWARDS = "The model is changed after its training. If it had trained that way, it would have learned to cope."


def show() -> None:
    with (row := controls.row("small")):
        reading = picking.pick_reading(width=170)
        view = controls.select("View", "view", VIEWS, width=208)
    {"changes": _changes, "heads": _which_head, "lens": _lens_view}[view](reading, row)


def _pick_query(reading: Reading) -> int:
    return picking.pick_token("Predict after", "query", reading.tokens, len(reading.tokens) - 1)


def _changes(reading: Reading, row: DeltaGenerator) -> None:
    with row:
        run, changes = reading.run, picking.pick_changes(reading.run)
        with controls.more():
            layer, head = picking.pick_head(reading)
            query = _pick_query(reading)
    page.hint(
        "Silence (switch off) the head that is drawn, and see how the prediction suffers.", silence=f"{layer}.{head}"
    )

    def draw(step: int) -> go.Figure:
        traces = [reading.trace(step, each) for each in dict.fromkeys([AS_TRAINED, changes])]
        lens, measured = _lens(reading, step, changes, query, alone=False), losses(reading, step, changes)
        loss_of = "Val loss" if run.data else "Loss"
        return figures.before_and_after(traces, reading.labels, lens, changes, measured, layer, head, query, loss_of)

    runs.step_chart(run, draw, "what-if", on_click=picking.choose_cell)
    page.explain(AFTERWARDS, what_if.Changes.edits, what_if.logit_lens, model=run.settings)


def _which_head(reading: Reading, row: DeltaGenerator) -> None:
    page.hint("Click a head to see the prediction without it, or a bar to follow another token.")
    run, labels, step = reading.run, reading.labels, reading.run.result_step
    with row:
        box, more = st.container(width="content"), controls.more()
    with more:
        query = _pick_query(reading)
        word = texts.box([run.tokenizer], "", "Or type the next word", "word", optional=True, on_change=_forget_target)
    ids = tuple(run.window(reading.text)[: query + 1])
    if len(ids) > (most := max(8, MOST_WORK // sum(run.roles.heads))):
        raise CharlmError(f"With {sum(run.roles.heads)} heads, this view reads at most {most} tokens, not {len(ids)}.")
    trained = reading.trace()["logits"][0, query].softmax(-1)
    if trained.isnan().any():
        raise CharlmError("The model gives no finite prediction after this token.")
    likeliest = trained.topk(min(20, len(labels))).indices.tolist()
    first = (embeddings.word_tokens(run.tokenizer, word) or likeliest)[0]
    target = url.get("target", first, lambda given: range(len(labels)).index(int(given)))
    with box:
        options = {id: f"{labels[id]}  {trained[id]:.1%}" for id in (*likeliest, first, target)}
        controls.select("Next token", "target", options, target, width=170, on_change=picking.forget_head)
    with page.slots().notes, st.spinner(f"Silencing {sum(run.roles.heads)} heads, each in turn"):
        change = _silenced(run, step, ids)[..., target] - trained[target]
    chosen = picking.chosen_head(reading, next(iter(heads.ranked(change.abs())), None))

    def draw(step: int) -> go.Figure:
        before = reading.trace(step)["logits"][0, query].softmax(-1)
        return head_figures.importance(before, _silenced(run, step, ids), labels, target, chosen)

    def clicked(click: Click) -> None:
        url.update(
            **{"target": click.custom} if click.meta == head_figures.TOKEN else {"layer": click.x, "head": click.y}
        )

    runs.step_chart(run, draw, "which-head", on_click=clicked)
    page.explain(f"A silenced head's output is set to 0. {AFTERWARDS}", heads.silencing, model=run.settings)


def _lens_view(reading: Reading, row: DeltaGenerator) -> None:
    page.hint("Read a column upwards: the answer takes shape layer by layer.")
    with row, st.container(width=180):
        query = _pick_query(reading)

    def draw(step: int) -> go.Figure:
        lens = _lens(reading, step, AS_TRAINED, query, alone=True)
        return figures.lens_alone(reading.trace(step), reading.labels, lens, query)

    runs.step_chart(reading.run, draw, "lens", on_click=picking.choose_cell)
    words = "The logit lens skips the later layers: it gives a layer's output to the final norm and the output layer."
    page.explain(words, what_if.logit_lens, model=reading.run.settings)


def _forget_target() -> None:
    url.update(target=None)


@lru_cache(maxsize=32)
def _lens(reading: Reading, step: int, changes: what_if.Changes, query: int, alone: bool) -> what_if.Lens | None:
    size = figures.lens_columns(reading.labels, alone), 16 if alone else 5
    with reading.run.settings.family.threads():
        return what_if.lens_around(reading.run.shared_model(step), reading.trace(step, changes), query, *size)


@lru_cache(maxsize=1)  # it holds a number for each head and token
def _silenced(run: Inspectable, step: int, ids: tuple[int, ...]) -> Tensor:
    return heads.silenced(run.shared_model(step), ids, run.settings.family.branches)
