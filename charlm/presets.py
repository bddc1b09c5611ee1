"""Presets: the families' recipes, and the user's changes to them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from charlm.config import Settings
from charlm.errors import CharlmError
from charlm.families import FAMILIES
from charlm.families.recipes import NARROW, Recipe
from charlm.own import files
from charlm.own.code import Code

OWN = {"block_size": 32, "lr": 0.003, "schedule": "linear", "warmup": 20, "precision": "fp32"}  # for a user's model


class Preset(Recipe):
    @property
    def settings(self) -> Settings:
        return Settings.model_validate(self.values)


_ALL = [
    replace(Preset(**vars(recipe)), values={"model": family.name, **recipe.values})
    for family in FAMILIES.values()
    for recipe in family.presets
]
# The tuned ones first, and then each lecture's.
PRESETS = {p.name: p for p in sorted(_ALL, key=lambda p: p.data if p.lecture_loss else "")}

# Muon's rate would wreck AdamW, so a user who picks another optimizer, and no rate, gets one that suits it.
OPTIMIZER_DEFAULTS: dict[str, dict[str, float]] = {
    "sgd": {"lr": 0.1, "momentum": 0.0, "weight_decay": 0.0},
    "adamw": {"lr": 0.003},
    "muon": {"lr": 0.02, "momentum": 0.9},
    "kfac": {"lr": 0.05, "momentum": 0.8, "adamw_ratio": 0.5},
}


def find_preset(name: str | Path) -> Preset:
    """A built-in one, or that of a model's file, which is only parsed."""
    if files.is_model(name := str(name)):
        code, help, block_size = files.read(name)
        return _of_code(code, help, block_size)
    if name not in PRESETS:
        raise CharlmError(f"There is no preset {name!r}: choose from {', '.join(PRESETS)}, or name a .py file.")
    return PRESETS[name]


def _of_code(code: Code, help: str, block_size: object) -> Preset:
    preset = Preset(code.name, help, {**OWN, "code": code})
    try:
        given = {"block_size": block_size} if isinstance(block_size, int) else {}
        return Preset(code.name, help, dict(vars(preset.settings.changed(given))))
    except ValidationError as error:
        raise CharlmError(f"{code.name}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None


def resolve(preset: Preset, changes: dict[str, Any]) -> Settings:
    """The preset with the user's changes."""
    settings = preset.settings.changed(changes)
    if settings.optimizer != preset.settings.optimizer:
        suited = {name: value for name, value in OPTIMIZER_DEFAULTS[settings.optimizer].items() if name not in changes}
        settings = settings.changed(suited, strict=False)
    return settings


def as_changes(name: str, settings: Settings, small: bool = False) -> tuple[str, dict[str, Any]]:
    """A preset of today, and the changes to it that give exactly these settings, even on a `small` corpus."""
    code = settings.family.code  # its stored version stands for a file, which may have changed since
    preset = _of_code(code, "", None) if code else PRESETS.get(name, PRESETS["wavenet"])
    base = resolve(preset, {"optimizer": settings.optimizer}).model_copy(
        update={"optimizer": preset.settings.optimizer}
    )
    changes = {key: value for key, value in settings.relevant().items() if value != getattr(base, key)}
    sized = ["steps", "weight_decay"] if decay_is_sized(preset, settings) else ["steps"]
    sized += ["block_size"] if code else []
    if small and not preset.lecture_loss and (narrow := settings.family.narrow(True) | settings.family.narrow(False)):
        sized += [name for name in (*NARROW, *narrow, "block_size", "batch_size") if settings.applies(name)]
    kept = {name: getattr(settings, name) for name in sized}  # once given, they stay as given
    return code.version if code else preset.name, changes | kept


def decay_is_sized(preset: Preset, settings: Settings) -> bool:
    own = preset.settings
    return bool(own.weight_decay and not (preset.lecture_loss or own.dropout)) and settings.optimizer == own.optimizer
