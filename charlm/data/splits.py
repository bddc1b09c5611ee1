"""Cutting a corpus into training, validation and test text."""

import hashlib
import io
import random
from dataclasses import dataclass, field

import numpy as np

from charlm.data.corpus import Corpus
from charlm.data.repeats import training_length, unrepeated

SPLITS = ("train", "val", "test")


@dataclass(frozen=True, eq=False)
class Part:
    """The text of one split. In a list, every item ends in a newline."""

    text: str = field(repr=False)
    keys: np.ndarray = field(repr=False)  # the items' fingerprints, sorted; empty for running text

    def holds(self, keys: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.keys, keys, "right") > np.searchsorted(self.keys, keys, "left")


def fingerprints(lines: bytes) -> np.ndarray:
    """64 bits for each line, the same on every machine. They stand in for millions of small strings."""
    digests = bytearray()
    for line in io.BytesIO(lines):
        digests += hashlib.blake2b(line, digest_size=8).digest()
    return np.frombuffer(digests, "<u8")


def distinct(ordered: np.ndarray) -> np.ndarray:
    """The different values of a sorted array."""
    return ordered[np.r_[True, ordered[1:] != ordered[:-1]]] if len(ordered) else ordered


def cut(corpus: Corpus) -> dict[str, Part]:
    """Running text: the first 90% and the rest. A list: 80%, 10% and 10%, shuffled."""
    if corpus.kind == "text":
        whole = unrepeated(corpus) if corpus.split_rule == "unrepeated" else corpus.text
        end = training_length(len(whole))
        texts = whole[:end], whole[end:], ""
        return {name: Part(text, fingerprints(b"")) for name, text in zip(SPLITS, texts, strict=True)}

    lines = corpus.text.encode() + b"\n"
    keys = fingerprints(lines)
    ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")).astype(np.int32) + 1
    starts = np.r_[np.int32(0), ends[:-1]]
    parts = {}
    members = _lecture(len(keys)) if corpus.split_rule == "lecture" else _grouped(keys)
    for name, chosen in zip(SPLITS, members, strict=True):
        text = bytearray()
        for start, end in zip(starts[chosen].data, ends[chosen].data, strict=True):
            text += lines[start:end]
        parts[name] = Part(text.decode(), np.sort(keys[chosen]))
    return parts


def _lecture(count: int) -> list[np.ndarray]:
    """The split of the makemore lectures, in which copies of a name can fall on both sides."""
    order = list(range(count))
    random.Random(42).shuffle(order)
    return np.split(np.array(order), [int(0.8 * count), int(0.9 * count)])


def _grouped(keys: np.ndarray) -> list[np.ndarray]:
    """An item's fingerprint decides its side, so copies stay together and the file's order does not matter."""
    different = distinct(np.sort(keys))
    count = len(different)
    val_from, test_from = different[int(0.8 * count)], different[int(0.9 * count)]
    sides = keys < val_from, (keys >= val_from) & (keys < test_from), keys >= test_from
    shuffle = np.random.RandomState(42).permutation  # numpy promises never to change this generator
    return [shuffle(np.flatnonzero(side)) for side in sides]
