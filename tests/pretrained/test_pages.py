import numpy as np
import pytest
import torch

import charlm
from charlm.analysis import heads, normalization
from charlm.pretrained import memory
from charlm.runs import pulled
from tests.language_models import save_tiny
from tests.pages.driving import component, figure, open_page, texts, view
from tests.waiting import until
from viz.export import array

TEXT = "The cat sat on the floor"
VIEWS = [
    ("attention", {"view": "overview", "sort": "induction", "hide_sink": "true"}, "overview"),
    ("attention", {"tab": "one", "chat": "true"}, "stages"),
    ("attention", {"tab": "what-if", "silence": "0.1", "scaling": "false"}, "what-if"),
    ("attention", {"tab": "what-if", "view": "lens"}, "lens"),
    ("softmax", {"tab": "run"}, "layer"),
    ("normalization", {"source": "run"}, "matrix"),
    ("embeddings", {"words": "king queen cat"}, "words"),
    ("embeddings", {"tab": "similarity"}, "similarity"),
    ("shapes", {}, "layers"),
    ("sample", {"tab": "score"}, "loss"),
    ("sample", {"tab": "steps"}, "temperature"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("models") / "llama", "llama")


@pytest.fixture
def run(folder):
    return charlm.pull(folder)


def test_it_stands_on_every_page_that_needs_no_training(run):
    for page, params, chart in VIEWS:
        app = open_page(page, run="llama", text=TEXT, **params)
        assert not texts(app, "message") and figure(app, chart)["data"], (page, params)
        assert view(app).params["run"] == run.id
    assert "llama (pretrained) is not trained by charlm" in "".join(texts(open_page("health", run="llama"), "note"))


def test_arcs_open_on_one_row_of_wei_with_or_without_the_sink(run):
    wei = run.trace(TEXT)["blocks.1.attn.wei"][0, 2, 4]
    for hidden, expected in (("false", wei), ("true", torch.cat((wei[:1] * 0, wei[1:] / wei[1:].sum())))):
        app = open_page("attention", run=run.id, text=TEXT, layer=1, head=2, query=4, hide_sink=hidden)
        [table] = figure(app, "arcs")["layout"]["meta"]["tables"]
        np.testing.assert_allclose(array(table["value"]), expected, atol=1e-6)


def test_which_head_matters_follows_a_typed_word(run):
    app = open_page("attention", run=run.id, text=TEXT, tab="what-if", view="heads", word="king")
    [king] = run.encode(" king")
    before = run.trace(TEXT)["logits"][0, -1].softmax(-1)[king]
    change = heads.silenced(run.shared_model(), run.window(TEXT))[..., king] - before
    np.testing.assert_allclose(array(figure(app, "which-head")["data"][0]["z"]), 100 * change.T, atol=1e-3)


def test_a_chat_template_is_shown_as_tokens_and_a_small_model_stands_beside(run):
    app = open_page("sample", run=run.id, prompt="The cat", max_tokens=3)
    assert component(app, "tokens-template")["pieces"] == ["<|end|>", "The", " cat", "<|end|>"]
    app = open_page("sample", run=run.id, tab="pair", prompt="The cat", max_tokens=5, chat="false")
    [shown] = texts(app, "samples")
    for each in (run, charlm.open_run("shakespeare-transformer")):
        assert each.sample(1, "The cat", 5, seed=0)[0] in shown


@pytest.mark.parametrize("kind, own", [("llama", "RMSNorm"), ("gpt2", "LayerNorm")])
def test_a_norm_layer_is_shown_as_it_computes(tmp_path, kind, own):
    run = charlm.pull(save_tiny(tmp_path / kind, kind))
    model, name = run.shared_model(), run.roles.norms[2]
    with torch.no_grad():
        for parameter in model.get_submodule(name).parameters():
            parameter.copy_(torch.linspace(-1, 2, 16))
    normed = normalization.on_text(model, name, run.window(TEXT))
    assert set(normed.xhat) == {"LayerNorm", "RMSNorm"}
    torch.testing.assert_close(normed.out[own], run.trace(TEXT)[name][0], atol=1e-5, rtol=1e-4)


def test_the_list_pulls_only_at_a_click_and_a_missing_model_says_so(folder, tmp_path):
    app = open_page("attention")
    app.session_state["pretrained"] = True
    labels = [button.label for button in app.run().button]
    assert {"Download 548 MB", "Download 353 MB", "Download 269 MB"} <= set(labels) and not pulled.listed()
    app.text_input(key="origin").set_value(str(own := save_tiny(tmp_path / "own")))
    app.session_state["pretrained"] = True
    next(button for button in app.button if button.label == "Get it").click().run()
    until(lambda: view(app.run()).params["run"] in [model.id for model in pulled.listed()])
    assert figure(app, "arcs")
    (own / "model.safetensors").unlink()
    memory.release_idle(0)
    assert "has changed or is gone" in texts(app.run(), "message")[0]
