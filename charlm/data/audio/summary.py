"""What was understood of a corpus of sound."""

from collections import Counter
from typing import Any

import numpy as np

from charlm.data.audio.corpus import RATE, Sounds
from charlm.data.audio.dataset import prepare_sound
from charlm.data.sources import credit


def describe_sound(corpus: Sounds) -> dict[str, Any]:
    """As JSON values. `speakers` and `words` count the clips of each, and are None where there are none."""
    dataset, seconds = prepare_sound(corpus), np.array([len(clip.samples) for clip in corpus.clips]) / RATE
    counts = [dict(Counter(kind)) for kind in zip(*(clip.labels for clip in corpus.clips), strict=True)]
    speakers, words = [None, None, *counts][-2:]
    return {
        "name": corpus.name,
        "kind": corpus.kind,
        "credit": credit(corpus.source) or None,
        "rate": RATE,
        "clips": len(seconds),
        "seconds": round(corpus.seconds, 3),
        "milliseconds": {name: round(1000 * float(getattr(seconds, name)())) for name in ("min", "mean", "max")},
        "speakers": speakers,
        "words": words,
        "tokenizer": dataset.tokenizer.kind,
        "vocab_size": dataset.tokenizer.vocab_size,
        "splits": {name: split.targets for name, split in dataset.splits.items()},
        "notes": list(corpus.notes),
    }
