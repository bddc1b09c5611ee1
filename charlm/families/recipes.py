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

# A corpus is small below so many targets for each token of the vocabulary, though within these bounds.
SMALL_PER_TOKEN, SMALL_BOUNDS = 50, (6000, 25_000)
NARROW = {"optimizer": "adamw", "warmup": 10, "keep": "last", "output_scale": 0.1, "init_scale": 1}  # for all families
NARROW_TARGETS = 500  # the size of corpus for which `Family.narrow` gives its widths and decay
