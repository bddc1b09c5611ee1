import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from charlm.analysis.shapes import shapes
from charlm.analysis.trace import trace
from charlm.config import ModelSettings
from charlm.families import FAMILIES
from charlm.models.layers import BatchNorm
from charlm.models.window import FlattenConsecutive
from charlm.modules import count_parameters
from charlm.presets import PRESETS

SMALL = {"n_embd": 8, "n_hidden": 8, "n_layer": 2, "n_head": 2, "block_size": 12, "norm": "layer", "output_scale": 1}
SEQUENCE = {
    "bigram": {"model": "bigram"},
    "learned": {"model": "transformer"},
    "tuned": {"model": "transformer", "positions": "rotary", "token_mix": 3, "swiglu": True},
    "bare": {"model": "transformer", "positions": "none", "residual": False, "norm": "none", "scale_scores": False},
    "dropout": {"model": "transformer", "dropout": 0.3},
    "gated": {"model": "gated-wavenet", "kernel_size": 3, "n_stack": 2, "dropout": 0.3},
    **{cell: {"model": "rnn", "cell": cell, "dropout": 0.3} for cell in ("rnn", "gru", "lstm")},
    "ungated": {"model": "gated-wavenet", "gated": False, "skip": False, "residual": False},
}


def small(name, boundary=None):
    return ModelSettings(**SMALL | SEQUENCE[name]).family.build(9, boundary)


def tokens(*shape, low=0):
    return torch.randint(low, 9, shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(
    ("preset", "parameters"),
    [
        ("lecture-mlp", 12_097),
        ("lecture-mlp-8", 22_097),
        ("lecture-wavenet-bug", 22_397),
        ("lecture-wavenet-small", 22_397),
        ("lecture-wavenet", 76_579),
        ("wavenet", 76_579),
    ],
)
def test_parameter_counts_are_the_lectures(preset, parameters):
    assert count_parameters(PRESETS[preset].settings.family.build(27)) == parameters


def test_layer_shapes_are_the_lectures():
    def of(preset):
        return [layer.shape for layer in shapes(PRESETS[preset].settings.family.build(27), 5, 8)]

    tree = [(5, 8, 10), (5, 4, 20), *[(5, 4, 68)] * 3, (5, 2, 136), *[(5, 2, 68)] * 3, (5, 136), *[(5, 68)] * 3]
    assert of("lecture-wavenet-small") == [*tree, (5, 27)]
    assert of("lecture-mlp-8") == [(5, 8, 10), (5, 80), *[(5, 200)] * 3, (5, 27)]


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    st.fixed_dictionaries(
        {
            "model": st.sampled_from(list(FAMILIES)),
            "cell": st.sampled_from(["rnn", "gru", "lstm"]),
            "norm": st.sampled_from(["layer", "none"]),
            "positions": st.sampled_from(["learned", "rotary", "none"]),
            "group_size": st.sampled_from([2, 4, 16]),
            **dict.fromkeys(["feed_forward", "residual", "swiglu", "gated", "skip"], st.booleans()),
            **dict.fromkeys(["n_layer", "n_stack"], st.integers(1, 3)),
            "token_mix": st.integers(0, 2),
            "kernel_size": st.integers(2, 3),
        }
    )
)
def test_the_arithmetic_counts_what_is_built_and_every_parameter_learns(values):
    s = ModelSettings(block_size=16, n_embd=8, n_hidden=6, **values)
    model = s.family.build(9)
    assert s.family.size(9).parameters == count_parameters(model)
    logits = model(tokens(3, 16))
    assert logits.shape == (3, 1 if s.family.windowed else 16, 9)
    logits.sum().backward()
    assert all(parameter.grad is not None for parameter in model.parameters())

    roles, values = s.family.roles(), trace(model, tokens(3, 16))
    named = [roles.embedding, roles.positions, roles.output, *roles.stream, *roles.blocks, *roles.activations]
    named += [layer.linear for layer in roles.activations.values()] + [f"{name}.wei" for name in roles.attention]
    assert set(named) - {None, ""} <= set(values)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("boundary", [None, 0])
@pytest.mark.parametrize("name", SEQUENCE)
def test_no_sequence_model_sees_the_future(name, boundary, training):
    model, ids = small(name, boundary).train(training), tokens(4, 12)
    for at in (1, 5, 11):
        other = ids.clone()
        other[:, at] = (other[:, at] + 1) % 9
        logits = []
        for each in (ids, other):
            torch.manual_seed(0)  # the same dropout
            logits.append(model(each))
        assert torch.equal(logits[0][:, :at], logits[1][:, :at])
        assert not torch.allclose(logits[0][:, at], logits[1][:, at])


@pytest.mark.parametrize("name", SEQUENCE)
def test_items_that_share_a_row_are_read_as_if_alone(name):
    model, ids = small(name, boundary=0).eval(), tokens(3, 12, low=1)
    ids[:, [0, 5]] = 0
    torch.testing.assert_close(model(ids), torch.cat((model(ids[:, :5]), model(ids[:, 5:])), dim=1))


@pytest.mark.parametrize("name", SEQUENCE)
def test_a_row_is_read_the_same_alone_and_in_a_batch(name):
    model, ids = small(name).eval(), tokens(3, 12)
    torch.testing.assert_close(model(ids)[1:2], model(ids[1:2]))


@pytest.mark.parametrize(("boundary", "span"), [(None, 19), (0, 40)])
def test_local_heads_see_their_span_of_running_text_and_all_of_an_item(boundary, span):
    s = ModelSettings(**SMALL | SEQUENCE["tuned"] | {"block_size": 40, "local_attention": True})
    model, ids = s.family.build(9, boundary), tokens(2, 40, low=1)
    values = trace(model, ids)
    assert torch.equal(values["blocks.1.attn.wei"][0, 0] > 0, torch.ones(40, 40).tril().triu(1 - span).bool())
    torch.testing.assert_close(s.family.faster(model)(ids), values["logits"])


def test_rotary_scores_depend_only_on_the_distance():
    model = ModelSettings(**SMALL, model="transformer", positions="rotary").family.build(9)
    values = trace(model, torch.full((1, 12), 3))
    scores, v = values["blocks.0.attn.scores"][0], values["blocks.0.attn.v"][0]
    torch.testing.assert_close(scores[:, 1:, 1:], scores[:, :-1, :-1])
    assert not torch.allclose(scores[:, 5, 5], scores[:, 5, 3])
    torch.testing.assert_close(v[:, 0], v[:, 7])


def test_flatten_consecutive_joins_even_and_odd_positions():
    x = torch.randn(2, 8, 3)
    assert torch.equal(FlattenConsecutive(2)(x), torch.cat((x[:, ::2], x[:, 1::2]), dim=2))
    assert FlattenConsecutive(8)(x).shape == (2, 24)


@pytest.mark.parametrize("shape", [(32, 68), (32, 4, 68)])
def test_batchnorm_agrees_with_torch(shape):
    ours, theirs = BatchNorm((1,) * (len(shape) - 1) + (68,)), nn.BatchNorm1d(68)
    for training in (True, True, False):
        x = 3 * torch.randn(shape) + 1
        torch.testing.assert_close(ours.train(training)(x), theirs.train(training)(x.transpose(1, -1)).transpose(1, -1))
    torch.testing.assert_close(ours.running_var.flatten(), theirs.running_var)


def test_the_batchnorm_bug_keeps_statistics_per_position():
    buggy, fixed = (PRESETS[f"lecture-wavenet-{name}"].settings.family.build(27).norm1 for name in ("bug", "small"))
    assert (buggy.running_mean.shape, fixed.running_mean.shape) == ((1, 4, 68), (1, 1, 68))
    x = torch.randn(32, 4, 68)
    torch.testing.assert_close(buggy(x), (x - x.mean(0)) / (x.var(0, correction=0) + 1e-5).sqrt())
    torch.testing.assert_close(buggy.running_mean, 0.1 * x.mean(0, keepdim=True))


def test_layernorm_is_over_the_channels():
    values = trace(ModelSettings(norm="layer").family.build(9), tokens(5, 8))
    torch.testing.assert_close(values["norm1"], F.layer_norm(values["linear1"], (128,)))


def test_the_first_loss_is_that_of_a_uniform_guess():
    logits = PRESETS["lecture-wavenet"].settings.family.build(27)(tokens(512, 8))
    assert F.cross_entropy(logits[:, 0], torch.arange(512) % 27).item() == pytest.approx(3.296, abs=0.02)


def test_a_dilation_far_beyond_the_context_costs_no_memory():
    s = ModelSettings(**SMALL | {"n_layer": 48}, model="gated-wavenet")
    assert s.family.build(9)(tokens(2, 12)).isfinite().all()  # the last layer looks 2**47 tokens back


def test_a_trace_keeps_tiny_activations():
    model = ModelSettings(model="mlp", n_layer=8, norm="none", init_scale=0.1).family.build(9)
    found = trace(model, tokens(512, 8))["tanh8"]
    exact = trace(model.double(), tokens(512, 8))["tanh8"]
    assert exact.std() < 1e-7 and found.std().item() == pytest.approx(exact.std().item(), rel=1e-4, abs=0)


def test_building_leaves_the_global_generator_alone():
    state = torch.get_rng_state()
    for name in SEQUENCE:
        small(name)
    assert torch.equal(state, torch.get_rng_state())


def test_a_recurrent_trace_has_every_position_of_every_gate():
    values = trace(small("gru"), tokens(2, 30))
    z, n, h = (values[f"layers.1.cell.{name}"] for name in ("update_gate", "candidate", "h"))
    assert z.shape == values["layers.1.cell.reset_gate"].shape == (2, 30, 8)
    torch.testing.assert_close(h[:, 1:], (1 - z[:, 1:]) * n[:, 1:] + z[:, 1:] * h[:, :-1])
