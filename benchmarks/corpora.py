"""From a file to ready to train, for small and large files, each in a process of its own."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.report import row, table
from charlm.data.sources import load_corpus

READY = """
import sys
from charlm.data.sources import load_corpus
from charlm.runs.planning import create, plan
corpus = load_corpus(sys.argv[1], "paragraphs" if sys.argv[1].endswith("verse.txt") else None)
create(plan("gpt", corpus, {"tokenizer": sys.argv[2]}, "cpu"))
"""


FILES = ("prose.txt", "list.txt", "verse.txt", "table.csv", "list.json", "records.jsonl", "table.xlsx", "folder")


def write(path: Path, kind: str, size: int) -> None:
    """A file of about this size; for a workbook, unpacked."""
    if kind in ("prose.txt", "list.txt"):
        path.write_text(made_up(kind, size), encoding="utf-8")
    elif kind == "folder":
        path.mkdir()
        text = made_up("prose.txt", size)
        for start in range(0, size, 50_000):
            (path / f"{start:09}.txt").write_text(text[start : start + 50_000], encoding="utf-8")
    else:
        row_bytes = {"verse.txt": 15, "table.csv": 23, "list.json": 18, "records.jsonl": 38, "table.xlsx": 123}[kind]
        names = made_up("list.txt", size).split("\n")[: size // row_bytes]
        frame = pd.DataFrame({"name": names}).rename_axis("n")
        if kind == "verse.txt":
            path.write_text("\n\n".join("\n".join(names[at : at + 3]) for at in range(0, len(names), 3)))
        elif kind == "list.json":
            path.write_text(json.dumps(names))
        elif kind == "records.jsonl":
            frame.reset_index().to_json(path, orient="records", lines=True)
        else:
            (frame.to_csv if kind == "table.csv" else frame.to_excel)(path)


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
        for kind in FILES:
            files = [Path(folder, f"{size}-{kind}") for size in (5, 50)]
            for file, size in zip(files, (5_000_000, 49_000_000), strict=True):
                write(file, kind, size)
            for tokenizer in ("char", "bpe", "gpt2") if kind in FILES[:2] else ("char",):
                row(kind, tokenizer, *(measure(str(file), tokenizer) for file in files))
