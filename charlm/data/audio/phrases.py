"""A phrase: words that were typed, such as the digits of a phone number, and their clips one after another."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from charlm.data.audio.corpus import RATE

GAP = RATE // 20  # samples between two words
PAUSE = RATE // 6  # where a space or a mark stands between them
_LETTER = r"[^\W\d_]"


@dataclass(frozen=True)
class Phrase:
    words: tuple[str, ...]
    gaps: tuple[int, ...]  # before each word
    unknown: tuple[str, ...] = ()  # what was typed besides

    @classmethod
    def of(cls, words: Sequence[str]) -> "Phrase":
        return cls(tuple(words), (0, *[PAUSE] * (len(words) - 1)))

    def joined(self, clips: Sequence[np.ndarray]) -> tuple[np.ndarray, list[tuple[str, float]]]:
        """One waveform from a clip for each word, and each word with the time of its middle, in seconds."""
        padded = [np.pad(clip, (gap, 0)) for clip, gap in zip(clips, self.gaps, strict=True)]
        middles = (np.cumsum([len(each) for each in padded]) - [len(clip) / 2 for clip in clips]) / RATE
        return np.concatenate(padded), list(zip(self.words, middles.tolist(), strict=True))


def parse(text: str, known: Sequence[str], most: int) -> Phrase:
    """The first `most` known words in a text, in either case. Digits need no space between them."""
    longest_first = sorted(known, key=len, reverse=True)
    pattern = re.compile("|".join(f"({_whole(word)})" for word in longest_first), re.IGNORECASE)
    found = list(pattern.finditer(text))[:most]
    words = (each[0] if each[0] in known else longest_first[(each.lastindex or 1) - 1] for each in found)
    gaps = (PAUSE if after.start() > before.end() else GAP for before, after in pairwise(found))
    return Phrase(tuple(words), (0, *gaps), tuple(dict.fromkeys(re.findall(r"\w+", pattern.sub(" ", text)))))


def _whole(word: str) -> str:
    """So that "no" is not found in "nothing"."""
    return f"(?<!{_LETTER})" * word[:1].isalpha() + re.escape(word) + f"(?!{_LETTER})" * word[-1:].isalpha()
