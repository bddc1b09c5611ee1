"""Byte-pair encoding: learning a small vocabulary, GPT-2's own, and running either with tiktoken."""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import regex  # type: ignore[import-untyped]
import tiktoken
from tiktoken.load import data_gym_to_mergeable_bpe_ranks

from charlm import waiting
from charlm.data.downloads import Download, fetch

# GPT-2's rule for cutting text into words, across which nothing merges. Stored runs depend on it.
WORDS = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
# The same, but a word keeps its combining marks and joiners, as Hindi and Thai need.
MARKED_WORDS = WORDS.replace(r" ?\p{L}++", " ?\\p{L}[\\p{L}\\p{M}\u200c\u200d]*+")
LEARNING_BYTES = 1_000_000  # merges are learned from about this much text, spread over the training split
LONGEST_TOKEN = 24  # bytes
CHUNK = 100_000  # characters

GPT2_SIZE = 50_257
_GPT2_FOLDER = "https://huggingface.co/openai-community/gpt2/resolve/main"
GPT2_FILES = (
    Download(
        "merges.txt", f"{_GPT2_FOLDER}/merges.txt", "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5"
    ),
    Download(
        "vocab.json", f"{_GPT2_FOLDER}/vocab.json", "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783"
    ),
)


class Merger:
    """Cuts text into `tokens`, which are listed in the order in which they merge."""

    def __init__(self, tokens: Sequence[bytes], marks: bool = False) -> None:
        self.tokens = list(dict.fromkeys([*tokens, *(bytes([byte]) for byte in range(256))]))  # tiktoken needs all 256
        ranks = {token: rank for rank, token in enumerate(self.tokens)}
        pattern = MARKED_WORDS if marks else WORDS
        self._encoding = tiktoken.Encoding("charlm", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})

    def ranks(self, text: str) -> np.ndarray:
        """Places in `tokens`. No text is special: `<|endoftext|>` is spelt out like any other."""
        pieces = waiting.along("Cutting the text into tokens", list(_chunks(text)))
        chunks = [self._encoding.encode_to_numpy(piece, disallowed_special=()) for piece in pieces]
        return np.concatenate(chunks) if chunks else np.zeros(0, np.uint32)


def _chunks(text: str) -> Iterator[str]:
    """Cut where a word ends anyway. Only an endless word is cut inside, as it would overflow tiktoken's matcher."""
    word_end = re.compile(r"\S(?=[ \n])")
    start = 0
    while start < len(text):
        found = word_end.search(text, start + CHUNK, start + 2 * CHUNK)
        end = found.end() if found else start + 2 * CHUNK
        yield text[start:end]
        start = end


def gpt2() -> Merger:
    """GPT-2's whole vocabulary, less `<|endoftext|>`. Ranks are its real token ids."""
    return _read_gpt2(*fetch(*GPT2_FILES))


@cache
def _read_gpt2(merges: Path, vocab: Path) -> Merger:
    ranks = data_gym_to_mergeable_bpe_ranks(str(merges), str(vocab), GPT2_FILES[0].sha256, GPT2_FILES[1].sha256)
    return Merger(sorted(ranks, key=ranks.__getitem__))


def learn(text: str, count: int, marks: bool = True) -> list[bytes]:
    """Up to `count` new tokens: again and again, join the commonest pair of neighbours that occurs twice or more."""
    stride = 1000 * (len(text.encode()) // LEARNING_BYTES + 1)
    sample = "".join(text[start : start + 1000] for start in range(0, len(text), stride))
    words = _Words(Counter(regex.findall(MARKED_WORDS if marks else WORDS, sample)))
    ids = {bytes([byte]): byte for byte in range(256)}
    tokens = list(ids)
    while len(tokens) < 256 + count and (pair := words.commonest()):
        token = tokens[pair[0]] + tokens[pair[1]]
        waiting.report("Learning tokens", (len(tokens) - 256) / count)
        if len(token) <= LONGEST_TOKEN:
            if token not in ids:
                ids[token] = len(tokens)
                tokens.append(token)
            words.merge(*pair, ids[token])
    waiting.report("", 1)
    return tokens[256:]


class _Words:
    """All different words as one linked list of token ids, with a running count of each pair of neighbours."""

    def __init__(self, counts: Counter[str]) -> None:
        spelt = [word.encode() for word in counts]
        gap = b"\xff"  # never occurs in UTF-8
        self.ids = np.frombuffer(gap + gap.join(spelt) + gap, np.uint8).astype(np.int32)
        self.ids[self.ids == gap[0]] = -1
        self.weights = np.repeat([0, *counts.values()], [1, *(len(word) + 1 for word in spelt)])
        self.before, self.after = np.arange(len(self.ids)) - 1, np.arange(len(self.ids)) + 1
        self.pairs: Counter[tuple[int, int]] = Counter()
        self.heap: list[tuple[int, tuple[int, int]]] = []
        self._tally(np.arange(len(self.ids)), +1)

    def commonest(self) -> tuple[int, int] | None:
        while self.heap:
            negated, pair = heapq.heappop(self.heap)
            if -negated == self.pairs[pair]:  # else the entry is out of date
                return pair
        return None

    def merge(self, left: int, right: int, merged: int) -> None:
        at = np.flatnonzero(self.ids == left)
        at = at[self.ids[self.after[at]] == right]
        if left == right:  # in "aaaa", every other pair
            order = np.arange(len(at))
            run_starts = np.where(np.isin(self.before[at], at), 0, order)
            at = at[(order - np.maximum.accumulate(run_starts)) % 2 == 0]
        gone = self.after[at]
        self._tally(np.concatenate([at, gone, self.before[at][~np.isin(self.before[at], gone)]]), -1)
        self.ids[at], self.ids[gone] = merged, -1
        self.after[at] = self.after[gone]
        self.before[self.after[at]] = at
        self._tally(np.concatenate([at, self.before[at][~np.isin(self.before[at], at)]]), +1)

    def _tally(self, at: np.ndarray, sign: int) -> None:
        """Count in, or out, the pairs that start at these places."""
        at = at[self.ids[at] >= 0]
        at = at[self.ids[self.after[at]] >= 0]
        codes, which = np.unique(self.ids[at].astype(np.int64) << 32 | self.ids[self.after[at]], return_inverse=True)
        for code, weight in zip(codes.tolist(), np.bincount(which, self.weights[at]).tolist(), strict=True):
            pair = divmod(code, 1 << 32)
            self.pairs[pair] += sign * int(weight)
            if self.pairs[pair] >= 2:
                heapq.heappush(self.heap, (-self.pairs[pair], pair))
