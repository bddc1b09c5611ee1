"""What there is to see in data before any model: its statistics, its examples, its bigrams and its tokens."""

import unicodedata
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import torch

from charlm.config import ModelSettings
from charlm.data.batches import Rows
from charlm.data.bigram import count_pairs
from charlm.data.dataset import Dataset, line_lengths
from charlm.data.tokenizers import Tokenizer
from charlm.data.tokenizing import code_points

PASSAGE = 40  # characters
MOST_BARS = 40


def length_histogram(text: str) -> tuple[np.ndarray, np.ndarray]:
    """The shortest length in each bar, and how many of the filled lines it holds."""
    lengths = line_lengths(code_points(text))
    lengths = lengths[lengths > 0]
    shortest = int(lengths.min())
    width = (int(lengths.max()) - shortest) // MOST_BARS + 1
    counts = np.bincount((lengths - shortest) // width)
    return shortest + width * np.arange(len(counts)), counts


def repeated_passages(dataset: Dataset, most: int = 50) -> tuple[int, int]:
    """Of evenly spread passages of the validation text: how many are in the training text too, and of how many."""
    text = dataset.splits["val"].part.text
    size = min(PASSAGE, len(text))
    starts = np.linspace(0, len(text) - size, min(most, len(text) // size), dtype=int)
    return sum(text[start : start + size] in dataset.train_text for start in starts), len(starts)


def first_batch(dataset: Dataset, text: str, windowed: bool, block_size: int, count: int) -> tuple[np.ndarray, ...]:
    """The first rows `(ids, targets)` that training would cut, were `text` the start of the training split."""
    tokenizer, train = dataset.tokenizer, dataset.splits["train"]
    own = tokenizer.encode(text)
    ending = [tokenizer.boundary] if own and tokenizer.boundary is not None else []
    ids = np.array([tokenizer.pad, *own, *ending, *train.ids[1 : (count + 2) * block_size]], np.int32)
    opening = replace(dataset, splits={"train": replace(train, ids=ids)})
    rows = Rows(opening, "train", ModelSettings(model="mlp" if windowed else "bigram", block_size=block_size))
    return tuple(tensor.numpy() for tensor in rows.batch(torch.arange(min(count, rows.count))))


def table_loss(logits: torch.Tensor, dataset: Dataset) -> float:
    """The loss of a bigram's (V, V) table over every target of the validation split."""
    pairs, counts = count_pairs(dataset.splits["val"].ids, len(logits))
    return float(np.average(-logits.log_softmax(-1).flatten().numpy()[pairs], weights=counts))


@dataclass(frozen=True)
class Piece:
    spelling: bytes
    id: int | None  # None for a character that the vocabulary lacks


def pieces(tokenizer: Tokenizer, text: str) -> list[Piece]:
    """The text in tokens. Where `encode` would refuse a character, that becomes a piece without an id."""
    result = []
    for known, characters in groupby(unicodedata.normalize("NFC", text), tokenizer.knows):
        if known:
            result += [Piece(tokenizer.token_bytes(id), id) for id in tokenizer.encode("".join(characters))]
        else:
            result += [Piece(character.encode(errors="replace"), None) for character in characters]
    return result


def gpt2_pieces(text: str) -> list[Piece]:
    """The text in GPT-2's own ids, before a run renumbers them."""
    from charlm.data.bpe import gpt2

    merger = gpt2()
    return [Piece(merger.tokens[id], id) for id in merger.ranks(unicodedata.normalize("NFC", text)).tolist()]


def example_text(dataset: Dataset) -> str:
    """Something to tokenize: the longest of the first items or lines, cut to fit on a screen."""
    line = max((line.strip() for line in dataset.train_text[:2000].splitlines()), key=len)
    return line if len(line) <= 40 else line[:41].rsplit(" ", 1)[0]
