"""Plain `nn.Module`s. `forward(ids)` maps (B, T) to logits (B, P, V): P is 1 for window models, else T."""

import torch
from torch import nn

from charlm.config import ModelSettings
from charlm.models.bigram import Bigram
from charlm.models.gated import GatedWaveNet
from charlm.models.layers import BatchNorm, Projection
from charlm.models.transformer import Transformer
from charlm.models.window import WindowModel


def build(
    s: ModelSettings, vocab_size: int, boundary: int | None = None, pad: int = 0, seed: int | None = 0
) -> nn.Module:
    """A new model. With `seed=None` its weights are left undrawn, for a snapshot to fill."""
    model: nn.Module
    match s.model:
        case "bigram":
            model = Bigram(vocab_size)
        case "mlp" | "wavenet":
            model = WindowModel(s, vocab_size, pad)
        case "gated-wavenet":
            model = GatedWaveNet(s, vocab_size, boundary)
        case "transformer":
            model = Transformer(s, vocab_size, boundary)
    if seed is not None:
        initialise(model, s, torch.Generator().manual_seed(seed))
    return model


@torch.no_grad()
def initialise(model: nn.Module, s: ModelSettings, generator: torch.Generator) -> None:
    """Draw the first weights. Dividing by sqrt(fan_in) keeps a layer's output about as spread out as its input."""
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Embedding):
            layer.weight.normal_(0, s.embedding_scale, generator=generator)
        elif isinstance(layer, nn.Linear):
            scale = (s.output_scale if name == "output" else s.init_scale) / layer.in_features**0.5
            if s.init == "uniform":
                layer.weight.uniform_(-scale, scale, generator=generator)
            elif s.init == "zero-out" and isinstance(layer, Projection):
                layer.weight.zero_()  # each block starts as the identity
            else:
                layer.weight.normal_(0, scale, generator=generator)
            if layer.bias is not None:
                layer.bias.zero_()
            if name == "mix.linear":  # each token further back starts with half the say
                layer.weight *= (0.5 ** torch.arange(s.token_mix + 1)).repeat_interleave(s.n_embd)
        elif s.windowed and isinstance(layer, BatchNorm | nn.LayerNorm):
            layer.bias.fill_(s.norm_bias)
