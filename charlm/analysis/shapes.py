"""Each layer's output shape and parameters, from a real forward pass."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache

import torch
from torch import nn

from charlm.analysis.trace import trace
from charlm.config import ModelSettings
from charlm.models import build
from charlm.models.bigram import Bigram
from charlm.models.layers import FlattenConsecutive
from charlm.sizes import size

Shape = tuple[int, ...]

MOST_NUMBERS = 10_000_000  # parameters and activations that are allocated only to measure a model


@dataclass(frozen=True)
class Layer:
    name: str
    type: str
    shape: Shape
    parameters: int
    axes: tuple[str, ...]  # such as ("B", "T/2", "n_hidden")
    product: tuple[Shape, Shape] | None = None  # the two sides of the `@` that it computes


def shapes(model: nn.Module, batch: int, block_size: int) -> list[Layer]:
    """The innermost layers in the order in which they run. Every axis 0 is the batch, so two rows stand in for all."""
    values = trace(model, torch.zeros(2, block_size, dtype=torch.long))
    modules = dict(model.named_modules())
    layers: dict[str, Layer] = {}
    last = inputs(batch, block_size)
    for name, value in values.items():
        module = modules.get(name)
        if module is None or list(module.children()):
            continue
        shape = (batch if len(value) == 2 else 1, *value.shape[1:])
        width = "vocab_size" if isinstance(model, Bigram) else _width(name, module, shape, last)
        axes = ("B" if len(value) == 2 else "1", *_middle_axes(name, shape, block_size), width)
        product = _product(name, module, shape, layers)
        last = layers[name] = Layer(name, type(module).__name__, shape, count_parameters(module), axes, product)
    return list(layers.values())


def inputs(batch: int, block_size: int) -> Layer:
    """What the first layer is given."""
    return Layer("ids", "token ids", (batch, block_size), 0, ("B", "T"))


@lru_cache(maxsize=256)
def untrained_shapes(s: ModelSettings, vocab_size: int, batch: int, boundary: int | None = None) -> tuple[Layer, ...]:
    """The layers of a model that is built for the purpose. Shapes do not depend on the weights, which are all 0."""
    cost = size(s, vocab_size)
    large = cost.parameters + 2 * cost.activations > MOST_NUMBERS
    with torch.device("meta") if large else nullcontext():  # meta tensors take no memory, but a second to set up
        model = build(s, vocab_size, boundary, seed=None)
        for parameter in model.parameters():
            nn.init.zeros_(parameter)
        return tuple(shapes(model, batch, s.block_size))


def repeat_of(layer: Layer) -> int | None:
    """Which transformer block or gated layer this is a part of."""
    found = re.match(r"\w+\.(\d+)\.", layer.name)
    return int(found[1]) if found else None


def folded(layers: Sequence[Layer]) -> list[Layer]:
    """The first of the repeated blocks alone, with the parameters of them all."""
    repeats = len({repeat_of(layer) for layer in layers} - {None})
    return [
        replace(layer, parameters=layer.parameters * repeats) if repeat_of(layer) == 0 else layer
        for layer in layers
        if not repeat_of(layer)
    ]


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def _middle_axes(name: str, shape: Shape, block_size: int) -> tuple[str, ...]:
    if len(shape) == 4:
        return ("1" if name.endswith(".mask") else "n_head", "T")
    if len(shape) == 3:
        return ("T" if shape[1] == block_size else f"T/{block_size // shape[1]}",)
    return ()


def _width(name: str, module: nn.Module, shape: Shape, last: Layer) -> str:
    """The setting behind the last axis. It goes by a layer's role, since two settings can have the same value."""
    role = name.rpartition(".")[2].rstrip("0123456789")
    if isinstance(module, FlattenConsecutive):
        return f"{module.n}·{last.axes[-1]}"
    if len(shape) == 4:
        return "T" if role in ("scores", "mask", "wei") else "head_size"
    if isinstance(module, nn.Linear):
        if role == "qkv" or name.endswith("ffwd.linear"):
            times = module.out_features // module.in_features
            return f"{times}·n_embd" if times > 1 else "n_embd"
        return "vocab_size" if role == "output" else "n_embd" if role == "proj" or name == "mix.linear" else "n_hidden"
    if name.endswith("ffwd.gated"):
        return "2·n_embd"
    return last.axes[-1] if len(last.shape) == len(shape) else "n_embd"


def _product(name: str, module: nn.Module, shape: Shape, earlier: dict[str, Layer]) -> tuple[Shape, Shape] | None:
    if isinstance(module, nn.Linear):
        return (*shape[:-1], module.in_features), (module.in_features, module.out_features)
    parent, _, role = name.rpartition(".")
    if role == "scores":
        *front, T, head_size = earlier[f"{parent}.k"].shape
        return earlier[f"{parent}.q"].shape, (*front, head_size, T)
    if role == "out":
        return earlier[f"{parent}.wei"].shape, earlier[f"{parent}.v"].shape
    return None
