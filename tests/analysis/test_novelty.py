import random
from difflib import SequenceMatcher

import pytest

from charlm.analysis import novelty
from charlm.analysis.novelty import longest_copies
from charlm.data.passages import Passages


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
    [(start, end)] = longest_copies([text], train)
    assert text[start:end] == passage


@pytest.mark.parametrize("alphabet", ["a", "ab", "abcdef \n", "aя你🙂"])
def test_agrees_with_difflib_across_the_seams_between_pieces(alphabet, monkeypatch):
    monkeypatch.setattr(novelty, "PIECE", 16)
    monkeypatch.setattr(novelty, "LARGEST_PIECE", 16)
    rng = random.Random(0)

    def drawn(most):
        return "".join(rng.choices(alphabet, k=rng.randint(0, most)))

    for _ in range(30):
        train = drawn(200)
        texts = [drawn(20) + train[rng.randint(0, 200) :][: rng.randrange(40)] for _ in range(rng.randint(1, 6))]
        for text, (start, end) in zip(texts, longest_copies(texts, train), strict=True):
            assert text[start:end] in train
            assert end - start == SequenceMatcher(None, text, train, autojunk=False).find_longest_match().size


def test_a_passage_does_not_run_on_into_the_next_text():
    assert longest_copies(["xab", "", "cdx"], "abcd") == [(1, 3), (0, 0), (0, 2)]


def test_many_texts_share_their_scans(monkeypatch):
    rng, hashed, hashes = random.Random(0), [], Passages.hashes
    monkeypatch.setattr(Passages, "hashes", lambda *given: hashed.append(hashes(*given)) or hashed[-1])
    train = "".join(rng.choices("abcdefgh", k=1_000_000))
    longest_copies(["".join(rng.choices("abcdefgh", k=20)) for _ in range(1000)], train)
    assert sum(map(len, hashed)) < 5 * len(train)


def test_equal_hashes_are_not_taken_for_equal_text():
    """A Thue-Morse word and its complement collide under every polynomial hash modulo 2**64."""
    word = "".join("ab"[i.bit_count() % 2] for i in range(2048))
    [(start, end)] = longest_copies([word], word.translate(str.maketrans("ab", "ba")))
    assert end - start == 1024
