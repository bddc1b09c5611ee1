import html
import re

import numpy as np
import pytest

import charlm
from tests.language_models import save_tiny
from tests.pages.driving import figure, open_page, texts
from viz.export import array
from viz.ui.runs import example_run


def series(picture, name):
    return [trace for trace in picture["data"] if trace.get("name") == name]


def words(picture, name=None):
    """A series' words as a reader sees them, top to bottom and left to right."""
    traces = series(picture, name) if name else [trace for trace in picture["data"] if trace.get("mode") == "text"]
    placed = sorted(entry for t in traces for entry in zip(array(t["y"]), array(t["x"]), t["text"], strict=True))
    return [html.unescape(re.sub("<[^>]*>", "", text)) for _, _, text in placed]


def test_it_opens_on_the_lectures_wavenet_with_its_mlp_one_click_away():
    app = open_page("shapes")
    picture = figure(app, "layers")
    assert words(picture, "output shape")[1:4] == ["(5, 8, 10)", "(5, 4, 20)", "(5, 4, 68)"]
    assert len(words(picture, "layer")) == 1 + 14
    assert words(picture, "product")[0] == "(5,4,20) @ (20,68)"
    assert words(picture)[0] == "lecture-wavenet-small, untrained: 22,397 parameters"
    app.button(key="show-me").click().run()
    assert words(figure(app, "layers"), "output shape")[1:] == ["(5, 8, 10)", "(5, 80)", *["(5, 200)"] * 3, "(5, 27)"]


def test_another_group_size_takes_a_block_size_that_fits():
    picture = figure(open_page("shapes", group_size=3, batch=2, layer="linear1"), "layers")
    assert words(picture, "product") == ["(2, 3, 30) @ (30, 68) = (2, 3, 68)"]


@pytest.mark.parametrize("name", ["names-bigram", "deep-tanh", "names-gated", "shakespeare-transformer"])
def test_the_selected_runs_layers_add_up_to_its_parameters(name):
    counts = words(figure(open_page("shapes", run=name), "layers"), "parameters")
    assert sum(int(count.replace(",", "")) for count in counts) == example_run(name).record.parameters


def test_the_tree_holds_the_runs_own_tensors():
    picture = figure(open_page("shapes", tab="tree", text="emma", node="1.3", step=0), "tree")
    values = example_run("names-wavenet").trace("emma", 0)
    assert (words(picture, "token"), words(picture, "covered")) == (list("....emma"), ["ma"])
    np.testing.assert_allclose(array(series(picture, "activations")[0]["z"]).ravel(), values["tanh1"][0, 3])
    np.testing.assert_allclose(array(series(picture, "probability")[0]["y"]), values["logits"][0, 0].softmax(-1))
    tiles = array(series(picture, "tanh2")[0]["z"])
    np.testing.assert_allclose(tiles[:, tiles.shape[1] // 2 + 1 :].ravel(), values["tanh2"][0, 1])


@pytest.mark.parametrize("tokenizer", ["char", "bpe"])
def test_running_text_appears_as_typed(tiny, tmp_path, tokenizer):
    file = tmp_path / "prose.txt"
    file.write_text("Some prose, with <b> 11\n$x$ in it, that goes on for a while and a while longer. " * 200)
    run = tiny("wavenet", str(file), kind="text", tokenizer=tokenizer, n_hidden=9, block_size=16, steps=1)
    tree = figure(open_page("shapes", tab="tree", run=run.id, text="<b> 11\n$x$", node="4.0"), "tree")
    assert words(tree, "covered")[0].endswith("11↵$x$")
    slid = figure(open_page("shapes", tab="convolution", run=run.id, text="<b> 11\n$x$"), "position")
    assert "".join(words(slid, "token")).endswith("<b>␣11↵$x$")


def test_an_mlp_is_a_tree_of_one_level_and_the_bug_is_not_slid(tiny):
    assert words(figure(open_page("shapes", tab="tree", run="deep-tanh"), "tree"), "covered") == ["ell"]
    app = open_page("shapes", tab="convolution", run=tiny("lecture-wavenet-bug").id)
    assert "BatchNorm bug" in texts(app, "note")[0]
    assert words(figure(app, "position"), "window by window")[0].startswith(f"{12 * 7} nodes")


def test_flatten_shows_each_number_in_its_new_row_and_the_two_lecture_models():
    picture = figure(open_page("shapes", tab="flatten", n=4, C=2), "n")
    assert words(picture, "shape") == ["(B, 8, 2)", "(B, 2, 8)"]
    assert words(picture, "after") == [str(i) for i in range(16)]
    picture = figure(open_page("shapes", tab="flatten", view="flat"), "width")
    assert words(picture, "model") == ["Flat MLP: 22,097 parameters", "Tree: 22,397 parameters"]


@pytest.mark.parametrize("sliders", [{}, {"text": "al"}, {"layers": 4}, {"layers": 3, "stacks": 2, "kernel": 3}])
def test_the_drawn_receptive_field_is_the_inputs_with_a_gradient(sliders):
    picture = figure(open_page("shapes", tab="convolution", view="gated", **sliders), "field")
    lit, unlit = (series(picture, name)[0] for name in ("feeds the output", "outside"))
    bottom = array(lit["y"]).max()
    inputs = sorted((x, t is lit) for t in (lit, unlit) for x in array(t["x"])[array(t["y"]) == bottom])
    assert [drawn for _, drawn in inputs] == (array(series(picture, "gradient")[0]["y"]) > 0).tolist()


@pytest.mark.parametrize(
    ("model", "others"),
    [("gpt", ["pos", "embedding", "k, v", "q, v", "q, k"]), ("gru", ["update", "reset"]), ("wavenet", [])],
)
def test_parallel_layers_are_marked(model, others):
    assert words(figure(open_page("shapes", model=model), "layers"), "parallel") == [f"parallel to {x}" for x in others]


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("gpt2", []),
        ("llama", ["parallel", "parallel"]),  # the three projections of attention, and the MLP's gate and up
        ("gpt_neox", ["parallel"]),  # the norms of attention and of the MLP
    ],
)
def test_a_strangers_layers_that_read_one_input_are_parallel(tmp_path, kind, said):
    run = charlm.pull(save_tiny(tmp_path / kind, kind))
    marks = words(figure(open_page("shapes", run=run.id), "layers"), "parallel")
    assert [mark for mark in marks if "," not in mark] == said  # besides q, k and v
