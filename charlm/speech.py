"""From a model of sound to clips: the sampler of `charlm.sampling`, with a condition for every position."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from charlm import waiting
from charlm.data.audio.corpus import RATE, wav
from charlm.data.audio.mu_law import Labels, MuLaw
from charlm.errors import CharlmError
from charlm.families.family import Family
from charlm.fast.gated import SoundDecoder
from charlm.files import write_atomic
from charlm.models.mu_law import waveform
from charlm.sampling import Sampling, generate

TEMPERATURE = 0.95  # a little below 1, which takes out some hiss
MOST_CLIPS, MOST_SECONDS, MOST_IN_ALL = 1000, 60, 1200
AT_ONCE = 128  # clips


@dataclass(frozen=True, eq=False)
class Speech:
    """One generated clip."""

    codec: MuLaw = field(repr=False)
    labels: Labels
    ids: np.ndarray = field(repr=False)  # the level of each sample

    @property
    def samples(self) -> np.ndarray:
        """From -1 to 1, at 8 kHz."""
        return waveform(self.ids, self.codec.vocab_size)

    def wav(self) -> bytes:
        return wav(self.samples)

    def save(self, path: str | Path) -> None:
        write_atomic(Path(path).expanduser(), self.wav())


def speak(
    model: Any,
    codec: MuLaw,
    words: Sequence[Labels],
    seconds: float | None,
    how: Sampling,
) -> list[Speech]:
    """A clip for each entry of `words`, as long as that word usually is, or as `seconds` says."""
    if seconds is not None and not 0.01 <= seconds <= MOST_SECONDS:
        raise CharlmError(f"seconds must be from 0.01 to {MOST_SECONDS}, not {seconds:g}.")
    if not 1 <= len(words) <= MOST_CLIPS:
        raise CharlmError(f"The number of clips must be from 1 to {MOST_CLIPS:,}, not {len(words):,}.")
    lengths = [round(seconds * RATE) if seconds else min(codec.length(each), MOST_SECONDS * RATE) for each in words]
    if (total := sum(lengths) / RATE) > MOST_IN_ALL:
        raise CharlmError(f"These clips would last {total:,.0f} seconds, and the limit is {MOST_IN_ALL:,} in all.")
    batches = [list(range(len(words)))[first : first + AT_ONCE] for first in range(0, len(words), AT_ONCE)]
    done, needed, clips = 0, sum(max(lengths[i] for i in batch) for batch in batches), []
    for batch in batches:
        longest = max(lengths[i] for i in batch)
        each = [np.pad(codec.conditions(words[i], lengths[i]), (0, longest - lengths[i]), "edge") for i in batch]
        decoder = SoundDecoder(model, codec.pad, torch.from_numpy(np.stack(each)))
        drawn = np.empty((longest, len(batch)), np.int32)
        for position, (_, tokens) in enumerate(generate(decoder, batch, [], range(longest), [], how, ahead=512)):
            drawn[position] = tokens
            if not position % 512:
                waiting.report("Generating sound", (done + position) / needed)
        done += longest
        clips += [Speech(codec, words[i], drawn[: lengths[i], row].copy()) for row, i in enumerate(batch)]
    waiting.report("", 1)
    return clips


def logits_at(model: nn.Module, family: Family, speech: Speech, at: int) -> Tensor:
    """What sample `at` was drawn from, by a plain forward pass over the stretch that it depends on."""
    codec, ids = speech.codec, speech.ids
    if not 0 <= at < len(ids):
        raise CharlmError(f"The clip has samples 0 to {len(ids) - 1:,}, not {at:,}.")
    inputs = np.r_[codec.pad, ids[:-1]] + codec.conditions(speech.labels, len(ids))
    start = max(0, at + 1 - family.reach(False))
    start -= start % max(1, getattr(family, "frame", 1))  # a context stack's frames count from the clip's start
    with torch.no_grad():
        return model(torch.from_numpy(inputs[start : at + 1])[None])[0, -1]
