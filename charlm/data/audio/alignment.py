"""How far into its word each moment of a take is, by dynamic time warping against the word's average take.

One take lingers on the vowel, and another starts after a breath. By the clock alone, "halfway" would be a different
sound in each, and a model that is told the position would learn to ignore it.
"""

from collections.abc import Sequence

import numpy as np

from charlm.data.audio.corpus import Clip

MOMENTS, WINDOW, BANDS = 48, 160, 10
STEP_COSTS = np.array([2, 0, 2, 4, 8], np.float32)  # of going on by 0, 1, 2, ... moments of the average take
ROUNDS = 2


def progress(takes: Sequence[Clip], others: Sequence[Clip] = ()) -> list[np.ndarray]:
    """From 0 to 1 at `MOMENTS` even steps of each of these takes of one word. The `others` do not shape the average."""
    spectra = np.stack([_spectra(clip.samples) for clip in (*takes, *others)])
    known = spectra[: len(takes)] if takes else spectra
    average = known.mean(0)
    for _ in range(ROUNDS):
        sums, counts = average.copy(), np.ones(MOMENTS)
        paths = _paths(known, average)
        np.add.at(sums, paths, known)
        np.add.at(counts, paths, 1)
        average = sums / counts[:, None]
    return list(_paths(spectra, average) / (MOMENTS - 1))


def _spectra(samples: np.ndarray) -> np.ndarray:
    """(moments, bands): the logarithm of the power."""
    starts = np.linspace(0, len(samples), MOMENTS).astype(int)
    windows = np.pad(samples, WINDOW // 2)[starts[:, None] + np.arange(WINDOW)] * np.hanning(WINDOW)
    power = np.abs(np.fft.rfft(windows)[:, 1:]) ** 2
    return np.log(power.reshape(MOMENTS, BANDS, -1).sum(2) + 0.01).astype(np.float32)


def _paths(spectra: np.ndarray, average: np.ndarray) -> np.ndarray:
    """(takes, moments): the cheapest way through the average take, from its first moment to its last."""
    takes, most = np.arange(len(spectra)), len(STEP_COSTS) - 1
    total = np.full((len(takes), most + MOMENTS), np.inf, np.float32)
    total[:, most] = 0
    steps = np.zeros((MOMENTS, len(takes), MOMENTS), np.int8)
    for moment in range(1, MOMENTS):
        ways = np.stack([total[:, most - step :][:, :MOMENTS] + cost for step, cost in enumerate(STEP_COSTS)])
        steps[moment] = ways.argmin(0)
        total[:, most:] = ways.min(0) + np.square(average).sum(1) - 2 * spectra[:, moment] @ average.T
    paths = np.full((len(takes), MOMENTS), MOMENTS - 1)
    for moment in reversed(range(1, MOMENTS)):
        paths[:, moment - 1] = paths[:, moment] - steps[moment, takes, paths[:, moment]]
    return paths
