"""Every inner value of a forward pass, by the name of the layer or tap that it came out of."""

from collections.abc import Callable, Mapping
from functools import partial

import torch
from torch import Tensor, nn

from charlm.modules import twin

Edits = Mapping[str, Callable[[Tensor], Tensor]]  # a layer's or tap's name -> what replaces its output


def private_copy(model: nn.Module, edits: Edits | None = None) -> nn.Module:
    """A copy with buffers, hooks and a mode of its own. It shares only the parameters."""
    copy = twin(model)
    for layer in copy.modules():
        for name, buffer in list(layer.named_buffers(recurse=False)):
            setattr(layer, name, buffer.clone())
    for name, edit in (edits or {}).items():
        copy.get_submodule(name).register_forward_hook(lambda _layer, _inputs, output, edit=edit: edit(output))
    return copy


def record(model: nn.Module) -> dict[str, list[Tensor]]:
    """Hook a private copy. When it is called, this fills with each layer's outputs, in the order of computing."""
    calls: dict[str, list[Tensor]] = {}

    def keep(name: str, _layer: nn.Module, _inputs: object, output: object) -> None:
        if isinstance(output, Tensor):
            calls.setdefault(name, []).append(output)

    for name, layer in model.named_modules():
        if type(layer) is not nn.Identity:  # a plain Identity stands for a layer that the settings leave out
            layer.register_forward_hook(partial(keep, name or "logits"))
    return calls


def joined(outputs: list[Tensor]) -> Tensor:
    """A layer's whole output. A recurrent one is called for each position, and its outputs join along time."""
    return outputs[0] if len(outputs) == 1 else torch.cat(outputs, dim=1)


def trace(model: nn.Module, ids: Tensor, edits: Edits | None = None, training: bool = False) -> dict[str, Tensor]:
    """`ids`, each layer's output and `logits`. With `training`, BatchNorm uses this batch's statistics."""
    copy = private_copy(model, edits).train(training)
    calls = record(copy)
    with torch.no_grad():
        copy(ids)
    return {"ids": ids, **{name: joined(outputs) for name, outputs in calls.items()}}
