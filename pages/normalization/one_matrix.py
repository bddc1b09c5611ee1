"""The Normalization page's first tab: one matrix, random or from a real layer, under both norms."""

import plotly.graph_objects as go
from streamlit.delta_generator import DeltaGenerator

from charlm.analysis import normalization
from charlm.analysis.normalization import Normed
from charlm.models.layers import BatchNorm, LayerNorm
from charlm.runs.run import Run
from viz import normalization as figures
from viz.ui import controls, page, probes, runs, url
from viz.ui.chart import Click, scrub

SHIFTS = (-6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6)
STAGES = {"xhat": "xhat", "out": "γ · xhat + β"}
FORMULA = r"""
$$\hat x = \frac{x - \mathrm{mean}(x)}{\sqrt{\mathrm{var}(x) + 10^{-5}}} \qquad \text{out} = \gamma \, \hat x + \beta$$

Rows are examples and columns are features; blue is positive and orange negative, on a scale for each matrix.
BatchNorm takes the mean and variance of each column, LayerNorm of each row.
The random matrix uses the unbiased variance, as the lecture does; real layers use the biased one, as PyTorch does.
"""


def show() -> None:
    row = controls.row()
    with row:
        source = controls.segmented("Input", "source", {"random": "Random", "run": "A real layer"})
    (_random if source == "random" else _real)(row)


def _random(row: DeltaGenerator) -> None:
    page.hint("Shift a band of rows and one of columns: each norm removes only one.", shift=4, bands=None)
    with row:
        stage = controls.segmented("Show", "stage", STAGES)
        batch = controls.slider("Batch (rows)", "batch", 2, 128, 32)
        features = controls.slider("Features (columns)", "features", 2, 128, 100)
        spread = controls.slider("Spread", "spread", 0.25, 4.0, 1.0, 0.25)
        with controls.more():
            bands = controls.toggle("Shift and spread only a band of rows and columns", "bands", True)
            gamma = controls.slider("gamma, γ", "gamma", -2.0, 3.0, 1.5, 0.25)
            beta = controls.slider("beta, β", "beta", -2.0, 2.0, 0.5, 0.25)
            seed = controls.number("Seed", "seed", 0, 999_999, 1337)
            cell = _cell()
    about = {"BatchNorm": " of each column", "LayerNorm": " of each row"}
    if stage == "out":
        about = dict.fromkeys(about, f": {gamma:g} · xhat {'−' if beta < 0 else '+'} {abs(beta):g}")

    def draw(shift: int) -> go.Figure:
        x = normalization.random_matrix(batch, features, shift, spread, bands, seed)
        return _figure(normalization.both(x, gamma, beta), stage, about, cell, real=False)

    scrub(draw, SHIFTS, "matrix", "shift", 0, param="shift", on_click=_choose)
    page.explain(FORMULA, normalization.normalise, BatchNorm, LayerNorm)


def _real(row: DeltaGenerator) -> None:
    with row:
        run = runs.pick_run(_has_a_norm, "a model with BatchNorm or LayerNorm", "norm-batch")
        layer = controls.select("Layer", "layer", normalization.norm_layers(run.shared_model()), width=170)
        stage = controls.segmented("Show", "stage", STAGES)
        training = run.settings.norm != "batch" or controls.segmented("Mode", "mode", ("train", "eval")) == "train"
        with controls.more():
            batch = controls.slider("Batch", "batch", 2, 128, 32)
            cell = _cell()
    probes.explain_batch(run)
    if run.settings.norm == "batch":
        page.hint("Switch to eval mode at step 0: the running statistics know nothing yet.", mode="eval", step=0)
        about = {"BatchNorm": f", with {'batch' if training else 'running'} statistics", "LayerNorm": " in its place"}
    else:
        page.hint("Press play: every row keeps mean 0 and std 1, in train and eval mode alike.")
        about = {"BatchNorm": " in its place", "LayerNorm": ", this layer"}

    def draw(step: int) -> go.Figure:
        normed = normalization.real_layer(run.shared_model(step), layer, *probes.batch(run), batch, training)
        return _figure(normed, stage, about, cell, real=True)

    runs.step_chart(run, probes.or_overflow(draw), "matrix", on_click=_choose)
    page.explain(FORMULA, model=run.settings)


def _has_a_norm(run: Run) -> bool:
    return run.settings.applies("norm") and run.settings.norm != "none"


def _cell() -> tuple[int, int]:
    last = figures.MOST_CELLS - 1
    return controls.number("Row to spell out", "row", 0, last, 0), controls.number("Column", "column", 0, last, 0)


def _choose(click: Click) -> None:
    if click.meta == figures.CELLS:
        url.update(row=click.y, column=click.x)


def _figure(normed: Normed, stage: str, about: dict[str, str], cell: tuple[int, int], real: bool) -> go.Figure:
    rows, columns = normed.x.shape
    cut = " (in part)" if max(rows, columns) > figures.MOST_CELLS else ""
    titles = [f"<b>input</b>: {rows:,} {'rows' if real else 'examples'} × {columns:,} features{cut}"]
    titles += [figures.named(norm, words) for norm, words in about.items()]
    panels = {"input": normed.x, **(normed.xhat if stage == "xhat" else normed.out)}
    return figures.matrices(panels, titles, (min(cell[0], rows - 1), min(cell[1], columns - 1)), not real)
