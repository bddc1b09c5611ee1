import copy

import pytest
import torch
from torch import nn

from charlm.config import ModelSettings
from charlm.fast import layers

TRANSFORMER = {"model": "transformer", "norm": "layer", "n_head": 2}
MODELS = {
    "bigram": {"model": "bigram"},
    "mlp": {"model": "mlp", "norm": "layer"},
    "wavenet": {"model": "wavenet", "block_size": 32},
    "bug": {"model": "wavenet", "block_size": 32, "batchnorm_bug": True},
    "gated": {"model": "gated-wavenet", "norm": "layer", "kernel_size": 3},
    "lstm": {"model": "rnn", "cell": "lstm"},
    "lecture": TRANSFORMER,
    "quick": TRANSFORMER | {"positions": "rotary", "token_mix": 3, "swiglu": True, "local_attention": True},
    "bare": TRANSFORMER | {"positions": "none", "residual": False, "norm": "none", "scale_scores": False},
}


def tokens(*shape):
    return torch.randint(9, shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("boundary", [None, 0])
@pytest.mark.parametrize("name", MODELS)
def test_the_faster_form_gives_the_plain_logits_gradients_and_statistics(name, boundary, training):
    s = ModelSettings(**{"n_embd": 16, "n_hidden": 32, "n_layer": 2, "block_size": 40} | MODELS[name])
    plain = s.family.build(9, boundary).train(training)
    found = []
    for model in (s.family.faster(copy.deepcopy(plain)), plain):
        logits = model(tokens(16, s.block_size))
        found.append((logits, torch.autograd.grad(logits.square().mean(), [*model.parameters()]), model.state_dict()))
    torch.testing.assert_close(*found)


@pytest.mark.parametrize("name", MODELS)
def test_it_shares_the_weights_and_leaves_the_model_plain(name):
    family = ModelSettings(**MODELS[name]).family
    plain = family.build(9)
    fast = family.faster(plain).eval()
    assert [t.data_ptr() for t in fast.state_dict().values()] == [t.data_ptr() for t in plain.state_dict().values()]
    assert any("charlm.fast" in type(layer).__module__ for layer in fast.modules())
    assert all(layer.training and "charlm.fast" not in type(layer).__module__ for layer in plain.modules())


def test_the_fast_tanh_is_tanh_to_a_rounding_of_1():
    x = torch.linspace(-9, 9, 5000).requires_grad_()
    fast, plain = layers.FastTanh()(x), torch.tanh(x)
    assert type(fast.grad_fn) is not type(plain.grad_fn)
    torch.testing.assert_close(fast, plain, atol=3e-7, rtol=0)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (fast, plain)), atol=6e-7, rtol=0)


def test_a_signal_that_fades_without_a_norm_is_not_rounded_away():
    family = ModelSettings(model="mlp", n_layer=8, norm="none", init_scale=0.1).family
    plain, ids = family.build(9), tokens(512, 8)
    assert plain(ids).abs().max() < 1e-7
    torch.testing.assert_close(family.faster(plain)(ids), plain(ids), atol=1e-14, rtol=1e-4)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize(("vectors", "rows", "width"), [("AVX512", 64, 128), ("AVX2", 1, 110_000)])
def test_onednns_product_is_the_same_product(monkeypatch, bias, vectors, rows, width):
    monkeypatch.setattr(layers, "ONEDNN", True)
    monkeypatch.setattr(layers, "VECTORS", vectors)
    layer, x = nn.Linear(96, width, bias), torch.randn(rows, 9, 96).transpose(0, 1)
    with torch.no_grad(), torch.profiler.profile() as profile:
        fast = layers.faster(layer)(x)
    assert "mkldnn::_linear_pointwise" in {event.name for event in profile.events()}
    torch.testing.assert_close(fast, layer(x))
