import random
from difflib import SequenceMatcher

import pytest

from charlm.analysis import novelty
from charlm.analysis.novelty import longest_copied


@pytest.mark.parametrize(
    ("text", "train", "passage"),
    [
        ("so, to be or not", "whether to be or to go", " to be or "),
        ("abc", "xyz", ""),
        ("", "xyz", ""),
        ("abc", "", ""),
        ("whole", "the whole of it", "whole"),
        ("a much longer text", "long", "long"),
        ("я 你好🙂 x", "plain, 你好🙂!", " 你好🙂"),
        ("plain é", "only plain ASCII", "plain "),
        ("\0\0\0a", "b\0\0", "\0\0"),
    ],
)
def test_by_hand(text, train, passage):
    start, end = longest_copied(text, train)
    assert text[start:end] == passage


@pytest.mark.parametrize("alphabet", ["a", "ab", "abcdef \n", "aя你🙂"])
def test_agrees_with_difflib_across_the_seams_between_pieces(alphabet, monkeypatch):
    monkeypatch.setattr(novelty, "PIECE", 16)
    rng = random.Random(0)
    for _ in range(60):
        text, train = ("".join(rng.choices(alphabet, k=rng.randint(1, most))) for most in (30, 200))
        at = rng.randrange(len(train))
        text += train[at : at + rng.randrange(25)]
        start, end = longest_copied(text, train)
        assert text[start:end] in train
        assert end - start == SequenceMatcher(None, text, train, autojunk=False).find_longest_match().size


def test_equal_hashes_are_not_taken_for_equal_text():
    """A Thue-Morse word and its complement collide under every polynomial hash modulo 2**64."""
    word = "".join("ab"[i.bit_count() % 2] for i in range(2048))
    start, end = longest_copied(word, word.translate(str.maketrans("ab", "ba")))
    assert end - start == 1024
