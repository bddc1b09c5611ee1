"""Making a tokenizer for a corpus, and all of that corpus's ids."""

from collections.abc import Iterable, Sequence

import numpy as np

from charlm.data.corpus import BREAK
from charlm.data.tokenizers import TOKENIZERS, Tokenizer
from charlm.errors import CharlmError


def tokenize(
    kind: str, texts: Sequence[str], items: bool, bpe_size: int, marks: bool = False
) -> tuple[Tokenizer, list[np.ndarray]]:
    """A tokenizer that covers all the texts and learns only from the first, and the ids of each text."""
    if kind not in TOKENIZERS:
        raise CharlmError(f"tokenizer is one of {', '.join(TOKENIZERS)}, not {kind!r}.")
    merges: list[bytes] = []
    if kind == "char":
        codes = [code_points(text) for text in texts]
        spelling = {code: chr(code).encode() for code in _used(codes)}
    else:
        codes, spelling, merges = _merge(kind, texts, bpe_size, marks)

    order = sorted(spelling, key=lambda code: (not (items and spelling[code] == b"\n"), spelling[code]))
    renumber = np.zeros(max(order) + 1, np.int32)
    renumber[order] = np.arange(len(order))
    ids = [renumber[each] for each in codes]
    tokens = tuple(spelling[code] for code in order)
    if items and BREAK.encode() in tokens:
        tokens, merges = (b"\n\n", *map(_with_newlines, tokens[1:])), list(map(_with_newlines, merges))
    counts = tuple(tally(ids[0], len(tokens)).tolist())
    longest = longest_item(ids) if items else None
    return Tokenizer(kind, 0 if items else None, tokens, counts, tuple(merges), longest, marks), ids


def longest_item(splits: Iterable[np.ndarray]) -> int:
    """In tokens, without its boundary."""
    return max(int(np.diff(np.flatnonzero(ids == 0), prepend=-1).max(initial=1)) - 1 for ids in splits)


def _with_newlines(token: bytes) -> bytes:
    return token.replace(BREAK.encode(), b"\n")


def _merge(
    kind: str, texts: Sequence[str], bpe_size: int, marks: bool
) -> tuple[list[np.ndarray], dict[int, bytes], list[bytes]]:
    """The ranks of each text, the tokens that get an id by rank, and the merges that lead to them."""
    from charlm.data import bpe

    # Every byte of the corpus gets an id, so that any prompt in its alphabet can be spelt.
    singles = {bytes([byte]) for byte in _used([np.frombuffer(text.encode(), np.uint8) for text in texts])}
    merges = bpe.learn(texts[0], bpe_size - len(singles), marks) if kind == "bpe" else []
    merger = bpe.Merger(merges, marks) if kind == "bpe" else bpe.gpt2()
    ranks = [merger.ranks(text) for text in texts]
    kept = {merger.tokens[rank] for rank in _used(ranks)} | singles | set(merges)
    if kind == "gpt2":  # whatever merges on the way to a token is a part of it
        parts = {token[start:end] for token in kept for end in range(len(token) + 1) for start in range(end - 1)}
        merges = [token for token in merger.tokens if token in parts]
    return ranks, {rank: token for rank, token in enumerate(merger.tokens) if token in kept}, merges


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8) if text.isascii() else np.frombuffer(text.encode("utf-32-le"), "<u4")


def tally(values: np.ndarray, size: int) -> np.ndarray:
    """`bincount`, a slice at a time, since it copies its input to 64 bits."""
    counts = np.zeros(size, np.int64)
    for start in range(0, len(values), 1 << 22):
        counts += np.bincount(values[start : start + (1 << 22)], minlength=size)
    return counts


def _used(arrays: Sequence[np.ndarray]) -> list[int]:
    size = max(int(array.max(initial=0)) for array in arrays) + 1
    return np.flatnonzero(sum(tally(array, size) for array in arrays)).tolist()
