"""Whole commands, from launch to exit."""

import subprocess
import sys
from functools import partial

from benchmarks.report import row, seconds, table
from charlm import paths

LINES = (
    "--help",
    "presets",
    "data names",
    "train wavenet",
    "runs",
    "eval latest",
    "sample latest -n 1000",
    "score latest isabella",
    "finetune latest --data reverse",
    "shapes gpt",
    "data digits-all",
    "sample digits --label 7 --wav {folder}",
)


def charlm(*words: str) -> bytes:
    return subprocess.run([sys.executable, "-m", "charlm", *words], check=True, capture_output=True).stdout


def main() -> None:
    table("Command", "Seconds")
    for line in LINES:
        words = [word.format(folder=paths.home()) for word in line.split()]
        row(f"`charlm {line.format(folder='out')}`", f"{seconds(partial(charlm, *words)):.2f}")
