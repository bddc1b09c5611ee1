"""What the Attention page's tabs share: a run reading a text, the chosen head and cell, and the text view."""

import math
from dataclasses import dataclass
from functools import lru_cache

import streamlit as st
import torch.nn.functional as F

from charlm.analysis import attention, what_if
from charlm.analysis.attention import Trace
from charlm.analysis.what_if import Changes
from charlm.data.batches import Rows
from charlm.errors import CharlmError
from charlm.runs.inspectable import Inspectable
from viz.attention import tokens_of
from viz.heads import HEAD
from viz.ui import controls, page, runs, texts, url
from viz.ui.chart import Click
from viz.ui.tokens import tokens
from viz.what_if import Losses

MANY_HEADS = 64
MOST_TOKENS, MOST_WITH_MANY_HEADS = 512, 128
AS_TRAINED = Changes()
FORMULA = r"""
$$\mathrm{wei} = \mathrm{softmax}\!\left(\mathrm{mask}\!\left(\frac{q\,k^\top}{\sqrt{\mathrm{head\_size}}}\right)\right)
\qquad \mathrm{out} = \mathrm{wei}\; v$$

"""


@dataclass(frozen=True)
class Reading:
    run: Inspectable
    text: str

    def trace(self, step: int | None = None, changes: Changes = AS_TRAINED) -> Trace:
        return _trace(self.run, self.text, self.run.result_step if step is None else step, changes)

    @property
    def labels(self) -> list[str]:
        return self.run.tokenizer.labels

    @property
    def tokens(self) -> list[str]:
        return [self.labels[i] for i in self.run.window(self.text)]

    @property
    def length(self) -> int:
        return sum(map(len, self.tokens))

    @property
    def large(self) -> bool:
        """Whether the model has too many heads for a grid."""
        return sum(self.run.roles.heads) > MANY_HEADS

    @property
    def short(self) -> bool:
        """Whether the text view fits beside the controls."""
        return self.length <= 36


@lru_cache(maxsize=4)
def _trace(run: Inspectable, text: str, step: int, changes: Changes) -> Trace:
    """Only what the pictures read is kept."""
    trace, roles = run.trace(text, step, changes.edits(run.settings)), run.roles
    kept = {"ids", "logits", *roles.stream, *roles.blocks}
    lacking = trace["ids"].shape[1] - trace["logits"].shape[1]  # a model may predict only after its last token
    trace["logits"] = F.pad(trace["logits"], (0, 0, lacking, 0), value=math.nan) if lacking else trace["logits"]
    return {name: value for name, value in trace.items() if name in kept or name.rpartition(".")[0] in roles.attention}


@lru_cache(maxsize=64)
def sharpest(reading: Reading, step: int) -> tuple[int, int]:
    """Among many heads, the sharpest would be one that only rests on the first token."""
    trace = reading.trace(step)
    return attention.most_telling(trace) if reading.large else attention.sharpest(attention.all_wei(trace))


@lru_cache(maxsize=512)
def _loss(run: Inspectable, step: int, changes: Changes) -> tuple[float, int]:
    rows = Rows(run.dataset(), "val", run.settings)
    return what_if.changed_loss(run.shared_model(step), run.settings, rows, changes)


def losses(reading: Reading, step: int, changes: Changes) -> Losses:
    """On the validation split, or for a model that comes without one on the text itself."""
    run, sides = reading.run, dict.fromkeys([AS_TRAINED, changes])
    if not changes.mask:
        return what_if.NO_LOSS
    if not run.data:
        if len(reading.tokens) < 2:
            return "A loss needs a text of two tokens or more."
        return [what_if.text_loss(reading.trace(step, each)) for each in sides]
    if run.corpus() is None:
        return "A loss needs this run's corpus, which is not on this computer."
    return [_loss(run, step, each) for each in sides]


def opening(run: Inspectable) -> str:
    """As much of the run's example as fits its context."""
    room = max(1, run.settings.block_size - (run.tokenizer.boundary is not None))
    return run.decode(run.encode(texts.example(run))[:room]).replace("\ufffd", "")


def pick_reading(width: int = 250) -> Reading:
    """The controls for the run and the text."""
    run = runs.pick_model(lambda run: bool(run.roles.attention), example="reverse-transformer")
    codec = run.tokenizer
    lines = 2 if codec.knows("\n") and codec.unit == "character" else 1
    room = width if codec.unit == "character" or codec.boundary is not None else "stretch"
    text = texts.box([codec], opening(run), lines=lines, width=room, on_change=forget_cell)
    reading = Reading(run, codec.chat(text) if texts.chatting(run, on_change=forget_cell) else text)
    _check(reading)
    return reading


def _check(reading: Reading) -> None:
    """Refuse a text that cannot be drawn, and note what the pictures alone would not tell."""
    run, seen = reading.run, len(reading.tokens)
    if seen > (most := MOST_WITH_MANY_HEADS if reading.large else MOST_TOKENS):
        raise CharlmError(f"This page draws at most {most} tokens, and the text has {seen:,}.")
    notes = []
    if (length := len(run.context(reading.text))) > seen:
        notes.append(f"The model sees only the last {seen} of these {length:,} tokens.")
    if not url.presenting() and (found := run.settings.family.departures(run.tokenizer.boundary is not None)):
        rotated = " q and k are shown after their rotation." * ("rotary positions" in found)
        notes.append(f"Unlike in the lecture: {', '.join(found)}.{rotated}")
    if notes:
        page.note(" ".join(notes))


def pick_head(reading: Reading) -> tuple[int, int]:
    """The layer and the head; until the user chooses, the one that ends up sharpest on this text."""
    counts, (layer, head) = reading.run.roles.heads, chosen_head(reading)
    controls.select("Layer", "layer", range(len(counts)), layer, width=76)
    return layer, controls.select("Head", "head", range(counts[layer]), head, width=76)


def chosen_head(reading: Reading, default: tuple[int, int] | None = None) -> tuple[int, int]:
    """The same without controls, for a picture in which a head is chosen by a click."""
    counts, (layer, head) = reading.run.roles.heads, default or sharpest(reading, reading.run.result_step)
    layer, _ = controls.choice("layer", range(len(counts)), layer)
    return layer, controls.choice("head", range(counts[layer]), head)[0]


def pick_token(label: str, key: str, pieces: list[str], default: int) -> int:
    return controls.select(label, key, {i: f"{i}: {piece}" for i, piece in enumerate(pieces)}, default)


def pick_lecture() -> None:
    controls.toggle("The lecture's head", "lecture", on_change=forget_cell)


def pick_changes(run: Inspectable) -> Changes:
    roles = run.roles
    mask = controls.toggle("Mask", "mask", True)
    scaling = controls.toggle("Scaling", "scaling", True) if any(scale != 1 for scale in roles.scales) else True
    heads = {f"{i}.{j}": (i, j) for i, count in enumerate(roles.heads) for j in range(count)}
    names = {name: f"layer {i} head {j}" for name, (i, j) in heads.items()}
    silenced = controls.multiselect("Silence heads", "silence", names, placeholder="None")
    return Changes(mask, scaling, tuple(sorted(heads[name] for name in silenced)))


def forget_cell() -> None:
    url.update(query=None, key=None)


def forget_head() -> None:
    url.update(layer=None, head=None)


def choose_cell(click: Click) -> None:
    """A trace's `meta` says what its rows and columns stand for."""
    if click.meta == HEAD:
        url.update(**dict(zip(("layer", "head"), click.custom.split("."), strict=True)))
    chosen = {
        "cell": {"query": click.y, "key": click.x},
        "query": {"query": click.y},
        "key": {"key": click.y},
        "column": {"key": click.x},
        "position": {"query": click.x},
    }
    url.update(**chosen.get(click.meta, {}))


def text_view(reading: Reading, layer: int, head: int, query: int) -> None:
    """The text itself: pointing at a token lights up those that it attends to."""
    trace = reading.trace(runs.current_step(reading.run))
    pieces, wei = tokens_of(trace, reading.labels), attention.stages(trace, layer, head).wei
    weights, keys = wei.topk(min(3, len(pieces)))
    chances, guesses = trace["logits"][0].softmax(-1).max(-1)
    tooltips = [
        "looks at  "
        + ",  ".join(f"{pieces[j]} {w:.2f}" for j, w in zip(js, ws, strict=True) if w >= 0.005)
        + f"\npredicts  {reading.labels[guess]} {chance:.2f}" * (chance > 0)
        for js, ws, guess, chance in zip(*(t.tolist() for t in (keys, weights, guesses, chances)), strict=True)
    ]
    with st.container(gap=None, key="text-view"):
        page.text("Point at a token: what it looks at lights up", muted=True)
        tokens(
            pieces,
            "text",
            weights=wei.numpy(),
            tooltips=tooltips,
            selected=query,
            on_click=lambda i: url.update(query=i, key=None),
            size=1.9 if reading.length <= 12 else 1.25,
        )
