import itertools
import re

import numpy as np
import pytest
import torch

import charlm
from tests.language_models import save_tiny
from tests.pages.driving import component, figure, open_page, texts, view
from viz.export import array
from viz.ui.runs import example_run

RUN = "names-transformer"


def tables(app):
    return {table["series"]: table for table in figure(app, "flow")["layout"]["meta"]["tables"]}


def words(app, series):
    traces = [trace for trace in figure(app, "flow")["data"] if trace.get("mode") == "text"]
    named = (zip(t["text"], t.get("customdata") or itertools.repeat(t["name"]), strict=False) for t in traces)
    above = [(s["label"]["text"], s["name"]) for s in figure(app, "flow")["layout"].get("shapes", []) if "label" in s]
    return [re.sub("<[^>]*>", "", text) for text, name in itertools.chain(above, *named) if name == series]


def test_what_is_drawn_is_the_trace_at_that_step():
    run = example_run(RUN)
    step = run.snapshots[6]
    app, trace = open_page("flow", run=RUN, text="emma", step=step, block=1, token=3), run.trace("emma", step)
    shown = tables(app)
    for key in ("embedding", "position", "blocks.1.norm1", "blocks.1.ffwd.relu", "blocks.1", "norm", "logits"):
        cells = array(shown[key]["value"])
        np.testing.assert_allclose(cells, trace[key][0, :, : cells.shape[1]], atol=1e-6)
    np.testing.assert_allclose(array(shown["blocks.1.attn.wei, head 2"]["value"]), trace["blocks.1.attn.wei"][0, 2])
    p = trace["logits"][0, 3].softmax(-1)
    np.testing.assert_allclose(array(shown["probability"]["value"]), p.topk(7).values, atol=1e-6)
    assert array(shown["logit lens"]["value"])[-1] == pytest.approx(p.max().item(), abs=1e-5)
    share = trace["blocks.1.ffwd"][0, 3].norm() / trace["blocks.1"][0, 3].norm()
    assert f"MLP adds {share:.0%}" in words(app, "branch")


def test_backward_starts_from_probabilities_minus_one_hot():
    run = example_run(RUN)
    shown = tables(open_page("flow", tab="backward", run=RUN, text="emma"))["probabilities - one_hot"]
    expected = run.trace("emm")["logits"][0, -1].softmax(-1) - torch.eye(27)[run.encode("a")[0]]
    np.testing.assert_allclose(array(shown["value"]), expected[array(shown["x"]).tolist()], atol=1e-6)


def test_without_residual_connections_the_gradient_fades(tiny):
    def arrives(**changes):
        run = tiny("lecture-feed-forward", n_layer=6, steps=1, **changes)
        lengths = array(tables(open_page("flow", tab="backward", run=run.id))["length of the gradient"]["value"])
        return lengths[0] / lengths[-1]

    assert arrives() < 0.3 < 0.9 < arrives(residual=True)


def test_the_walk_says_a_sentence_at_each_part_and_comes_round():
    app = open_page("flow", run="names-gru")
    said = []
    for _ in range(8):
        said.append(words(app.button(key="walk").click().run(), "headline")[0].split("  ")[0])
    assert said == ["tokens", "vectors", "reset gate", "update gate", "candidate", "state h", "logits", "next token"]
    assert "part" not in view(app.button(key="walk").click().run()).params


def test_next_token_appends_one_and_the_end_of_a_name_starts_anew(monkeypatch):
    app = open_page("flow", run=RUN, text="em")
    monkeypatch.setattr(torch, "multinomial", lambda p, *_, **__: p.argmax())
    letter = example_run(RUN).decode([example_run(RUN).trace("em")["logits"][0, -1].argmax()])
    assert view(app.button(key="next").click().run()).params["text"] == f"em{letter}"
    monkeypatch.setattr(torch, "multinomial", lambda *_, **__: 0)
    assert view(app.button(key="next").click().run()).params["text"] == ""
    assert texts(app, "note") == [f"The model ended “em{letter}” there."]


def test_a_close_up_has_the_numbers_the_line_and_the_text_in_a_neurons_colours():
    app = open_page("flow", run=RUN, text="emma", part="blocks.0.ffwd.relu", numbers="true", channel=100)
    neuron = example_run(RUN).trace("emma")["blocks.0.ffwd.relu"][0, :, 100]
    np.testing.assert_allclose(array(tables(app)["channel 100"]["value"]), neuron, atol=1e-6)
    assert "self.relu(" in words(app, "made by")[0]


def test_one_update_raises_the_targets_probability_and_then_overshoots():
    def chances(app):
        return array(figure(app, "rate")["data"][-1]["y"]), figure(app, "rate")["layout"]["title"]["text"]

    app = open_page("flow", tab="update", run=RUN)
    (before, after), title = chances(app)
    assert before == pytest.approx(example_run(RUN).score("isabelle").tokens[7]["probability"], abs=1e-5)
    assert after > before + 0.05
    assert "The loss falls" in title
    largest = component(app, "chart-rate")["options"]["slider"]["values"][-1]
    (_, after), title = chances(open_page("flow", tab="update", run=RUN, rate=largest))
    assert after < before
    assert "It overshoots" in title


@pytest.mark.parametrize("kind", ["gpt2", "llama", "gpt_neox", "phi"])
def test_a_pretrained_transformer_is_drawn_as_one_where_its_sums_prove_it(tmp_path, kind):
    run = charlm.pull(str(save_tiny(tmp_path / kind, kind)))
    for tab in ("forward", "backward"):
        app = open_page("flow", tab=tab, run=run.id, text="The cat sat")
        attention, mlp = words(app, "branch")
        assert attention.startswith("block 0  attention")
        assert mlp.startswith("MLP: both add" if tab == "backward" and kind in ("gpt_neox", "phi") else "MLP adds")


def test_parallel_branches_are_measured_against_the_sum_that_they_share(tmp_path):
    run = charlm.pull(str(save_tiny(tmp_path / "neox", "gpt_neox")))
    block, trace = run.roles.blocks[0], run.trace("The cat sat")
    app = open_page("flow", run=run.id, text="The cat sat", part=f"{block}.attention")
    shares = [trace[f"{block}.{name}"][0, -1].norm() / trace[block][0, -1].norm() for name in ("attention", "mlp")]
    assert array(tables(app)["share that the branch adds"]["value"])[:2].tolist() == pytest.approx(
        np.array(shares), rel=1e-5
    )
    said = [words(app.button(key="walk").click().run(), "headline")[0] for _ in range(4)]
    assert [sentence.split("  ")[0] for sentence in said] == ["norm", "neurons", "proj", "stream"]
    assert "Both branches" in said[-1]


def test_the_end_of_a_name_can_be_the_target():
    shown = tables(open_page("flow", tab="backward", run=RUN, text="emma", end="true"))["probabilities - one_hot"]
    expected = example_run(RUN).trace("emma")["logits"][0, -1].softmax(-1) - torch.eye(27)[0]
    np.testing.assert_allclose(array(shown["value"]), expected[array(shown["x"]).tolist()], atol=1e-6)


def test_without_details_only_plain_words_are_left():
    app = open_page("flow", run=RUN, details="false", part="blocks.0.attn.wei")
    assert words(app, "branch") == ["block 0  attention", "MLP"]
    assert words(app, "headline")[0].startswith("After")
    assert not words(app, "part") + words(app, "shape") + words(app, "source")


def test_a_diverged_run_is_no_failure(tiny):
    run = tiny("mlp", optimizer="sgd", lr=1e12, norm="none", activation="relu", steps=20)
    for tab in ("forward", "backward", "update"):
        assert not texts(open_page("flow", tab=tab, run=run.id, step=run.snapshots[-1]), "message failure")
