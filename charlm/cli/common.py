"""The options that several commands share, and how they print: results to stdout, all else to stderr."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

from typer import Argument, Option

from charlm.errors import CharlmError

PresetName = Annotated[str, Argument(metavar="PRESET", help="One of `charlm presets`.")]
RunName = Annotated[str, Argument(metavar="RUN", help="A run's name or id, or `latest`.")]
Data = Annotated[str | None, Option(help="A built-in corpus or a file. Default: the preset's own.")]
Changes = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one of `charlm settings`.")]
Kind = Annotated[str | None, Option(help="Read the file as `items`, one a line, or as running `text`.")]
Column = Annotated[str | None, Option(help="The table's column to read.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, such as cp1250.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or mps.")]
Name = Annotated[str | None, Option(help="The new run's name.")]
Step = Annotated[int | None, Option(help="A snapshot's step. Default: the run's result.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def pairs(texts: Iterable[str] | None, option: str = "--set") -> dict[str, str]:
    found = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals:
            raise CharlmError(f"{option} takes KEY=VALUE, not {text!r}.")
        found[key.strip()] = value.strip()
    return found


def tell(*sentences: str) -> None:
    for sentence in sentences:
        print(sentence, file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers to the right, words to the left."""
    body = list(rows)
    lines = [list(header), *([_cell(value) for value in row] for row in body)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = [">" if any(isinstance(row[i], int | float) for row in body) else "<" for i in range(len(header))]
    for line in lines:
        print(
            "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)).rstrip()
        )


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,.3f}" if isinstance(value, float) else f"{value:,}"
    return "" if value is None else str(value)
