"""Where a split is cut into the rows that a model reads. Every target is in one row.

A window model gets a row for each target. A sequence model gets consecutive stretches of running text,
or as many whole items as fit; an item that is longer than a row continues in the next.
A model that cannot keep items apart, such as a user's own, gets one item a row.
"""

from weakref import WeakKeyDictionary

import numpy as np

from charlm.config import ModelSettings
from charlm.data.dataset import Dataset, Split

_known: WeakKeyDictionary[Split, dict[tuple[int, bool], np.ndarray]] = WeakKeyDictionary()


def edges(dataset: Dataset, split: str, s: ModelSettings) -> np.ndarray:
    """Where each row of a sequence model starts in the split's ids, and where the last one ends."""
    known = _known.setdefault(dataset.splits[split], {})
    if (key := (s.block_size, s.family.packs)) not in known:
        known[key] = _cut(dataset.splits[split].ids, dataset.tokenizer.boundary, *key)
    return known[key]


def _cut(ids: np.ndarray, boundary: int | None, block_size: int, packs: bool) -> np.ndarray:
    last = len(ids) - 1
    if boundary is None:
        return np.append(np.arange(0, last, block_size), last)
    index = np.arange(len(ids), dtype=np.int32)
    starts = np.maximum.accumulate(np.where(ids == boundary, index, 0))
    if not packs:
        return np.flatnonzero((index - starts) % block_size == 0)
    latest_boundary = starts.data
    cuts = [0]
    while (start := cuts[-1]) < last:
        end = latest_boundary[min(start + block_size, last)]
        cuts.append(end if end > start else start + block_size)
    return np.array(cuts)


def count_rows(dataset: Dataset, s: ModelSettings, split: str = "train") -> int:
    return dataset.splits[split].targets if s.family.windowed else len(edges(dataset, split, s)) - 1
