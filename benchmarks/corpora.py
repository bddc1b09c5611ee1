"""From a file to ready to train, for small and large files, each in a process of its own."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.report import row, table
from charlm.data.sources import load_corpus

READY = """
import sys
from charlm.data.sources import load_corpus
from charlm.runs.planning import create, plan
create(plan("gpt", load_corpus(sys.argv[1]), {"tokenizer": sys.argv[2]}, "cpu"))
"""


def made_up(kind: str, size: int) -> str:
    choose = random.Random(0).choices
    if kind == "prose.txt":
        return " ".join(choose(load_corpus("python-docs").text.split(" "), k=size // 3))[:size]
    names = load_corpus("names").items
    return "\n".join(map("-".join, zip(choose(names, k=size // 12), choose(names, k=size // 12), strict=True)))[:size]


def measure(*arguments: str) -> str:
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-c", READY, *arguments], stderr=subprocess.PIPE)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        return process.stderr.read().decode().splitlines()[-1]
    return f"{time.perf_counter() - start:.1f} s, {peak / 1e9:.2f} GB"


def main() -> None:
    table("File", "Tokenizer", "5 MB", "50 MB")
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("prose.txt", "list.txt"):
            files = [Path(folder, f"{size}-{kind}") for size in (5, 50)]
            for file, size in zip(files, (5_000_000, 49_000_000), strict=True):
                file.write_text(made_up(kind, size), encoding="utf-8")
            for tokenizer in ("char", "bpe", "gpt2"):
                row(kind, tokenizer, *(measure(str(file), tokenizer) for file in files))
