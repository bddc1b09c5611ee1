import subprocess
import sys

import pytest

from charlm.data.bigram import counted_bigram_loss
from charlm.data.dataset import describe, prepare
from charlm.data.sources import SOURCES, load_corpus
from charlm.errors import CharlmError


def lecture(name):
    if not SOURCES[name].available:
        pytest.skip(f"{name} has not been downloaded")
    return prepare(load_corpus(name))


def test_names():
    items = load_corpus("names").items
    assert len(items) == len(set(items)) == 29_910
    assert set("".join(items)) == set("abcdefghijklmnopqrstuvwxyz")


@pytest.mark.parametrize(("name", "answer", "count"), [("reverse", reversed, 20_129), ("sort", sorted, 15_034)])
def test_tasks_are_right_and_the_same_on_every_python(name, answer, count):
    pairs = [item.split(">") for item in load_corpus(name).items]
    assert len(pairs) == count
    assert all(len(left) == 5 and right == "".join(answer(left)) for left, right in pairs)


def test_python_docs_repeat_no_paragraph():
    paragraphs = load_corpus("python-docs").text.split("\n\n")
    assert len(paragraphs) == len(set(paragraphs)) > 500


def test_makemore_names_match_the_lecture(users_downloads):
    dataset = lecture("makemore-names")
    facts = describe(dataset)
    assert facts["splits"] == {"train": 182_625, "val": 22_655, "test": 22_866}
    assert (facts["items"], facts["vocab_size"], facts["val_in_train"]) == (32_033, 27, 424)
    assert dataset.train_text.startswith("yuheng\n")
    assert counted_bigram_loss(dataset, "train") == pytest.approx(2.454, abs=0.001)


def test_shakespeare_matches_the_lecture(users_downloads):
    dataset = lecture("shakespeare")
    assert describe(dataset)["splits"] == {"train": 1_003_854, "val": 111_540, "test": 0}
    assert dataset.tokenizer.encode("sup bro") == [57, 59, 54, 1, 40, 56, 53]
    assert counted_bigram_loss(dataset, "train") == pytest.approx(2.452, abs=0.001)
    assert counted_bigram_loss(dataset) == pytest.approx(2.484, abs=0.003)


def test_a_file_with_a_built_in_name_is_the_users_own(tmp_path):
    path = tmp_path / "makemore-names"
    path.write_text("\n".join("abcdefghijkl"))
    corpus = load_corpus(path)
    assert (corpus.name, corpus.source, corpus.split_rule) == ("makemore-names", None, "grouped")


def test_what_cannot_be_opened(tmp_path):
    with pytest.raises(CharlmError, match=r"neither a file nor.*python-docs"):
        load_corpus("nmaes")
    with pytest.raises(CharlmError, match="folder"):
        load_corpus(tmp_path)
    with pytest.raises(CharlmError, match="built in"):
        load_corpus("names", kind="text")


def test_listing_the_sources_loads_nothing_heavy():
    heavy = {"numpy", "pooch", "chardet", "tiktoken", "torch"}
    code = f"import sys, charlm.data.sources, charlm.data.store; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
