"""A corpus made ready for training: a tokenizer, and three splits of token ids."""

import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from charlm.data.corpus import BREAK, Corpus
from charlm.data.splits import Part, cut, distinct, fingerprints
from charlm.data.tokenizers import Tokenizer
from charlm.data.tokenizing import code_points, tally, tokenize
from charlm.errors import CharlmError


@dataclass(frozen=True, eq=False)
class Split:
    ids: np.ndarray = field(repr=False)  # int32: the pad token, then the targets; a list reads 0 e m m a 0 a v a 0
    part: Part

    @property
    def targets(self) -> int:
        return len(self.ids) - 1

    @property
    def characters(self) -> int:
        """What the targets spell. The end of an item counts as one character, under every tokenizer."""
        return len(self.part.text)

    @property
    def inputs(self) -> np.ndarray:
        """The ids as a model reads them."""
        return self.ids


@dataclass(frozen=True, eq=False)
class Dataset:
    corpus: Corpus
    tokenizer: Tokenizer
    splits: dict[str, Split]

    @property
    def train_text(self) -> str:
        """The training split as text. In a list, every item ends in a newline, and `BREAK` parts its lines."""
        return self.splits["train"].part.text

    def seen_in(self, item: str) -> str | None:
        """The first of train, val and test that holds this very item; None for a new one, and for running text."""
        line = unicodedata.normalize("NFC", item).replace("\n", BREAK)
        keys = fingerprints(line.encode(errors="surrogatepass") + b"\n")
        return next((name for name, split in self.splits.items() if split.part.holds(keys)[0]), None)


def prepare(corpus: Corpus, tokenizer: str = "char", bpe_size: int = 512, marks: bool = True) -> Dataset:
    """Split and tokenize. The last few results are shared between callers, so leave their arrays unchanged."""
    if corpus.kind == "sound":
        raise CharlmError(f"{corpus.name} is sound, and cannot be cut into the tokens of a text.")
    return _prepare(corpus, tokenizer, *((bpe_size, marks) if tokenizer == "bpe" else (0, False)))


@lru_cache(maxsize=3)
def _prepare(corpus: Corpus, kind: str, bpe_size: int, marks: bool) -> Dataset:
    parts = cut(corpus)
    tokenizer, ids = tokenize(kind, [part.text for part in parts.values()], corpus.kind == "items", bpe_size, marks)
    pad = np.array([tokenizer.pad], np.int32)
    splits = {name: Split(np.concatenate([pad, ids.pop(0)]), part) for name, part in parts.items()}
    return Dataset(corpus, tokenizer, splits)


def describe(dataset: Dataset) -> dict[str, Any]:
    """What was understood, as JSON values. Whatever is about items is None for running text."""
    corpus = dataset.corpus
    codes = code_points(corpus.text)
    counts = tally(codes, max(int(codes.max()), ord("\n")) + 1)
    about_items = dict.fromkeys(("items", "duplicates", "lengths", "split_items", "val_in_train"))
    if corpus.kind == "items":
        counts[ord("\n")] = 0
        about_items = _describe_items(dataset, codes)
    alphabet = {chr(code).replace(BREAK, "\n"): int(counts[code]) for code in np.flatnonzero(counts)}
    return {
        "name": corpus.name,
        "kind": corpus.read_as,
        "encoding": corpus.encoding,
        "column": corpus.column,
        "characters": sum(alphabet.values()),
        "tokenizer": dataset.tokenizer.kind,
        "vocab_size": dataset.tokenizer.vocab_size,
        "alphabet": "".join(alphabet),
        "alphabet_counts": list(alphabet.values()),
        "splits": {name: split.targets for name, split in dataset.splits.items()},
        **about_items,
        "notes": list(corpus.notes),
    }


def line_lengths(codes: np.ndarray) -> np.ndarray:
    """The length of each item, or of each line of running text, from `code_points`."""
    return np.diff(np.flatnonzero(codes == ord("\n")), prepend=-1, append=len(codes)) - 1


def _describe_items(dataset: Dataset, codes: np.ndarray) -> dict[str, Any]:
    parts = {name: split.part for name, split in dataset.splits.items()}
    lengths = line_lengths(codes)
    different = distinct(np.sort(np.concatenate([part.keys for part in parts.values()])))
    return {
        "items": len(lengths),
        "duplicates": len(lengths) - len(different),
        "lengths": {"min": int(lengths.min()), "mean": float(lengths.mean()), "max": int(lengths.max())},
        "split_items": {name: len(part.keys) for name, part in parts.items()},
        "val_in_train": int(parts["train"].holds(parts["val"].keys).sum()),
    }
