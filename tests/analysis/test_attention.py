import pytest
import torch
import torch.nn.functional as F

from charlm import paths
from charlm.analysis import attention, what_if
from charlm.analysis.averaging import triangle
from charlm.analysis.what_if import Changes
from charlm.data.batches import Rows
from charlm.errors import CharlmError
from charlm.runs.run import Run


def example(name):
    return Run(paths.bundled() / "examples" / name)


def looking_at(keys):
    return F.one_hot(torch.tensor(keys), len(keys)).float()


@pytest.mark.parametrize(
    ("wei", "distance", "focus", "pattern"),
    [
        (torch.eye(6), 0, 1, "itself"),
        (looking_at([0, 0, 1, 2, 3, 4]), 1, 1, "previous"),
        (looking_at([0] * 6), 3, 1, "the first"),
        (looking_at([0, 1, 0, 2, 3, 2, 1, 0]), 19 / 7, 1, "mirrors"),
        (triangle(6), 1.5, 0, ""),
    ],
)
def test_habits_of_known_patterns(wei, distance, focus, pattern):
    habit = attention.habit(wei)
    assert (habit.distance, habit.focus) == pytest.approx((distance, focus), abs=1e-5)
    assert habit.pattern == pattern


def test_an_even_spread_over_a_local_span_has_no_focus():
    band = torch.ones(12, 12).tril().triu(-3)
    assert attention.habit(band / band.sum(1, keepdim=True), span=4).focus == pytest.approx(0, abs=1e-6)


def test_nothing_is_said_of_one_token_or_of_overflow():
    assert attention.habit(torch.ones(1, 1)) is None
    assert attention.habit(torch.full((3, 3), torch.nan)) is None


def test_pooling_keeps_rows_that_sum_to_one():
    small = attention.pooled(triangle(5)[None], 3)[0]
    expected = [[1, 0, 0], [(2 / 3 + 2 / 4) / 2, (1 / 3 + 2 / 4) / 2, 0], [0.4, 0.4, 0.2]]
    torch.testing.assert_close(small, torch.tensor(expected))


@pytest.mark.parametrize("text", ["abcde>edcba", "jjaid>diajj", "hbhgc>cghbh"])
def test_the_reverse_example_answers_along_an_anti_diagonal(text):
    trace = example("reverse-transformer").trace(text)
    assert trace["logits"][0, 6:11].argmax(-1).tolist() == trace["ids"][0, 7:].tolist()
    wei = attention.all_wei(trace)
    best = wei[attention.sharpest(wei)]
    assert min(best[query, 11 - query] for query in range(6, 11)) > 0.8
    assert attention.habit(best).pattern == "mirrors"


def test_each_change_does_what_it_says():
    run = example("names-transformer")
    plain, unmasked, unscaled, silent = (
        attention.stages(run.trace("emma", edits=changes.edits(run.settings)), 0, 1)
        for changes in (Changes(), Changes(mask=False), Changes(scaling=False), Changes(silenced=((0, 1),)))
    )
    torch.testing.assert_close(unmasked.out, F.scaled_dot_product_attention(plain.q, plain.k, plain.v))
    expected = F.scaled_dot_product_attention(plain.q, plain.k, plain.v, is_causal=True, scale=1)
    torch.testing.assert_close(unscaled.out, expected, atol=1e-4, rtol=1e-4)
    assert plain.scaled and not unscaled.scaled
    assert plain.out.any() and not silent.out.any()


def test_a_silenced_heads_loss_is_that_of_a_model_without_its_weights():
    run = example("names-transformer")
    s, rows = run.settings, Rows(run.dataset(), "val", run.settings)
    size, pruned = s.n_embd // s.n_head, run.model()
    pruned.blocks[0].attn.qkv.weight.data[2 * s.n_embd + size :][:size] = 0  # the values of head 1
    silenced = what_if.changed_loss(run.shared_model(), s, rows, Changes(silenced=((0, 1),)))
    assert silenced == pytest.approx(what_if.changed_loss(pruned, s, rows, Changes()))
    assert silenced[0] > what_if.changed_loss(run.shared_model(), s, rows, Changes())[0]
    with pytest.raises(CharlmError, match="see the answer"):
        what_if.changed_loss(pruned, s, rows, Changes(mask=False))


@pytest.mark.parametrize("preset", ["gpt", "lecture-gpt", "lecture-one-head"])
def test_the_lens_is_the_model_with_its_later_layers_removed(tiny, preset):
    run = tiny(preset, n_layer=2, n_embd=16)
    trace, model = run.trace("emma"), run.model()
    lens = what_if.logit_lens(model, trace)
    assert len(lens) == 3
    for kept in (2, 1, 0):
        model.blocks = model.blocks[:kept]
        torch.testing.assert_close(lens[kept], model(trace["ids"])[0].softmax(-1))
