"""All heads: arcs over the sentence, the grid of a small model's heads, and the overview of any number."""

from functools import lru_cache, partial

import plotly.graph_objects as go
from streamlit.delta_generator import DeltaGenerator
from torch import Tensor

from charlm.analysis import attention, heads
from charlm.analysis.attention import Trace
from charlm.runs.inspectable import Inspectable
from pages.attention import picking
from pages.attention.reading import FORMULA, Reading
from pages.attention.text_view import text_view
from viz.arcs import arcs
from viz.attention import all_heads, heads_shown
from viz.heads import overview
from viz.ui import controls, page, runs, url
from viz.ui.chart import Click, foresee

VIEWS = {"arcs": "Arcs", "grid": "Grid", "overview": "Overview"}
ORDERS = {"layer": "layer", "previous": "previous token", "induction": "induction", "first": "first token"}
REPEATING = "Mr and Mrs Dursley slept. Mr and Mrs Durs"


def show() -> None:
    with (row := controls.row("small")):
        reading = picking.pick_reading(width=170)
        views = {view: name for view, name in VIEWS.items() if view != "grid" or not reading.large}
        view = controls.segmented("View", "view", views, "arcs" if reading.run.tokenizer.boundary is None else "grid")
    {"arcs": _arcs, "grid": _grid, "overview": _overview}[view](reading, row)


def _arcs(reading: Reading, row: DeltaGenerator) -> None:
    page.hint("Click a token to see where it looks. Then try another layer or head.")
    with row:
        layer, head = picking.pick_head(reading)
        hidden = _pick_sink()
    query, _ = controls.choice("query", range(len(reading.tokens)), len(reading.tokens) - 1)

    def draw(step: int, layer: int = layer, head: int = head) -> go.Figure:
        return arcs(_trace(reading, step, hidden), reading.labels, layer, head, query)

    foresee("arcs", partial(draw, runs.current_step(reading.run)), **picking.head_choices(reading, layer, head))
    runs.step_chart(reading.run, draw, "arcs", on_click=lambda click: url.update(query=click.custom, key=None))
    page.explain(FORMULA + "The arcs are one row of `wei`.", heads.without_sink, model=reading.run.settings)


def _overview(reading: Reading, row: DeltaGenerator) -> None:
    run = reading.run
    if all(map(run.tokenizer.knows, REPEATING)) and reading.large:
        example = {"sort": "induction", "text": REPEATING, "layer": None, "head": None, "query": None}
        page.hint("Find the induction heads, which look at what followed the same token last time.", **example)
    else:
        page.hint("Sort the heads by what they do, and click one to enlarge it.")
    with row:
        order = controls.select("Sort by", "sort", ORDERS, width=160, on_change=picking.forget_head)
        hidden = _pick_sink()
    leader = None if order == "layer" else heads.ranked(_habits(run, run.result_step)[order])[0]
    chosen = picking.chosen_head(reading, leader)

    def draw(step: int) -> go.Figure:
        shares = None if order == "layer" else _habits(run, step)[order]
        return overview(_trace(reading, step, hidden), reading.labels, chosen, order, shares)

    runs.step_chart(run, draw, "overview", on_click=picking.choose_cell)
    page.explain(
        "A head is named layer.head, and both count from 0: 4.11 is the twelfth head of the fifth layer.",
        heads.habits,
        heads.without_sink,
        model=run.settings,
    )


def _grid(reading: Reading, row: DeltaGenerator) -> None:
    with row:
        layer, head = picking.pick_head(reading)
        query, _ = controls.choice("query", range(len(reading.tokens)), len(reading.tokens) - 1)
        if reading.short:
            text_view(reading, layer, head, query)
    then = "Then press play, and watch it learn where to look." if reading.short else "The text is under the chart."
    page.hint(f"Click a small head to enlarge it. {then}")
    counts = reading.run.roles.heads
    shown = heads_shown(len(counts), max(counts), layer, head)
    if len(shown) < len(counts) * max(counts):
        page.note(f"{len(shown)} of {sum(counts)} heads are shown. Layer and Head lead to the others.")

    def draw(step: int) -> go.Figure:
        return all_heads(reading.trace(step), reading.labels, layer, head, query)

    def clicked(click: Click) -> None:
        if click.trace < len(shown):
            url.update(layer=shown[click.trace][0], head=shown[click.trace][1])
        picking.choose_cell(click)

    runs.step_chart(reading.run, draw, "heads", on_click=clicked)
    if not reading.short:
        text_view(reading, layer, head, query)
    words = "Under each head stands what it mostly looks at in this text, or else how far back it looks on average."
    page.explain(FORMULA + words, attention.habit, model=reading.run.settings)


def _pick_sink() -> bool:
    why = "A head with nothing to do often looks at the first token, its attention sink. Hide that to see the rest"
    if hidden := controls.toggle("Hide first token", "hide_sink", help=why):
        page.note("The first token is hidden, and the weights of the others are scaled to add up to 1.")
    return hidden


def _trace(reading: Reading, step: int, hidden: bool) -> Trace:
    return heads.without_sink(reading.trace(step)) if hidden else reading.trace(step)


@lru_cache(maxsize=64)
def _habits(run: Inspectable, step: int) -> dict[str, Tensor]:
    return heads.habits(run.shared_model(step), run.tokenizer, run.settings.family)
