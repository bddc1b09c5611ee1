"""Rebuild the example runs in `data/examples`: all of them, or those named on the command line.

They keep the lectures' architectures: learned positions, and a plain `q @ k^T`.
"""

import os
import shutil
import sys
import tempfile
from typing import Any

from benchmarks.listeners import by_neighbours, training_clips
from charlm import paths
from charlm.data.sources import load_corpus
from charlm.runs.foreground import resume
from charlm.runs.planning import create, plan
from charlm.runs.record import update_record
from charlm.runs.run import Run

SNAPSHOTS = 10
TRANSFORMER = {
    "positions": "learned",
    "token_mix": 0,
    "swiglu": False,
    "local_attention": False,
    "init": "normal",
    "optimizer": "muon",
    "lr": 0.03,
    "n_layer": 2,
}
READABLE = {"adamw_ratio": 0.75, "momentum": 0.8}  # with high rates, heads settle into distinct patterns
WIDE_HEAD = {**TRANSFORMER, "n_embd": 64, "n_head": 1, "n_layer": 1, "feed_forward": False, "block_size": 16}
WIDE_HEAD |= {"optimizer": "adamw", "lr": 0.003, "steps": 600, "batch_size": 32}
PLAIN_SGD = {"batch_size": 64, "steps": 3000}
TOO_LARGE = {**PLAIN_SGD, "lr": 1.0, "schedule": "linear", "init_scale": 10}  # from a sound start, no norm does as well
DEEP_TANH = {**PLAIN_SGD, "lr": 0.4, "n_layer": 6, "n_hidden": 48, "norm": "none", "init_scale": 1.67}
THREE_LETTERS = {"block_size": 3, "n_hidden": 100}  # with small first embeddings, what is learned outweighs them

# name: preset, corpus, changes
EXAMPLES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "names-bigram": ("bigram", "names", {}),
    "names-wavenet": ("wavenet", "names", {}),
    "names-vowels": ("mlp", "names", {**THREE_LETTERS, "n_embd": 8, "embedding_scale": 0.1, "steps": 600, "batch_size": 256}),
    "names-2d": ("lecture-mlp", "names", {**THREE_LETTERS, "n_embd": 2, "embedding_scale": 0.3, "steps": 10_000, "batch_size": 64}),
    "names-gru": ("gru", "names", {"n_hidden": 48}),
    "names-gated": ("gated-wavenet", "names", {"n_embd": 32, "n_hidden": 32, "n_layer": 3, "n_stack": 1, "kernel_size": 2, "block_size": 16, "steps": 800, "batch_size": 128}),
    "names-transformer": ("gpt-quick", "names", {**TRANSFORMER, "n_embd": 48, "n_head": 4, "block_size": 16, "steps": 1200, "batch_size": 64, **READABLE, "lr": 0.05, "embedding_scale": 0.1}),
    "reverse-transformer": ("gpt-quick", "reverse", {**TRANSFORMER, "n_embd": 32, "n_head": 2, "block_size": 12, "steps": 600, "batch_size": 64, **READABLE, "lr": 0.04, "weight_decay": 0.1}),
    "shakespeare-transformer": ("gpt", "shakespeare", {"block_size": 128, "lr": 0.04, "adamw_ratio": 0.8, "weight_decay": 0, "steps": 1500, "batch_size": 24}),
    "scaled": ("gpt-quick", "names", WIDE_HEAD),
    "unscaled": ("gpt-quick", "names", {**WIDE_HEAD, "scale_scores": False}),
    **{f"norm-{norm}": ("lecture-wavenet-small", "names", {**TOO_LARGE, "norm": norm}) for norm in ("batch", "layer", "none")},
    "deep-tanh": ("lecture-mlp", "names", DEEP_TANH),
    "deep-tanh-broken": ("lecture-mlp", "names", {**DEEP_TANH, "init_scale": 10}),
    "deep-tanh-repaired": ("lecture-mlp", "names", {**DEEP_TANH, "init_scale": 10, "norm": "batch"}),
    "digits-none": ("wavenet-audio", "digits", {"global_conditioning": False, "local_conditioning": False}),
    "digits-global": ("wavenet-audio", "digits", {"local_conditioning": False}),
    "digits-local": ("wavenet-audio", "digits", {}),
    "digits-context": ("wavenet-audio", "digits", {"local_conditioning": False, "context_stack": True}),
    "digits": ("wavenet-audio", "digits-all", {"n_embd": 40, "n_hidden": 48, "steps": 7000, "batch_size": 24, "lr": 0.04}),
    "notes": ("wavenet-audio", "notes", {}),
}  # fmt: skip
# With some seeds two heads learn to mirror, and then silencing one of them shows nothing; or the vowels start close.
SEEDS = {"reverse-transformer": 2, "names-vowels": 1, "names-2d": 1}
FEWER_SNAPSHOTS = {
    "digits": 7,
    "notes": 4,
    "digits-local": 3,
    "digits-none": 1,
    "digits-global": 1,
    "digits-context": 1,
}


def recognised(run: Run) -> dict[str, str]:
    """For the digits: the share of 100 or more generated words that nearest neighbours give the right digit."""
    if not run.data.name.startswith("digits"):
        return {}
    words = list(run.mu_law.words)
    said = run.speak(words, n=-(-100 // len(words)), seed=0)
    return {"recognised": f"{by_neighbours(said, training_clips(run)):.2f}"}


def main(names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["CHARLM_HOME"] = workspace
        for name in names or EXAMPLES:
            preset, data, changes = EXAMPLES[name]
            new = plan(preset, load_corpus(data), {**changes, "keep": "last"}, "cpu")
            run = resume(
                create(new, seed=SEEDS.get(name, 0), name=name, snapshots=FEWER_SNAPSHOTS.get(name, SNAPSHOTS))
            )
            record = update_record(run.folder, id=name, tags=recognised(run))  # links and talks outlast a rebuild
            target = paths.bundled() / "examples" / name
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(run.folder, target)
            print(f"{name}: {record.parameters:,} parameters, val {record.val_loss:.3f}, {record.train_seconds:.1f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
