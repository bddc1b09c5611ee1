"""A codec: what stands between a corpus and token ids."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple


class Ending(NamedTuple):
    """One way for a longer text to start with a given one: these tokens, and then any one of those."""

    lead: list[int]
    tokens: list[int]


class Codec(ABC):
    boundary: int | None  # the token before and after each item of a list; None for running text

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

    def endings(self, text: str) -> list[Ending]:
        """The ways in which the end of a text can fall into a token. None are needed where it never lies inside one."""
        return []

    def context(self, ids: list[int]) -> list[int]:
        """What a model reads for these tokens: the boundary leads an item, and the pad stands in for an empty text."""
        return [self.pad, *ids] if self.boundary is not None or not ids else ids
