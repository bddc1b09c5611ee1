"""Taking repeats out of running text, so that its validation split holds no long passage of its training split.

Stored runs are cut again by this code, so a change in what it gives needs a new `Corpus.split_rule`.
"""

from bisect import bisect_left
from dataclasses import replace
from functools import lru_cache

import numpy as np

from charlm import waiting
from charlm.data.corpus import Corpus
from charlm.data.passages import Passages, with_positions
from charlm.errors import CharlmError

PASSAGE = 100  # characters: a repeat so long is not validated on. Shorter ones are the boilerplate of code and logs
COPY = 1000  # a repeat so long is a second copy, and is not trained on either
PATTERN = 900  # characters kept of a text that only repeats a few words: enough to train on, too few to leak a passage
MOST_ROUNDS = 12
PIECE = 1 << 16  # characters hashed at once, so that they stay in the processor's cache
_WINDOW = PASSAGE - 2  # hashes are cut short, and collide now and then, but not three in a row


def training_length(characters: int) -> int:
    """How much of a running text is trained on."""
    return int(0.9 * characters)


def noting_repeats(corpus: Corpus) -> Corpus:
    """Running text that would leak is marked to be cut without its repeats, and says so."""
    whole, kept = len(corpus.text), len(_without_leaks(corpus.text, corpus.name))
    if kept == whole:
        return corpus
    note = (
        f"{whole - kept:,} of the {whole:,} characters repeat earlier passages and are left out, "
        "so that the validation loss is measured on unseen text."
        if kept >= PASSAGE
        else f"The text only repeats {kept} of its characters, which are too few to hold any out. At most its first "
        f"{PATTERN} are used, and the validation loss shows only whether the model has learned the pattern."
    )
    return replace(corpus, repeats=True, notes=(*corpus.notes, note))


def unrepeated(corpus: Corpus) -> str:
    """The text that a marked corpus is cut from."""
    text = _without_leaks(corpus.text, corpus.name)
    return text if len(text) >= PASSAGE else corpus.text[:PATTERN]


@lru_cache(maxsize=1)  # a file is read, and then cut
def _without_leaks(text: str, name: str) -> str:
    """The text itself if its last tenth repeats no passage. Otherwise copies go, and so do the repeats near its end."""
    for _ in range(MOST_ROUNDS):  # closing a gap can make a new repeat
        starts, ends = _repeats(text)
        if not len(ends) or ends[-1] <= training_length(len(text)):
            return text
        starts = _left_out_from(starts, ends, len(text))
        kept = zip([0, *ends.tolist()], [*starts.tolist(), len(text)], strict=True)
        text = "".join(text[start:end] for start, end in kept)
    raise CharlmError(f"{name} repeats itself so much that no part of it can be held out for validation.")


def _left_out_from(starts: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    """Where each repeat is left out from: the new text's training split keeps its short ones, and the rest has none."""

    def gaps(cut: int) -> np.ndarray:
        return np.where(ends - starts >= COPY, starts, np.clip(cut, starts, ends))

    def too_late(cut: int) -> bool:
        opens = gaps(cut)
        before = cut - (np.clip(cut, opens, ends) - opens).sum()
        return before > training_length(length - (ends - opens).sum())

    return gaps(bisect_left(range(length), True, key=too_late) - 1)


def _repeats(text: str) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the stretches made of passages that stand earlier in the text too."""
    seen = _seen_before(text)
    repeated = np.r_[False, seen[:-2] & seen[1:-1] & seen[2:], False]  # by where a passage starts
    edges = np.flatnonzero(repeated[1:] != repeated[:-1])
    starts, ends = edges[::2], edges[1::2] + PASSAGE - 1
    apart = np.flatnonzero(starts[1:] > ends[:-1])
    return np.r_[starts[:1], starts[apart + 1]], np.r_[ends[apart], ends[-1:]]


def _seen_before(text: str) -> np.ndarray:
    """For each window, whether an earlier one has its hash."""
    count, bits = max(0, len(text) - _WINDOW + 1), len(text).bit_length()
    keys = np.empty(count, np.uint64)
    for at in waiting.along("Looking for repeated passages", range(0, count, PIECE)):
        hashes = Passages(text[at : at + PIECE + _WINDOW - 1]).hashes(_WINDOW)
        keys[at : at + PIECE] = with_positions(hashes, np.arange(at, at + len(hashes)), bits)
    keys.sort()  # equal hashes now stand together, the earliest first
    seen = np.zeros(count, bool)
    for at in range(0, count, PIECE):
        some = keys[at : at + PIECE + 1]
        seen[some[1:][(some[1:] ^ some[:-1]) >> bits == 0] % (1 << bits)] = True
    return seen
