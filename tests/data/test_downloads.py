import hashlib

import pytest

from charlm.data import bpe, downloads
from charlm.data.dataset import prepare
from charlm.data.downloads import Download, fetch
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError

CONTENT = b"emma\nolivia\n"


def names(server, address="/names"):
    return Download("names.txt", server.url + address, hashlib.sha256(CONTENT).hexdigest())


def test_a_file_is_fetched_once(server):
    server.files["/names"] = CONTENT
    assert not names(server).present
    assert fetch(names(server))[0].read_bytes() == fetch(names(server))[0].read_bytes() == CONTENT
    assert server.requests == ["/names"]


@pytest.mark.parametrize(("address", "cause"), [("/gone", "404"), ("/other", "hash"), ("/silent", "no connection")])
def test_a_failure_says_what_to_put_where_and_leaves_nothing(server, tmp_path, monkeypatch, address, cause):
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.2 if address == "/silent" else 30)
    server.files["/other"] = b"something else"
    with pytest.raises(CharlmError, match=cause) as error:
        fetch(names(server, address))
    assert f"as names.txt in {tmp_path / 'downloads'}" in str(error.value)
    assert list((tmp_path / "downloads").iterdir()) == []


def test_a_different_file_of_the_same_name_is_refused_and_kept(server):
    server.files["/names"] = CONTENT
    path = names(server).path
    path.parent.mkdir()
    path.write_bytes(b"my own names")
    with pytest.raises(CharlmError, match="not the expected file"):
        fetch(names(server))
    assert path.read_bytes() == b"my own names"


def test_offline_gpt2_names_both_files_while_bpe_works(server, monkeypatch):
    files = [Download(file.filename, f"{server.url}/gone", file.sha256) for file in bpe.GPT2_FILES]
    monkeypatch.setattr(bpe, "GPT2_FILES", files)
    with pytest.raises(CharlmError, match=r"as merges\.txt and .* as vocab\.json"):
        prepare(load_corpus("sort"), "gpt2")
    assert prepare(load_corpus("sort"), "bpe", 50).tokenizer.vocab_size == 50
