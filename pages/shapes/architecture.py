"""Controls for a model that is only drawn, never trained: a preset or a run, and sliders for its sizes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from charlm.analysis import shapes
from charlm.config import ModelSettings, Settings, choices
from charlm.presets import PRESETS
from charlm.runs.inspectable import Inspectable
from viz.ui import controls, runs, url

RUN = "run"
SIZES = ("group_size", "block_size", "n_embd", "n_hidden", "n_head", "n_layer", "n_stack", "kernel_size")
DIGITS = 10  # the labels of the corpus of that name
LENGTHS = (2, 4, 8, 16, 32)
VOCABULARIES = {"names": 27, "makemore-names": 27, "shakespeare": 65}  # known without loading a preset's corpus


@dataclass(frozen=True)
class Architecture:
    name: str
    settings: Settings
    vocab_size: int
    boundary: int | None
    run: Inspectable | None = None

    @property
    def trained(self) -> bool:
        return self.run is not None

    def layers(self, s: Settings, batch: int) -> Sequence[shapes.Layer]:
        if self.run and not s.family.rebuilds:
            return _measured(self.run, batch, s.block_size)
        return shapes.untrained_shapes(s, self.vocab_size, batch, self.boundary)


@lru_cache(maxsize=32)
def _measured(run: Inspectable, batch: int, length: int) -> list[shapes.Layer]:
    return shapes.shapes(run.shared_model(), batch, length)


def pick_architecture(default: str) -> Architecture:
    """A preset, or a run: at first the run that the user has selected, if any. A new choice resets the sliders."""

    def reset() -> None:
        url.update(**dict.fromkeys((*SIZES, "layer")))

    first = default if runs.selected_run() == runs.LATEST else RUN
    options = {RUN: "a trained run"} | {name: name for name in PRESETS}
    name = controls.select(
        "Model", "model", options, first, width=160 if url.get("model", first) == RUN else 220, on_change=reset
    )
    url.pin(model=name)  # or the run that another tab pins would count as selected in a copy of the address
    if name == RUN:
        run = runs.pick_model(example="names-wavenet", sound=True)
        return Architecture(runs.run_label(run), run.settings, run.tokenizer.vocab_size, run.tokenizer.boundary, run)
    preset = PRESETS[name]
    if preset.settings.family.hears:
        return Architecture(name, preset.settings.model_copy(update={"n_labels": DIGITS}), preset.settings.levels, None)
    boundary = None if preset.data == "shakespeare" else 0
    return Architecture(name, preset.settings, VOCABULARIES[preset.data], boundary)


def resized(s: Settings, names: Iterable[str], **widget: Any) -> Settings:
    """A slider for each of these sizes that applies, in the order of `SIZES`. Each offers what fits those before it."""
    for name in () if s.family.code else filter(s.applies, names):  # only a user's code knows which sizes fit
        now = getattr(s, name)
        stops = _stops(s, name)
        nearest = min(stops, key=lambda stop: abs(math.log(stop / now)))
        s = s.model_copy(update={name: controls.select_slider(name, name, stops, nearest, **widget)})
    return s


def shortened(s: Settings, **widget: Any) -> Settings:
    """A model that cannot be resized really runs, so it gets a short text."""
    lengths = [length for length in LENGTHS if length <= s.block_size] or [s.block_size]
    return s.model_copy(update={"block_size": controls.select_slider("tokens, T", "T", lengths, 8, **widget)})


def _stops(s: ModelSettings, name: str) -> list[int]:
    return s.family.fitting(name, sorted({*choices(name), getattr(s, name)}))
