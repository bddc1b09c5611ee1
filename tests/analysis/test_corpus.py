import math
import random

import pytest
import torch

from charlm.analysis.corpus import first_batch, length_histogram, pieces, repeated_passages, table_loss
from charlm.data.corpus import Corpus
from charlm.data.dataset import prepare
from charlm.data.sources import load_corpus


def spelt(dataset, rows):
    return ["".join(dataset.tokenizer.labels[id] if id >= 0 else "_" for id in row) for row in rows]


def test_the_lectures_windows_and_a_shifted_batch():
    names = prepare(load_corpus("names"))
    x, y = first_batch(names, "emma", True, 3, 6)
    assert (spelt(names, x), spelt(names, y)) == (["...", "..e", ".em", "emm", "mma", "..."], [*"emma.m"])
    x, y = first_batch(names, "emma", False, 12, 2)
    assert (spelt(names, x)[0], spelt(names, y)[0]) == (".emma.mario.", "emma.mario._")


def test_lengths_leave_out_blank_lines_and_share_bars_when_they_spread():
    starts, counts = length_histogram("ab\n\nabcd\n猫猫")
    assert (starts.tolist(), counts.tolist()) == ([2, 3, 4], [2, 0, 1])
    starts, counts = length_histogram("a\nabc\n" + "a" * 100)
    assert (starts[:2].tolist(), counts[0], counts[-1], counts.sum()) == ([1, 4], 2, 1, 3)


def test_passages_are_found_only_where_the_text_repeats():
    text = "".join(random.Random(0).choices("abcdefgh", k=2000))
    assert repeated_passages(prepare(Corpus("t", "text", text))) == (0, 5)
    assert repeated_passages(prepare(Corpus("t", "text", text * 2))) == (10, 10)


def test_a_tables_loss_is_the_cross_entropy_of_the_validation_split():
    dataset = prepare(load_corpus("names"))
    ids = torch.from_numpy(dataset.splits["val"].ids).long()
    logits = torch.randn(27, 27, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.cross_entropy(logits[ids[:-1]], ids[1:]).item()
    assert table_loss(logits, dataset) == pytest.approx(expected, rel=1e-5)
    assert table_loss(0 * logits, dataset) == pytest.approx(math.log(27))


def test_an_unknown_character_is_a_piece_without_an_id():
    assert [piece.id for piece in pieces(prepare(load_corpus("names")).tokenizer, "a É")] == [1, None, None]
