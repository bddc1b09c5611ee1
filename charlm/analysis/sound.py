"""What there is to see in a waveform: its outline, its spectrogram, and the noise that a few levels add to it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from charlm.data.audio.corpus import RATE
from charlm.models import mu_law

WINDOW = 128  # samples, or 16 ms, in one column of a spectrogram
FLOOR = -70  # dB
FRAME = RATE // 100


def outline(samples: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The lowest and the highest sample of at most `most` equal stretches, and the length of a stretch."""
    width = -(-len(samples) // most)
    stretches = np.pad(samples, (0, -len(samples) % width), mode="edge").reshape(-1, width)
    return stretches.min(axis=1), stretches.max(axis=1), width


def spectrogram(samples: np.ndarray, hop: int) -> np.ndarray:
    """(frequencies, times), in dB below a tone at full scale. A column is centred on every `hop`-th sample."""
    window = np.hanning(WINDOW)
    frames = sliding_window_view(np.pad(samples, WINDOW // 2), WINDOW)[: len(samples) : hop]
    amplitude = np.abs(np.fft.rfft(frames * window)) * 2 / window.sum()
    return 20 * np.log10(np.maximum(amplitude.T, 10 ** (FLOOR / 20)))


def in_linear_levels(x: np.ndarray, levels: int) -> np.ndarray:
    """Each sample, rounded to the nearest of evenly spaced levels."""
    step = 2 / (levels - 1)
    return np.rint((x + 1) / step) * step - 1


def in_mu_law_levels(x: np.ndarray, levels: int) -> np.ndarray:
    return mu_law.waveform(mu_law.quantise(x, levels), levels)


def signal_to_noise(x: np.ndarray, rounded: np.ndarray) -> float:
    """In dB: each 6 more mean noise of half the amplitude."""
    return float(10 * np.log10((np.sum(x**2) + 1e-12) / (np.sum((rounded - x) ** 2) + 1e-12)))


def moment(samples: np.ndarray, rank: float) -> slice:
    """10 ms of the sound: the loudest for a `rank` of 1, and the quietest for 0."""
    loudness = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).std(axis=1)
    start = FRAME * int(np.argsort(loudness, kind="stable")[round(rank * (len(loudness) - 1))]) if len(loudness) else 0
    return slice(start, start + FRAME)
