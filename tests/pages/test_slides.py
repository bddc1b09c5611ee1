"""What a slide shows: the talk of charlm 0.2.0, the latest run, and an untrained model."""

import json
from pathlib import Path

import pytest

from charlm.runs import worker
from charlm.talks import store
from tests.pages.driving import figure, open_page, texts, view

OLD = (Path(__file__).parents[1] / "talks" / "formats" / "1" / "talk.json").read_bytes()
OLD_BUILT_IN = json.loads(OLD)["slides"][:13]


@pytest.fixture(scope="module", autouse=True)
def own_worker():
    with worker.serving():
        yield


@pytest.fixture(autouse=True)
def old_talk(workspace):
    (workspace / "talks").mkdir(parents=True)
    (workspace / "talks" / "old.json").write_bytes(OLD)


def slide(number):
    return open_page("talk", talk="old", slide=number)


def test_each_slide_of_the_released_talk_opens_on_its_view_with_its_controls():
    for number, old in enumerate(OLD_BUILT_IN, start=1):
        app = slide(number)
        kept = {key: value for key, value in old["params"].items() if value != "gpt"}  # which has another name now
        assert view(app).page == old["page"] and kept.items() <= view(app).params.items()
        assert not view(app).unchecked & set(kept)  # the page read every parameter
        assert set(old["controls"]) <= set(view(app).controls) and view(app).shown == set(old["controls"])
        assert texts(app, "note") + texts(app, "message") == []


def test_latest_is_a_run_of_the_model_and_data_that_the_talk_trained_or_else_the_example(tiny):
    tiny("wavenet", "reverse"), tiny("mlp")
    assert "names-wavenet (example)" in texts(slide(6), "text")
    assert "names-transformer (example)" in texts(slide(13), "text")
    wavenet, transformer, _ = tiny("wavenet"), tiny("gpt", n_layer=1), tiny("bigram")
    assert wavenet.name in texts(slide(6), "text")
    assert transformer.name in texts(slide(13), "text")


def test_a_new_slide_follows_runs_like_the_one_on_screen(tiny):
    app = open_page("sample", run="names-bigram", step=0)
    app.button(key="add-to-talk").click().run()
    app.checkbox[0].check()
    app.button(key="add-to-talk").click()  # without a browser, the dialog is only there while this is down
    next(button for button in app.button if button.label == "Add").click().run()
    bigram, _ = tiny("bigram"), tiny("mlp")
    assert bigram.name in texts(slide(len(store.load("old").slides)), "text")


def test_a_slide_that_trains_opens_untrained(tiny):
    tiny("wavenet")
    app = slide(4)
    assert "untrained" in texts(app, "stats")[0] and not figure(app, "loss")["data"]
    assert [label["text"] for label in figure(app, "loss")["layout"]["annotations"]] == [
        "blind guess 3.296",
        "guess from the last token 2.454",
    ]
