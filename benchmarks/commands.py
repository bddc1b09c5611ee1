"""Whole commands, from launch to exit."""

import subprocess
import sys
from functools import partial

from benchmarks.report import row, seconds, table

LINES = (
    "--help",
    "presets",
    "data names",
    "train wavenet",
    "runs",
    "eval latest",
    "sample latest -n 1000",
    "shapes gpt",
)


def charlm(*words: str) -> bytes:
    return subprocess.run([sys.executable, "-m", "charlm", *words], check=True, capture_output=True).stdout


def main() -> None:
    table("Command", "Seconds")
    for line in LINES:
        row(f"`charlm {line}`", f"{seconds(partial(charlm, *line.split())):.2f}")
