"""How far the true difference between two sets of seeds may lie from the one that was measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Difference:
    value: float
    margin: float | None  # half the width of its interval; None if a single seed each cannot tell

    @property
    def real(self) -> bool:
        """Whether the interval excludes 0."""
        return self.margin is not None and abs(self.value) > self.margin


def difference(
    a: Sequence[float], b: Sequence[float], alike: Sequence[Sequence[float]] = (), comparisons: int = 1
) -> Difference:
    """The mean of `a` less that of `b`, with Student's t interval, widened so that `comparisons` of them hold at once.

    Two or three seeds can agree by chance, so the variance is pooled with that of the sets that are `alike`.
    It is never taken to be less than the pair's own.
    """
    own, _ = _pooled([a, b])
    variance, freedom = _pooled([a, b, *alike])
    if min(len(a), len(b)) < 2:
        return Difference(fmean(a) - fmean(b), None)
    error = math.sqrt(max(own, variance) * (1 / len(a) + 1 / len(b)))
    return Difference(fmean(a) - fmean(b), critical_t((1 - CONFIDENCE) / comparisons, freedom) * error)


def _pooled(sets: Sequence[Sequence[float]]) -> tuple[float, int]:
    """The variance within the sets, and its degrees of freedom."""
    squares = sum((value - mean) ** 2 for values in sets for mean in [fmean(values)] for value in values)
    freedom = sum(len(values) - 1 for values in sets)
    return squares / max(freedom, 1), freedom


@lru_cache(maxsize=256)
def critical_t(chance: float, freedom: int) -> float:
    """What |t| exceeds with that chance. With t = sqrt(freedom) tan(x), the density of x is cos(x) ** (freedom - 1)."""
    edges = np.linspace(math.pi / 2, 0, 20_001)
    tail = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(chance * tail[-1], [0, *tail], edges))
