"""Text to token ids and back. A tokenizer is only its list of tokens, so a run can carry its own."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from charlm.data.codec import Codec, Ending
from charlm.data.corpus import quoted
from charlm.errors import CharlmError

if TYPE_CHECKING:
    from charlm.data.bpe import Merger

TokenizerKind = Literal["char", "bpe", "gpt2", "mu-law"]
TOKENIZERS: tuple[TokenizerKind, ...] = ("char", "bpe", "gpt2")  # those of text
BOUNDARY_LABEL = "."
TEXT_TOKENS = 300  # in a sample of running text
_MARKS = {" ": "␣", "\n": "↵", "\t": "⇥"}


@dataclass(frozen=True)
class Tokenizer(Codec):
    kind: TokenizerKind
    boundary: int | None  # 0 for a list. It decodes as a newline, or between items of several lines as a blank line
    tokens: tuple[bytes, ...] = field(repr=False)  # by id
    counts: tuple[int, ...] = field(repr=False, compare=False)  # of each id, in the training split
    merges: tuple[bytes, ...] = field(repr=False, default=())  # in order; some of gpt2's have no id
    longest_item: int | None = field(compare=False, default=None)  # in tokens; runs before format 3 do not know it
    marks: bool = False  # words keep their combining marks; not for gpt2, nor in runs before format 3

    @property
    def vocab_size(self) -> int:
        return len(self.tokens)

    @cached_property
    def pad(self) -> int:
        """Fills short windows and starts an empty prompt: the boundary, else a newline, else the commonest token."""
        if self.boundary is not None:
            return self.boundary
        return self._ids[b"\n"] if b"\n" in self._ids else self.commonest(1)[0]

    @property
    def unit(self) -> str:
        return "character" if self.kind == "char" else "token"

    @cached_property
    def example(self) -> str:
        """A name or a few words, or the commonest tokens of a vocabulary that cannot spell those."""
        usual = "and that is the thing" if self.boundary is None else "isabella"
        if all(map(self.knows, usual)):
            return usual
        spelt = b"".join(self.tokens[id] for id in self.commonest(8))
        return spelt.decode(errors="ignore").replace("\n", "")

    @property
    def sample_length(self) -> int:
        """An item may be twice as long as the longest of the corpus."""
        if self.boundary is None:
            return TEXT_TOKENS
        if self.longest_item is None:
            return max(200, 4 * sum(self.counts) // max(self.counts[self.boundary], 1))  # four of the mean length
        return max(16, 2 * self.longest_item)

    def commonest(self, count: int) -> list[int]:
        """The ids of the `count` commonest tokens of the training split, commonest first."""
        return np.argsort(-np.array(self.counts), kind="stable")[:count].tolist()

    @cached_property
    def labels(self) -> list[str]:
        """One visible string for each token, no two alike. In a list, a real full stop is shown in quotes."""
        labels = [label(token) for token in self.tokens]
        if self.boundary is not None:
            labels = [BOUNDARY_LABEL] + ["‘.’" if each == BOUNDARY_LABEL else each for each in labels[1:]]
        return labels

    def knows(self, character: str) -> bool:
        """Whether `encode` accepts it."""
        if unicodedata.category(character) == "Cs" or (self.boundary is not None and character == self.separator):
            return False
        spelt = character.encode()
        return spelt in self._ids if self.kind == "char" else all(bytes([byte]) in self._ids for byte in spelt)

    def encode(self, text: str) -> list[int]:
        """The ids of the text alone, with no boundary."""
        text = unicodedata.normalize("NFC", text.replace("\r\n", "\n"))
        if unknown := [character for character in dict.fromkeys(text) if not self.knows(character)]:
            raise CharlmError(f"The vocabulary has no {quoted(unknown)}, as the training data had none.")
        if self.kind == "char":
            return [self._ids[character.encode()] for character in text]
        merger = self._merger
        return [id for rank in merger.ranks(text).tolist() for id in self._spell(merger.tokens[rank])]

    def endings(self, text: str) -> list[Ending]:
        ids = self.encode(text)
        if self.kind == "char" or not ids:
            return []
        text, spelt = self.decode(ids), b"".join(map(self.token_bytes, ids))
        rests = {self.tokens[ids[-1]]: ids[:-1]}  # what the last token has to start with -> the tokens before it
        for start in range(max(0, len(text) - self._longest_token), len(text)):
            rest = text[start:].encode()
            if rest not in rests and self._starting_with(rest):
                rests[rest] = self.encode(spelt[: -len(rest)].decode())
        return [Ending(lead, self._starting_with(rest)) for rest, lead in rests.items()]

    def decode(self, ids: Iterable[int]) -> str:
        """The text; bytes that make no whole character become �."""
        return b"".join(map(self.token_bytes, ids)).decode(errors="replace")

    def token_bytes(self, id: int) -> bytes:
        """UTF-8, and for bpe and gpt2 possibly only part of a character."""
        if not 0 <= id < len(self.tokens):
            raise CharlmError(f"There is no token {int(id)} in a vocabulary of {len(self.tokens):,}.")
        return self.tokens[id]

    def spec(self) -> dict[str, Any]:
        """All of the tokenizer, as JSON values. Where tokens are bytes, each byte is written as its Latin-1 letter."""
        codec = _codec(self.kind)
        return {
            "kind": self.kind,
            "boundary": self.boundary,
            "tokens": [token.decode(codec) for token in self.tokens],
            "counts": list(self.counts),
            "merges": [token.decode(codec) for token in self.merges],
            "longest_item": self.longest_item,
            "marks": self.marks,
        }

    @classmethod
    def from_spec(cls, spec: Any) -> "Tokenizer":
        """The inverse of `spec`, which trusts nothing in it."""
        try:
            kind, boundary, counts = spec["kind"], spec["boundary"], tuple(spec["counts"])
            tokens, merges = (tuple(each.encode(_codec(kind)) for each in spec[key]) for key in ("tokens", "merges"))
            longest, marks = spec.get("longest_item"), spec.get("marks", False)
            sound = (
                kind in TOKENIZERS
                and 0 < len(tokens) == len(set(tokens)) == len(counts)
                and all(0 < len(token) <= 256 for token in tokens + merges)
                and all(type(count) is int and 0 <= count < 2**63 for count in counts)
                and (boundary is None or (type(boundary) is int and boundary == 0 and tokens[0] in (b"\n", b"\n\n")))
                and type(marks) is bool
                and (longest is None or (type(longest) is int and 0 <= longest < 2**63))
                and (kind != "char" or all(len(token) == 1 or token == "\n\n" for token in spec["tokens"]))
            )
        except (KeyError, TypeError, AttributeError, ValueError, IndexError):
            sound = False
        if not sound:
            raise CharlmError("The run's vocabulary is damaged.")
        return cls(kind, boundary, tokens, counts, merges, longest, marks)

    @cached_property
    def _ids(self) -> dict[bytes, int]:
        return {token: id for id, token in enumerate(self.tokens)}

    @cached_property
    def _sorted(self) -> list[bytes]:
        return sorted(self.tokens)

    @cached_property
    def _longest_token(self) -> int:
        return max(map(len, self.tokens))

    def _starting_with(self, start: bytes) -> list[int]:
        later = self._sorted[bisect_left(self._sorted, start) :]
        return [self._ids[token] for token in takewhile(lambda token: token.startswith(start), later)]

    @cached_property
    def _merger(self) -> "Merger":
        from charlm.data.bpe import Merger

        return Merger(self.merges, self.marks)

    def _spell(self, piece: bytes) -> list[int]:
        """A GPT-2 token that the corpus never used has no id, and is spelt with the longest ones that have."""
        ids = []
        while piece:
            end = next(end for end in range(len(piece), 0, -1) if piece[:end] in self._ids)
            ids.append(self._ids[piece[:end]])
            piece = piece[end:]
        return ids


def _codec(kind: str) -> str:
    return "utf-8" if kind == "char" else "latin-1"


def label(token: bytes) -> str:
    """A token as it is drawn: marks for white space, and hex for what is invisible or only part of a character."""
    return "".join(map(_visible, token.decode(errors="surrogateescape")))


def _visible(character: str) -> str:
    if character in _MARKS:
        return _MARKS[character]
    if "\udc80" <= character <= "\udcff":  # a stray byte
        return f"‹{ord(character) - 0xDC00:02X}›"
    if not character.isprintable() or character in _MARKS.values():
        return f"U+{ord(character):04X}"
    return character
