import base64
import io
import re

import numpy as np
import pytest
import soundfile
from starlette.requests import Request

from charlm.data.audio.corpus import Clip, Sounds, wav
from charlm.data.reading import File
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.experiments import comparison, sweeps
from pages.train import said
from tests.pages.driving import control, figure, open_page, texts, view
from viz.export import array
from viz.ui import corpus, routes, runs


def heard(html):
    return [soundfile.read(io.BytesIO(base64.b64decode(each)))[0] for each in re.findall('wav;base64,([^"]*)', html)]


def sounds(app, key):
    return heard("".join(sound["html"] for sound in figure(app, key)["layout"]["meta"]["sounds"]))


def test_listen_says_the_number_and_credits_the_recordings_that_are_not_here():
    app = open_page("sound", text="7-7 x")
    assert figure(app, "listen")["layout"]["xaxis"]["ticktext"] == ["7", "7"]
    assert texts(app, "note")[0].startswith("Left out 'x'")
    assert "Zohar Jackson" in texts(app, "credit")[0]
    assert app.button(key="recordings")
    [both], length = sounds(app, "listen"), runs.example_run("digits").mu_law.words["jackson", "7"]
    assert len(both) == 2 * length + 8000 // 6
    assert not np.allclose(both[100 : length - 100], both[100 - length : -100], atol=0.01)


def test_the_notes_example_plays_the_pitch_that_is_typed_beside_the_corpus():
    for samples in sounds(open_page("sound", run="notes", text="a4"), "listen"):
        correlations = [samples[:-lag] @ samples[lag:] for lag in range(12, 33)]
        assert 12 + np.argmax(correlations) == round(8000 / 440)


def test_a_moment_shows_its_receptive_field_and_a_flat_guess_at_step_0():
    whole, read, drawn, bars, _ = figure(open_page("sound", tab="samples", at=1000, step=0), "moment")["data"]
    reach = runs.example_run("digits").settings.family.reach(False)
    assert [*array(read["y"]), *array(drawn["y"])] == list(array(whole["y"])[1000 - reach : 1001])
    assert array(bars["y"]) == pytest.approx(np.full(256, 1 / 256), rel=0.5)


def test_mu_law_plays_the_original_and_two_roundings_of_it():
    original, *rounded = sounds(open_page("sound", tab="mulaw", levels=8), "levels")
    assert len(np.unique(original)) > 1000
    assert all(3 < len(np.unique(samples[40:-40])) <= 8 for samples in rounded)


def test_train_offers_what_fits_the_data_and_plays_each_stage(tiny):
    assert "wavenet-audio" not in control(open_page("train"), "preset").options
    run = tiny("wavenet-audio", "notes", steps=1, n_layer=1)
    app = open_page("train", data="notes", run=run.id, levels=16)
    assert control(app, "preset").options == ["wavenet-audio"]
    assert f"bits per sample{run.val_loss / np.log(2):.2f}" in texts(app, "stats")[0]
    [listing] = (each.proto.body for each in app.get("html") if 'class="written' in each.proto.body)
    assert len(heard(listing)) == len(run.snapshots) == 2
    control(app, "data").select("names").run()
    assert control(app, "preset").value == "wavenet"
    assert "levels" not in view(app).params


def test_train_opens_on_the_example_that_fits_the_data(monkeypatch):
    monkeypatch.setattr(said, "generate", lambda *_: False)
    monkeypatch.setattr(corpus, "_held", {})
    ten_words = Sounds.of("ten", [Clip(np.sin(np.arange(900) / n), (f"w{n}",)) for n in range(1, 11)])
    corpus._held[corpus.data_key(ten_words)] = ten_words, None
    app = open_page("train", data="notes")
    assert control(app, "run").value == "notes"
    control(app, "data").select(corpus.data_key(ten_words)).run()
    assert control(app, "run").value == "digits-local"


@pytest.mark.parametrize(("page", "shown"), [("flow", True), ("health", True), ("sample", False), ("attention", False)])
def test_only_some_pages_take_a_model_of_sound(page, shown):
    app = open_page(page, run="notes")
    assert (control(app, "run").value == "notes") == shown
    assert shown or "is not a model of text" in texts(app, "note")[0]


@pytest.mark.parametrize(
    ("params", "field"), [({"run": "notes"}, 143), ({"run": "digits-context", "layers": 8, "stacks": 4}, 1036)]
)
def test_the_measured_receptive_field_is_the_one_that_is_drawn(params, field):
    drawn = figure(open_page("shapes", tab="convolution", **params), "field")["data"]
    [gradient] = (array(trace["y"]) for trace in drawn if trace.get("name") == "gradient")
    assert list(gradient > 0) == [False] * (field // 8) + [True] * field
    assert any(f"{field:,} samples, or {field / 8:.0f} ms" in str(trace.get("text")) for trace in drawn)


def test_losses_in_different_levels_are_not_ranked(tiny):
    few = tiny("wavenet-audio", "notes", steps=1, n_layer=1, levels=4)
    groups = comparison.groups([runs.example_run("notes"), few])
    assert [group.name for group in groups] == ["notes in 256 levels", "notes in 4 levels"]
    with pytest.raises(CharlmError, match="levels cannot be swept"):
        sweeps.sweep("wavenet-audio", load_corpus("notes"), {"levels": [4, 8]})


def test_an_uploaded_folder_becomes_a_labelled_corpus(monkeypatch):
    monkeypatch.setattr(corpus, "_held", {})
    files = [File(f"pets/{word}/1.wav", wav(np.sin(np.arange(9000) / len(word)))) for word in ("<b>", "miaow")]
    app = open_page("data")
    view(app).passing["sound"] = corpus.OwnFile(tuple(files), folder="pets")
    assert "Clips2Length2.2 sWords2" in texts(app.run(), "stats")[0]
    assert "“&lt;b&gt;”, take 1 of 1" in figure(app, "clips")["layout"]["annotations"][0]["text"]


def test_a_stage_is_served_whole_or_in_the_range_that_is_asked_for():
    def get(step, *headers):
        return routes.said(Request({"type": "http", "path_params": {"run": "notes", "step": step}, "headers": headers}))

    whole, part = get(0), get(0, (b"range", b"bytes=0-3"))
    assert len(soundfile.read(io.BytesIO(whole.body))[0]) == 5 * 3200 + 4 * (8000 // 6)
    assert (part.status_code, part.body, part.headers["content-range"]) == (
        206,
        b"RIFF",
        f"bytes 0-3/{len(whole.body)}",
    )
    assert get(1).status_code == 404
