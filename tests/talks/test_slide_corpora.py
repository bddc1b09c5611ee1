"""A corpus is kept for as long as a slide shows it."""

import pytest

from charlm.data import store as corpora
from charlm.data.corpus import Corpus
from charlm.errors import CharlmError
from charlm.runs import store as runs
from charlm.talks import store
from charlm.talks.slides import Slide

PETS = Corpus("pets.csv", "items", "\n".join(f"pet{i}" for i in range(40)), column="name")
KEY = PETS.hash[:12]


def slide(id, data=KEY):
    return Slide(id=id, title=id, page="data", params={"data": data})


def test_it_stays_until_its_last_slide_goes_and_comes_back_with_an_undo(tiny):
    store.add_slide(store.FIRST, slide("a"), corpus=PETS)
    store.add_slide(store.FIRST, slide("b", PETS.hash))
    runs.delete(tiny("bigram"))
    store.remove_slide(store.FIRST, "a")
    assert store.slide_corpora() == {KEY: "pets.csv: name"} and store.open_corpus(KEY) == PETS
    removed = store.remove_slide(store.FIRST, "b")
    assert corpora.hashes() == []
    store.add_slide(store.FIRST, *removed)
    assert store.open_corpus(KEY) == PETS
    store.delete(store.FIRST)
    assert corpora.hashes() == []


def test_deleting_a_talk_leaves_the_corpus_of_a_run(tiny, tmp_path):
    (tmp_path / "pets.txt").write_text(PETS.text)
    run = tiny("bigram", tmp_path / "pets.txt")
    store.add_slide(store.FIRST, slide("a"))
    store.delete(store.FIRST)
    assert corpora.hashes() == [run.data.hash] == [PETS.hash]


def test_a_damaged_talk_keeps_its_corpus(workspace):
    store.add_slide(store.FIRST, slide("a"), corpus=PETS)
    file = workspace / "talks" / "mine.json"
    file.write_bytes(file.read_bytes()[:-5])
    runs.delete()
    assert corpora.hashes() == [PETS.hash]


def test_a_slide_that_is_refused_leaves_no_corpus():
    with pytest.raises(CharlmError, match="copy"):
        store.add_slide("built-in", slide("a"), corpus=PETS)
    assert corpora.hashes() == []
