"""Ladders: the lectures' models, one idea at a time.

The rungs of a quick ladder share every training setting and the number of training tokens, so that what differs
between them is the architecture. They are written out here, and do not move when a preset is tuned.
"""

from dataclasses import dataclass, field
from typing import Any

from charlm.config import Settings
from charlm.data.corpus import Corpus
from charlm.data.preparing import prepare_for
from charlm.data.rows import count_rows
from charlm.errors import CharlmError
from charlm.experiments.design import Design, check_size
from charlm.experiments.record import Experiment, Point
from charlm.presets import PRESETS
from charlm.runs.planning import Plan, plan

SHARED = {
    "optimizer": "kfac",
    "lr": 0.06,
    "adamw_ratio": 0.6,
    "momentum": 0.8,
    "weight_decay": 0.03,
    "schedule": "linear",
    "warmup": 10,
    "keep": "last",
}
TOKENS_PER_STEP = 1024
MOST_EPOCHS = 4  # on a small corpus, the larger rungs would otherwise show only how well they memorise


@dataclass(frozen=True)
class Rung:
    label: str
    preset: str
    values: dict[str, Any] = field(default_factory=dict)  # none: the preset as it is
    matched: bool = False  # n_hidden is chosen to give the parameter count of the rung before


@dataclass(frozen=True)
class Ladder:
    title: str
    data: str
    rungs: tuple[Rung, ...]
    steps: int | None = None  # None: the lecture's own recipes, on the lecture's own data
    seeds: int = 1


_BIGRAM = {"model": "bigram", "embedding_scale": 0.02}
_MLP = {"model": "mlp", "n_embd": 10, "n_hidden": 200}
_DEEP = {"norm": "layer", "block_size": 16, "n_embd": 48}
_HEAD = {"model": "transformer", "n_embd": 32, "block_size": 8, "norm": "none", "residual": False}

LADDERS = {
    "wavenet": Ladder(
        "Bigram to WaveNet and beyond",
        "names",
        (
            Rung("Bigram", "bigram", _BIGRAM),
            Rung("MLP", "mlp", {**_MLP, "block_size": 3}),
            Rung("Longer context", "mlp", _MLP),
            Rung("Tree, same size", "wavenet", {"model": "wavenet", "n_embd": 10}, matched=True),
            Rung("Wider tree", "wavenet", {"model": "wavenet", "n_embd": 24, "n_hidden": 128}),
            Rung("Gated WaveNet", "gated-wavenet", {**_DEEP, "model": "gated-wavenet", "n_hidden": 64, "n_layer": 4}),
            Rung("GRU", "gru", {"model": "rnn", "block_size": 16, "n_embd": 48, "n_hidden": 128}),
            Rung("Transformer", "gpt", {**_DEEP, "model": "transformer", "n_layer": 3}),
        ),
        steps=550,
        seeds=3,
    ),
    "gpt": Ladder(
        "Bigram to GPT",
        "shakespeare",
        (
            Rung("Bigram", "bigram", _BIGRAM),
            Rung("One head", "gpt", {**_HEAD, "n_head": 1, "feed_forward": False}),
            Rung("Four heads", "gpt", {**_HEAD, "feed_forward": False}),
            Rung("Feed-forward", "gpt", _HEAD),
            Rung("Three blocks", "gpt", {**_HEAD, "n_layer": 3, "norm": "layer", "residual": True}),
        ),
        steps=1300,
        seeds=3,
    ),
    "lecture-wavenet": Ladder(
        "WaveNet lecture, full recipes",
        "makemore-names",
        (
            Rung("MLP", "lecture-mlp"),
            Rung("Longer context", "lecture-mlp-8"),
            Rung("Tree, with the bug", "lecture-wavenet-bug"),
            Rung("BatchNorm fixed", "lecture-wavenet-small"),
            Rung("Wider tree", "lecture-wavenet"),
        ),
    ),
    "lecture-gpt": Ladder(
        "GPT lecture, full recipes",
        "shakespeare",
        (
            Rung("Bigram", "lecture-bigram"),
            Rung("One head", "lecture-one-head"),
            Rung("Four heads", "lecture-multi-head"),
            Rung("Feed-forward", "lecture-feed-forward"),
            Rung("Three blocks", "lecture-gpt"),
        ),
    ),
}


def ladder(name: str, corpus: Corpus, seeds: int | None = None, device: str = "auto") -> Design:
    if name not in LADDERS:
        raise CharlmError(f"There is no ladder {name!r}: choose from {', '.join(LADDERS)}.")
    recipe = LADDERS[name]
    seeds = recipe.seeds if seeds is None else seeds
    check_size(len(recipe.rungs), seeds)
    points: list[tuple[Point, Plan | None]] = []
    for rung in recipe.rungs:
        parameters = points[-1][0].parameters if rung.matched else None
        changes = _settings(rung, corpus, recipe.steps, parameters).relevant() if recipe.steps else {}
        planned, preset = plan(rung.preset, corpus, changes, device), PRESETS[rung.preset]
        lecture_loss = preset.lecture_loss if corpus.source == preset.data else None
        points.append((Point(label=rung.label, parameters=planned.parameters, lecture_loss=lecture_loss), planned))
    note = "Each model is trained just as in the lecture."
    if recipe.steps:
        tokens = planned.settings.steps * planned.tokens_per_step
        note = f"Every model trains on {float(f'{tokens:.2g}'):,.0f} tokens, with the same optimizer and learning rate."
    return Design("ladder", name, f"{recipe.title}, on {corpus.name}", corpus, seeds, points, notes=[note])


def outline(name: str) -> Experiment:
    """A ladder that has not been run: its rungs, and what the lecture got."""
    recipe = LADDERS[name]
    points = [Point(label=rung.label, lecture_loss=PRESETS[rung.preset].lecture_loss) for rung in recipe.rungs]
    return Experiment(id=name, kind="ladder", recipe=name, title=recipe.title, data=recipe.data, points=points)


def _settings(rung: Rung, corpus: Corpus, steps: int, parameters: int | None) -> Settings:
    """A row of a sequence model holds many targets, so batch and steps are set to meet the shared token budget."""
    s = Settings.model_validate(SHARED | rung.values)
    dataset = prepare_for(corpus, s)
    if parameters:
        vocab_size = dataset.tokenizer.vocab_size
        widths = (s.model_copy(update={"n_hidden": n}) for n in range(32, 257))
        s = min(widths, key=lambda wide: abs(wide.family.size(vocab_size).parameters - parameters))
    targets = dataset.splits["train"].targets
    budget = min(steps * TOKENS_PER_STEP, MOST_EPOCHS * targets)
    per_row = targets / count_rows(dataset, s)
    batch_size = max(2, round(max(32, budget / steps) / per_row))
    return s.changed({"batch_size": batch_size, "steps": max(1, round(budget / (batch_size * per_row)))})
