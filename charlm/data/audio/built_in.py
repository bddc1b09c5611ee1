"""The built-in sounds: spoken digits, and plucked notes."""

import io
import random
import zipfile
from pathlib import Path

import numpy as np
import soundfile

from charlm.data.audio.corpus import RATE, Clip

HELD_OUT_TAKES = 5  # the first ones, as the dataset's README has it
SEMITONES = {"C4": -9, "D4": -7, "E4": -5, "F4": -4, "G4": -2, "A4": 0, "B4": 2, "C5": 3}  # from 440 Hz
PLUCKS = 30  # of each note
PLUCK_SECONDS = 0.4


def digits(file: Path, recordings: str, speaker: str | None) -> list[Clip]:
    """One speaker's, labelled by the digit, or everyone's, labelled by the speaker and the digit."""
    found = []
    with zipfile.ZipFile(file) as archive:
        for member in archive.namelist():
            if Path(member).match(recordings):
                digit, who, take = Path(member).stem.split("_")
                if speaker in (None, who):
                    found.append((who, digit, int(take), archive.read(member)))
    return [
        Clip(
            soundfile.read(io.BytesIO(wav), dtype="float32")[0],
            (digit,) if speaker else (who, digit),
            take < HELD_OUT_TAKES,
        )
        for who, digit, take, wav in sorted(found)
    ]


def notes() -> list[Clip]:
    """An octave of C major on a string that is plucked a little differently each time."""
    draw = random.Random(0).random  # the one method whose sequence Python promises to keep
    return [
        Clip(pluck(440 * 2 ** ((semitones + 0.1 * (draw() - 0.5)) / 12), 0.15 + 0.2 * draw(), 5 + 3 * draw()), (name,))
        for name, semitones in SEMITONES.items()
        for _ in range(PLUCKS)
    ]


def pluck(pitch: float, place: float, damping: float) -> np.ndarray:
    """The harmonics of a string that is plucked at a `place` along its length. The high ones fade first."""
    t = np.arange(int(PLUCK_SECONDS * RATE)) / RATE
    k = np.arange(1, int(0.45 * RATE / pitch) + 1)[:, None]
    harmonics = np.sin(k * np.pi * place) / k * np.exp(-damping * np.sqrt(k) * t) * np.sin(2 * np.pi * k * pitch * t)
    return harmonics.sum(axis=0) * np.minimum(1, 30 * (PLUCK_SECONDS - t))
