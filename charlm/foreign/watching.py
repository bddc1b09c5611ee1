"""Attention, recognised in the torch calls of a forward pass, and computed again through taps."""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from charlm.foreign.products import FORBIDDEN, Product, as_product, without_mask

Through = Callable[[str, Tensor], Tensor]  # passes a value through one attention's tap of that name
MASKING = ("masked_fill", "masked_fill_", "where", "__setitem__")
ADDING = ("add", "add_", "__add__", "__iadd__", "__radd__")
MULTI_HEAD = inspect.signature(F.multi_head_attention_forward)


@dataclass(frozen=True)
class Scores:
    """How a tensor came from `q @ k^T`: the steps since then, but for those that mask."""

    product: Product
    steps: Sequence[Callable[[Tensor], Tensor]] = ()

    def of(self, q: Tensor, k: Tensor) -> Tensor:
        x = self.product.finish(q @ k.mT)
        for step in self.steps:
            x = step(x)
        return x


class Weights(NamedTuple):
    """A tensor is the `wei` of this attention, and waits for its values."""

    through: Through


class Watch(TorchFunctionMode):
    """It knows `scaled_dot_product_attention`, `nn.MultiheadAttention`, and a softmax between two products."""

    def __init__(self, T: int) -> None:
        super().__init__()
        self.T = T
        self.known: dict[int, tuple[Tensor, Scores | Weights]] = {}  # by id, which is unique while the tensor is held

    def attention(self, q: Tensor) -> Through:
        """The taps for the next attention, whose queries are (..., T, head_size)."""
        raise NotImplementedError

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        if name == "scaled_dot_product_attention":
            result: Any = self.fused(*args, **kwargs)
        elif name == "multi_head_attention_forward":
            result = self.multi_head(MULTI_HEAD.bind(*args, **kwargs))
        else:
            return self.written_out(function, name, args, kwargs)
        return function(*args, **kwargs) if result is None else result

    def attend(
        self, q: Tensor, k: Tensor, v: Tensor, bias: Tensor, scale: float, dropout: float
    ) -> tuple[Tensor, Tensor]:
        """The output and `wei`. `bias` is added to the scores, and holds the mask."""
        through = self.attention(q)
        q, k, v = through("q", q), through("k", k), through("v", v)
        scores = through("scores", q @ k.mT * scale + without_mask(bias))
        mask = through("mask", (bias > FORBIDDEN).expand_as(scores))
        wei = through("wei", scores.masked_fill(~mask, -math.inf).softmax(-1))
        return through("out", F.dropout(wei, dropout) @ v), wei

    def fused(
        self, query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None, dropout_p: float = 0,
        is_causal: bool = False, *, scale: float | None = None, enable_gqa: bool = False,
    ) -> Tensor | None:  # fmt: skip
        if query.ndim < 3 or not query.shape[-2] == key.shape[-2] == self.T:
            return None
        if enable_gqa:  # several heads share a key and a value
            key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], dim=-3) for x in (key, value))
        key, value = (x.expand(*query.shape[:-1], -1) for x in (key, value))
        bias = query.new_full((self.T, self.T), -math.inf if is_causal else 0).triu(1)
        if attn_mask is not None:
            bias = bias + (attn_mask if attn_mask.is_floating_point() else _forbidding(~attn_mask, query))
        return self.attend(query, key, value, bias, query.shape[-1] ** -0.5 if scale is None else scale, dropout_p)[0]

    def multi_head(self, call: inspect.BoundArguments) -> tuple[Tensor, Tensor | None] | None:
        """What `nn.MultiheadAttention` computes, on (T, B, C). A mode cannot see the calls inside it."""
        call.apply_defaults()
        a, T = call.arguments, self.T
        unusual = a["add_zero_attn"] or any(a[name] is not None for name in ("bias_k", "static_k", "static_v"))
        if unusual or a["query"].ndim != 3 or not len(a["query"]) == len(a["key"]) == T:
            return None
        (_, B, C), heads = a["query"].shape, a["num_heads"]
        weights = (
            [a[f"{x}_proj_weight"] for x in "qkv"] if a["in_proj_weight"] is None else a["in_proj_weight"].chunk(3)
        )
        biases = [None] * 3 if a["in_proj_bias"] is None else a["in_proj_bias"].chunk(3)
        q, k, v = (
            F.linear(a[name], weight, bias).view(T, B, heads, -1).permute(1, 2, 0, 3)
            for name, weight, bias in zip(("query", "key", "value"), weights, biases, strict=True)
        )
        bias = q.new_zeros(T, T)
        if (mask := a["attn_mask"]) is not None:
            bias = bias + _forbidding(mask if mask.ndim == 2 else mask.view(B, heads, T, T), q)
        if (mask := a["key_padding_mask"]) is not None:
            bias = bias + _forbidding(mask.view(B, 1, 1, T), q)
        out, wei = self.attend(q, k, v, bias, q.shape[-1] ** -0.5, a["dropout_p"] * a["training"])
        out = F.linear(out.permute(2, 0, 1, 3).reshape(T, B, C), a["out_proj_weight"], a["out_proj_bias"])
        return out, (wei.mean(1) if a["average_attn_weights"] else wei) if a["need_weights"] else None

    def written_out(self, function: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        """Follow each (..., T, T) product to its softmax, and that to its product with the values."""
        given = tensors(args) if self.known else ()
        source, history = next((self.known[id(x)] for x in given if id(x) in self.known), (None, None))
        product = as_product(name, args, kwargs)
        if product and isinstance(history, Weights) and product.left.shape[-2:] == (self.T, self.T):
            v = history.through("v", product.right.expand(*product.left.shape[:-1], -1))
            return product.finish(history.through("out", product.left @ v))
        if name == "softmax" and isinstance(history, Scores) and _over_keys(*args, **kwargs):
            result, history = self.softmax(args[0], history)
        else:
            result = function(*args, **kwargs)
            if product:
                history = Scores(product)
            elif isinstance(history, Scores) and name not in MASKING:
                history = replace(history, steps=[*history.steps, _again(function, name, args, kwargs, source)])
        if history and isinstance(result, Tensor) and result.is_floating_point():
            whole = bool(product) or (source is not None and result.numel() == source.numel())
            if whole and result.ndim > 2 and result.shape[-2:] == (self.T, self.T):
                self.known[id(result)] = result, history
        return result

    def softmax(self, masked: Tensor, history: Scores) -> tuple[Tensor, Weights]:
        q, k = torch.broadcast_tensors(history.product.left, history.product.right.mT)
        plain = history.of(q, k)
        mask = ~(masked < plain - 100)  # where a mask has taken all of the weight
        through = self.attention(q)
        scores = history.of(through("q", q), through("k", k)) + (masked - plain).where(mask, 0)
        scores, mask = through("scores", scores), through("mask", mask)
        return through("wei", scores.masked_fill(~mask, -math.inf).softmax(-1)), Weights(through)


def tensors(values: Any) -> Iterator[Tensor]:
    """The tensors in nested tuples, lists and dicts."""
    if isinstance(values, Tensor):
        yield values
    elif isinstance(values, tuple | list | dict):
        for value in values.values() if isinstance(values, dict) else values:
            yield from tensors(value)


def _forbidding(mask: Tensor, like: Tensor) -> Tensor:
    """A mask that is true where a token may not look, as what is added to the scores."""
    return mask if mask.is_floating_point() else like.new_zeros(mask.shape).masked_fill(mask, -math.inf)


def _over_keys(x: Tensor, dim: int | None = None, *_: object, **__: object) -> bool:
    return dim in (-1, x.ndim - 1)


def _again(function: Any, name: str, args: Any, kwargs: Any, source: Tensor | None) -> Callable[[Tensor], Tensor]:
    """The same call on other scores. What it adds to them no longer masks."""

    def argument(value: Any, x: Tensor) -> Any:
        if value is source:
            return x
        return without_mask(value) if name in ADDING and isinstance(value, Tensor) else value

    return lambda x: function(*(argument(value, x) for value in args), **kwargs)
