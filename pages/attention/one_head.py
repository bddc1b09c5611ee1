"""One head: from q and k to `wei @ v`, stage by stage."""

from functools import partial

import plotly.graph_objects as go

from charlm.analysis import attention, averaging
from charlm.models.transformer import SelfAttention
from pages.attention import picking
from pages.attention.reading import FORMULA
from viz.attention_stages import STAGES, one_head
from viz.ui import controls, page, runs, url
from viz.ui.chart import chart, foresee


def show() -> None:
    lecture = url.flag("lecture")
    with controls.row("small"):
        if lecture:
            picking.pick_lecture()
            pieces, layer, head = list("01234567"), 0, 0
            final = averaging.lecture_head(controls.toggle("Mask", "mask", True))
        else:
            reading = picking.pick_reading(width=180)
            layer, head = picking.pick_head(reading)
            pieces, final = reading.tokens, reading.trace()
        stage = controls.segmented("Stage", "stage", STAGES, "dot")
        with controls.more():
            query = picking.pick_token("Query: the cell's row", "query", pieces, len(pieces) - 1)
            key = picking.pick_token("Key: the cell's column", "key", pieces, _heaviest(final, layer, head, query))
            details = controls.details("Shapes, the code's names, and all stages of the cell")
            if not lecture:
                picking.pick_lecture()

    chosen = "key" in url.view().params

    def draw(step: int, layer: int = layer, head: int = head, stage: str = stage) -> go.Figure:
        column = key if chosen else _heaviest(final, layer, head, query)
        return one_head(reading.trace(step), reading.labels, layer, head, stage, query, column, details)

    if lecture:
        page.hint("Switch the mask off: every token now sees the whole text, as in an encoder.", mask=False)
        page.note("The lecture's untrained head on random input, randn(4, 8, 32) with seed 1337. Its head_size is 16.")
        chart(one_head(final, pieces, 0, 0, stage, query, key, details), "stages", on_click=picking.choose_cell)
    else:
        example = {"lecture": True, "stage": "softmax", "query": None, "key": None, "mask": None}
        page.hint("Click a cell, and follow it from stage to stage. Or see the lecture's own head.", **example)
        choices = picking.head_choices(reading, layer, head)
        foresee("stages", partial(draw, runs.current_step(reading.run)), stage=(STAGES, stage), **choices)
        runs.step_chart(reading.run, draw, "stages", on_click=picking.choose_cell)
    words = FORMULA + "Blue is positive and orange is negative."
    if lecture:
        page.explain(words, SelfAttention)
    else:
        page.explain(words, model=reading.run.settings)


def _heaviest(trace: attention.Trace, layer: int, head: int, query: int) -> int:
    return int(attention.stages(trace, layer, head).wei[query].argmax())
