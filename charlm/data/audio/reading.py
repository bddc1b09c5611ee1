"""From a user's sound files to clips at 8 kHz. The folders that they lie in are their labels."""

import io
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from charlm import waiting
from charlm.data.audio import pauses, words
from charlm.data.audio.corpus import RATE, Clip, Sounds
from charlm.data.audio.formats import CONVERT, UNREADABLE, is_readable, is_sound
from charlm.data.corpus import quoted
from charlm.errors import CharlmError

MOST_MINUTES = 30
LEAST_SECONDS = 2  # of all clips together
SHORTEST_CLIP = RATE // 50
SILENCE = 0.001  # a peak below this, -60 dB, is no sound
BLOCK = 2**18  # values that are read at once

# What libsndfile logs of a WAV or AIFF file, and of an OGG file, that ends early. It then reads what there is.
_ENDS_EARLY = re.compile(r"(?:data|SSND) : (?!0 |4294967295 )\d+ \(should be|lacks an end-of-stream")


class SoundFile(NamedTuple):
    folders: tuple[str, ...]  # those between the corpus's folder and the file
    name: str
    content: Path | bytes

    @property
    def path(self) -> str:
        return "/".join((*self.folders, self.name))

    @property
    def labels(self) -> tuple[str, ...]:
        """As they would be typed: a Mac stores the accent of é apart from its letter."""
        return tuple(unicodedata.normalize("NFC", folder).strip() or folder for folder in self.folders[-2:])


class _Unusable(CharlmError):
    """One file is of no use. Among others it is left out."""

    def __init__(self, file: SoundFile, fault: str = "", advice: str = "") -> None:
        super().__init__(f"{file.path} is {fault}{advice and '; '}{advice}.")
        self.remark = f"Left out as {fault}" + f" ({advice})" * (advice == CONVERT)


def read_sounds(files: Sequence[SoundFile], name: str) -> Sounds:
    """One corpus of those that can be used, with notes on the others."""
    files = sorted(files, key=lambda file: [_natural(part) for part in (*file.folders, file.name)])
    remarks = [("Left out as not sound", file.path) for file in files if not is_sound(file.name)]
    files = [file for file in files if is_sound(file.name)]
    _check_depths([file for file in files if is_readable(file.name)])
    check_length(total := sum(map(_stated_seconds, files)), name)
    recordings: dict[tuple[str, ...], list[tuple[str, np.ndarray]]] = {}
    done = 0.0
    for file in files:
        try:
            samples, whole = _read(file, name, done, total)
        except _Unusable as error:
            if len(files) == 1:
                raise
            remarks.append((error.remark, file.path))
            continue
        done += len(samples) / RATE
        recordings.setdefault(file.labels, []).append((file.path, samples))
        remarks += [] if whole else [("Cut short, and read as far as possible", file.path)]
    waiting.report("", 1)
    clips = [Clip(pauses.without_silent_ends(samples)) for _, samples in recordings.pop((), [])]
    for labels, alike in recordings.items():
        takes, changed = words.takes_of(alike)
        clips, remarks = clips + [Clip(take, labels) for take in takes], remarks + changed
    notes = [f"{what}: {quoted([path for said, path in remarks if said == what], 3)}." for what in dict(remarks)]
    if (length := sum(len(clip.samples) for clip in clips) / RATE) < LEAST_SECONDS:
        short = f"{name} is too short: it has {int(10 * length) / 10} of the {LEAST_SECONDS} seconds of sound needed."
        raise CharlmError(" ".join([short if clips else f"{name} has no sound that can be used.", *notes]))
    return Sounds.of(name, clips, notes=notes)


def read_recording(file: SoundFile) -> np.ndarray:
    """The samples of one file."""
    samples, _ = _read(file, file.name, 0, _stated_seconds(file))
    waiting.report("", 1)
    return samples


def _natural(name: str) -> list[str | int]:
    """Sorts 2 before 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split("([0-9]+)", name))]


def _check_depths(files: Sequence[SoundFile]) -> None:
    if not files:
        return
    shallow, deep = (pick(files, key=lambda file: len(file.folders)) for pick in (min, max))
    if len(shallow.folders) != len(deep.folders):
        raise CharlmError(
            f"{shallow.path} and {deep.path} lie at different depths. Subfolders are labels, so put every recording "
            "in the folder itself, or every one in a word's folder, or every one in a speaker's and then a word's."
        )
    if len({file.folders[:-2] for file in files}) > 1:
        raise CharlmError(f"{deep.path} lies too deep: subfolders are labels, and two levels of them are the limit.")


def _open(file: SoundFile) -> soundfile.SoundFile:
    if file.name.lower().endswith(UNREADABLE):
        raise _Unusable(file, "unreadable in this format", CONVERT)
    try:
        return soundfile.SoundFile(io.BytesIO(file.content) if isinstance(file.content, bytes) else file.content)
    except soundfile.SoundFileError:
        if isinstance(file.content, Path):
            file.content.open("rb").close()  # a file that is missing or locked has a better message
        raise _Unusable(file, "damaged or not a sound file", CONVERT) from None


def _stated_seconds(file: SoundFile) -> float:
    """From its header alone, so that too much sound is refused at once. A stream can state no length."""
    try:
        with _open(file) as sound:
            return sound.frames / sound.samplerate if sound.frames < 2**62 else 0
    except _Unusable:
        return 0


def check_length(seconds: float, name: str) -> None:
    if seconds > 60 * MOST_MINUTES + 0.5:
        raise CharlmError(f"{name} is longer than the limit of {MOST_MINUTES} minutes of sound; use a part of it.")


def _read(file: SoundFile, name: str, done: float, total: float, channel: int | None = None) -> tuple[np.ndarray, bool]:
    """The mean of its channels at 8 kHz, and whether the file is whole. `done` of `total` seconds came before it."""
    blocks, frames, mixed = [], 0, 0.0
    with _open(file) as sound:
        rate, energies = sound.samplerate, np.zeros(sound.channels)
        resampler = soxr.ResampleStream(rate, RATE, 1)
        whole = not _ENDS_EARLY.search(sound.extra_info)
        try:
            while len(block := sound.read(min(BLOCK // sound.channels, rate), "float32", always_2d=True)):
                if not np.abs(block).max() < 1e10:
                    raise _Unusable(file, "damaged", "some of its samples are not numbers")
                frames += len(block)
                check_length(done + frames / rate, name)
                mono = (
                    block @ np.full(sound.channels, 1 / sound.channels, "f") if channel is None else block[:, channel]
                )
                energies, mixed = energies + np.einsum("tc,tc->c", block, block), mixed + float(mono @ mono)
                blocks.append(resampler.resample_chunk(np.ascontiguousarray(mono)))
                waiting.report(f"Reading {name}", min((done + frames / rate) / max(total, 1), 0.99))
        except soundfile.SoundFileError:
            whole = False
        whole &= frames >= 0.95 * sound.frames or sound.frames >= 2**62  # an MP3's length can be an estimate
    if channel is None and mixed < energies.max() / 100:  # the channels cancel out
        return _read(file, name, done, total, int(energies.argmax()))
    samples = np.concatenate([*blocks, resampler.resample_chunk(np.zeros(0, np.float32), last=True)])
    if len(samples) < SHORTEST_CLIP:
        raise _Unusable(file, "too short" if whole else "cut short", "it holds next to no sound")
    samples -= samples.mean()
    if np.abs(samples[SHORTEST_CLIP // 4 : -SHORTEST_CLIP // 4]).max() < SILENCE:  # resampling rings at both ends
        raise _Unusable(file, "silent", "it stays under -60 dB")
    return samples, whole
