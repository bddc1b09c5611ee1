import numpy as np
import pytest

import charlm
from charlm.data import bpe
from charlm.errors import CharlmError
from charlm.runs import worker
from tests.pages.driving import arrive, component, control, figure, open_page, texts, view
from viz.export import array
from viz.ui import corpus

DOGS = ["=1+1", "Zoë", "<i>x</i>", "NA", "007", "St. John", "Rex", "Bello", "Luna", "Max", "Rex"]


@pytest.fixture(autouse=True)
def offline_and_freshly_started(monkeypatch):
    def offline(*_):
        raise CharlmError("Could not download it.")

    monkeypatch.setattr("charlm.data.sources.fetch", offline)
    monkeypatch.setattr(bpe, "fetch", offline)
    monkeypatch.setattr(corpus, "_held", {})


def chosen(app):
    return control(app, "data").value


def paste(text):
    app = open_page("data")
    app.text_area(key="pasted").set_value(text)
    return app.button(key="use-pasted").click().run()


def test_it_opens_on_the_names():
    app = open_page("data")
    assert "Items29,910Duplicates0" in texts(app, "stats")[0]
    characters, lengths = figure(app, "contents")["data"]
    assert array(lengths["y"]).sum() == 29_910
    assert array(characters["y"]).sum() == array(lengths["x"]) @ array(lengths["y"])


def test_pasted_text_survives_a_reload_and_stays_off_the_disk(tmp_path):
    key = chosen(paste("\n".join(DOGS)))
    reloaded = open_page("data", data=key)
    assert "Items11Duplicates1" in texts(reloaded, "stats")[0]
    assert texts(reloaded, "text") == ["\n".join(DOGS)]
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"Bello" in path.read_bytes()]


def test_an_unclear_table_waits_for_its_column():
    app = paste("owner\tdog\n" + "".join(f"Ann\t{dog}\n" for dog in DOGS))
    assert "set Column to one of 'owner', 'dog'" in texts(app, "message")[0]
    assert app.button(key="train").disabled
    app.selectbox(key="read-column").set_value("owner").run()
    assert "too short" in texts(app, "message")[0]
    app.selectbox(key="read-column").set_value("dog").run()
    assert texts(app, "text") == ["\n".join(DOGS)]
    assert control(app, "data").options[-1] == "pasted text: dog"


def test_the_corpus_of_a_stored_run_is_offered_after_a_restart(tmp_path):
    (tmp_path / "dogs.txt").write_text("\n".join(DOGS), encoding="utf-8")
    run = charlm.train("bigram", data=tmp_path / "dogs.txt", steps=2)
    (tmp_path / "dogs.txt").unlink()
    for key in (corpus.data_key(run.data), run.data.hash):
        assert texts(open_page("data", data=key), "text") == ["\n".join(DOGS)]


def test_a_failed_download_gives_a_note_and_the_names():
    app = open_page("data", data="shakespeare")
    assert texts(app, "note") == ["Could not download it. Showing names instead."]
    assert chosen(app) == "names"


def test_windows_and_batches():
    words = figure(open_page("data", tab="examples", block_size=3, B=2), "examples")["data"][1]["text"]
    assert "".join(words) == "...→e..e→m"
    titles = figure(open_page("data", tab="examples", cut="batch", column=2), "examples")["layout"]["annotations"]
    assert "<b>.em</b>" in titles[0]["text"]
    assert "<b>m</b>" in titles[1]["text"]


def test_the_learned_bigram_arrives_at_the_counted_one():
    counted, learned = (array(table["z"]) for table in figure(open_page("data", tab="bigram"), "bigram")["data"])
    np.testing.assert_allclose([counted.sum(1), learned.sum(1)], 1, atol=1e-4)
    assert np.abs(counted - learned).mean() < 0.005
    assert len(figure(open_page("data", tab="bigram", data="sort", tokenizer="bpe"), "bigram")["data"]) == 1


def test_without_a_network_two_tokenizers_still_show():
    app = open_page("data", tab="tokens", text="emma!")
    assert component(app, "tokens-char")["captions"] == ["5", "13", "13", "1", "?"]
    learned = component(app, "tokens-bpe")["pieces"]
    assert "".join(learned) == "emma!"
    assert len(learned) < 5
    assert "GPT-2" in texts(app, "message")[0]


@pytest.mark.parametrize(("tab", "preset"), [("examples", None), ("bigram", "bigram")])
def test_training_takes_the_chosen_tokenizer_along(tab, preset):
    with worker.serving():
        app = open_page("data", tab=tab, tokenizer="bpe").button(key="train").click().run()
    assert (view(app).page, view(app).params.get("preset"), view(app).params["tokenizer"]) == ("train", preset, "bpe")


def test_a_refused_file_is_gone_when_the_user_comes_back():
    app = paste("")
    assert texts(app, "message")
    assert not texts(arrive(app, "/data"), "message") and figure(app, "contents")
