import html

import numpy as np
import pytest
import torch

from charlm import paths
from charlm.analysis.trace import trace as trace_of
from charlm.config import Settings
from charlm.errors import CharlmError
from charlm.runs.run import Run
from viz.attention import all_heads
from viz.attention_stages import STAGES, one_head
from viz.what_if import logit_lens

RUN = Run(paths.bundled() / "examples" / "names-transformer")
LABELS = RUN.tokenizer.labels


def named(figure, name):
    return next(trace for trace in figure.data if trace.name == name)


def untrained(length, **settings):
    model = Settings(model="transformer", norm="layer", block_size=length, **settings).family.build(27)
    return trace_of(model, torch.arange(length)[None] % 27)


def test_every_drawn_wei_follows_from_the_traced_q_and_k():
    trace, s = RUN.trace("hannah"), RUN.settings
    figure = all_heads(trace, LABELS, 1, 2)
    future = np.triu(np.ones((7, 7), dtype=bool), 1)
    for number, small in enumerate(figure.data[: s.n_layer * s.n_head]):
        layer, head = divmod(number, s.n_head)
        q, k, wei = (trace[f"blocks.{layer}.attn.{tap}"][0, head].numpy() for tap in ("q", "k", "wei"))
        powers = np.where(future, 0, np.exp((q @ k.T).astype(float) / np.sqrt(q.shape[1])))
        assert np.array_equal(np.isnan(small.z), future) and not wei[future].any()
        np.testing.assert_allclose(np.nansum(small.z, 1), 1, atol=1e-5)
        np.testing.assert_allclose(np.nan_to_num(small.z), powers / powers.sum(1, keepdims=True), atol=1e-5)
    np.testing.assert_array_equal(named(figure, "wei").z, figure.data[s.n_head + 2].z)
    assert figure.layout.xaxis2.ticktext == figure.layout.yaxis2.ticktext == tuple(".hannah")


def test_the_stages_hold_the_models_tensors():
    trace = RUN.trace("hannah")
    q, k, v, scores, out = (trace[f"blocks.1.attn.{tap}"][0, 2].numpy() for tap in ("q", "k", "v", "scores", "out"))
    at = {stage: one_head(trace, LABELS, 1, 2, stage, query=5, key=3) for stage in STAGES}
    np.testing.assert_array_equal(named(at["qk"], "k").z, k)
    np.testing.assert_allclose(at["dot"].data[0].z, q @ k.T, atol=1e-4)
    np.testing.assert_array_equal(at["scale"].data[0].z, scores)
    np.testing.assert_array_equal(np.nan_to_num(at["mask"].data[0].z), np.tril(scores))
    assert named(at["dot"], "products").y.sum() / np.sqrt(q.shape[1]) == pytest.approx(scores[5, 3], abs=1e-4)
    np.testing.assert_allclose(np.nan_to_num(at["softmax"].data[0].z) @ v, out, atol=1e-5)
    np.testing.assert_allclose(named(at["out"], "weighted v").z.sum(0), named(at["out"], "out").z[5], atol=1e-5)


def test_the_last_row_of_the_lens_is_the_models_prediction():
    trace = RUN.trace("hannah")
    cells = logit_lens(trace, LABELS, RUN.model()).data[0]
    sureness, best = trace["logits"][0].softmax(-1).max(-1)
    np.testing.assert_allclose(cells.z[-1], sureness, atol=1e-5)
    assert list(cells.text[-1]) == [LABELS[i] for i in best]


def test_tokens_stay_text():
    labels = ["<b>", "$x$", "1", "1", " ", "\n", *LABELS[6:]]
    figure = one_head(untrained(6, n_embd=8), labels, query=0, key=1)
    assert [html.unescape(tick) for tick in figure.layout.xaxis.ticktext] == ["<b>", "$x$", "1", "1", "␣", "↵"]
    titles = [shape.label.text or "" for shape in figure.layout.shapes]
    assert any("&lt;b&gt;" in title and "&#36;x&#36;" in title for title in titles)


def test_36_heads_on_256_tokens_make_a_small_figure():
    trace = untrained(256, n_layer=6, n_head=6, n_embd=24)
    figure = all_heads(trace, LABELS, 5, 5)
    assert [small.z.shape for small in figure.data[:36]] == [(32, 32)] * 36
    np.testing.assert_array_equal(np.nan_to_num(named(figure, "wei").z), trace["blocks.5.attn.wei"][0, 5])
    assert figure.layout.xaxis2.labelalias["255"] == f"255 {LABELS[255 % 27]}"
    assert len(figure.to_json()) < 1_000_000


def test_a_head_or_stage_that_does_not_exist_is_named():
    with pytest.raises(CharlmError, match="no attention head 9 in layer 0"):
        all_heads(RUN.trace("a"), LABELS, 0, 9)
    with pytest.raises(CharlmError, match="no stage 'relu'"):
        one_head(RUN.trace("a"), LABELS, stage="relu")


def test_predictions_can_be_tokens_of_several_characters():
    trace, labels = untrained(6, n_embd=8), [f"<{label}>" for label in LABELS]
    shown = [html.unescape(row[0]) for row in named(all_heads(trace, labels), "prediction").text]
    assert shown == [labels[i] for i in trace["logits"][0].argmax(-1)]
