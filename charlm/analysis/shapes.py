"""Each layer's output shape and parameters, from a real forward pass."""

from dataclasses import dataclass

import torch
from torch import nn

from charlm.analysis.trace import trace


@dataclass(frozen=True)
class Layer:
    name: str
    type: str
    shape: tuple[int, ...]
    parameters: int


def shapes(model: nn.Module, batch: int, block_size: int) -> list[Layer]:
    """The innermost layers in the order in which they run. Every axis 0 is the batch, so two rows stand in for all."""
    values = trace(model, torch.zeros(2, block_size, dtype=torch.long))
    layers = dict(model.named_modules())
    return [
        Layer(name, type(layer).__name__, (batch if len(value) == 2 else 1, *value.shape[1:]), count_parameters(layer))
        for name, value in values.items()
        if (layer := layers.get(name)) is not None and not list(layer.children())
    ]


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())
