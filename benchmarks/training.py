"""Time to a loss. Times are `train_seconds`; losses are on the whole validation split."""

import statistics
from typing import Any

import torch

import charlm
from benchmarks.baselines import LectureLoop, NanoRecipe, scaled_seconds
from benchmarks.report import row, seconds, table
from charlm.data.dataset import Dataset, prepare
from charlm.data.sources import load_corpus
from charlm.presets import PRESETS
from charlm.training.trainer import Trainer

SEEDS = (101, 102, 103)  # no preset was tuned on these
NAMES, PLAYS = "makemore-names", "shakespeare"


def dataset(name: str) -> Dataset:
    return prepare(load_corpus(name))


def medians(preset: str, data: str, device: str = "cpu", **changes: Any) -> tuple[float, float]:
    records = [charlm.train(preset, data, seed=seed, device=device, **changes).record for seed in SEEDS]
    return statistics.median(r.val_loss or 0 for r in records), statistics.median(r.train_seconds for r in records)


def lecture_seconds(preset: str) -> float:
    s = PRESETS[preset].settings
    return scaled_seconds(LectureLoop(s, dataset(NAMES)).step, 6000, s.steps)


def nano_seconds() -> float:
    return scaled_seconds(NanoRecipe(dataset(PLAYS)).step, 200, NanoRecipe.STEPS)


def step_seconds(preset: str, seed: int, steps: int = 10_000) -> float:
    return charlm.train(preset, seed=seed, device="cpu", steps=steps).record.train_seconds / steps


def main() -> None:
    table("Preset", "Data", "To reach", "Val loss", "Seconds", "Baseline, seconds", "Sooner by")
    for preset, data, target, lecture in (
        ("wavenet", NAMES, 1.993, "lecture-wavenet"),
        ("mlp", NAMES, 2.105, "lecture-mlp"),
        ("gru", NAMES, 2.02, "lecture-wavenet"),
        ("gpt", PLAYS, 1.898, None),
        ("gpt-quick", PLAYS, 1.898, None),
    ):
        baseline = lecture_seconds(lecture) if lecture else nano_seconds()
        loss, time = medians(preset, data)
        sooner = f"{baseline / time:.0f}x" if loss <= target else "not reached"
        row(f"`{preset}`", data, target, f"{loss:.3f}", f"{time:.2f}", f"{baseline:.0f}", sooner)

    table("One step of `lecture-wavenet`", "The lecture's loop", "Faster by")
    pairs = [(lecture_seconds("lecture-wavenet") / 200_000, step_seconds("lecture-wavenet", seed)) for seed in SEEDS]
    theirs, ours = sorted(pairs, key=lambda pair: pair[0] / pair[1])[1]
    row(f"{ours * 1e3:.2f} ms", f"{theirs * 1e3:.2f} ms", f"{theirs / ours:.2f}x")

    table("Preset", "Data", "Val loss", "Seconds")
    for preset, tokenizer in (("wavenet", "char"), ("gated-wavenet", "char"), ("gpt-quick", "gpt2")):
        loss, time = medians(preset, PLAYS, tokenizer=tokenizer)
        row(f"`{preset}`", f"{PLAYS}, {tokenizer} tokens", f"{loss:.3f}", f"{time:.2f}")


def medium() -> None:
    table("Preset", "Data", "Val loss", "Seconds", "nanoGPT's recipe, seconds", "Share of that")
    for data in (PLAYS, NAMES):
        baseline, (loss, time) = nano_seconds(), medians("gpt-medium", data)
        row("`gpt-medium`", data, f"{loss:.3f}", f"{time:.1f}", f"{baseline:.0f}", f"{time / baseline:.2f}")


def lectures() -> None:
    table("Preset", "Parameters", "Train loss", "Val loss", "In the lecture", "Seconds")
    for preset in PRESETS.values():
        if preset.lecture_loss:
            r = charlm.train(preset.name, device="cpu").record
            losses = (f"{loss:.3f}" for loss in (r.train_loss, r.val_loss))
            row(f"`{preset.name}`", f"{r.parameters:,}", *losses, preset.lecture_loss, f"{r.train_seconds:.0f}")


def gpu() -> None:
    if not torch.cuda.is_available():
        print("\nThere is no CUDA device, so the GPU rows are not measured.")
        return
    table(torch.cuda.get_device_name(), "Val loss", "Seconds")
    for preset in ("gpt-gpu", "gpt-gpu-long"):
        loss, time = medians(preset, PLAYS, "cuda")
        row(f"`{preset}`", f"{loss:.4f}", f"{time:.1f}")

    def gpu_step_seconds(preset: str, graph: bool) -> float:
        s, data = PRESETS[preset].settings, dataset(PLAYS)
        trainer = Trainer(s.family.build(data.tokenizer.vocab_size), s, data, 0, "cuda", graph)
        return seconds(lambda: torch.stack([trainer.advance(1e-3) for _ in range(200)]).tolist()) / 200

    table("One step of", "With a CUDA graph", "Eager", "Faster by")
    for preset in ("wavenet", "gpt", "lecture-gpt"):
        fast, eager = gpu_step_seconds(preset, True), gpu_step_seconds(preset, False)
        row(f"`{preset}`", f"{fast * 1e3:.2f} ms", f"{eager * 1e3:.2f} ms", f"{eager / fast:.1f}x")
