import numpy as np
import pytest

from charlm.runs import store
from tests.pages.driving import figure, open_page, texts, view
from viz.export import array


@pytest.mark.parametrize(
    ("params", "expected"),
    [({}, [0.1925, 0.1426, 0.2351, 0.1426, 0.2872]), ({"scale": 8}, [0.0326, 0.0030, 0.1615, 0.0030, 0.8000])],
)
def test_the_bars_are_the_lectures_example(params, expected):
    bars = figure(open_page("softmax", **params), "scale")["data"][1]
    np.testing.assert_allclose(array(bars["y"]), expected, atol=5e-5)


def test_the_second_example_is_one_click_away():
    app = open_page("softmax", logits="1 2")
    app.button(key="show-me").click().run()
    assert figure(app, "scale")["data"][1]["text"][-1] == "0.8000"


def test_edited_logits_go_to_the_url_and_the_chart():
    app = open_page("softmax")
    app.text_input(key="url-logits").set_value("[0, 0]").run()
    assert view(app).params["logits"] == "[0, 0]"
    assert array(figure(app, "scale")["data"][1]["y"]).tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("logits", "named"), [("1 <b>", '"<b>"'), ("1 nan", '"nan"'), ("", "not 0"), ("1 " * 17, "17")]
)
def test_bad_logits_are_named(logits, named):
    (message,) = texts(open_page("softmax", logits=logits), "message")
    assert named in message


def test_a_malformed_link_falls_back_with_notes():
    app = open_page("softmax", tab="head-size", T="many", head_size=17)
    assert [note.split()[2] for note in texts(app, "note")] == ["T=many", "head_size=17"]
    assert array(figure(app, "head_size")["data"][0]["z"]).shape == (8, 8)


def test_the_real_heatmaps_follow_from_the_models_own_q_and_k():
    app = open_page("softmax", tab="model", text="anna", step=0)
    drawn = {trace.get("name"): trace for trace in figure(app, "step")["data"]}
    for name, side in (("unscaled", "without"), ("scaled", "with")):
        values = store.open_run(name).trace("anna", step=0)
        q, k = (values[f"blocks.0.attn.{tap}"][0, 0].numpy() for tap in "qk")
        weights = np.tril(np.exp(q @ k.T / (np.sqrt(q.shape[1]) if name == "scaled" else 1), dtype=float))
        wei = array(drawn[f"wei {side} scaling"]["z"])
        assert np.isnan(wei[np.triu_indices(5, 1)]).all()
        np.testing.assert_allclose(np.nan_to_num(wei), weights / weights.sum(1, keepdims=True), atol=1e-5)
    assert figure(app, "step")["layout"]["xaxis"]["ticktext"] == list(".anna")


@pytest.mark.parametrize(("text", "said"), [("a" * 16, "last 16"), ("a7", "7"), ("", "empty")])
def test_a_text_that_the_models_cannot_take_whole_is_drawn_with_a_note(text, said):
    app = open_page("softmax", tab="model", text=text)
    assert said in texts(app, "note")[0]
    assert figure(app, "step")["data"]


def test_the_headings_give_the_values_at_the_slider():
    drawn = figure(open_page("softmax", tab="head-size", head_size=1), "head_size")
    gradients = [array(trace["y"])[0] for trace in drawn["data"] if trace.get("name", "").startswith("gradient")]
    heading = drawn["layout"]["shapes"][3]
    assert heading["xref"] == "x4 domain" and len(gradients) == 2
    assert all(f"{gradient:.2f}" in heading["label"]["text"] for gradient in gradients)
