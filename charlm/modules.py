"""What can be done with any `nn.Module`."""

from types import CellType, FunctionType, MethodType
from typing import Any, TypeVar

from torch import nn

M = TypeVar("M", bound=nn.Module)
_HOLDERS = {FunctionType, MethodType, list, tuple}


def twin(module: M) -> M:
    """A copy whose layers, hooks and mode are its own, and whose parameters and buffers are the original's."""
    twins: dict[int, Any] = {}  # by the id of the original

    def copied(layer: nn.Module) -> Any:
        if id(layer) not in twins:
            new = twins[id(layer)] = object.__new__(type(layer))  # a layer with `weight_norm` refuses `copy.copy`
            state = nn.Module.__getstate__(layer).items()
            vars(new).update({name: each.copy() if isinstance(each, dict | set) else each for name, each in state})
            new._modules.update({name: copied(child) for name, child in layer._modules.items() if child is not None})
        return twins[id(layer)]

    result = copied(module)
    for layer in twins.values():
        own = vars(layer)
        own.update({name: _redirected(value, twins) for name, value in own.items() if type(value) in _HOLDERS})
    return result


def _redirected(value: Any, twins: dict[int, Any]) -> Any:
    """A stranger's layer may also reach its parts through a list or a lambda, as makemore's does."""
    if isinstance(value, MethodType):
        return MethodType(value.__func__, twins.get(id(value.__self__), value.__self__))
    if isinstance(value, FunctionType):
        held = [twins.get(id(cell.cell_contents), cell.cell_contents) for cell in value.__closure__ or ()]
        new = FunctionType(value.__code__, value.__globals__, None, value.__defaults__, tuple(map(CellType, held)))
        new.__kwdefaults__ = value.__kwdefaults__
        return new
    return type(value)(twins.get(id(each), each) for each in value) if any(id(x) in twins for x in value) else value


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())
