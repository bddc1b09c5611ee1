"""A corpus of sound: clips at 8 kHz, with their labels."""

import hashlib
import io
import wave
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from charlm.data.corpus import Corpus

RATE = 8000
PEAK = 0.9
FULL_SCALE = 32_767


@dataclass(frozen=True, eq=False)
class Clip:
    samples: np.ndarray = field(repr=False)  # float32, from -1 to 1
    labels: tuple[str, ...] = ()  # none, a word, or a speaker and a word
    held_out: bool = False  # for validation. If no clip of a corpus is, some are chosen

    @property
    def pcm(self) -> np.ndarray:
        """In 16 bits, which lose nothing of a clip of a corpus."""
        return np.rint(self.samples * FULL_SCALE).astype("<i2")


@dataclass(frozen=True)
class Sounds(Corpus):
    """Its `text` has a line for each clip, with a digest of the samples, so that it is hashed as any corpus is."""

    clips: tuple[Clip, ...] = field(default=(), repr=False, compare=False)

    @classmethod
    def of(cls, name: str, clips: Iterable[Clip], source: str | None = None, notes: Sequence[str] = ()) -> "Sounds":
        """Each clip is scaled to the same peak, and rounded to 16 bits. Doing so again changes nothing."""
        scaled = tuple(replace(clip, samples=_scaled(clip.samples)) for clip in clips)
        lines = (f"{hashlib.sha256(clip.pcm.data).hexdigest()} {clip.held_out:d} {clip.labels!a}" for clip in scaled)
        return cls(name, "sound", "\n".join(lines), source, notes=tuple(notes), clips=scaled)

    @property
    def seconds(self) -> float:
        return sum(len(clip.samples) for clip in self.clips) / RATE


def wav(samples: np.ndarray) -> bytes:
    """A WAV file of 16 bits, mono, at 8 kHz."""
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, RATE, len(samples), "NONE", ""))
        file.writeframes(Clip(samples.clip(-1, 1)).pcm.tobytes())
    return content.getvalue()


def _scaled(samples: np.ndarray) -> np.ndarray:
    gain = round(PEAK * FULL_SCALE) / max(float(np.abs(samples).max()), 1e-9)
    return (np.rint(samples * gain) / FULL_SCALE).astype(np.float32)
