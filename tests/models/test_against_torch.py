"""Whole models against implementations that are made of `torch.nn`'s own layers, on the same weights."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from charlm.config import ModelSettings

IDS = torch.randint(9, (3, 8), generator=torch.Generator().manual_seed(0))


def made(**settings):
    """With nothing left at 0 or 1, so that every bias, gamma and running statistic counts."""
    model = ModelSettings(n_embd=12, n_hidden=10, **settings).family.build(9).eval()
    generator = torch.Generator().manual_seed(1)
    for tensor in model.state_dict().values():
        tensor += 0.3 * torch.rand(tensor.shape, generator=generator)
    return model, model.state_dict()


def linear(x, w, name):
    return F.linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))


def layer_norm(x, w, name):
    return F.layer_norm(x, x.shape[-1:], w[f"{name}.weight"], w[f"{name}.bias"])


def test_the_transformer():
    model, w = made(model="transformer", norm="layer", n_layer=2, n_head=3)
    names = {"norm1": "norm1", "norm2": "norm2", "self_attn.out_proj": "attn.proj"}
    names |= {"linear1": "ffwd.linear", "linear2": "ffwd.proj"}
    x = w["embedding.weight"][IDS] + w["position.weight"]
    for i in range(2):
        layer = nn.TransformerEncoderLayer(12, 3, 48, dropout=0, batch_first=True, norm_first=True)
        layer.load_state_dict(
            {f"{a}.{kind}": w[f"blocks.{i}.{b}.{kind}"] for a, b in names.items() for kind in ("weight", "bias")}
            | {"self_attn.in_proj_weight": w[f"blocks.{i}.attn.qkv.weight"], "self_attn.in_proj_bias": torch.zeros(36)}
        )
        x = layer(x, nn.Transformer.generate_square_subsequent_mask(8))
    torch.testing.assert_close(model(IDS), linear(layer_norm(x, w, "norm"), w, "output"))


@pytest.mark.parametrize(("settings", "kernels"), [({"model": "wavenet"}, (2, 2, 2)), ({"model": "mlp"}, (8,))])
def test_the_window_models(settings, kernels):
    model, w = made(**settings)
    x = w["embedding.weight"][IDS].mT
    for i, n in enumerate(kernels, start=1):
        x = F.conv1d(x, w[f"linear{i}.weight"].view(10, n, -1).mT, stride=n)
        x = F.batch_norm(
            x, *(w[f"norm{i}.{name}"].flatten() for name in ("running_mean", "running_var", "weight", "bias"))
        )
        x = x.tanh()
    torch.testing.assert_close(model(IDS), linear(x.mT, w, "output"))


def test_the_gated_wavenet():
    model, w = made(model="gated-wavenet", norm="layer", n_layer=3, kernel_size=3)
    x = w["embedding.weight"][IDS]
    for i, dilation in enumerate((1, 2, 4)):
        padded = F.pad(layer_norm(x, w, f"layers.{i}.norm").mT, (2 * dilation, 0))
        filtered, gate = (
            F.conv1d(padded, w[f"{name}.weight"].view(10, 3, 12).mT, w[f"{name}.bias"], dilation=dilation).mT
            for name in (f"layers.{i}.filter", f"layers.{i}.gate")
        )
        x = x + linear(filtered.tanh() * gate.sigmoid(), w, f"layers.{i}.proj")
    torch.testing.assert_close(model(IDS), linear(linear(layer_norm(x, w, "norm"), w, "hidden").relu(), w, "output"))


@pytest.mark.parametrize(("cell", "theirs"), [("rnn", nn.RNN), ("gru", nn.GRU), ("lstm", nn.LSTM)])
def test_the_recurrent_cells(cell, theirs):
    model, w = made(model="rnn", cell=cell, n_layer=2)
    layers = theirs(12, 10, num_layers=2, batch_first=True)
    layers.load_state_dict(
        {
            f"{kind}_{side}_l{i}": w[f"layers.{i}.{name}.{kind}"]
            for i in range(2)
            for side, name in (("ih", "input"), ("hh", "cell.hidden"))
            for kind in ("weight", "bias")
        }
    )
    torch.testing.assert_close(model(IDS), linear(layers(w["embedding.weight"][IDS])[0], w, "output"))
