"""The Normalization page's second tab: three ways in which BatchNorm ties an example to its batch."""

from functools import lru_cache

import plotly.graph_objects as go
from streamlit.delta_generator import DeltaGenerator
from torch import Tensor

from charlm.analysis import normalization
from viz import batch_statistics
from viz import normalization as figures
from viz.ui import controls, page
from viz.ui.chart import scrub

OUTLIERS = (0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 10, 15, 20, 30)
BATCHES = (2, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256)
MOMENTA = (0.001, 0.003, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1)
STEPS = 150


def show() -> None:
    effects = {"outlier": "One outlier", "noise": "A small batch", "running": "Train and eval mode"}
    row = controls.row()
    with row:
        effect = controls.segmented("Effect", "effect", effects)
    {"outlier": _outlier, "noise": _noise, "running": _running}[effect](row)


def _outlier(row: DeltaGenerator) -> None:
    page.hint("Drag the outlier: under BatchNorm, examples that did not change move too.")
    with row:
        batch = controls.slider("Batch", "examples", 2, 32, 8, width=220)
        x = normalization.random_matrix(batch, 5, seed=_seed())

    def draw(size: float) -> go.Figure:
        normed, moved = normalization.with_outlier(x, size)
        return figures.outlier(normed.x, normed.xhat, moved)

    scrub(draw, OUTLIERS, "outlier", "outlier", 10)
    page.explain(
        "A bar shows how far the outlier changes that example's `xhat`, as a mean over its features.",
        normalization.with_outlier,
    )


def _noise(row: DeltaGenerator) -> None:
    page.hint("Shrink the batch: an example's output depends more and more on the rest of its batch.", size=4)
    with row:
        draws, curves = _strangers(_seed())

    def draw(size: int) -> go.Figure:
        return batch_statistics.batch_noise(draws[size], curves, size)

    scrub(draw, BATCHES, "noise", "batch size", 32, param="size")
    page.explain("Noise is the standard deviation of `xhat` from batch to batch.", normalization.among_strangers)


def _running(row: DeltaGenerator) -> None:
    page.hint("Drag the momentum: low, the running statistics lag behind; high, they never settle.", momentum=0.01)
    with row:
        batch = controls.slider("Batch", "batch", 2, 128, 32)
        mean = controls.slider("True mean", "mean", -5.0, 5.0, 3.0, 0.5)
        std = controls.slider("True std", "std", 0.5, 4.0, 2.0, 0.5)
        seed = _seed()

    def draw(momentum: float) -> go.Figure:
        courses = normalization.running_statistics(momentum, batch, mean, std, STEPS, seed)
        return batch_statistics.running_statistics(courses)

    scrub(draw, MOMENTA, "momentum", "momentum", 0.1)
    formula = r"$$\text{running} \leftarrow (1 - \text{momentum}) \, \text{running} + \text{momentum} \, \text{batch}$$"
    page.explain(formula, normalization.running_statistics)


def _seed() -> int:
    return controls.number("Seed", "seed", 0, 999_999, 1337, width=160)


@lru_cache(maxsize=8)
def _strangers(seed: int) -> tuple[dict[int, dict[str, Tensor]], dict[int, dict[str, float]]]:
    draws = {size: normalization.among_strangers(size, 6, seed) for size in BATCHES}
    return draws, {size: {norm: normalization.noise(d) for norm, d in pair.items()} for size, pair in draws.items()}
