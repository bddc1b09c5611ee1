from charlm.data.corpus import Corpus
from charlm.data.store import forget, keep, kept

CORPUS = Corpus("pets.csv", "items", "Zoë\n=1+1\n猫", None, "cp1252", "pet", ("A note.",))


def test_keep_and_forget(workspace):
    assert kept(CORPUS.hash) is None
    keep(CORPUS)
    assert kept(CORPUS.hash) == CORPUS
    forget(CORPUS.hash)
    forget(CORPUS.hash)
    assert list((workspace / "corpora").iterdir()) == []


def test_a_damaged_copy_is_missing_until_it_is_kept_again(workspace):
    keep(CORPUS)
    (path,) = (workspace / "corpora").iterdir()
    path.write_bytes(path.read_bytes().replace(b"1+1", b"1+2"))
    assert kept(CORPUS.hash) is None
    keep(CORPUS)
    assert kept(CORPUS.hash) == CORPUS


def test_only_a_hash_names_a_file(workspace):
    keep(CORPUS)
    (workspace / "talk.json").write_text("{}")
    forget("../talk")
    assert kept("../talk") is None
    assert (workspace / "talk.json").exists()


def test_the_hash_covers_what_decides_the_splits_and_nothing_else():
    own = Corpus("a", "items", "x\ny")
    assert own.hash == Corpus("b", "items", "x\ny", encoding="cp1252").hash
    assert own.hash != Corpus("a", "text", "x\ny").hash
    assert own.hash != Corpus("a", "items", "x\ny", "makemore-names").hash
