"""Rolling hashes: 64 bits for any passage of a text, the same wherever the passage stands."""

from functools import lru_cache

import numpy as np

from charlm.data.tokenizing import code_points

_BASE = 0x9E3779B97F4A7C15  # odd, and so has an inverse modulo 2**64


class Passages:
    """The high bits of a hash are the well mixed ones. It takes 24 bytes a character: give it a large text in parts."""

    def __init__(self, text: str) -> None:
        powers, self._inverses = _powers(len(text))
        self._sums = np.zeros(len(text) + 1, np.uint64)
        np.cumsum(code_points(text) * powers, out=self._sums[1:])

    def hashes(self, length: int, starts: np.ndarray | None = None) -> np.ndarray:
        """Of the passages of this length at `starts`, or of all in their order."""
        at = slice(max(0, len(self._sums) - length)) if starts is None else starts
        return (self._sums[length:][at] - self._sums[at]) * self._inverses[at]


@lru_cache(maxsize=1)
def _powers(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The base to the powers 1, 2, 3, ... and to the powers 0, -1, -2, ..."""
    powers = np.full(count, _BASE, np.uint64).cumprod()
    return powers, powers[::-1] * np.uint64(pow(_BASE, -count, 1 << 64))


def with_positions(hashes: np.ndarray, positions: np.ndarray, bits: int) -> np.ndarray:
    """Each hash with its position in the low `bits`: sorting these is many times as fast as an argsort."""
    return hashes >> bits << bits | positions.astype(np.uint64)
