import pytest

from charlm.talks import store
from charlm.talks.slides import Slide, Talk
from tests.pages.driving import component, figure, open_page, texts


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


@pytest.mark.parametrize("number", range(1, len(store.load("built-in").slides) + 1))
def test_each_built_in_slide_opens_in_an_empty_workspace_with_the_controls_that_it_names(number):
    app = open_page("talk", talk="built-in", slide=number)
    slide, view = store.load("built-in").slides[number - 1], app.session_state["trail"].view
    assert view.page == slide.page
    assert texts(app, "note") + texts(app, "message") == []
    assert set(slide.controls) <= set(slide.labels) <= set(view.controls), "run `python -m scripts.talk_labels`"
    assert not view.unchecked & set(slide.params)  # the page read every parameter
