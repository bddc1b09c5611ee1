import hashlib
import io
import zipfile
from dataclasses import replace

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


def test_a_zip_is_checked_by_its_members_in_the_order_of_their_names(server):
    for address, last in {"/good": b"2", "/bad": b"3"}.items():
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for name, data in {"top/takes/b.wav": last, "top/README": b"more", "top/takes/a.wav": b"1"}.items():
                archive.writestr(name, data)
        server.files[address] = content.getvalue()
    server.files["/page"] = b"<html>"
    wanted = Download("takes.zip", "", hashlib.sha256(b"12").hexdigest(), members="takes/*.wav")
    for address in ("/bad", "/page"):
        with pytest.raises(CharlmError, match="wrong hash"):
            fetch(replace(wanted, url=server.url + address))
    assert fetch(replace(wanted, url=f"{server.url}/good"))[0].read_bytes() == server.files["/good"]
