"""From the recordings in a word's folder to its takes."""

from collections.abc import Sequence

import numpy as np

from charlm.data.audio import pauses
from charlm.data.audio.corpus import RATE

LONGEST_TAKE = 2 * RATE  # samples; a recording with a longer stretch between two pauses is no row of takes
SHORTEST_TAKE = RATE // 10

SEVERAL = "Cut into takes at the pauses"
FRAGMENT = "Left out as far shorter than the other takes"
ROOM = "Left out as only a faint noise"


def takes_of(recordings: Sequence[tuple[str, np.ndarray]]) -> tuple[list[np.ndarray], list[tuple[str, str]]]:
    """The takes in named recordings of one word, and a remark with the name of each that is not just one take."""
    words = [pauses.trimmed(samples) for _, samples in recordings]
    usual_length = np.median([len(word) for word in words])
    usual_peak = np.median([np.abs(word).max() for word in words])
    takes, done = [], []
    for (name, samples), word in zip(recordings, words, strict=True):
        several = pauses.takes(samples)
        if len(word) < min(SHORTEST_TAKE, usual_length / 4):
            done.append((FRAGMENT, name))
        elif np.abs(word).max() < usual_peak / 20 and pauses.is_steady(word):
            done.append((ROOM, name))
        # Many recordings with a few pauses each are takes of a phrase.
        elif len(several) >= max(pauses.LEAST_TAKES, len(words) + 1) and max(map(len, several)) <= LONGEST_TAKE:
            takes += several
            done.append((SEVERAL, name))
        else:
            takes.append(word)
    return takes, done
