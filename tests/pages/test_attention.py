import numpy as np
import pytest

from tests.pages.driving import component, control, figure, open_page, texts
from viz.export import array
from viz.ui.runs import example_run

CHARTS = {"all": "heads", "one": "stages", "what-if": "what-if"}
WINDOW_MODEL = """
from torch import nn

class Window(nn.Module):
    def __init__(self, V):
        super().__init__()
        self.table, self.out = nn.Embedding(V, 8), nn.Linear(8, V)
        self.heads = nn.MultiheadAttention(8, 2, batch_first=True)

    def forward(self, idx):
        x = self.table(idx)
        return self.out(self.heads(x, x, x)[0].mean(1))

def build(vocab_size, block_size=8):
    return Window(vocab_size)
"""


def named(drawn, name):
    return next(trace for trace in drawn["data"] if trace.get("name") == name)


def words(drawn):
    labels = [shape["label"] for shape in drawn["layout"].get("shapes", []) if "label" in shape]
    return " ".join(note["text"] for note in drawn["layout"].get("annotations", []) + labels).replace("<br>", " ")


def test_the_picture_and_the_text_view_show_the_chosen_head_at_the_chosen_step():
    run = example_run("names-transformer")
    step = run.snapshots[-3]
    app = open_page("attention", run=run.id, text="anna", layer=1, head=2, step=step)
    wei = run.trace("anna", step)["blocks.1.attn.wei"][0, 2]
    np.testing.assert_allclose(np.nan_to_num(array(named(figure(app, "heads"), "wei")["z"])), wei, atol=1e-6)
    view = component(app, "tokens-text")
    assert view["pieces"] == list(".anna")
    np.testing.assert_allclose(view["weights"], wei, atol=1e-3)


def test_the_lectures_examples_are_one_click_away():
    app = open_page("attention", tab="one")
    app.button(key="show-me").click().run()
    assert named(figure(app, "stages"), "wei")["text"][1][:2] == ["0.1574", "0.8426"]
    app.toggle(key="url-mask").set_value(False).run()
    assert array(named(figure(app, "stages"), "wei")["z"]).min() > 0

    app = open_page("attention", tab="averaging")
    assert float(texts(app, "stats")[0].split("most")[1]) < 1e-5
    app.button(key="show-me").click().run()
    result = named(figure(app, "averaging"), "2. A triangle: wei @ x")
    np.testing.assert_allclose(array(result["z"]), [[2, 7], [4, 5.5], [4.6667, 5.3333]], atol=5e-5)


def test_silencing_the_mirror_head_costs_loss_and_the_mask_off_shows_none():
    app = open_page("attention", tab="what-if")
    app.button(key="show-me").click().run()
    drawn = figure(app, "what-if")
    before, after = array(named(drawn, "validation loss")["y"])
    assert after > before
    assert array(named(drawn, "changed")["y"])[0] < array(named(drawn, "as trained")["y"])[0]
    assert "Changed after training" in drawn["layout"]["title"]["text"]

    app.toggle(key="url-mask").set_value(False).run()
    drawn = figure(app, "what-if")
    assert "can see the answer" in words(drawn)
    assert "validation loss" not in [trace.get("name") for trace in drawn["data"]]


def test_a_run_without_its_corpus_has_all_but_the_loss():
    app = open_page("attention", tab="what-if", run="shakespeare-transformer", scaling="false")
    assert "needs this run's corpus" in words(figure(app, "what-if"))


def test_a_long_text_shows_the_window_and_says_so():
    size = example_run("names-transformer").settings.block_size
    text = "abcdefghijklmnopqrstuvwxyz" * 2
    app = open_page("attention", run="names-transformer", text=text)
    assert component(app, "tokens-text")["pieces"] == list(text[-size:])
    assert f"only the last {size} of these 53 tokens" in texts(app, "note")[0]


def test_a_model_without_attention_is_replaced_with_a_note():
    app = open_page("attention", run="names-wavenet")
    assert "is not a transformer" in texts(app, "note")[0]
    assert named(figure(app, "heads"), "wei")


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("gpt", {"tokenizer": "bpe", "bpe_size": 300, "positions": "rotary"}),
        ("lecture-one-head", {"block_size": 1, "scale_scores": False}),
        ("lecture-gpt", {"n_layer": 7, "n_head": 16, "n_embd": 16}),
    ],
)
def test_every_tab_draws_any_transformer_on_the_users_own_text(tiny, tmp_path, preset, settings):
    (corpus := tmp_path / "own.txt").write_text("".join(f"<b>{n} is $x$ to me, and " for n in range(300)))
    run = tiny(preset, str(corpus), steps=1, **settings)
    assert figure(open_page("attention", run=run.id), "arcs")
    grid = {"view": "grid"} if sum(run.roles.heads) <= 64 else {"view": "overview"}
    for tab, key in CHARTS.items():
        app = open_page("attention", run=run.id, tab=tab, **grid if tab == "all" else {})
        key = "overview" if tab == "all" and grid["view"] == "overview" else key
        assert not texts(app, "message")
        assert array(figure(app, key)["data"][0]["z"]).ndim == 2
        assert ("after their rotation" in "".join(texts(app, "note"))) == (preset == "gpt")


def test_the_lecture_heads_mask_is_not_that_of_what_if():
    app = open_page("attention", tab="one", lecture="true", mask="false")
    assert control(control(app, "tab").set_value("what-if").run(), "mask").value is True
    assert control(control(app, "tab").set_value("one").run(), "mask").value is False


def test_a_window_model_with_attention_predicts_only_after_its_last_token(tiny, tmp_path):
    (file := tmp_path / "window.py").write_text(WINDOW_MODEL)
    run = tiny(str(file), steps=1)
    for params in ({}, {"view": "arcs"}, {"view": "overview", "sort": "previous"}, {"tab": "what-if", "view": "heads"}):
        assert not texts(open_page("attention", run=run.id, **params), "message"), params
    tips = component(open_page("attention", run=run.id), "tokens-text")["tooltips"]
    assert ["predicts" in tip for tip in tips] == [False] * 7 + [True]
