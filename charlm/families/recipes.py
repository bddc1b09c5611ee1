"""What a family's presets are made of. The `lecture-*` ones repeat the lectures; the others are tuned for speed."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Recipe:
    name: str
    help: str
    values: dict[str, Any]  # the settings that differ from their defaults
    data: str = "names"  # the corpus when none is named
    lecture_loss: float | None = None  # the lecture's validation loss, which holds on `data` alone
    gpu: bool = False  # it would take far too long without one


LECTURE = {"batch_size": 32, "replacement": True, "keep": "last", "precision": "fp32"}
TUNED = {"optimizer": "kfac", "lr": 0.07, "adamw_ratio": 0.4, "momentum": 0.8, "schedule": "linear", "warmup": 10}
