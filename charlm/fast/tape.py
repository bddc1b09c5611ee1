"""A CPU's counterpart to a CUDA graph: the kernels that one step called, called again on the same memory.

A small step spends a third of its time on modules, autograd, views and allocation. A replay has none of them.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten


class Tape(TorchDispatchMode):
    """Records what runs inside `with tape:`. That must not depend on the tensors' values, or leave PyTorch."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Callable[[], object]] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping it means importing it, which takes two seconds

    def __torch_dispatch__(self, op: OpOverload, types: object, args: Any = (), kwargs: Any = None) -> Any:
        if torch.Tag.data_dependent_output in op.tags:
            raise RuntimeError(f"A recorded step cannot read a tensor's value, as {op} does.")
        result = op(*args, **kwargs or {})
        if torch.Tag.inplace_view in op.tags or (not op._schema.is_mutable and _memory(result) <= _memory(args[:1])):
            return result  # the same memory under another shape
        # Aliases, which keep the shapes that the tensors have now.
        args, kwargs, kept = tree_map_only(Tensor, Tensor.detach, (args, kwargs or {}, result))
        outputs = tree_leaves(kept)
        if op._schema.is_mutable:
            self.calls.append(partial(op, *args, **kwargs))
        elif op is aten._to_copy.default:
            self.calls.append(partial(kept.copy_, args[0]))
        elif (writing := _writing_form(op)) and all(output is not None for output in outputs):
            self.calls.append(partial(writing, *args, **kwargs, **dict(zip(_outputs(writing), outputs, strict=True))))
        else:
            self.calls.append(partial(_copy_result, partial(op, *args, **kwargs), outputs))
        return result

    def replay(self) -> None:
        with torch.inference_mode():
            for call in self.calls:
                call()


def _memory(values: object) -> set[int]:
    return {value.untyped_storage().data_ptr() for value in tree_leaves(values) if isinstance(value, Tensor)}


def _outputs(op: OpOverload) -> list[str]:
    return [argument.name for argument in op._schema.arguments if argument.is_out]


def _inputs(op: OpOverload) -> list[tuple[str, str]]:
    return [(argument.name, str(argument.type)) for argument in op._schema.arguments if not argument.is_out]


@cache
def _writing_form(op: OpOverload) -> OpOverload | None:
    """The overload that writes into given tensors, as `mm.out` for `mm`, if it has a kernel of its own."""
    forms = (getattr(op.overloadpacket, name) for name in op.overloadpacket.overloads())
    own = (form for form in forms if _outputs(form) and torch.Tag.generated not in form.tags)
    return next((form for form in own if _inputs(form) == _inputs(op)), None)


def _copy_result(call: Callable[[], Any], outputs: list[Tensor | None]) -> None:
    result = call()
    for output, value in zip(outputs, (result,) if isinstance(result, Tensor) else result, strict=True):
        if output is not None:
            output.copy_(value)
