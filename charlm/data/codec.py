"""A codec: what stands between a corpus and token ids."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from charlm.errors import CharlmError


class Ending(NamedTuple):
    """One way for a longer text to start with a given one: these tokens, and then any one of those."""

    lead: list[int]
    tokens: list[int]


class Codec(ABC):
    boundary: int | None  # the token before and after each item of a list; None for running text
    prompt = ""  # what sampling opens on
    whole_share = 1.0  # a prompt's last token stands as typed if it is this likely among those that start with it

    @property
    @abstractmethod
    def vocab_size(self) -> int: ...

    @property
    @abstractmethod
    def pad(self) -> int:
        """The token that fills short windows, and starts an empty prompt."""

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """One visible string for each token, no two alike."""

    @property
    @abstractmethod
    def unit(self) -> str:
        """What one token is called, such as "character"."""

    @property
    @abstractmethod
    def example(self) -> str:
        """A short input that it can encode."""

    @property
    @abstractmethod
    def sample_length(self) -> int:
        """The most tokens in a sample, where no length is given."""

    @abstractmethod
    def encode(self, text: str) -> list[int]:
        """The ids of the text alone, with no boundary."""

    @abstractmethod
    def decode(self, ids: Iterable[int]) -> str: ...

    @abstractmethod
    def token_bytes(self, id: int) -> bytes:
        """UTF-8, and possibly only part of a character."""

    @abstractmethod
    def knows(self, character: str) -> bool:
        """Whether `encode` accepts it."""

    @property
    def stops(self) -> list[int]:
        """The tokens that end a sample."""
        return [] if self.boundary is None else [self.boundary]

    @property
    def separator(self) -> str:
        """What stands between two items when they are written out: a newline, or a blank line if they have several."""
        return "\n" if self.boundary is None else self.decode([self.boundary])

    @property
    def prefix(self) -> list[int]:
        """What is read before a text that is scored. With nothing there, the first token is given and not predicted."""
        return [self.pad]

    @property
    def chats(self) -> bool:
        """Whether it has a chat template."""
        return False

    def chat(self, message: str) -> str:
        """The text that a model which was tuned to chat expects around a message, up to where its answer starts."""
        raise CharlmError("This model has no chat template: it only goes on with a text.")

    def endings(self, text: str) -> list[Ending]:
        """The ways in which the end of a text can fall into a token. None are needed where it never lies inside one."""
        return []

    def context(self, ids: list[int]) -> list[int]:
        """What a model reads for these tokens: the boundary leads an item, and the pad stands in for an empty text."""
        return [self.pad, *ids] if self.boundary is not None or not ids else ids
