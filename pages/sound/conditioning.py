"""Conditioning: the same word from four shipped runs that differ in what their layers are told."""

import streamlit as st

from charlm import waiting
from charlm.data.audio.mu_law import Labels
from charlm.data.audio.phrases import Phrase
from charlm.models import sound
from charlm.runs.run import Run
from pages.sound import choice
from viz import theme
from viz.sound.recordings import Shown, side_by_side
from viz.ui import controls, page, runs, speaking
from viz.ui.chart import chart

TAKES = 3
RUNS = {
    "digits-none": ("No condition", theme.MUTED),
    "digits-global": ("Global: the word", theme.ORANGE),
    "digits-local": ("Global and local", theme.BLUE),
    "digits-context": ("Global and context stack", theme.GREEN),
}


def show() -> None:
    page.hint("Play all four: their losses are nearly the same, but they sound very different.")
    examples = [runs.example_run(name) for name in RUNS]
    page.credit(examples[0].data.source)
    with controls.row():
        labels = choice.pick_word(examples[0].mu_law.words)
        seed, temperature = choice.pick_draw()
        with st.container():
            page.text(
                "Recognised: how often a program hears the digit that was asked for. A guess gets 10%. Bits: the loss.",
                muted=True,
            )
    shown = waiting.each(lambda run: _takes(run, labels, seed, temperature), examples)
    chart(side_by_side(shown), "conditioning", reserve=30)
    page.explain(
        r"""
        $$z = \tanh(W_f * x + V_f h) \odot \sigma(W_g * x + V_g h)$$

        Every layer adds a projection of the condition $h$. With **global** conditioning, $h$ is one learned vector for
        the word. With **local** conditioning it also changes through the word, so the model knows which sound is due.
        A **context stack** has to work that out from the sound so far. The four runs have the same seed and the same
        number of steps, and each figure comes from that one run.
        """,
        sound.Conditioning,
        sound.ContextStack,
    )


def _takes(run: Run, labels: Labels, seed: int, temperature: float) -> Shown:
    clips = [each.samples for each in speaking.said(run, run.result_step, [labels] * TAKES, seed, temperature)]
    bits = run.bits_per_character(run.val_loss or 0)
    caption = f"<b>{float(run.tags['recognised']):.0%}</b> recognised, {bits:.2f} bits"
    return Shown(*RUNS[run.name], *Phrase.of([labels[-1]] * TAKES).joined(clips), caption)
