"""The many ways to write a matrix product in torch, brought into one form."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

FORBIDDEN = -1e4  # a score to which so much is added is masked


class Product(NamedTuple):
    """What a call computes: `finish(left @ right)`."""

    left: Tensor
    right: Tensor
    finish: Callable[[Tensor], Tensor] = lambda x: x


def as_product(name: str, args: Any, kwargs: dict[str, Any]) -> Product | None:
    if name in ("matmul", "__matmul__", "bmm") and len(args) == 2:
        found = Product(*args)
    elif name == "baddbmm":
        given = dict(zip(("input", "batch1", "batch2"), args, strict=False)) | kwargs
        bias, left, right = given["input"], given["batch1"], given["batch2"]
        alpha, beta = kwargs.get("alpha", 1), kwargs.get("beta", 1)
        found = Product(left, right, lambda x: alpha * x + (beta * without_mask(bias) if beta else 0))
    elif name == "einsum" and isinstance(args[0], str):
        return _einsum(args[0].replace(" ", "").replace("...", "."), *args[1:])
    else:
        return None
    return found if min(found.left.ndim, found.right.ndim) > 2 else None


def _einsum(equation: str, *operands: Any) -> Product | None:
    if len(operands) != 2 or "->" not in equation:
        return None
    inputs, out = equation.split("->")
    a, b = inputs.split(",")
    rows, columns, summed = ([c for c in x if c not in y] for x, y in ((a, b), (b, a), (a, out)))
    if not len(rows) == len(columns) == len(summed) == 1 or "." in (*rows, *columns, *summed) or rows == summed:
        return None
    (i,), (j,), (d,) = rows, columns, summed
    lead = "".join(c for c in out if c not in (i, j))

    def arranged(old: str, new: str, x: Tensor) -> Tensor:
        return torch.einsum(f"{old}->{new}".replace(".", "..."), x)

    left, right = arranged(a, lead + i + d, operands[0]), arranged(b, lead + d + j, operands[1])
    return Product(left, right, lambda x: arranged(lead + i + j, out, x))


def without_mask(bias: Tensor) -> Tensor:
    """What is added to scores, less the part that only masks."""
    return bias.masked_fill(bias <= FORBIDDEN, 0)
