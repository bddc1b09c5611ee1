"""Named recipes. The `lecture-*` ones repeat the lectures; the others are tuned for speed, on any data."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from charlm.config import Settings
from charlm.errors import CharlmError

FEW_EPOCHS = 2.5


@dataclass(frozen=True)
class Preset:
    name: str
    help: str
    values: dict[str, Any]
    data: str = "names"  # the corpus when none is named
    lecture_loss: float | None = None  # the lecture's validation loss, which holds on `data` alone

    @property
    def settings(self) -> Settings:
        return Settings(**self.values)


_LECTURE = {"batch_size": 32, "replacement": True, "keep": "last", "precision": "fp32"}
_MAKEMORE = {**_LECTURE, "n_embd": 10, "steps": 200_000, "optimizer": "sgd", "lr": 0.1, "schedule": "step"}
_GPT_LECTURE = {
    **_LECTURE,
    "model": "transformer",
    "n_embd": 32,
    "steps": 5000,
    "weight_decay": 0.01,
    "init": "uniform",
    "output_scale": 1,
}
_BARE = {**_GPT_LECTURE, "norm": "none", "residual": False}
_TUNED = {"optimizer": "kfac", "lr": 0.07, "adamw_ratio": 0.4, "momentum": 0.8, "schedule": "linear", "warmup": 10}
_WINDOW = {**_TUNED, "adamw_ratio": 0.25, "norm_bias": 0.8}
_GPT = {
    **_TUNED,
    "model": "transformer",
    "norm": "layer",
    "positions": "rotary",
    "init": "zero-out",
    "token_mix": 3,
    "swiglu": True,
}
_GPU = {**_GPT, "optimizer": "muon", "lr": 0.02, "momentum": 0.9, "block_size": 256, "batch_size": 64, "n_embd": 256}

# fmt: off
_ALL = [
    Preset("bigram", "A table: the next token from the last one alone",
           {"model": "bigram", "steps": 200, "batch_size": 128, "block_size": 32, "lr": 0.3, "schedule": "linear", "embedding_scale": 0.02}),
    Preset("mlp", "A window of tokens, flattened into one hidden layer",
           {**_WINDOW, "model": "mlp", "n_embd": 16, "n_hidden": 200, "lr": 0.13, "steps": 230, "batch_size": 512}),
    Preset("wavenet", "The lecture's tree, which joins two positions at a time",
           {**_WINDOW, "model": "wavenet", "lr": 0.09, "steps": 460, "batch_size": 1024}),
    Preset("gated-wavenet", "The paper's WaveNet: dilated causal convolutions with gates",
           {**_TUNED, "model": "gated-wavenet", "norm": "layer", "block_size": 128, "n_embd": 64, "n_hidden": 64, "n_layer": 2, "n_stack": 2, "steps": 330, "batch_size": 16}),
    Preset("gpt", "A small transformer that trains in seconds",
           {**_GPT, "n_layer": 2, "n_embd": 48, "n_head": 2, "block_size": 64, "local_attention": True, "lr": 0.08, "steps": 200, "batch_size": 16}),
    Preset("gpt-medium", "A larger transformer, for a minute or two on a CPU",
           {**_GPT, "n_layer": 3, "n_embd": 96, "n_head": 3, "block_size": 128, "lr": 0.04, "adamw_ratio": 0.5, "warmup": 30, "steps": 1150, "batch_size": 16, "weight_decay": 0.1, "output_scale": 1}),
    Preset("gpt-gpu", "A transformer for a few seconds on a GPU",
           {**_GPU, "n_layer": 4, "steps": 750, "batch_size": 32, "dropout": 0.1, "weight_decay": 0.3}),
    Preset("gpt-gpu-long", "A transformer for up to a minute on a GPU",
           {**_GPU, "n_layer": 6, "steps": 3000, "dropout": 0.25, "weight_decay": 0.3}),
    Preset("lecture-mlp", "makemore's MLP, with a context of 3",
           {**_MAKEMORE, "model": "mlp", "block_size": 3, "n_hidden": 200}, "makemore-names", 2.105),
    Preset("lecture-mlp-8", "The same MLP, with a context of 8",
           {**_MAKEMORE, "model": "mlp", "n_hidden": 200}, "makemore-names", 2.027),
    Preset("lecture-wavenet-bug", "The tree, with the BatchNorm bug",
           {**_MAKEMORE, "n_hidden": 68, "batchnorm_bug": True}, "makemore-names", 2.029),
    Preset("lecture-wavenet-small", "The tree, at the MLP's parameter count",
           {**_MAKEMORE, "n_hidden": 68}, "makemore-names", 2.022),
    Preset("lecture-wavenet", "The tree, scaled up",
           {**_MAKEMORE, "n_embd": 24}, "makemore-names", 1.993),
    Preset("lecture-bigram", "The GPT lecture's bigram table",
           {**_LECTURE, "model": "bigram", "steps": 19_000, "weight_decay": 0.01}, "shakespeare", 2.5),
    Preset("lecture-one-head", "One attention head",
           {**_BARE, "n_head": 1, "feed_forward": False}, "shakespeare", 2.4),
    Preset("lecture-multi-head", "Four heads of 8",
           {**_BARE, "feed_forward": False}, "shakespeare", 2.28),
    Preset("lecture-feed-forward", "Four heads, then Linear and ReLU",
           _BARE, "shakespeare", 2.24),
    Preset("lecture-gpt", "Three residual blocks with LayerNorm",
           {**_GPT_LECTURE, "n_layer": 3, "norm": "layer"}, "shakespeare", 2.06),
]
# fmt: on
PRESETS = {preset.name: preset for preset in _ALL}

# Muon's rate would wreck AdamW, so a user who picks another optimizer, and no rate, gets one that suits it.
OPTIMIZER_DEFAULTS: dict[str, dict[str, float]] = {
    "sgd": {"lr": 0.1, "momentum": 0.0, "weight_decay": 0.0},
    "adamw": {"lr": 0.003},
    "muon": {"lr": 0.02, "momentum": 0.9},
    "kfac": {"lr": 0.05, "momentum": 0.8, "adamw_ratio": 0.5},
}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise CharlmError(f"There is no preset {name!r}: choose from {', '.join(PRESETS)}.")
    return PRESETS[name]


def resolve(preset: Preset, changes: dict[str, Any]) -> Settings:
    """The preset with the user's changes."""
    settings = preset.settings.changed(changes)
    if settings.optimizer != preset.settings.optimizer:
        suited = {name: value for name, value in OPTIMIZER_DEFAULTS[settings.optimizer].items() if name not in changes}
        settings = settings.changed(suited, strict=False)
    return settings


def as_changes(name: str, settings: Settings) -> tuple[str, dict[str, Any]]:
    """A preset of today, and the changes to it that give exactly these settings, on any corpus."""
    preset = PRESETS.get(name, PRESETS["wavenet"])
    base = resolve(preset, {"optimizer": settings.optimizer}).model_copy(
        update={"optimizer": preset.settings.optimizer}
    )
    changes = {key: value for key, value in settings.relevant().items() if value != getattr(base, key)}
    sized = ["steps", *["weight_decay"] * _decay_is_sized(preset, settings)]  # once given, they are no longer sized
    return preset.name, changes | {name: getattr(settings, name) for name in sized}


def _decay_is_sized(preset: Preset, settings: Settings) -> bool:
    own = preset.settings
    return bool(own.weight_decay and not (preset.lecture_loss or own.dropout)) and settings.optimizer == own.optimizer


def size_to_data(
    preset: Preset, settings: Settings, given: Collection[str], rows: int, targets: int
) -> tuple[Settings, str | None]:
    """Keep a tuned preset from memorising the training split. What the user gave stays as given."""
    if preset.lecture_loss:
        return settings, None
    steps, batch, decay = settings.steps, settings.batch_size, settings.weight_decay
    epochs = max(FEW_EPOCHS, targets / 20_000)  # the smaller a corpus, the fewer passes it takes to learn it by heart
    sized = []
    if "steps" not in given and (excess := steps * batch / (rows * epochs)) > 1:
        if "batch_size" not in given:  # smaller batches first: they keep enough steps to learn in
            batch = min(batch, max(32 if settings.windowed else 4, 2 ** round(math.log2(batch / excess**0.7))))
        steps = min(steps, max(20, round(rows * epochs / batch)))
        sized.append(f"{steps:,} steps with batches of {batch:,}")
    if "weight_decay" not in given and _decay_is_sized(preset, settings):
        decay = max(decay, round(decay * min(steps * batch / rows / FEW_EPOCHS, 4), 2))  # more passes, more decay
        sized += [f"weight_decay {decay:g}"] * (decay != settings.weight_decay)
    note = f"Sized to this corpus, so that it is not memorised: {', and '.join(sized)}." if sized else None
    return settings.changed({"steps": steps, "batch_size": batch, "weight_decay": decay}), note


def departures(settings: Settings, items: bool) -> list[str]:
    """Where a model's architecture is not the lectures', on a list of items or on running text."""
    found = {
        "rotary positions": settings.applies("positions") and settings.positions == "rotary",
        f"{settings.token_mix} earlier tokens mixed in": settings.applies("token_mix") and settings.token_mix > 0,
        f"heads that see {settings.span(items)} tokens": settings.span(items) < settings.block_size,
        "SwiGLU": settings.applies("swiglu") and settings.swiglu,
        "ReLU for tanh": settings.applies("activation") and settings.activation == "relu",
    }
    return [what for what, differs in found.items() if differs]
