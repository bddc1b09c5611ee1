"""What the Attention page's tabs share: a run reading a text, the chosen head and cell, and the text view."""

from dataclasses import dataclass
from functools import lru_cache

import streamlit as st

from charlm.analysis import attention, what_if
from charlm.analysis.attention import Trace
from charlm.analysis.what_if import Changes
from charlm.data.batches import Rows
from charlm.errors import CharlmError
from charlm.runs.run import Run
from viz.attention import tokens_of
from viz.ui import controls, page, runs, texts, url
from viz.ui.chart import Click
from viz.ui.tokens import tokens
from viz.what_if import Losses

MOST_TOKENS = 512
AS_TRAINED = Changes()
FORMULA = r"""
$$\mathrm{wei} = \mathrm{softmax}\!\left(\mathrm{mask}\!\left(\frac{q\,k^\top}{\sqrt{\mathrm{head\_size}}}\right)\right)
\qquad \mathrm{out} = \mathrm{wei}\; v$$

"""


@dataclass(frozen=True)
class Reading:
    run: Run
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
    def short(self) -> bool:
        """Whether the text view fits beside the controls."""
        return self.length <= 52


@lru_cache(maxsize=4)
def _trace(run: Run, text: str, step: int, changes: Changes) -> Trace:
    return run.trace(text, step, changes.edits(run.settings))


@lru_cache(maxsize=64)
def sharpest(reading: Reading, step: int) -> tuple[int, int]:
    return attention.sharpest(attention.all_wei(reading.trace(step)))


@lru_cache(maxsize=512)
def _loss(run: Run, step: int, changes: Changes) -> tuple[float, int]:
    rows = Rows(run.dataset(), "val", run.settings)
    return what_if.changed_loss(run.shared_model(step), run.settings, rows, changes)


def losses(run: Run, step: int, changes: Changes) -> Losses:
    if not changes.mask:
        return what_if.NO_LOSS
    if run.corpus() is None:
        return "A loss needs this run's corpus, which is not on this computer."
    return [_loss(run, step, each) for each in dict.fromkeys([AS_TRAINED, changes])]


def opening(run: Run) -> str:
    """As much of the run's example as fits its context."""
    room = max(1, run.settings.block_size - (run.tokenizer.boundary is not None))
    return run.decode(run.encode(texts.example(run))[:room]).replace("\ufffd", "")


def pick_reading(width: int = 250) -> Reading:
    """The controls for the run and the text."""
    run = runs.pick_run(lambda run: bool(run.roles.attention), example="reverse-transformer")
    lines = 2 if run.data.kind == "text" else 1  # an item has no newline
    text = texts.box([run.tokenizer], opening(run), lines=lines, width=width, on_change=forget_cell)
    reading = Reading(run, text)
    _check(reading)
    return reading


def _check(reading: Reading) -> None:
    """Refuse a text that cannot be drawn, and note what the pictures alone would not tell."""
    run, seen = reading.run, len(reading.tokens)
    if seen > MOST_TOKENS:
        raise CharlmError(f"This page draws at most {MOST_TOKENS} tokens, and the text has {seen:,}.")
    notes = []
    if (length := len(run.context(reading.text))) > seen:
        notes.append(f"The model sees only the last {seen} of these {length:,} tokens.")
    if found := run.settings.family.departures(run.data.listed):
        rotated = " q and k are shown after their rotation." * (run.settings.positions == "rotary")
        notes.append(f"Unlike in the lecture: {', '.join(found)}.{rotated}")
    if notes:
        page.note(" ".join(notes))


def pick_head(reading: Reading) -> tuple[int, int]:
    """The layer and the head; until the user chooses, the one that ends up sharpest on this text."""
    s = reading.run.settings
    layer, head = sharpest(reading, reading.run.result_step)
    return (
        controls.select("Layer", "layer", range(s.n_layer), layer, width=76),
        controls.select("Head", "head", range(s.n_head), head, width=76),
    )


def pick_token(label: str, key: str, pieces: list[str], default: int) -> int:
    return controls.select(label, key, {i: f"{i}: {piece}" for i, piece in enumerate(pieces)}, default)


def pick_lecture() -> None:
    controls.toggle("The lecture's head", "lecture", on_change=forget_cell)


def pick_changes(run: Run) -> Changes:
    s = run.settings
    mask = controls.toggle("Mask", "mask", True)
    scaling = controls.toggle("Scaling", "scaling", True) if s.scale_scores else True
    heads = {f"{i}.{j}": (i, j) for i in range(s.n_layer) for j in range(s.n_head)}
    names = {name: f"layer {i} head {j}" for name, (i, j) in heads.items()}
    silenced = controls.multiselect("Silence heads", "silence", names, placeholder="None")
    return Changes(mask, scaling, tuple(sorted(heads[name] for name in silenced)))


def forget_cell() -> None:
    url.update(query=None, key=None)


def choose_cell(click: Click) -> None:
    """A trace's `meta` says what its rows and columns stand for."""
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
        + f"\npredicts  {reading.labels[guess]} {chance:.2f}"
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
            size=1.9 if reading.length <= 17 else 1.25,
        )
