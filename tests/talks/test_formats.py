"""`formats/1` was written by charlm 0.2.0: its built-in talk with five more slides, as stored and as saved."""

import json
from pathlib import Path

import pytest

import charlm
from charlm.data import store as corpora
from charlm.runs import store as runs
from charlm.talks import bundle, slides, store

OLD = Path(__file__).parent / "formats" / "1"


def opened():
    with (OLD / "talk.zip").open("rb") as file:
        return store.load(bundle.unpack(file, "talk.zip"))


def test_a_stored_talk_opens_whole_and_its_gpt_is_gpt_quick(workspace):
    (workspace / "talks").mkdir(parents=True)
    (workspace / "talks" / "old.json").write_bytes((OLD / "talk.json").read_bytes())
    expected = {slide["id"]: slide for slide in json.loads((OLD / "talk.json").read_bytes())["slides"]}
    for slide, key in {"train-gpt": "preset", "shapes-gpt": "model", "sweep-gpt": "from"}.items():
        expected[slide]["params"][key] = "gpt-quick"
    for slide in expected.values():
        if slide["page"] == "attention" and slide["params"]["tab"] == "all":
            slide["params"]["view"] = "grid"
    assert store.load("old").slides == [slides.Slide(**fields) for fields in expected.values()]

    store.add_slide("old", slides.Slide(title="new", page="train", params={"preset": "gpt"}))
    assert json.loads((workspace / "talks" / "old.json").read_bytes())["format"] == 2
    presets = [slide.params["preset"] for slide in store.load("old").slides if slide.page == "train"]
    assert presets == ["wavenet", "gpt-quick", "gpt"]


def test_a_saved_talk_opens_with_its_run_and_its_corpus():
    talk = opened()
    assert talk == slides.parse((OLD / "talk.json").read_bytes(), "talk.json")
    run = charlm.open_run("pets")
    corpora.forget(run.data.hash)
    opened()  # the run is here by now, and its corpus is not
    assert runs.list_runs() == [run] and run.evaluate()[0] == pytest.approx(run.val_loss)

    runs.delete(run)
    assert store.slide_corpora() == {talk.slides[-1].data: "pets.txt"}
    assert store.open_corpus(talk.slides[-1].data).items[-1] == "pet39"


def test_a_copy_of_a_built_in_slide_can_gain_controls():
    copy = opened().slides[3]
    assert not copy.labels and store.control_labels(copy)["n_embd"] == "n_embd"
