"""Normalization: BatchNorm and LayerNorm, which differ only in the numbers that each mean is taken over."""

import plotly.graph_objects as go

from charlm.analysis import health, normalization
from charlm.models.layers import BatchNorm
from pages.normalization import batch_effects, one_matrix
from viz import batch_statistics
from viz import normalization as figures
from viz.health import loss_curve
from viz.ui import controls, page, probes, runs, url
from viz.ui.chart import Click

TRAINED = {"BatchNorm": "norm-batch", "LayerNorm": "norm-layer", "no norm": "norm-none"}


def bug_tab() -> None:
    page.hint("Click a number: all the numbers that are averaged together with it light up.")
    run, batch = runs.example_run("norm-batch"), 32
    s = run.settings
    with controls.row():
        position = controls.segmented("Position", "position", range(s.block_size // s.group_size), 1)
        channel = controls.slider("Channel", "channel", 0, s.n_hidden - 1, 20, width=360)
        details = controls.details("The code, and the shapes that it gives")
        if not url.presenting():
            page.text(f"The input of the first BatchNorm of {runs.run_label(run)}, for {batch} examples.", muted=True)

    def draw(step: int) -> go.Figure:
        x = normalization.layer_input(run.shared_model(step), "norm1", probes.batch(run)[0][:batch])
        return figures.bug_and_fix(x, normalization.bug_and_fix(x), position, channel, details)

    def light(click: Click) -> None:
        url.update(channel=click.x, position={"input": click.y // batch, "mean": click.y}.get(click.meta, position))

    runs.step_chart(run, draw, "bug", on_click=light)
    page.explain(
        """
        Neither version raises an error, because PyTorch broadcasts both shapes of the mean to that of `x`. But the bug
        gives each position a mean and a variance of its own, from only a quarter of the numbers. PyTorch's own
        `BatchNorm1d` expects the channels before the positions, while these models keep them last.
        """,
        BatchNorm,
    )


def trained_tab() -> None:
    page.hint("Press play: without a norm, most of the tanh units start saturated.", step=0)
    three = {name: runs.example_run(example) for name, example in TRAINED.items()}
    first, s = three["BatchNorm"], three["BatchNorm"].settings
    recipe = f"plain SGD at lr {s.lr:g}, and initial weights {s.init_scale:g} times as large as usual"
    if not url.presenting():
        page.text(f"One WaveNet, trained three times on the same batches: {recipe}.", muted=True)
    curves = {name: loss_curve(run.history().loss) for name, run in three.items()}
    losses = {name: run.val_loss or float("nan") for name, run in three.items()}

    def draw(step: int) -> go.Figure:
        layers = {name: probes.activations(run, step) for name, run in three.items()}
        return batch_statistics.trained(curves, losses, layers, step)

    runs.step_chart(first, draw, "trained")
    page.explain(
        f"""
        The solid bars count the saturated values, beyond ±{health.SATURATED}. The initial weights are too large on
        purpose, to show what a norm protects against. With a well-chosen `init_scale`, a model this shallow does as
        well without a norm.
        """,
        health.measure,
        model=s,
    )


page.header("Normalization", "BatchNorm standardises each feature across the batch; LayerNorm each example on its own.")
tabs = {"matrix": "One matrix", "batch": "Batch effects", "bug": "The 3-D bug", "trained": "In training"}
tab = page.tabs(tabs, apart=["batch"])
{"matrix": one_matrix.show, "batch": batch_effects.show, "bug": bug_tab, "trained": trained_tab}[tab]()
