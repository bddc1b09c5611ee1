"""The Convolution tab: the tree slid along a text, and the receptive field of a gated WaveNet."""

from contextlib import suppress
from functools import lru_cache

import plotly.graph_objects as go

from charlm.analysis import convolution
from charlm.config import choices
from charlm.errors import CharlmError
from charlm.runs import store
from charlm.runs.run import Run
from pages.shapes import sound
from pages.shapes.text import pick_text
from viz import convolution as lattices
from viz.ui import controls, page, runs, texts, url
from viz.ui.chart import chart, scrub

MOST_WINDOWS = 48


def slid_view() -> None:
    page.hint("Press play: as the tree slides along the text, it needs many of the same nodes again.")
    with controls.row():
        choose_view()
        needs = "a WaveNet without the BatchNorm bug (with it, a node is different in each window)"
        run = runs.pick_run(lambda run: convolution.can_slide(run.settings), needs, "names-wavenet")
        text = pick_text(run, texts.example(run, long=True), MOST_WINDOWS)
        step = runs.step_slider(run)
    first = run.settings.block_size - 1
    ids = ([run.tokenizer.pad] * first + run.context(text))[-first - MOST_WINDOWS :]
    slid, labels = _both_ways(run, step, tuple(ids)), run.tokenizer.labels
    tokens, windows = [labels[i] for i in ids], len(ids) - first
    scrub(
        lambda position: lattices.slid_tree(slid, tokens, position - 1, labels),
        range(1, windows + 1),
        "position",
        "window",
        default=min(first + 2, windows),
        on_click=lambda click: url.update(position=int(click.custom) + 1),
    )
    page.explain(
        "A `Linear` that reads `n` joined positions is a convolution with a kernel of size `n`. Each level's inputs "
        "lie `n` times as far apart as those of the level below: that distance is its dilation. Both ways give the "
        "same result in eval mode, where BatchNorm uses fixed statistics.",
        convolution.slide,
        model=run.settings,
    )


def field_view() -> None:
    page.hint(
        "Each layer doubles how far back the model sees. The WaveNet paper draws four.", layers=4, stacks=1, kernel=2
    )
    with controls.row():
        choose_view()
        run = runs.pick_run(_convolves, "a gated WaveNet", "names-gated", sound=True)
        s = run.settings
        sizes = {
            name: controls.select_slider(key, key, sorted({*choices(name), getattr(s, name)}), getattr(s, name))
            for name, key in {"n_layer": "layers", "n_stack": "stacks", "kernel_size": "kernel"}.items()
        }
        trained = (drawn := s.model_copy(update=sizes)) == s
        if not s.family.hears:
            text = pick_text(run, texts.example(run, long=True), s.block_size, width=145, disabled=not trained)
    lags = drawn.family.lags()
    if s.family.hears:
        sound.show_field(run, drawn)
        return
    if trained:
        ids = run.window(text)
        tokens = [run.tokenizer.labels[i] for i in ids]

        def draw(step: int) -> go.Figure:
            gradients = convolution.input_gradients(run.shared_model(step), ids)
            return lattices.receptive_field(lags, gradients, tokens, "this run")

        runs.step_chart(run, draw, "field")
    else:
        gradients = convolution.untrained_gradients(**sizes)
        chart(lattices.receptive_field(lags, gradients, None, "an untrained model"), "field")
    page.explain(
        r"""
        $$\text{field} = 1 + \text{stacks} \cdot (\text{kernel} - 1)(2^\text{layers} - 1) \qquad
        z = \tanh(W_f * x) \odot \sigma(W_g * x)$$

        The orange nodes are those that the last prediction is wired to. The bars check this by measurement: each is
        the gradient of that prediction's largest logit with respect to one token's embedding, which is 0 if the token
        has no influence. However large its receptive field, a model is never given more than `block_size` tokens.
        """,
        model=run.settings,
    )


VIEWS = {"slid": "Sliding tree", "gated": "Gated WaveNet"}


def convolution_view() -> None:
    {"slid": slid_view, "gated": field_view}[controls.choice("view", VIEWS, _first_view())[0]]()


def choose_view() -> None:
    controls.segmented("View", "view", VIEWS, _first_view())


def _first_view() -> str:
    """The one that can show the run that the user has chosen."""
    with suppress(CharlmError):
        if runs.selected_run() != runs.LATEST and _convolves(store.open_run(runs.selected_run())):
            return "gated"
    return "slid"


def _convolves(run: Run) -> bool:
    family = run.settings.family
    return bool(family.lags()) and not family.windowed


@lru_cache(maxsize=16)
def _both_ways(run: Run, step: int, ids: tuple[int, ...]) -> convolution.Slid:
    return convolution.both_ways(run.shared_model(step), run.settings, ids)
