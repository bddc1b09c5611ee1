"""Controls for a model that is only drawn, never trained: a preset or a run, and sliders for its sizes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from charlm.config import ModelSettings, Settings, choices
from charlm.presets import PRESETS
from viz.ui import controls, runs, url

RUN = "run"
SIZES = ("group_size", "block_size", "n_embd", "n_hidden", "n_head", "n_layer", "n_stack", "kernel_size")
VOCABULARIES = {"names": 27, "makemore-names": 27, "shakespeare": 65}  # known without loading a preset's corpus


@dataclass(frozen=True)
class Architecture:
    name: str
    settings: Settings
    vocab_size: int
    boundary: int | None
    trained: bool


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
        run = runs.pick_run(example="names-wavenet")
        return Architecture(runs.run_label(run), run.settings, run.tokenizer.vocab_size, run.tokenizer.boundary, True)
    preset = PRESETS[name]
    boundary = None if preset.data == "shakespeare" else 0
    return Architecture(name, preset.settings, VOCABULARIES[preset.data], boundary, False)


def resized(s: Settings, names: Iterable[str], **widget: Any) -> Settings:
    """A slider for each of these sizes that applies, in the order of `SIZES`. Each offers what fits those before it."""
    for name in () if s.family.code else filter(s.applies, names):  # only a user's code knows which sizes fit
        now = getattr(s, name)
        stops = _stops(s, name)
        nearest = min(stops, key=lambda stop: abs(math.log(stop / now)))
        s = s.model_copy(update={name: controls.select_slider(name, name, stops, nearest, **widget)})
    return s


def _stops(s: ModelSettings, name: str) -> list[int]:
    return s.family.fitting(name, sorted({*choices(name), getattr(s, name)}))
