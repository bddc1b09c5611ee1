import json
import unicodedata
from collections import Counter
from itertools import pairwise

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from charlm.data import bpe
from charlm.data.corpus import BREAK, Corpus
from charlm.data.dataset import prepare
from charlm.data.sources import load_corpus
from charlm.data.tokenizers import Tokenizer, label
from charlm.errors import CharlmError

TEXT = "The café's théière. 猫と犬 🙂 Привет <|endoftext|>\n\tthen  the other 123\n" * 5
KINDS = ["char", "bpe", "gpt2"]
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


@pytest.fixture(scope="module", autouse=True)
def small_gpt2():
    """Stands in for GPT-2's files: a fixed vocabulary, most of which a given corpus does not use."""
    real, merger = bpe.gpt2, bpe.Merger(bpe.learn(TEXT + load_corpus("python-docs").text[:30_000], 600))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bpe, "gpt2", lambda: merger)
        yield real


def stored(tokenizer):
    return Tokenizer.from_spec(json.loads(json.dumps(tokenizer.spec())))


@pytest.mark.parametrize("kind", KINDS)
@seeded
@given(pieces=st.lists(st.sampled_from([*sorted(set(TEXT)), "<|endoftext|>", " the", " is"])))
def test_any_text_in_the_alphabet_comes_back(kind, pieces):
    tokenizer = stored(prepare(Corpus("t", "text", TEXT), kind).tokenizer)
    assert tokenizer.decode(tokenizer.encode("".join(pieces))) == "".join(pieces)


@pytest.mark.parametrize("kind", KINDS)
@seeded
@given(text=st.text(st.characters(codec="utf-8", exclude_characters="\r"), min_size=2))
def test_any_corpus_comes_back_and_a_stored_tokenizer_agrees_with_training(kind, text):
    text = unicodedata.normalize("NFC", text * 2)
    dataset = prepare(Corpus("t", "text", text), kind)
    tokenizer = stored(dataset.tokenizer)
    assert "".join(tokenizer.decode(split.ids[1:]) for split in dataset.splits.values()) == text
    assert tokenizer.encode(dataset.train_text) == dataset.splits["train"].ids[1:].tolist()
    assert len(set(tokenizer.labels)) == tokenizer.vocab_size


@pytest.mark.parametrize("kind", KINDS)
def test_an_item_has_the_same_ids_alone_as_in_its_split(kind):
    dataset = prepare(Corpus("t", "items", "\n".join(f"St. {n} the éth's!" for n in range(30))), kind)
    ids = [id for item in dataset.train_text.splitlines() for id in [*dataset.tokenizer.encode(item), 0]]
    assert dataset.splits["train"].ids.tolist() == [0, *ids]
    with pytest.raises(CharlmError, match=r"no '\\n', '猫', '\\ud800'"):
        dataset.tokenizer.encode("the\n猫\ud800")


def test_decomposed_accents_encode_like_composed_ones():
    tokenizer = prepare(Corpus("t", "text", TEXT)).tokenizer
    assert tokenizer.encode("cafe\u0301") == tokenizer.encode("café")


def test_the_pad_is_the_boundary_else_a_newline_else_the_commonest_token():
    for kind, text, pad in [
        ("items", "\n".join("\tbcdefghijk"), "\n"),
        ("text", TEXT, "\n"),
        ("text", "abbbc" * 9, "b"),
    ]:
        tokenizer = prepare(Corpus("t", kind, text)).tokenizer
        assert tokenizer.decode([tokenizer.pad]) == pad
        assert tokenizer.boundary == (tokenizer.pad if kind == "items" else None)


def test_labels():
    tokenizer = prepare(Corpus("t", "items", "\n".join(f"{n} ." for n in range(10)))).tokenizer
    assert tokenizer.labels[:4] == [".", "␣", "‘.’", "0"]
    assert label(b" a\n\xe7\x8c") == "␣a↵‹E7›‹8C›"
    assert label("\u200b".encode()) == "U+200B"


def plain_bpe(text):
    """The textbook algorithm, with ties going to the pair of lowest ids."""
    tokens = [bytes([byte]) for byte in range(256)]
    words = [list(word.encode()) for word in regex.findall(bpe.WORDS, text)]
    while pairs := Counter(pair for word in words for pair in pairwise(word)):
        pair = min(pairs, key=lambda pair: (-pairs[pair], pair))
        if pairs[pair] < 2:
            break
        tokens.append(tokens[pair[0]] + tokens[pair[1]])
        for word in words:
            for at in range(len(word)):
                if tuple(word[at : at + 2]) == pair:
                    word[at : at + 2] = [len(tokens) - 1]
    return list(dict.fromkeys(tokens[256:]))


@seeded
@given(st.lists(st.text("aabé", min_size=1, max_size=10), min_size=1, max_size=40))
def test_learning_agrees_with_the_textbook(words):
    assert bpe.learn(" ".join(words), 1000) == plain_bpe(" ".join(words))


def test_bpe_learns_from_the_training_split_alone():
    tokens = prepare(Corpus("t", "text", "ab " * 90 + "xy " * 10), "bpe").tokenizer.tokens
    assert b" ab" in tokens
    assert b"xy" not in tokens


def test_cutting_a_long_text_into_chunks_changes_no_token(monkeypatch):
    text = load_corpus("python-docs").text[:20_000]
    whole = bpe.gpt2().ranks(text).tolist()
    monkeypatch.setattr(bpe, "CHUNK", 300)
    assert bpe.gpt2().ranks(text).tolist() == whole


def test_the_real_gpt2(small_gpt2, users_downloads, monkeypatch):
    if not all(file.present for file in bpe.GPT2_FILES):
        pytest.skip("GPT-2's files have not been downloaded")
    monkeypatch.setattr(bpe, "gpt2", small_gpt2)
    real = bpe.gpt2()
    assert real.ranks("hii there").tolist() == [71, 4178, 612]
    dataset = prepare(load_corpus("python-docs"), "gpt2")
    tokenizer = stored(dataset.tokenizer)
    pieces = [tokenizer.token_bytes(id) for id in tokenizer.encode(dataset.train_text)]
    assert pieces == [real.tokens[rank] for rank in real.ranks(dataset.train_text)]
    assert tokenizer.vocab_size < 6000


@pytest.mark.parametrize(
    "change",
    [
        {"kind": "word"},
        {"tokens": []},
        {"tokens": ["a", "a"]},
        {"tokens": ["a", "bc"]},
        {"tokens": ["a", 1]},
        {"counts": [1]},
        {"counts": [1, "2"]},
        {"boundary": 0},
        {"boundary": 1},
        {"merges": None},
    ],
)
def test_a_damaged_spec_is_refused(change):
    spec = {"kind": "char", "boundary": None, "tokens": ["a", "b"], "counts": [1, 2], "merges": []}
    assert Tokenizer.from_spec(spec).encode("ba") == [1, 0]
    with pytest.raises(CharlmError, match="damaged"):
        Tokenizer.from_spec(spec | change)


@pytest.mark.parametrize("kind", ["char", "bpe", "gpt2"])
def test_items_of_several_lines(kind):
    verses = [f"the {n} cats\n  sat on\nthe mat" for n in range(20)]
    dataset = prepare(Corpus("t", "items", "\n".join(verse.replace("\n", BREAK) for verse in verses)), kind)
    tokenizer = stored(dataset.tokenizer)
    first, *_ = written = tokenizer.decode(dataset.splits["train"].ids[1:]).split("\n\n")[:-1]
    assert len(written) == 16 and set(written) < set(dataset.corpus.items) == set(verses)
    ids = tokenizer.encode(first)
    assert dataset.splits["train"].ids[: len(ids) + 2].tolist() == [0, *ids, 0]
    assert (tokenizer.pad, tokenizer.separator, tokenizer.labels[0]) == (0, "\n\n", ".")
    assert (dataset.seen_in(first), dataset.seen_in(first.partition("\n")[0])) == ("train", None)


def test_a_hindi_word_becomes_one_token_except_in_runs_from_before():
    corpus = Corpus("t", "text", " दुनिया मिठाई" * 50)
    assert len(stored(prepare(corpus, "bpe").tokenizer).encode(" दुनिया")) == 1
    spec = prepare(corpus, "bpe", marks=False).tokenizer.spec()
    del spec["marks"]
    old = Tokenizer.from_spec(spec)
    assert (old.marks, len(old.encode(" दुनिया"))) == (False, 6)
