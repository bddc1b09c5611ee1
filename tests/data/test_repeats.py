import random

import pytest

import charlm
from charlm.data import repeats
from charlm.data.corpus import Corpus
from charlm.data.splits import cut
from charlm.errors import CharlmError
from charlm.runs import archive, planning, store
from tests.corpora import read_corpus

RANDOM = random.Random(0)


def prose(length):
    return "".join(RANDOM.choices("abcdefghij é\n", k=length))


A, B, C, REFRAIN = prose(3000) + "!", prose(2000), prose(1500), prose(120)
PARAGRAPHS = [prose(RANDOM.randint(100, 300)) for _ in range(30)]


def read(text):
    return read_corpus(text.encode(), "book.txt", "text")


def splits(corpus):
    return [part.text for part in cut(corpus).values()]


def leaks(corpus):
    train, val, _ = splits(corpus)
    return sum(val[at : at + 100] in train for at in range(len(val) - 99))


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(repeats, "PIECE", 1000)
    repeats._without_leaks.cache_clear()


@pytest.mark.parametrize(
    ("text", "once"),
    [
        (A * 40, A),
        (A * 2 + A[:777], A),
        (A[:300] * 3, A[:300]),
        (A + A[1234:] + A[5:2500], A),
        (A + B + C + B, A + B + C),
        (A * 20 + B * 20, A + B),
    ],
    ids=["copies", "part of a copy", "short copies", "any offset", "a chapter", "two texts"],
)
def test_copies_are_read_as_one(text, once):
    corpus = read(text)
    assert corpus.text == text and splits(corpus) == splits(Corpus("t", "text", once))
    assert corpus.notes[-1].startswith(f"{len(text) - len(once):,} of the {len(text):,} characters repeat")


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"Copy {n}\n{A}" for n in range(40)),
        "".join(RANDOM.choices(PARAGRAPHS, k=300)),
        A + B[:200] + A[500:600] + B[200:300],
        A + A[:60] + A[1000:1200] + A[60:120] + B[:100],  # closing the gap makes a new repeat
        "".join(A[start : start + 900] for start in range(0, 2100, 70)),
    ],
    ids=["headed", "shuffled", "just long enough", "nested", "overlapping"],
)
def test_validation_holds_no_long_passage_of_training(text):
    assert leaks(Corpus("t", "text", text)) > 0
    corpus = read(text)
    assert leaks(corpus) == 0 and set("".join(splits(corpus))) == set(text)


def test_training_keeps_its_refrains():
    text = "".join(prose(400) + REFRAIN for _ in range(30))
    train, val, _ = splits(read(text))
    assert text.startswith(train) and train.count(REFRAIN) >= 26 and REFRAIN[:100] not in val


@pytest.mark.parametrize("text", [A, A + A + B, A + "#" + A[500:599] + "#", A[:100]])
def test_a_text_that_does_not_leak_is_left_whole(text):
    assert (read(text).hash, read(text).notes) == (Corpus("t", "text", text).hash, ())


def test_a_pattern_of_a_few_words_still_trains_and_says_what_its_loss_means():
    corpus = read("hello " * 5000)
    assert splits(corpus) == ["hello " * 135, "hello " * 15, ""] and "only repeats 6 of its" in corpus.notes[0]


def test_repeats_that_go_on_making_new_ones_are_refused(monkeypatch):
    monkeypatch.setattr(repeats, "MOST_ROUNDS", 1)
    with pytest.raises(CharlmError, match="repeats itself so much"):
        read(A + A[:60] + A[1000:1200] + A[60:120] + B[:100])


@pytest.mark.parametrize(
    ("corpus", "whole"), [(Corpus("old.txt", "text", A * 4), A * 4), (read(A * 4), A)], ids=["before", "now"]
)
def test_a_stored_run_keeps_its_split_through_an_export(corpus, whole, tmp_path):
    run = planning.create(planning.plan("bigram", corpus, {"block_size": 2, "steps": 2}, "cpu"))
    charlm.resume(run)
    archive.export_run(run, tmp_path / "run.zip", corpus=True)
    store.delete(run)
    assert archive.import_run(tmp_path / "run.zip").dataset().train_text == whole[: int(0.9 * len(whole))]
