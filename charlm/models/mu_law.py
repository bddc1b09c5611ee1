"""Mu-law: a few levels for a sample of sound, close together where it is quiet and far apart where it is loud."""

import numpy as np

MU = 255


def compand(x: np.ndarray) -> np.ndarray:
    """From -1..1 to -1..1, with the quiet part stretched."""
    return np.sign(x) * np.log1p(MU * np.abs(x)) / np.log1p(MU)


def expand(y: np.ndarray) -> np.ndarray:
    return np.sign(y) * np.expm1(np.abs(y) * np.log1p(MU)) / MU


def quantise(x: np.ndarray, levels: int = 256) -> np.ndarray:
    """Each sample's level, from 0 to `levels` - 1."""
    return np.rint((compand(np.clip(x, -1, 1)) + 1) * (levels - 1) / 2).astype(np.int32)


def waveform(ids: np.ndarray, levels: int = 256) -> np.ndarray:
    """The samples that these levels stand for."""
    return expand(np.linspace(-1, 1, levels)).astype(np.float32)[ids]
