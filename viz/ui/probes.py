"""Measurements of a run on one fixed batch, cached. Only `explain_batch` calls Streamlit, so frames may use them."""

from collections.abc import Callable
from functools import lru_cache

import plotly.graph_objects as go

from charlm.analysis import health
from charlm.analysis.probes import Batch, Overflow, fixed_batch, own_batch
from charlm.data.batches import Rows
from charlm.runs.run import Run
from viz import theme
from viz.ui import page

TARGETS = (128, 512)  # the fewest and the most in the batch
WORK = 6e7  # targets times parameters


def batch(run: Run) -> Batch:
    """From the training split; without the corpus, from text that the model wrote."""
    return _batch(run, run.corpus() is None)


def explain_batch(run: Run) -> None:
    if run.corpus() is None:
        page.note(f"The corpus {run.data.name} is not on this computer, so the model reads text that it wrote itself.")


def or_overflow(draw: Callable[[int], go.Figure]) -> Callable[[int], go.Figure]:
    """A step that cannot be measured becomes a frame that says so, and the slider stays to move away from it."""

    def frame(step: int) -> go.Figure:
        try:
            return draw(step)
        except Overflow as error:
            return theme.figure(title=str(error), xaxis={"visible": False}, yaxis={"visible": False})

    return frame


@lru_cache(maxsize=8)
def _batch(run: Run, own: bool) -> Batch:
    targets = min(max(round(WORK / run.record.parameters), TARGETS[0]), TARGETS[1])
    if own:
        return own_batch(run.shared_model(), run.settings, run.tokenizer, targets)
    return fixed_batch(Rows(run.dataset(), "train", run.settings), targets)


def activations(run: Run, step: int) -> list[health.Activations]:
    return _activations(run, step, run.corpus() is None)


@lru_cache(maxsize=128)
def _activations(run: Run, step: int, own: bool) -> list[health.Activations]:
    return health.activations(run.shared_model(step), *_batch(run, own))


@lru_cache(maxsize=128)
def gradients(run: Run, step: int) -> list[tuple[health.Gradient, health.Gradient]]:
    """These need real targets, and so the corpus."""
    return health.gradients(run.shared_model(step), *_batch(run, False))
