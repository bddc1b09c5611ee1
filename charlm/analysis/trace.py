"""Every inner value of a forward pass, by the name of the layer or tap that it came out of."""

import copy
from collections.abc import Callable, Mapping
from functools import partial

import torch
from torch import Tensor, nn

from charlm.models.attention import SelfAttention

Edits = Mapping[str, Callable[[Tensor], Tensor]]  # a layer's or tap's name -> what replaces its output


def private_copy(model: nn.Module, edits: Edits | None = None) -> nn.Module:
    """A copy with buffers, hooks and a mode of its own, and attention written out. It shares only the parameters."""
    twin = copy.deepcopy(model, {id(parameter): parameter for parameter in model.parameters()})
    for layer in twin.modules():
        if isinstance(layer, SelfAttention):
            layer.fused = False
    for name, edit in (edits or {}).items():
        twin.get_submodule(name).register_forward_hook(lambda _layer, _inputs, output, edit=edit: edit(output))
    return twin


def record(model: nn.Module) -> dict[str, Tensor]:
    """Hook a private copy: the dictionary fills, in the order of computing, when the model is called."""
    values: dict[str, Tensor] = {}

    def keep(name: str, _layer: nn.Module, _inputs: object, output: Tensor) -> None:
        values[name] = output

    for name, layer in model.named_modules():
        if type(layer) is not nn.Identity:  # a plain Identity stands for a layer that the settings leave out
            layer.register_forward_hook(partial(keep, name or "logits"))
    return values


def trace(model: nn.Module, ids: Tensor, edits: Edits | None = None, training: bool = False) -> dict[str, Tensor]:
    """`ids`, each layer's output and `logits`. With `training`, BatchNorm uses this batch's statistics."""
    twin = private_copy(model, edits).train(training)
    values = record(twin)
    with torch.no_grad():
        twin(ids)
    return {"ids": ids, **values}
