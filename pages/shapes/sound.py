"""The receptive field of a WaveNet on sound, over a stretch of a plucked note."""

import numpy as np
import plotly.graph_objects as go
from torch import nn

from charlm.analysis import convolution
from charlm.config import Settings
from charlm.data.audio.built_in import pluck
from charlm.data.audio.corpus import RATE
from charlm.families.sound import RECENT
from charlm.models import conditions, mu_law
from charlm.runs.run import Run
from viz.convolution import field_of_sound
from viz.sound.pieces import MS
from viz.ui import page, runs, speaking
from viz.ui.chart import chart


def show_field(run: Run, drawn: Settings) -> None:
    """`drawn` are the run's settings, with the sizes that the sliders give."""
    family = drawn.family
    length = convolution.drawn_length(family.reach(False) - family.overheard, "samples")
    ids = _plucked(run, length + family.overheard)
    samples = mu_law.waveform(conditions.level(ids[-length:]), drawn.levels)
    if family.overheard:
        page.note(f"Its context stack also hears {family.overheard * MS:.0f} ms, in less detail, and is not drawn.")

    def draw(model: nn.Module, source: str) -> go.Figure:
        gradients = convolution.sample_gradients(model, ids)[-length:]
        return field_of_sound(family.lags(), RECENT, gradients, samples, source)

    if drawn == run.settings:
        runs.step_chart(run, lambda step: draw(run.shared_model(step), "this run"), "field")
    else:
        narrow = drawn.model_copy(update={"n_embd": 16, "n_hidden": 16}).family
        chart(draw(narrow.build(drawn.levels), "an untrained model"), "field")
    page.explain(
        rf"""
        $$\text{{field}} = {RECENT} + \text{{stacks}} \cdot (\text{{kernel}} - 1)(2^\text{{layers}} - 1)$$

        The sound is a plucked note. Each node of the lowest row reads the last {RECENT}
        samples of it, and the orange nodes are those that the last prediction is wired to. The blue plot checks this
        by measurement: it is the gradient of that prediction's largest logit with respect to each sample, which is 0
        if the sample has no influence.
        """,
        model=run.settings,
    )


def _plucked(run: Run, length: int) -> np.ndarray:
    """A note, again and again, as the model reads them. What a run says could be private, and takes a while."""
    note = pluck(pitch=220, place=0.2, damping=6)
    samples = np.tile(note / np.abs(note).max(), 4)[: -RATE // 3][-length:]
    labels = speaking.stage_words(run)[0]
    return mu_law.quantise(samples, run.settings.levels) + run.mu_law.conditions(labels, length, (0.5, 0.5))
