import json
import re
from types import SimpleNamespace

import pytest

import charlm
from charlm.errors import CharlmError
from charlm.runs import pulled
from charlm.runs.store import list_runs
from charlm.runs.worker import Worker, serving
from charlm.talks import offline, store
from charlm.talks.slides import Slide, Step, Talk
from tests.pages.driving import arrive, component, figure, open_page, texts, view
from viz.ui import speaker_notes

# Shapes, code, and terms that no built-in talk explains
NOTATION = re.compile(r"\(\d+, ?\d*[,)]|@|tanh\d|var\(|\bwei\b|-inf|PCA|cosine|logits?\b|uniform|per character")


@pytest.fixture
def talk_id():
    params = {"tab": "head-size", "T": "5"}
    slides = [Slide(id=name, title=f"<b>{name}", page="softmax", params=params, controls=["seed"]) for name in "abc"]
    return store.create(Talk(title="T", slides=slides))


def test_two_tabs_edit_one_talk_and_lose_nothing(talk_id):
    one, two = open_page("talk"), open_page("talk")
    one.text_input(key="title-a").set_value("from one").run()
    one.button(key="icon-arrow_upward-c").click().run()
    two.text_input(key="note-a").set_value("from two").run()
    assert two.text_input(key="title-a").value == "from one"
    two.button(key="icon-delete-b").click().run()
    expected = [("from one", "from two"), ("<b>c", "")]
    assert [(slide.title, slide.note) for slide in store.load(talk_id).slides] == expected
    next(button for button in two.button if button.label == "Undo delete").click().run()
    assert [slide.id for slide in store.load(talk_id).slides] == ["a", "c", "b"]


def test_a_slide_shows_only_its_controls_and_keeps_the_values_of_the_rest(talk_id):
    app = open_page("talk", talk=talk_id, slide=2)
    assert texts(app, "heading") == ["<b>b"]
    assert [control.key for control in (*app.slider, *app.number_input, *app.button)] == ["url-seed"]
    assert component(app, "chart-head_size")["options"]["slider"] is None
    assert figure(app, "head_size")["data"][0]["z"]["shape"] == "5, 5"


@pytest.mark.parametrize("link", [{"slide": 99}, {"slide": "x"}, {"slide": 1, "talk": "../gone"}])
def test_a_link_to_a_lost_slide_gives_the_ordinary_page(link):
    app = open_page("softmax", **link)
    assert "no longer here" in texts(app, "note")[0]
    assert texts(app, "heading")[0].startswith("Softmax")


def click(app, talk_id, slide, number):
    return arrive(app, f"/talk?talk={talk_id}&slide={slide}&click={number}")


def test_only_a_click_trains_and_a_click_back_shows_the_untrained_model_again(monkeypatch):
    monkeypatch.setattr(Worker, "submit", lambda _, run: charlm.resume(run))
    params = {"preset": "bigram", "steps": "5", "run": "latest", "device": "cpu"}
    live = Slide(title="live", page="train", params=params, steps=[Step(press="train", note="It learns")])
    talk_id = store.create(Talk(title="T", slides=[live, Slide(title="end", page="text")]))
    with serving():
        app = open_page("talk", talk=talk_id, slide=1, click=1)
        assert "untrained" in texts(click(app, talk_id, 1, 0), "stats")[0] and not list_runs()
        figures = texts(click(app, talk_id, 1, 1), "stats")[0]
        assert "5 / 5" in figures and "cpu" not in figures and texts(app, "heading") == ["liveIt learns"]
        assert "5 / 5" in texts(click(click(app, talk_id, 2, 0), talk_id, 1, 1), "stats")[0]
        assert "untrained" in texts(click(app, talk_id, 1, 0), "stats")[0] and len(list_runs()) == 1


def test_a_live_training_is_compared_only_with_a_model_that_the_talk_has_trained(tiny):
    def previous(*presets):
        slides = [Slide(title="T", page="train", params={"preset": p}, steps=[Step(press="train")]) for p in presets]
        slides[-1].params["run"] = last.id
        app = open_page("talk", talk=store.create(Talk(title="T", slides=slides)), slide=len(slides), click=1)
        return [trace["name"] for trace in figure(app, "loss")["data"] if trace["name"].startswith("previous")]

    first, last = tiny("bigram"), tiny("mlp")
    assert previous("mlp") == []
    assert previous("bigram", "mlp") == [f"previous: {first.name}, val loss {first.val_loss:.3f}"]


def test_the_speakers_notes_are_only_in_their_own_window(talk_id):
    store.edit_slide(talk_id, "a", speaker_notes="<i>secret")
    for app in open_page("talk"), open_page("talk", talk=talk_id, slide=1):
        assert "secret" not in "".join(str(getattr(element, "proto", "")) for element in app.main)
    window = speaker_notes.window(SimpleNamespace(path_params={"talk": talk_id})).body.decode()
    assert "&lt;i&gt;secret" in window and "<h3>&lt;b&gt;b</h3>" in window


def test_a_talk_says_at_its_start_what_it_lacks_and_a_failed_download_is_a_sentence(monkeypatch):
    def pull(origin, *_):
        raise CharlmError(f"No connection, so {origin} is not here yet.")

    monkeypatch.setattr(pulled, "pull", pull)
    [said] = texts(open_page("talk", talk="next-word", slide=1), "message")
    assert all(name in said for name in ("GPT-2 (548 MB)", "SmolLM2-135M-Instruct", "shakespeare", "tokenizer"))
    app = open_page("talk", talk="next-word", slide=3)
    assert texts(app.button(key="fetch").click().run(), "message") == [
        "This slide has to download GPT-2 (548 MB).",
        "No connection, so openai-community/gpt2 is not here yet.",
    ]


def chart_labels(app):
    found = []
    for element in app.get("bidi_component"):
        json.loads(element.proto.bytes, object_hook=lambda each: found.append(each.get("text")) or each)
    return [label for each in found for label in (each if isinstance(each, list) else [each]) if isinstance(label, str)]


@pytest.mark.parametrize("talk_id", store.BUILT_IN)
def test_a_built_in_talk_has_notes_and_opens_in_an_empty_workspace_wherever_it_needs_no_download(talk_id):
    slides = store.load(talk_id).slides
    assert (
        12 <= len(slides) <= 18
        and all(slide.speaker_notes for slide in slides)
        and "?" in slides[0].title + slides[0].body
    )
    for number, slide in enumerate(slides, start=1):
        if slide.page == "text" or offline.lacking(slide):
            continue
        last = max(count for count, moment in enumerate(slide.moments) if moment.press != "train")
        app = open_page("talk", talk=talk_id, slide=number, click=last)
        shown = view(app)
        assert (shown.page, texts(app, "note") + texts(app, "message")) == (slide.page, []), slide.id
        assert set(slide.controls) <= set(slide.labels) & set(shown.controls), "run `python -m scripts.talk_labels`"
        assert not shown.unchecked & set(slide.moments[last].params), slide.id  # the page read every parameter
        assert not [label for label in chart_labels(app) if NOTATION.search(label)], slide.id


def test_each_live_training_of_the_built_in_talks_has_a_recording_with_its_settings():
    trainings = [slide for id in store.BUILT_IN for slide in store.load(id).slides if slide.page == "train"]
    for slide in (slide for slide in trainings if not offline.lacking(slide)):
        app = open_page("train", **slide.params, replay="true")
        assert "finished" in texts(app, "stats")[0], slide.id
        assert not any("similar" in note for note in texts(app, "note")), "run `python -m scripts.recordings`"
