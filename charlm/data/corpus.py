"""A corpus: clean text, and what was understood about where it came from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from charlm.errors import CharlmError

Kind = Literal["items", "text", "sound"]
KINDS = ("items", "paragraphs", "text")  # what --kind takes; paragraphs are items of several lines
BREAK = "\r"  # stands for a line break inside an item, so that in a corpus every item is still one line
MIN_ITEMS = 10  # different ones: the fewest that leave one each for validation and test


@dataclass(frozen=True)
class Corpus:
    """A list of items, one a line, or one running text."""

    name: str  # for display: a built-in's name or a file's, never a path
    kind: Kind
    text: str = field(repr=False)  # composed (NFC), with "\n" line ends; items are joined by "\n"
    source: str | None = None  # the built-in's name; None for the user's own, whatever that is called
    encoding: str | None = None
    column: str | None = None
    notes: tuple[str, ...] = ()  # what the reader decided, as sentences for the user
    repeats: bool = False  # running text whose end repeats earlier passages: it is cut without them
    header: bool | None = None  # whether a table has one, if the user said so
    files: tuple[str, ...] = ()  # their names, if the user gave several

    @property
    def read_as(self) -> str:
        """One of `KINDS`."""
        return "paragraphs" if BREAK in self.text else self.kind

    @property
    def split_rule(self) -> Literal["lecture", "grouped", "tail", "unrepeated"]:
        """How `charlm.data.splits` cuts it. A changed rule needs a new name, as stored hashes depend on it."""
        if self.kind == "text":
            return "unrepeated" if self.repeats else "tail"
        return "lecture" if self.source == "makemore-names" else "grouped"

    @property
    def label(self) -> str:
        return f"{self.name}: {self.column}" if self.column else self.name

    @cached_property
    def hash(self) -> str:
        """Corpora with equal hashes have equal splits."""
        digest = hashlib.sha256(f"{self.kind}\n{self.split_rule}\n".encode())
        digest.update(self.text.encode())
        return digest.hexdigest()

    @cached_property
    def items(self) -> list[str]:
        """The items in the file's order; none for running text."""
        return [item.replace(BREAK, "\n") for item in self.text.split("\n")] if self.kind == "items" else []


class ChoiceNeeded(CharlmError):
    """The file can be read in several ways. `option` names the one that settles it; `choices` are its values."""

    def __init__(self, message: str, option: str = "", choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.choices = tuple(choices)


def quoted(values: Sequence[str], most: int = 8) -> str:
    """A few of a user's strings, short enough for a sentence."""
    shown = ", ".join(repr(value if len(value) <= 40 else value[:39] + "…") for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")
