import json
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from charlm.data.bigram import counted_bigram, counted_bigram_loss
from charlm.data.corpus import Corpus
from charlm.data.dataset import describe, prepare
from charlm.data.sources import load_corpus


def split_items(items, source=None):
    dataset = prepare(Corpus("t", "items", "\n".join(items), source))
    return dataset, {name: dataset.tokenizer.decode(split.ids).split() for name, split in dataset.splits.items()}


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.text("abé猫.", min_size=1, max_size=3)))
def test_every_item_is_on_exactly_one_side_whatever_the_order(extra):
    items = [*"0123456789", *extra, *extra]
    dataset, sides = split_items(items)
    assert sorted(item for side in sides.values() for item in side) == sorted(items)
    assert sum(len(set(side)) for side in sides.values()) == len(set(items))
    for name, side in sides.items():
        assert {dataset.seen_in(item) for item in side} == {name}
        assert sorted(side) == sorted(split_items(items[::-1])[1][name])
    assert [dataset.seen_in(new) for new in ("new", "", "0\n1")] == [None] * 3


def test_the_lecture_split_is_one_seeded_shuffle():
    words = [str(n % 70) for n in range(105)]
    dataset, sides = split_items(words, "makemore-names")
    random.Random(42).shuffle(words)
    assert sides == {"train": words[:84], "val": words[84:94], "test": words[94:]}
    assert describe(dataset)["val_in_train"] == sum(word in words[:84] for word in words[84:94]) > 0


def test_the_split_of_names_never_changes():
    """Stored runs are evaluated on it."""
    dataset = prepare(load_corpus("names"))
    assert describe(dataset)["splits"] == {"train": 171_985, "val": 21_399, "test": 21_380}
    assert dataset.train_text.startswith("mario\nhaylin\nomya\n")


def test_running_text_is_cut_at_nine_tenths():
    dataset = prepare(Corpus("t", "text", "ab\nab\nab\nz"))
    ids = {name: split.ids.tolist() for name, split in dataset.splits.items()}
    assert ids == {"train": [0, 1, 2, 0, 1, 2, 0, 1, 2, 0], "val": [0, 3], "test": [0]}
    assert dataset.splits["train"].ids.dtype == np.int32
    assert dataset.seen_in("ab") is None
    assert describe(dataset)["items"] is None


def test_describe():
    facts = json.loads(json.dumps(describe(split_items([*"abcdefghij", "éaa", "éaa"])[0])))
    assert (facts["items"], facts["duplicates"], facts["characters"], facts["vocab_size"]) == (12, 1, 16, 12)
    assert (facts["alphabet"], facts["alphabet_counts"]) == ("abcdefghijé", [5, *[1] * 9, 2])
    assert facts["lengths"] == {"min": 1, "mean": 16 / 12, "max": 3}
    assert sum(facts["splits"].values()) == 16 + 12


def test_the_counted_bigram_by_hand():
    dataset = prepare(Corpus("t", "text", "aabaabaab" + "c"))  # the pad is a, so a is followed by 4 a and 3 b
    bigram, ids = counted_bigram(dataset), np.arange(3)
    assert bigram.counts(ids[:, None], ids).tolist() == [[4, 3, 0], [2, 0, 0], [0, 0, 0]]
    assert bigram.probabilities(ids[:, None], ids).sum(axis=1) == pytest.approx(1)
    assert counted_bigram_loss(dataset) == pytest.approx(-math.log(2 * (1 / 12) / (7 + 2)))
    assert math.isnan(counted_bigram_loss(dataset, "test"))
