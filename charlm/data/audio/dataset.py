"""Sound made ready for training. A split is its clips, one after another, and trains as running text does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import chain

import numpy as np

from charlm.data.audio import alignment
from charlm.data.audio.corpus import Clip, Sounds
from charlm.data.audio.mu_law import Labels, MuLaw
from charlm.data.dataset import Dataset, Split
from charlm.data.splits import Part, fingerprints
from charlm.errors import CharlmError
from charlm.models.conditions import MOST_LABELS
from charlm.models.mu_law import quantise

HELD_OUT = 0.1


@dataclass(frozen=True, eq=False)
class SoundSplit(Split):
    clips: Sequence[Clip] = field(repr=False)
    codec: MuLaw = field(repr=False)
    progress: Callable[[], dict[Clip, np.ndarray]] = field(repr=False)  # through its word; found when first needed

    @property
    def characters(self) -> int:
        return self.targets

    @cached_property
    def inputs(self) -> np.ndarray:
        """Each level with the condition of the sample after it, which is the one to predict."""
        found, inputs, start = self.progress(), self.ids.astype(np.int64), 0
        for clip in self.clips:
            length = len(clip.samples)
            inputs[start : start + length] += self.codec.conditions(clip.labels, length, found.get(clip, ()))
            start += length
        return inputs


@lru_cache(maxsize=2)
def prepare_sound(corpus: Sounds, levels: int = 256, known: tuple[tuple[Labels, int], ...] = ()) -> Dataset:
    """`known` are the words of a model that is trained further, whose labels keep their numbers."""
    clips = dict(zip(("train", "val", "test"), (*_cut(corpus), []), strict=True))
    ids = {
        name: np.concatenate([[levels // 2], *(quantise(clip.samples, levels) for clip in part)], dtype=np.int32)
        for name, part in clips.items()
    }
    lengths = {labels: [len(clip.samples) for clip in alike] for labels, alike in _by_labels(corpus.clips).items()}
    words = dict(known) | {labels: int(np.median(each)) for labels, each in lengths.items() if labels}
    codec = MuLaw.of(np.bincount(ids["train"][1:], minlength=levels).tolist(), words)
    if (count := sum(map(len, codec.names))) > MOST_LABELS:
        raise CharlmError(f"{corpus.name} has {count:,} labels, and the limit is {MOST_LABELS:,}.")
    no_text = Part("", fingerprints(b""))
    aligned = cache(partial(_aligned, clips["train"], clips["val"]))
    return Dataset(corpus, codec, {name: SoundSplit(ids[name], no_text, clips[name], codec, aligned) for name in clips})


def _aligned(train: Sequence[Clip], val: Sequence[Clip]) -> dict[Clip, np.ndarray]:
    found: dict[Clip, np.ndarray] = {}
    known, held = _by_labels(train), _by_labels(val)
    for labels in filter(None, known | held):
        takes = known.get(labels, []), held.get(labels, [])
        found.update(zip(chain(*takes), alignment.progress(*takes), strict=True))
    return found


def _by_labels(clips: Sequence[Clip]) -> dict[Labels, list[Clip]]:
    alike: dict[Labels, list[Clip]] = {}
    for clip in clips:
        alike.setdefault(clip.labels, []).append(clip)
    return alike


def _cut(corpus: Sounds) -> tuple[list[Clip], list[Clip]]:
    """Those that are marked validate, or else a tenth of each word's takes, or else the last tenth of each clip."""
    clips = corpus.clips
    held = {clip.pcm.tobytes() for clip in clips if clip.held_out}
    if not held:
        for labels, alike in _by_labels(clips).items():
            takes = list(dict.fromkeys(clip.pcm.tobytes() for clip in alike))  # copies stay on one side
            if len(takes) > (1 if labels else 9):
                held.update(takes[-max(1, round(HELD_OUT * len(takes))) :])
    sides = [clip.pcm.tobytes() in held for clip in clips]
    if any(sides) and not all(sides):
        train, val = ([clip for clip, side in zip(clips, sides, strict=True) if side == s] for s in (False, True))
        return train, val
    ends = [(clip, int((1 - HELD_OUT) * len(clip.samples))) for clip in clips]
    return (
        [replace(clip, samples=clip.samples[:end]) for clip, end in ends],
        [replace(clip, samples=clip.samples[end:]) for clip, end in ends],
    )
