"""What can be done with any `nn.Module`."""

import copy
from typing import TypeVar

from torch import nn

M = TypeVar("M", bound=nn.Module)


def twin(module: M) -> M:
    """A copy whose layers, hooks and mode are its own, and whose parameters and buffers are the original's."""
    new = copy.copy(module)
    vars(new).update({name: value.copy() for name, value in vars(module).items() if isinstance(value, dict | set)})
    new._modules.update({name: twin(child) for name, child in module._modules.items() if child is not None})
    return new


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())
