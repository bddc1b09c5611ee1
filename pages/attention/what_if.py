"""What if: a trained model without its mask, its scaling or some of its heads."""

import plotly.graph_objects as go

from charlm.analysis import what_if
from pages.attention import reading as ui
from viz.ui import controls, page, runs
from viz.what_if import before_and_after


def show() -> None:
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
