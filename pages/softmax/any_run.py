"""The Softmax page's last tab: any model's own scores, with and without the factor that it scales them by."""

import math
from functools import lru_cache

import plotly.graph_objects as go
from torch import Tensor

from charlm.analysis import attention, softmax
from charlm.errors import CharlmError
from charlm.runs.inspectable import Inspectable
from viz import softmax as figures
from viz.ui import controls, page, runs, texts
from viz.ui.chart import scrub

MOST_TOKENS = 64
ABOUT = """
    Both pictures use the same queries and keys, from the model as it was trained. The left one leaves out the scaling
    of the scores `q @ k^T`, in this layer only. The numbers are measured on this text. To see what a model does with
    no scaling in any layer, use What if on the Attention page.
"""


def show() -> None:
    page.hint("Drag through the layers: without the scaling, most tokens look at only one token.")
    with controls.row():
        run = runs.pick_model(_scales, "a transformer that scales its scores", "shakespeare-transformer")
        text = texts.box([run.tokenizer], texts.example(run))
        head = controls.select("Head", "head", range(min(run.roles.heads)), width=76)
    labels, ids = run.tokenizer.labels, run.window(text)
    if not 2 <= len(ids) <= MOST_TOKENS:
        raise CharlmError(f"This tab draws 2 to {MOST_TOKENS} tokens, and the text has {len(ids):,}.")
    if len(ids) < len(run.context(text)):
        page.note(f"The model sees only the last {len(ids)} tokens of this text.")
    tokens, trace = [labels[id] for id in ids], _attention(run, run.result_step, text)
    weis, curves = {}, {}
    for layer, scale in enumerate(run.roles.scales):
        s = attention.stages(trace, layer, head)
        sides = s.scores / scale, s.scores
        weis[layer] = [scores.masked_fill(~s.mask, -math.inf).softmax(-1) for scores in sides]
        curves[layer] = [softmax.measure(s.q[None], s.k[None], scores[None], s.mask) for scores in sides]

    def draw(layer: int) -> go.Figure:
        return figures.with_and_without(weis[layer], tokens, curves, layer, "layer")

    scrub(draw, list(curves), "layer", "layer")
    page.explain(ABOUT, softmax.measure, model=run.settings)


def _scales(run: Inspectable) -> bool:
    return bool(run.roles.scales) and all(0 < scale < 1 for scale in run.roles.scales)


@lru_cache(maxsize=2)
def _attention(run: Inspectable, step: int, text: str) -> dict[str, Tensor]:
    return {name: value for name, value in run.trace(text, step).items() if name.startswith("blocks.")}
