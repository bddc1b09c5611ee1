"""The Normalization page's first tab: one matrix, random or from a real layer, under both norms."""

import re
from collections.abc import Callable

import plotly.graph_objects as go
from streamlit.delta_generator import DeltaGenerator

from charlm.analysis import normalization
from charlm.analysis.normalization import Normed
from charlm.errors import CharlmError
from charlm.models.layers import BatchNorm, LayerNorm
from charlm.runs.inspectable import Inspectable
from charlm.runs.run import Run
from viz import normalization as figures
from viz.ui import controls, page, probes, runs, texts, url
from viz.ui.chart import Click, scrub

SHIFTS = (-6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6)
STAGES = {"xhat": "standardised", "out": "× γ + β"}
FORMULA = r"""
$$\hat x = \frac{x - \mathrm{mean}(x)}{\sqrt{\mathrm{var}(x) + 10^{-5}}} \qquad \text{out} = \gamma \, \hat x + \beta$$

The standardised value $\hat x$ is called `xhat` in the code.
Rows are examples and columns are features; blue is positive and orange negative, on a scale for each matrix.
BatchNorm takes the mean and variance of each column, LayerNorm of each row.
For the random matrix the variance divides by n - 1, as in the lecture. For a real layer it divides by n, as in PyTorch.
"""
RMS = "RMSNorm divides each row by the root of its mean square, subtracts nothing, and has no β."


def show() -> None:
    row = controls.row()
    with row:
        source = controls.segmented("Input", "source", {"random": "Random", "run": "A real layer"})
    (_random if source == "random" else _real)(row)


def _random(row: DeltaGenerator) -> None:
    page.hint("Shift some rows and some columns. Which stripe does each norm remove?", shift=4, bands=None)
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
        return _figure(normalization.both(x, gamma, beta), stage, about, cell, "examples")

    scrub(draw, SHIFTS, "matrix", "shift", 0, param="shift", on_click=_choose)
    page.explain(FORMULA, normalization.normalise, BatchNorm, LayerNorm)


def _real(row: DeltaGenerator) -> None:
    with row:
        run = runs.pick_model(_has_a_norm, "a model with a norm layer", "norm-batch")
        model = run.shared_model()
        names = {name: re.sub(r"^(model\.|transformer\.)+", "", name) for name in normalization.norm_layers(model)}
        if not names:
            raise CharlmError(f"{run.name} has no BatchNorm1d, LayerNorm or RMSNorm.")
        layer = controls.select("Layer", "layer", names, width=170 if max(map(len, names.values())) < 14 else 260)
        kind, stage = normalization.kind_of(model.get_submodule(layer)), controls.segmented("Show", "stage", STAGES)
        training = kind != "BatchNorm" or controls.segmented("Mode", "mode", ("train", "eval")) == "train"
        with controls.more():
            measure = _on_a_batch(run, layer, training) if isinstance(run, Run) else _on_a_text(run, layer)
            cell = _cell()
    own = ", this layer"
    if kind == "BatchNorm":
        page.hint("Switch to eval mode at step 0: the running statistics have seen no data yet.", mode="eval", step=0)
        own = f", with {'batch' if training else 'running'} statistics"
    elif len(run.snapshots) > 1 and kind == "LayerNorm":
        page.hint("Press play: every row keeps mean 0 and std 1, in train and eval mode alike.")
    else:
        page.hint("Choose a later layer: the input grows, and `xhat` keeps its size.", layer=list(names)[-2:][0])

    def draw(step: int) -> go.Figure:
        normed = measure(step)
        about = {name: own if name == kind else ", for comparison" for name in normed.xhat}
        return _figure(normed, stage, about, cell, "rows" if run.data else "tokens")

    runs.step_chart(run, probes.or_overflow(draw), "matrix", on_click=_choose)
    page.explain(FORMULA + RMS, normalization.rms_normalise, model=run.settings)


def _on_a_batch(run: Run, layer: str, training: bool) -> Callable[[int], Normed]:
    batch = controls.slider("Batch", "batch", 2, 128, 32)
    probes.explain_batch(run)
    return lambda step: normalization.real_layer(run.shared_model(step), layer, *probes.batch(run), batch, training)


def _on_a_text(run: Inspectable, layer: str) -> Callable[[int], Normed]:
    ids = run.window(texts.box([run.tokenizer], texts.example(run), width=420))
    return lambda step: normalization.on_text(run.shared_model(step), layer, ids)


def _has_a_norm(run: Inspectable) -> bool:
    return bool(run.roles.norms) or ("norm" in run.settings.family.uses and run.settings.norm != "none")


def _cell() -> tuple[int, int]:
    last = figures.MOST_CELLS - 1
    return controls.number("Row to show the mean of", "row", 0, last, 0), controls.number(
        "Column", "column", 0, last, 0
    )


def _choose(click: Click) -> None:
    if click.meta == figures.CELLS:
        url.update(row=click.y, column=click.x)


def _figure(normed: Normed, stage: str, about: dict[str, str], cell: tuple[int, int], rows_are: str) -> go.Figure:
    rows, columns = normed.x.shape
    cut = " (in part)" if max(rows, columns) > figures.MOST_CELLS else ""
    titles = [f"<b>input</b>: {rows:,} {rows_are} × {columns:,} features{cut}"]
    titles += [figures.named(norm, words) for norm, words in about.items()]
    panels = {"input": normed.x, **(normed.xhat if stage == "xhat" else normed.out)}
    return figures.matrices(panels, titles, (min(cell[0], rows - 1), min(cell[1], columns - 1)), rows_are == "examples")
