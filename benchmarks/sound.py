"""`wavenet-audio`: its time beside the baseline, whether its words are understood, and how fast it speaks."""

import tempfile
from pathlib import Path
from typing import cast

import torch

import charlm
from benchmarks.baselines import scaled_seconds
from benchmarks.listeners import by_neighbours, by_whisper, likeness, training_clips
from benchmarks.report import row, seconds, table
from benchmarks.training import SEEDS
from benchmarks.vocoder import Vocoder
from charlm.data.audio.corpus import RATE, Sounds, wav
from charlm.data.audio.dataset import prepare_sound
from charlm.data.sources import load_corpus
from charlm.runs.run import Run


def _bits(run: Run) -> str:
    return f"{run.bits_per_character(run.val_loss or 0):.3f}"


def main() -> None:
    digits = cast(Sounds, load_corpus("digits"))
    baseline = Vocoder(torch.from_numpy(prepare_sound(digits).splits["train"].ids))
    table("Seed", "Seconds", "Baseline, seconds", "Less by", "Bits a sample", "Neighbours", "whisper-tiny", "Likeness")
    for seed in SEEDS:
        theirs = scaled_seconds(baseline.step, 60, Vocoder.STEPS)
        run = charlm.train("wavenet-audio", "digits", seed=seed, device="cpu")
        said, known, ours = run.speak(n=10, seed=seed), training_clips(run), run.record.train_seconds
        judged = by_neighbours(said, known), by_whisper([clip for i, clip in enumerate(said) if i % 10 < 3])
        alike = max(likeness(clip, known) for clip in said)
        times = f"{ours:.1f}", f"{theirs:.0f}", f"{theirs / ours:.1f}x"
        row(seed, *times, _bits(run), *(f"{share:.0%}" for share in judged), f"at most {alike:.2f}")
    real = [clip for clip in digits.clips if clip.held_out]
    alike = max(likeness(clip, known) for clip in real)
    row("Real", "", "", "", "", f"{by_neighbours(real, known):.0%}", f"{by_whisper(real):.0%}", f"at most {alike:.2f}")

    table("One stream, samples a second", "The plain loop", "Faster by", "Ten digits at once, against one")
    plain = 1000 / seconds(lambda: baseline.generate(1000))
    one, ten = seconds(lambda: run.speak("7", seconds=1), 5), seconds(lambda: run.speak(seconds=1), 5)
    row(f"{RATE / one:,.0f}", f"{plain:,.0f}", f"{RATE / one / plain:.1f}x", f"{ten / one:.2f}x the time")


def voices() -> None:
    """Speakers that nothing was tuned on, given as folders of WAV files."""
    clips = cast(Sounds, load_corpus("digits-all")).clips
    table("Speaker", "Words x takes", "Seconds", "Bits a sample", "Neighbours", "Likeness")
    for speaker, words, takes in (("george", 10, 50), ("nicolas", 10, 50), ("theo", 10, 50), ("yweweler", 5, 10)):
        with tempfile.TemporaryDirectory() as folder:
            for word in map(str, range(words)):
                (Path(folder) / word).mkdir()
                for take, clip in enumerate([clip for clip in clips if clip.labels == (speaker, word)][:takes]):
                    (Path(folder) / word / f"{take}.wav").write_bytes(wav(clip.samples))
            run = charlm.train("wavenet-audio", folder, seed=SEEDS[0], device="cpu")
        said, known = run.speak(n=100 // words, seed=0), training_clips(run)
        found = f"{by_neighbours(said, known):.0%}", f"at most {max(likeness(clip, known) for clip in said):.2f}"
        row(speaker, f"{words} x {takes}", f"{run.record.train_seconds:.1f}", _bits(run), *found)
