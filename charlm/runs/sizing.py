"""Fitting a tuned preset to its corpus, so that it is not memorised. What the user gave stays as given."""

import math
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from charlm.config import Settings
from charlm.data.audio.mu_law import MuLaw
from charlm.data.dataset import Dataset
from charlm.data.rows import count_rows
from charlm.data.splits import distinct
from charlm.errors import CharlmError
from charlm.families.recipes import NARROW, NARROW_TARGETS, SMALL_BOUNDS, SMALL_PER_TOKEN
from charlm.presets import Preset, decay_is_sized

FEW_EPOCHS = 2.5
SIZED = "Sized to this corpus, so that the model does not learn it by heart: {}."


def size_to_data(preset: Preset, s: Settings, given: Collection[str], dataset: Dataset) -> tuple[Settings, list[str]]:
    """The settings, and a note on what was decided."""
    if preset.lecture_loss:
        return s, []
    if isinstance(dataset.tokenizer, MuLaw):
        return _for_sound(s, given, dataset.tokenizer)
    if "block_size" not in given and not s.family.windowed and dataset.splits["train"].targets <= s.block_size:
        s = s.changed({"block_size": dataset.splits["train"].targets // 2})
    share = _different_share(dataset)
    targets = dataset.splits["train"].targets * share
    low, high = SMALL_BOUNDS
    recipe = s.family.narrow(dataset.tokenizer.boundary is not None)
    if recipe and targets < min(max(low, SMALL_PER_TOKEN * dataset.tokenizer.vocab_size), high):
        sized = _narrowed(s, given, recipe, targets / NARROW_TARGETS, dataset)
        said = ["n_embd", "n_hidden", "n_layer", "block_size", "dropout", "optimizer", "weight_decay", "steps"]
    else:
        sized = _shortened(preset, s, given, count_rows(dataset, s) * share, targets)
        said = ["steps", "batch_size", "weight_decay"]
    changes = [f"{name} {getattr(sized, name)}" for name in said if getattr(sized, name) != getattr(s, name)]
    return sized, [SIZED.format(", ".join(changes))] if changes else []


def _for_sound(s: Settings, given: Collection[str], codec: MuLaw) -> tuple[Settings, list[str]]:
    s, notes = s.changed({"n_labels": sum(map(len, codec.names))}, strict=False), []
    if not codec.words and (on := [name for name in ("global_conditioning", "local_conditioning") if getattr(s, name)]):
        if asked := [name for name in on if name in given]:
            raise CharlmError(f"{asked[0]} needs sound with labels: put each word's recordings in a folder of its own.")
        s = s.changed(dict.fromkeys(on, False))
        notes.append("This sound has no labels, so it trains without global and local conditioning.")
    return s, notes


def _different_share(dataset: Dataset) -> float:
    """Of the training items. A few copies, as in the lecture's names, change nothing."""
    keys = dataset.splits["train"].part.keys
    share = len(distinct(keys)) / len(keys) if len(keys) else 1
    return share if share < 0.8 else 1


def _narrowed(s: Settings, given: Collection[str], recipe: dict[str, Any], times: float, dataset: Dataset) -> Settings:
    """A small corpus needs a narrow model, which dropout and decay hold back while it passes over it many times."""
    wanted = NARROW | recipe
    wanted["weight_decay"] = float(f"{recipe['weight_decay'] / times**0.5:.2g}")
    for width in {"n_embd", "n_hidden"} & set(recipe):
        wanted[width] = max(4, 4 * round(recipe[width] * times**0.4 / 4))
    if not s.family.windowed:  # a row holds the longest item
        wanted["block_size"] = min(s.block_size, max(16, 1 + (dataset.tokenizer.longest_item or 0)))
    if "steps" in given:  # a longer run can pass its best, while a few validation items would only pick one by chance
        del wanted["keep"]
    for name, value in wanted.items():
        if name in given or not s.applies(name) or (name in ("lr", "weight_decay") and s.optimizer != "adamw"):
            continue
        with suppress(CharlmError):  # such as a width that the user's n_head does not divide
            changed = s.changed({name: value})
            if all(changed.applies(other) for other in given if s.applies(other)):
                s = changed
    if "batch_size" in given:
        return s
    targets_per_row = dataset.splits["train"].targets / count_rows(dataset, s)
    return s.changed({"batch_size": max(2, round(128 * times**0.5 / targets_per_row))})


def _shortened(preset: Preset, s: Settings, given: Collection[str], rows: float, targets: float) -> Settings:
    steps, batch, decay = s.steps, s.batch_size, s.weight_decay
    epochs = max(FEW_EPOCHS, targets / 20_000)  # the smaller a corpus, the fewer passes it takes to learn it by heart
    if "steps" not in given and (excess := steps * batch / (rows * epochs)) > 1:
        if "batch_size" not in given:  # smaller batches first: they keep enough steps to learn in
            batch = min(batch, max(32 if s.family.windowed else 4, 2 ** round(math.log2(batch / excess**0.7))))
        steps = min(steps, max(20, round(rows * epochs / batch)))
    if "weight_decay" not in given and decay_is_sized(preset, s):
        decay = max(decay, round(decay * min(steps * batch / rows / FEW_EPOCHS, 4), 2))  # more passes, more decay
    return s.changed({"steps": steps, "batch_size": batch, "weight_decay": decay})
