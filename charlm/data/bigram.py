"""The counted bigram: the loss that a model has to beat to show that it uses more than the last token."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from charlm.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class CountedBigram:
    """Counts of the pairs that occur in training, smoothed after Witten and Bell.

    A token that was followed by k different tokens gets k extra counts, shared out by how common each token is.
    So no pair is impossible, and a large vocabulary does not drown the real counts as adding one to each would.
    """

    pairs: np.ndarray  # sorted codes: previous * vocab_size + next
    pair_counts: np.ndarray
    totals: np.ndarray  # (V,) how often each token was followed by anything
    extra: np.ndarray  # (V,) its k
    unigram: np.ndarray  # (V,)

    def counts(self, previous: np.ndarray, following: np.ndarray) -> np.ndarray:
        """The ids broadcast, so `counts(ids[:, None], ids)` is a table."""
        codes = np.asarray(previous, np.int64) * len(self.unigram) + following
        at = np.searchsorted(self.pairs, codes).clip(max=len(self.pairs) - 1)
        return np.where(self.pairs[at] == codes, self.pair_counts[at], 0)

    def probabilities(self, previous: np.ndarray, following: np.ndarray) -> np.ndarray:
        """P(following | previous), broadcast like `counts`."""
        extra = self.extra[previous]
        return (self.counts(previous, following) + extra * self.unigram[following]) / (self.totals[previous] + extra)


_counted: WeakKeyDictionary[Dataset, CountedBigram] = WeakKeyDictionary()


def counted_bigram(dataset: Dataset) -> CountedBigram:
    """Count the training split, once for each dataset."""
    if dataset not in _counted:
        size = dataset.tokenizer.vocab_size
        pairs, counts = count_pairs(dataset.splits["train"].ids, size)
        previous, following = np.divmod(pairs, size)
        unigram = np.bincount(following, counts, size) + 1
        totals, extra = np.bincount(previous, counts, size), np.bincount(previous, minlength=size).clip(min=1)
        _counted[dataset] = CountedBigram(pairs, counts, totals, extra, unigram / unigram.sum())
    return _counted[dataset]


def counted_bigram_loss(dataset: Dataset, split: str = "val") -> float:
    """The mean loss in nats over every target of the split; NaN if it has none."""
    size = dataset.tokenizer.vocab_size
    pairs, counts = count_pairs(dataset.splits[split].ids, size)
    if not len(pairs):
        return float("nan")
    return float(np.average(-np.log(counted_bigram(dataset).probabilities(*np.divmod(pairs, size))), weights=counts))


def count_pairs(ids: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of neighbours that occur, as sorted codes (previous * size + next), and how often each does."""
    codes: np.ndarray = ids[:-1].astype(np.uint32 if size <= 1 << 16 else np.int64)
    codes *= size
    codes += ids[1:].view(np.uint32)
    pairs, counts = np.unique(codes, return_counts=True)
    return pairs.astype(np.int64), counts
