"""The codec of sound. A token is a sample's level, and is written as its number."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from charlm.data.audio.corpus import RATE
from charlm.data.corpus import quoted
from charlm.data.tokenizers import Tokenizer
from charlm.errors import CharlmError
from charlm.models import conditions
from charlm.models.mu_law import quantise

Labels = tuple[str, ...]


@dataclass(frozen=True)
class MuLaw(Tokenizer):
    # Each combination of labels in the corpus, and the median length of its clips in samples. Empty without labels.
    words: dict[Labels, int] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, counts: Sequence[int], words: dict[Labels, int]) -> "MuLaw":
        tokens = tuple(b"%d " % level for level in range(len(counts)))
        return cls("mu-law", None, tokens, tuple(counts), words=words)

    @cached_property
    def names(self) -> list[list[str]]:
        """The labels of each kind: none, the words, or the speakers and the words."""
        return [list(dict.fromkeys(kind)) for kind in zip(*self.words, strict=True)]

    def choose(self, given: Sequence[str]) -> list[Labels]:
        """Every combination of these labels, whatever their case. Without a word, all; without a speaker, the first."""
        if not self.words and not given:
            return [()]
        found = [self._find(label) for label in given]
        words = [name for kind, name in found if kind == len(self.names) - 1] or self.names[-1]
        if len(self.names) == 1:
            return [(word,) for word in words]
        speakers = [name for kind, name in found if kind == 0] or self.names[0][:1]
        return [(speaker, word) for speaker in speakers for word in words]

    def _find(self, label: str) -> tuple[int, str]:
        known = sorted(self._numbers, key=lambda each: (each[1] != label, -each[0]))
        for kind, name in known:
            if name.casefold() == unicodedata.normalize("NFC", label).strip().casefold():
                return kind, name
        there = f"only {quoted([name for _, name in self._numbers], 20)}" if known else "as its sound had none"
        raise CharlmError(f"This run has no label {quoted([label])}, {there}.")

    def length(self, labels: Labels) -> int:
        """In samples: as this speaker says the word, or else as anyone does."""
        if not labels:
            return self.sample_length
        alike = [length for word, length in self.words.items() if word[-1] == labels[-1]]
        return self.words.get(labels) or int(np.median(alike or [self.sample_length]))

    def conditions(self, labels: Labels, length: int, progress: Sequence[float] | np.ndarray = (0, 1)) -> np.ndarray:
        """What is added to the token before each sample of a clip, whose `progress` is given at even steps."""
        if not labels:
            return np.zeros(length, np.int64)
        if len(labels) != len(self.names) or not set(enumerate(labels)) <= self._numbers.keys():
            raise CharlmError(f"This run has no clip labelled {quoted(labels)}.")
        first, second, *_ = (*(self._numbers[each] for each in enumerate(labels)), 0)
        done = np.interp(np.linspace(0, 1, length), np.linspace(0, 1, len(progress)), progress)
        return conditions.condition(first, second, (done * conditions.END).astype(np.int64))

    @cached_property
    def _numbers(self) -> dict[tuple[int, str], int]:
        every = [(kind, name) for kind, names in enumerate(self.names) for name in names]
        return {label: number for number, label in enumerate(every, start=1)}

    @cached_property
    def pad(self) -> int:
        """Silence."""
        return self.vocab_size // 2

    @property
    def unit(self) -> str:
        return "sample"

    @cached_property
    def example(self) -> str:
        """One period of a tone."""
        return self.decode(quantise(0.3 * np.sin(np.arange(12) * np.pi / 6), self.vocab_size))

    @property
    def sample_length(self) -> int:
        return 2 * RATE

    @cached_property
    def labels(self) -> list[str]:
        return [str(level) for level in range(self.vocab_size)]

    def knows(self, character: str) -> bool:
        return character in "0123456789 "

    def encode(self, text: str) -> list[int]:
        if unknown := [word for word in text.split() if word not in self.labels]:
            levels = f"levels from 0 to {self.vocab_size - 1}, with spaces between them"
            raise CharlmError(f"This model reads sound, written as {levels}, and not {quoted(unknown)}.")
        return [int(word) for word in text.split()]

    def decode(self, ids: Iterable[int]) -> str:
        return super().decode(map(conditions.level, ids)).rstrip()

    def endings(self, text: str) -> list[Any]:
        return []

    def spec(self) -> dict[str, Any]:
        return super().spec() | {"words": [[list(labels), length] for labels, length in self.words.items()]}

    @classmethod
    def from_spec(cls, spec: Any) -> "MuLaw":
        try:
            stored = _Spec.model_validate(spec)
            codec = cls.of(stored.counts, dict(stored.words))
            if len(codec.names) <= 2 and len(codec._numbers) <= conditions.MOST_LABELS:
                return codec
        except ValueError:  # pydantic raises one too
            pass
        raise CharlmError("The run's levels or labels are damaged.")


class _Spec(BaseModel, defer_build=True):
    counts: list[Annotated[int, Field(ge=0, lt=2**63)]] = Field(min_length=2, max_length=256)
    words: list[tuple[Labels, Annotated[int, Field(gt=0, le=3600 * RATE)]]]
