"""The Health page's untrained model, which is built anew for each `init_scale` while the slider is dragged."""

from collections.abc import Callable
from functools import lru_cache

import plotly.graph_objects as go
from torch import Tensor, nn

from charlm.analysis import findings, health
from charlm.config import Settings
from charlm.families.weights import initialise
from pages.health.choice import EXAMPLE, LAYERS_AT_ONCE, live_toggle
from viz import health as figures
from viz.ui import controls, page, probes, runs
from viz.ui.chart import scrub

GAIN = 5 / 3  # makes up for how much tanh squashes
SCALES = (0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.3, GAIN, 2, 2.5, 3, 4, 5, 7, 10)
NORMS = {"none": "none", "batch": "BatchNorm", "layer": "LayerNorm"}
WORDS = r"""
$$W \sim \mathcal{N}\!\left(0,\; \text{init\_scale}^2 / \text{fan\_in}\right)$$

Each position of the slider builds the example anew, from the same seed, and measures it at step 0. On the way back each
layer multiplies the gradient by its weights and by the slope of tanh. Small weights shrink it. Large ones saturate most
units, which then pass none of it on, but they multiply it so much in the other units that it still grows. A scale of
5/3 keeps it about the same size from layer to layer.
"""


def activations_tab() -> None:
    page.hint("Drag `init_scale`: small weights let the signal fade, and large ones leave tanh saturated.")

    def draw(s: Settings) -> go.Figure:
        layers = _activations(s)
        return figures.activations(dict(enumerate(layers, start=1)), findings.of_activations(layers))

    _show(draw, "activations")


def gradients_tab() -> None:
    page.hint("Drag `init_scale`: the gradient vanishes on the left, and explodes on the right.")

    def draw(s: Settings) -> go.Figure:
        layers, saturated = health.gradients(*_model_and_batch(s)), findings.is_saturated(_activations(s))
        finding = findings.of_gradients([at_activations for at_activations, _ in layers], saturated=saturated)
        return figures.gradients(dict(enumerate(layers, start=1)), finding)

    _show(draw, "gradients")


TABS = {"activations": activations_tab, "gradients": gradients_tab}


def _show(draw: Callable[[Settings], go.Figure], key: str) -> None:
    base = runs.example_run(EXAMPLE).settings
    with controls.row():
        depth = controls.slider("Hidden layers of an untrained tanh MLP", "depth", 2, LAYERS_AT_ONCE, base.n_layer)
        norm = controls.segmented("Norm", "norm", NORMS)
        live_toggle()
    s = base.changed({"n_layer": depth, "norm": norm})
    scales = {scale: "5/3" if scale == GAIN else f"{scale:g}" for scale in SCALES}
    scrub(
        lambda scale: draw(s.changed({"init_scale": scale})),
        scales,
        key,
        "init_scale",
        GAIN,
        param="init_scale",
        mark=GAIN,
    )
    page.explain(WORDS, initialise, model=s)


def _model_and_batch(s: Settings) -> tuple[nn.Module, Tensor, Tensor]:
    run = runs.example_run(EXAMPLE)
    codec = run.tokenizer
    return s.family.build(codec.vocab_size, codec.boundary, codec.pad, run.record.seed), *probes.batch(run)


@lru_cache(maxsize=64)
def _activations(s: Settings) -> list[health.Activations]:
    return health.activations(*_model_and_batch(s))
