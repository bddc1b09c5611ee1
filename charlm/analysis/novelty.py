"""How much of each sample was copied from the training text."""

from collections.abc import Sequence

import numpy as np

from charlm.data.passages import Passages, with_positions

PIECE = 1 << 16  # characters of the training text searched at once, so that they stay in the processor's cache
LARGEST_PIECE = 1 << 21  # every piece costs a look at all the texts, so many texts get larger ones


def longest_copies(texts: Sequence[str], train_text: str) -> list[tuple[int, int]]:
    """For each text, where a longest passage that also stands in `train_text` starts and ends; (0, 0) for none.

    All the texts share one binary search for the length, in one pass over the training text. Rolling hashes propose
    the passages, and a comparison of the strings confirms them.
    """
    search = _Search(texts)
    longest = max(map(len, texts), default=0)
    stride = max(PIECE, longest, min(8 * len(search.joined), LARGEST_PIECE))
    for at in range(0, len(train_text), stride):
        search.read(train_text[at : at + stride + longest])
    return list(zip(search.start.tolist(), (search.start + search.best).tolist(), strict=True))


class _Search:
    def __init__(self, texts: Sequence[str]) -> None:
        self.joined, lengths = "".join(texts), np.array([len(text) for text in texts], int)
        self.own = Passages(self.joined)
        self.text_at = np.repeat(np.arange(len(texts)), lengths)  # for each position in `joined`
        self.room = lengths.cumsum()[self.text_at] - np.arange(len(self.joined))  # up to the end of its text
        self.lengths = lengths
        self.start, self.best = np.zeros((2, len(texts)), int)  # of each text's longest passage so far

    def read(self, piece: str) -> None:
        self.piece, self.other = piece, Passages(piece)
        self._between(0, len(piece) + 1, np.arange(len(self.joined)), None)

    def _between(self, low: int, high: int, ours: np.ndarray, theirs: np.ndarray | None) -> None:
        """Look for passages longer than `low` and shorter than `high`, which can start only at these positions."""
        to_beat = np.maximum(self.best[self.text_at[ours]], low)
        hopeful = to_beat < np.minimum(self.room[ours], high - 1)
        if not hopeful.any():
            return
        ours, to_beat = ours[hopeful], to_beat[hopeful]
        low = int(to_beat.min())
        length = min((low + high) // 2, 2 * low + 8)
        if theirs is None and low:  # the whole piece is hashed, and most pieces beat nothing
            length = int(np.median(to_beat)) + 1
        shared, their_shared = self._shared(length, ours[self.room[ours] >= length], theirs)
        self._between(length, high, shared, their_shared)
        self._between(low, length, ours, theirs)

    def _shared(self, length: int, ours: np.ndarray, theirs: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The positions, on each side, of the passages of this length that both may have."""
        if theirs is not None:
            theirs = theirs[theirs <= len(self.piece) - length]
        own, other = self.own.hashes(length, ours), self.other.hashes(length, theirs)
        bits = min(24, len(own).bit_length() + 7)
        sieve = np.zeros(1 << bits, bool)  # it stops nearly all of their passages that are not ours
        sieve[(own >> 64 - bits).view(int)] = True
        passed = np.flatnonzero(sieve.take((other >> 64 - bits).view(int)))
        theirs = passed if theirs is None else theirs[passed]
        if not len(theirs):
            return ours[:0], theirs

        bits = len(self.piece).bit_length()
        keys = np.sort(with_positions(other[passed], theirs, bits))
        nearest = keys.take(keys.searchsorted(own >> bits << bits), mode="clip")
        equal = (nearest ^ own) >> bits == 0
        self._confirm(length, ours[equal], nearest[equal] % (1 << bits))
        return ours[equal], theirs

    def _confirm(self, length: int, ours: np.ndarray, theirs: np.ndarray) -> None:
        gains = self.best[self.text_at[ours]] < length
        for at, there, text in zip(*(each[gains].tolist() for each in (ours, theirs, self.text_at[ours])), strict=True):
            if self.best[text] < length:
                passage = self.joined[at : at + length]
                if self.piece.startswith(passage, there) or passage in self.piece:
                    self.start[text], self.best[text] = self.lengths[text] - self.room[at], length
