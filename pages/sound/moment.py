"""Sample by sample: the probabilities at one moment, and the stretch of sound that they depend on."""

import plotly.graph_objects as go
import streamlit as st

from charlm.analysis.sound import moment
from pages.sound import choice
from viz.sound.moment import TIME, one_moment
from viz.sound.pieces import MS
from viz.ui import controls, page, runs, speaking, url
from viz.ui.chart import Click


def show() -> None:
    page.hint("Click a moment of the sound, to see what the model heard and what it expected next.")
    with controls.row():
        run = choice.pick_run()
        labels = choice.pick_word(run.mu_law.words)
        place = st.container(width="content")
        [speech] = speaking.said(run, run.result_step, [labels], *choice.pick_draw())
    samples, reach = speech.samples, run.settings.family.reach(False)
    with place:
        at = controls.number("Sample", "at", 0, len(samples) - 1, moment(samples, 0.8).start, width=170)
    probabilities = {step: run.heard(speech, at, step).numpy() for step in run.snapshots}
    highest = max(float(each.max()) for each in probabilities.values())
    label = ", in the voice of ".join([f"The model's “{labels[-1]}”", *labels[:-1]]) if labels else "The model's sound"

    def draw(step: int) -> go.Figure:
        return one_moment(samples, label, at, int(speech.ids[at]), probabilities[step], reach, highest)

    def clicked(click: Click) -> None:
        if click.meta == TIME:
            url.update(at=round(click.x / MS))

    runs.step_chart(run, draw, "moment", clicked)
    page.explain(
        """
        The model gives each level a probability, as a model of text does for each character, and one level is drawn.
        It reads only its receptive field: each layer's dilation is twice that of the one before, so a few layers reach
        back hundreds of samples. The sound is the trained model's. The step slider shows what the model would have
        expected of that same sound earlier in training, before any temperature.
        """,
        model=run.settings,
    )
