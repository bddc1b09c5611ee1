"""Finding the words in a recording, by the pauses around them."""

import numpy as np

from charlm.data.audio.corpus import RATE

FRAME = RATE // 100  # samples
MARGIN = 3  # frames that are kept on either side of a word
PAUSE = 25  # frames; the closure before the "t" of "eight" is shorter
SHORTEST_WORD = 10  # frames; a click is shorter
BREATH = 0.1  # of the words' loudness; a stretch below it is no word
SILENCE = 0.005  # of the loudest frame
LEAST_TAKES = 3  # in a recording of one word that is said again and again


def trimmed(samples: np.ndarray) -> np.ndarray:
    """One word, without the silence before and after it."""
    words = _words(samples)
    return _stretch(samples, words[0][0], words[-1][-1]) if words else samples


def takes(samples: np.ndarray) -> list[np.ndarray]:
    """Each word of a recording in which there are pauses between them."""
    return [_stretch(samples, word[0], word[-1]) for word in _words(samples)]


def without_silent_ends(samples: np.ndarray) -> np.ndarray:
    """Any sound, however quietly it begins and ends. Its end is what validates."""
    loudness = _loudness(samples)
    first, last = np.flatnonzero(loudness >= SILENCE * loudness.max())[[0, -1]]
    return _stretch(samples, first, last) if len(loudness) - (last - first) > PAUSE else samples


def is_steady(samples: np.ndarray) -> bool:
    """As a room's noise is, and no word."""
    loudness = _loudness(samples)
    return bool(loudness.max() < 2 * np.median(loudness))


def _loudness(samples: np.ndarray) -> np.ndarray:
    return samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).std(axis=1)


def _words(samples: np.ndarray) -> list[np.ndarray]:
    """The numbers of each word's loud frames."""
    loudness = _loudness(samples)
    # The room's noise is known only where there is a pause: in a word alone, the quietest part is a consonant.
    quietest = np.quantile(loudness, 0.1)
    noise = quietest if np.sum(loudness < 2 * quietest) > PAUSE else 0
    loud = np.flatnonzero(loudness > np.clip(3 * noise, SILENCE * loudness.max(), loudness.max() / 4))
    stretches = np.split(loud, np.flatnonzero(np.diff(loud) > PAUSE) + 1)
    words = [each for each in stretches if len(each) >= SHORTEST_WORD]
    peaks = [loudness[each].max() for each in words]
    least = BREATH * np.quantile(peaks or [0], 0.75)
    return [each for each, peak in zip(words, peaks, strict=True) if peak >= least]


def _stretch(samples: np.ndarray, first: int, last: int) -> np.ndarray:
    return samples[max(first - MARGIN, 0) * FRAME : (last + 1 + MARGIN) * FRAME]
