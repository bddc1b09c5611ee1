"""All heads: `wei` of every head, one of them enlarged, and the text view."""

import plotly.graph_objects as go

from charlm.analysis import attention
from pages.attention import reading as ui
from viz.attention import all_heads, heads_shown
from viz.ui import controls, page, runs, url
from viz.ui.chart import Click


def show() -> None:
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
    page.explain(ui.FORMULA + "The words under each head are measured on this text.", attention.habit, model=s)
