"""Each layer's output shape and parameters, from a real forward pass."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache

import torch
from torch import nn

from charlm.analysis.trace import trace
from charlm.config import ModelSettings
from charlm.modules import count_parameters
from charlm.roles import Roles, roles_of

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
    block: int | None = None  # which of the repeated blocks it is a part of


def shapes(model: nn.Module, batch: int, block_size: int) -> list[Layer]:
    """The innermost layers in the order in which they run. Every axis 0 is the batch, so two rows stand in for all."""
    values = trace(model, torch.zeros(2, block_size, dtype=torch.long))
    modules, roles = dict(model.named_modules()), roles_of(model)
    layers: dict[str, Layer] = {}
    last = inputs(batch, block_size)
    for name, value in values.items():
        module = modules.get(name)
        if module is None or list(module.children()):
            continue
        shape = (batch if len(value) == 2 else 1, *value.shape[1:])
        named = next((axes for pattern, axes in roles.axes.items() if fnmatchcase(name, pattern)), last.axes[1:])
        axes = ("B" if len(value) == 2 else "1", *named)
        product = _product(name, module, shape, layers, roles)
        block = next((i for i, block in enumerate(roles.blocks) if name.startswith(f"{block}.")), None)
        last = layers[name] = Layer(name, type(module).__name__, shape, count_parameters(module), axes, product, block)
    return list(layers.values())


def inputs(batch: int, block_size: int) -> Layer:
    """What the first layer is given."""
    return Layer("ids", "token ids", (batch, block_size), 0, ("B", "T"))


@lru_cache(maxsize=256)
def untrained_shapes(s: ModelSettings, vocab_size: int, batch: int, boundary: int | None = None) -> tuple[Layer, ...]:
    """The layers of a model that is built for the purpose. Shapes do not depend on the weights, which are all 0."""
    cost = s.family.size(vocab_size)
    large = cost.parameters + 2 * cost.activations > MOST_NUMBERS
    with torch.device("meta") if large else nullcontext():  # meta tensors take no memory, but a second to set up
        model = s.family.build(vocab_size, boundary, seed=None)
        for parameter in model.parameters():
            nn.init.zeros_(parameter)
        return tuple(shapes(model, batch, s.block_size))


def repeat_of(layer: Layer) -> int | None:  # SHIM
    return layer.block


def folded(layers: Sequence[Layer]) -> list[Layer]:
    """The first of the repeated blocks alone, with the parameters of them all."""
    first = [layer for layer in layers if layer.block == 0]
    repeated = [layer for layer in layers if layer.block is not None]
    totals = {layer.name: sum(each.parameters for each in repeated[i :: len(first)]) for i, layer in enumerate(first)}
    return [replace(layer, parameters=totals.get(layer.name, layer.parameters)) for layer in layers if not layer.block]


def _product(
    name: str, module: nn.Module, shape: Shape, earlier: dict[str, Layer], roles: Roles
) -> tuple[Shape, Shape] | None:
    if isinstance(module, nn.Linear):
        return (*shape[:-1], module.in_features), (module.in_features, module.out_features)
    for attention in roles.attention:
        if name == f"{attention}.scores":
            *front, T, head_size = earlier[f"{attention}.k"].shape
            return earlier[f"{attention}.q"].shape, (*front, head_size, T)
        if name == f"{attention}.out":
            return earlier[f"{attention}.wei"].shape, earlier[f"{attention}.v"].shape
    return None
