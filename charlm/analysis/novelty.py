"""How much of a sample was copied from the training text."""

from functools import lru_cache

import numpy as np

from charlm.data.tokenizers import code_points

PIECE = 1 << 15  # characters of the training text hashed at once, so that they stay in the processor's cache
_BASE = 0x9E3779B97F4A7C15  # odd, and so has an inverse modulo 2**64


def longest_copied(text: str, train_text: str) -> tuple[int, int]:
    """Where a longest passage of `text` that also stands in `train_text` starts and ends; (0, 0) if there is none.

    One pass over the training text asks of each piece only whether it beats the best so far. Rolling hashes propose
    the passages, and a comparison of the strings confirms them.
    """
    size = min(len(text), len(train_text))
    if not size:
        return 0, 0
    stride = max(PIECE, size)
    powers, inverses = (
        np.full(stride + len(text), base, np.uint64).cumprod() for base in (_BASE, pow(_BASE, -1, 1 << 64))
    )
    bits = min(24, len(text).bit_length() + 9)

    def running_sums(string: str) -> np.ndarray:
        sums = np.zeros(len(string) + 1, np.uint64)
        np.cumsum(code_points(string) * powers[: len(string)], out=sums[1:])
        return sums

    def hashes(sums: np.ndarray, length: int) -> np.ndarray:
        """Of every passage of this length, and the same wherever the passage stands."""
        return (sums[length:] - sums[:-length]) * inverses[: len(sums) - length]

    def buckets(values: np.ndarray) -> np.ndarray:
        return (values * np.uint64(_BASE) >> np.uint64(64 - bits)).view(np.int64)

    own_sums = running_sums(text)

    @lru_cache(maxsize=1)
    def own(length: int) -> tuple[np.ndarray, np.ndarray]:
        """The hashes of the text's passages, sorted, and a sieve that stops nearly all others."""
        values = np.sort(hashes(own_sums, length))
        sieve = np.zeros(1 << bits, bool)
        sieve[buckets(values)] = True
        return values, sieve

    def find(piece: str, sums: np.ndarray, length: int) -> int | None:
        """Where in the text a passage of this length starts that the piece has too."""
        if length > min(size, len(piece)):
            return None
        values, sieve = own(length)
        theirs = hashes(sums, length)
        theirs = theirs[sieve.take(buckets(theirs))]
        shared = theirs[values.take(values.searchsorted(theirs), mode="clip") == theirs]
        if not len(shared):
            return None
        starts = np.flatnonzero(np.isin(hashes(own_sums, length), shared)).tolist()
        return next((start for start in starts if text[start : start + length] in piece), None)

    def improve(piece: str, start: int, length: int) -> tuple[int, int]:
        sums, reach = running_sums(piece), 1
        while (found := find(piece, sums, length + reach)) is not None:
            start, length, reach = found, length + reach, 2 * reach
        while reach := reach // 2:
            if (found := find(piece, sums, length + reach)) is not None:
                start, length = found, length + reach
        return start, length

    start = length = 0
    for at in range(0, len(train_text), stride):
        start, length = improve(train_text[at : at + stride + size - 1], start, length)
    return start, start + length
