"""A model's first weights, from the run's own random generator."""

from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from charlm.roles import roles_of


class Undrawn(TorchFunctionMode):
    """Layers that are made inside this leave their weights empty, and so PyTorch's global generator alone."""

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(function, "__module__", None) == "torch.nn.init":
            return args[0] if args else kwargs["tensor"]
        return function(*args, **kwargs or {})


@torch.no_grad()
def initialise(
    model: nn.Module, seed: int, init: str, init_scale: float, embedding_scale: float, output_scale: float
) -> None:
    """Dividing by sqrt(fan_in) keeps a layer's output about as spread out as its input."""
    roles, generator = roles_of(model), torch.Generator().manual_seed(seed)
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Embedding):
            layer.weight.normal_(0, embedding_scale, generator=generator)
        elif isinstance(layer, nn.Linear):
            scale = (output_scale if name == roles.output else init_scale) / layer.in_features**0.5
            if init == "uniform":
                layer.weight.uniform_(-scale, scale, generator=generator)
            elif init == "zero-out" and name in roles.projections:
                layer.weight.zero_()  # each block starts as the identity
            else:
                layer.weight.normal_(0, scale, generator=generator)
            if layer.bias is not None:
                layer.bias.zero_()
