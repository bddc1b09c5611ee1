"""The options that several commands share, and how they print: results to stdout, all else to stderr."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from charlm import waiting
from charlm.errors import CharlmError

PresetName = Annotated[str, Argument(metavar="PRESET", help="One of `charlm presets`, or a model's .py file.")]
RunName = Annotated[str, Argument(metavar="RUN", help="A run's name or id, or `latest`.")]
Data = Annotated[
    list[str] | None, Option(help="The text: a built-in corpus, a folder or a file. Repeat it for more files.")
]
Changes = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one of `charlm settings`.")]
Kind = Annotated[str | None, Option(help="Read as `items` (one a line), `paragraphs` or running `text`.")]
Column = Annotated[str | None, Option(help="The table's column, or the JSON field, to read.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether the table's first row names columns.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, such as cp1250.")]
Device = Annotated[str, Option(help="Where to train: auto, cpu, cuda (NVIDIA) or mps (Apple).")]
Name = Annotated[str | None, Option(help="The new run's name.")]
Step = Annotated[int | None, Option(help="Use the weights saved at this step. Default: the run's result.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def named(data: list[str] | None) -> str | list[Path] | None:
    """One name, which may be a built-in's, or several paths."""
    return None if not data else data[0] if len(data) == 1 else list(map(Path, data))


def pairs(texts: Iterable[str] | None, option: str = "--set") -> dict[str, str]:
    found = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals:
            raise CharlmError(f"{option} takes KEY=VALUE, not {text!r}.")
        found[key.strip()] = value.strip()
    return found


def say(*lines: str) -> None:
    for line in lines:
        print(_spelt_out(line))


def tell(*sentences: str) -> None:
    for sentence in sentences:
        print(_spelt_out(sentence), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[None]:
    """On a terminal, long work in this block gets a line with a bar, which goes when the work ends."""
    width = 0

    def draw(words: str, share: float) -> None:
        nonlocal width
        line = f"{_spelt_out(words)[:45]} [{'#' * round(20 * share):<20}] {share:.0%}" if share < 1 else ""
        if (line or width) and sys.stderr.isatty():
            print(f"\r{line:<{width}}\r", end="", file=sys.stderr, flush=True)
            width = len(line)

    try:
        with waiting.watched(draw):
            yield
    finally:
        draw("", 1)


def write(sample: str) -> None:
    """A sample, or the next part of one. A file or a pipe gets it exactly."""
    print(_spelt_out(sample) if sys.stdout.isatty() else sample, end="", flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers to the right, words to the left. On a terminal the last column wraps, and in a pipe a row is one line."""
    from rich.cells import cell_len

    body = list(rows)
    cells = [list(header), *([_cell(value) for value in row] for row in body)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    numbers = [any(isinstance(row[i], int | float) for row in body) for i in range(len(header))]
    indent = sum(width + 2 for width in widths[:-1])
    room = max(shutil.get_terminal_size().columns - indent, 30) if sys.stdout.isatty() else sys.maxsize

    def padded(cell: str, width: int, right: bool) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if right else cell + gap

    for *first, last in cells:
        last, *more = textwrap.wrap(last, room) if len(last) > room else [last]
        line = "  ".join(map(padded, (*first, last), widths, numbers)).rstrip()
        print(line, *(" " * indent + each for each in more), sep="\n")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.3f}" if abs(value) < 1e6 else f"{value:.1e}"  # the loss of a run that blew up
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else re.sub(r"[\t\n\u2028\u2029]", " ", _spelt_out(str(value)))


def _spelt_out(text: str) -> str:
    """A file name, a column or a corpus can hold escape sequences, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)
