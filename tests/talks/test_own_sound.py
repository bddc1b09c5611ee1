import io
import zipfile

import numpy as np
import pytest

from charlm.data import store as corpora
from charlm.data.audio.corpus import wav
from charlm.runs import archive
from charlm.talks import bundle, store
from charlm.talks.slides import Slide, Talk
from tests.pages.driving import open_page


@pytest.mark.parametrize("ticked", [False, True])
def test_own_recordings_travel_only_when_ticked(tiny, tmp_path, monkeypatch, ticked):
    (tmp_path / "me.wav").write_bytes(wav(np.random.default_rng(0).uniform(-1, 1, 20_000)))
    run = tiny("wavenet-audio", tmp_path / "me.wav", steps=1, n_layer=1)
    archive.export_run(run, exported := io.BytesIO(), corpus=ticked)
    talk = bundle.pack(Talk(title="Me", slides=[Slide(title="", page="train", params={"run": run.id})]), ticked)
    assert ("corpus.json" in zipfile.ZipFile(exported).namelist()) == ticked

    for home, receive in {
        "a": lambda: archive.import_run(exported),
        "b": lambda: bundle.unpack(io.BytesIO(talk), ""),
    }.items():
        monkeypatch.setenv("CHARLM_HOME", str(tmp_path / home))
        receive()
        assert [corpora.kept(hash).seconds for hash in corpora.hashes()] == [2.5] * ticked


@pytest.mark.parametrize(("tab", "kept"), [("mulaw", False), ("samples", True)])
def test_a_slide_names_a_run_only_if_it_shows_it(tab, kept):
    app = open_page("sound", tab=tab, run="notes")
    app.button(key="add-to-talk").click().run()
    app.button(key="add-to-talk").click()  # without a browser, the dialog is only there while this is down
    next(button for button in app.button if button.label == "Add").click().run()
    assert ("run" in store.load(store.FIRST).slides[-1].params) == kept
