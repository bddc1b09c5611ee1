"""What an audience types never blanks a picture."""

import pytest

from tests.pages.driving import control, figure, open_page, texts, view

NAMES = {"run": "names-transformer"}
BOXES = [
    ("attention", NAMES, "text", "heads"),
    ("shapes", {"tab": "tree"}, "text", "tree"),
    ("shapes", {"tab": "convolution"}, "text", "position"),
    ("shapes", {"tab": "convolution", "view": "gated"}, "text", "field"),
    ("sample", NAMES | {"tab": "score"}, "text", "loss"),
    ("sample", NAMES | {"tab": "steps"}, "prompt", "temperature"),
    ("data", {"tab": "examples"}, "start", "examples"),
]


@pytest.mark.parametrize(("name", "params", "key", "chart"), BOXES)
def test_a_text_is_read_as_nearly_as_the_model_can(name, params, key, chart):
    typed, plain = (open_page(name, **params, **{key: text}) for text in ("Zoë 2", "zoe"))
    assert figure(typed, chart) == figure(plain, chart)
    assert control(typed, key).value == view(typed).params[key] == "Zoë 2"
    assert any("'Z', 'ë' as 'z', 'e'" in note and "'2'" in note for note in texts(typed, "note"))


@pytest.mark.parametrize("text", ["", "123"])
def test_with_nothing_left_the_example_is_shown(text):
    app = open_page("attention", **NAMES, text=text)
    assert figure(app, "heads") == figure(open_page("attention", **NAMES), "heads")
    assert "isabella" in texts(app, "note")[0]


def test_a_text_that_the_new_run_cannot_read_gives_way_to_its_example():
    app = open_page("attention", run="shakespeare-transformer", text="Hi, Sam")
    control(app, "run").set_value("names-transformer").run()
    assert control(app, "text").value == "isabella" and "text" not in view(app).params
    control(app, "text").set_value("Sam").run()
    control(app, "run").set_value("shakespeare-transformer").run()
    assert control(app, "text").value == "Sam"


def test_each_line_of_a_list_is_fitted_on_its_own():
    typed, plain = (open_page("sample", **NAMES, tab="score", text=text) for text in ("Ann\nBo", "ann\nbo"))
    assert figure(typed, "loss") == figure(plain, "loss")


def test_two_runs_share_what_both_can_read():
    app = open_page("sample", tab="pair", run="shakespeare-transformer", other="names-bigram", prompt="Jo!", n=1)
    assert [job.prompt for job in app.session_state["samples"]] == ["jo", "jo"]
