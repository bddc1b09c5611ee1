"""Sampling, against the lecture's one name at a time and nanoGPT's whole window for each token."""

from functools import partial

import charlm
from benchmarks.baselines import LectureLoop, NanoRecipe
from benchmarks.report import row, seconds, table
from benchmarks.training import NAMES, PLAYS, dataset
from charlm.presets import PRESETS


def main() -> None:
    table("Job", "charlm", "Baseline", "Faster by")

    def compare(job: str, ours: float, theirs: float) -> None:
        row(job, f"{ours * 1e3:,.0f} ms", f"{theirs * 1e3:,.0f} ms", f"{theirs / ours:.1f}x")

    run, loop = (
        charlm.train("wavenet", NAMES, device="cpu"),
        LectureLoop(PRESETS["lecture-wavenet"].settings, dataset(NAMES)),
    )
    for _ in range(3000):  # until its names are as long as real ones
        loop.step()
    compare("1,000 names", seconds(lambda: run.sample(1000), 5), seconds(lambda: [loop.name() for _ in range(1000)]))

    size = {"n_layer": 4, "n_head": 4, "n_embd": NanoRecipe.WIDTH, "block_size": NanoRecipe.CONTEXT}
    nano = NanoRecipe(dataset(PLAYS)).eval()
    for preset in ("gpt-quick", "lecture-gpt"):  # SwiGLU's layers would be smaller than nanoGPT's
        gpt = charlm.train(preset, PLAYS, device="cpu", steps=5, swiglu=False, **size)  # type: ignore[arg-type]
        ours = seconds(partial(gpt.sample, max_tokens=1000, temperature=0.8, top_k=200))
        job = f"One stream of 1,000 characters: `{preset}` at nanoGPT's size ({gpt.record.parameters:,} parameters)"
        compare(job, ours, seconds(lambda: nano.write(1000)))
