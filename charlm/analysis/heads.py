"""All heads of a model at once: what each does, and how much each matters."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from charlm.analysis.attention import Trace, all_wei, tap
from charlm.analysis.trace import private_copy, trace
from charlm.data.codec import Codec
from charlm.families.family import Family
from charlm.roles import roles_of

REPEATED = 25  # random tokens, which are read twice
POSITIONS_AT_ONCE = 600  # bounds the memory, and is enough for fast products

Head = tuple[int, int]  # layer, head


def habits(model: nn.Module, codec: Codec, family: Family) -> dict[str, Tensor]:
    """(layers, heads) for each habit: the share of its weight that a head puts there, on random tokens read twice.

    An induction head looks at the token that followed this one the last time, and so lets the model go on alike.
    """
    n = max(1, min(REPEATED, (family.block_size - 1) // 2))
    usable = torch.tensor([id for id in range(codec.vocab_size) if id != codec.pad and id not in codec.stops] or [0])
    drawn = usable[torch.randperm(len(usable), generator=torch.Generator().manual_seed(0))].repeat(n)[:n].tolist()
    ids = family.window(codec.context(drawn + drawn), codec.pad)
    wei = all_wei(trace(model, torch.tensor([ids])))  # (layers, heads, T, T)
    return {
        "previous": wei.diagonal(-1, -2, -1)[..., 1:].mean(-1),  # for the second token, it is also the first
        "induction": wei.diagonal(1 - n, -2, -1)[..., -n:].mean(-1),
        "first": wei[..., 2:, 0].mean(-1),
    }


def ranked(values: Tensor) -> list[Head]:
    """The heads of a (layers, heads) table, the largest first. Heads that a layer lacks are NaN, and left out."""
    order = values.flatten().nan_to_num(-torch.inf).argsort(descending=True, stable=True)
    return [divmod(i, values.shape[1]) for i in order[: int(values.isfinite().sum())].tolist()]


def without_sink(values: Trace) -> Trace:
    """Many heads rest on the first token when they have nothing to do. This masks it in `wei`, and nowhere else."""
    changed = dict(values)
    for layer in range(len(all_wei(values))):
        mask = values[tap(layer, "mask")].index_fill(-1, torch.tensor([0]), False)
        changed[tap(layer, "mask")] = mask
        changed[tap(layer, "wei")] = (
            values[tap(layer, "scores")].masked_fill(~mask, -torch.inf).softmax(-1).where(mask, 0)
        )
    return changed


def silenced(model: nn.Module, ids: Sequence[int], branching: bool = False) -> Tensor:
    """(layers, heads, V): the probabilities of the token after `ids`, with just that head's output set to 0."""
    roles = roles_of(model)
    heads = [(layer, head) for layer, count in enumerate(roles.heads) for head in range(count)]
    at_once = max(1, POSITIONS_AT_ONCE // len(ids))
    found = torch.cat([silencing(model, ids, heads[i : i + at_once], branching) for i in range(0, len(heads), at_once)])
    table = found.new_full((len(roles.heads), max(roles.heads), found.shape[-1]), torch.nan)
    table[tuple(torch.tensor(heads).T)] = found
    return table


@torch.no_grad()
def silencing(model: nn.Module, ids: Sequence[int], heads: list[Head], branching: bool) -> Tensor:
    """One pass, with a row for each head. Up to its head's block a row is as trained, so it can branch off there."""
    roles, layers = roles_of(model), sorted({layer for layer, _ in heads})

    def silence(layer: int, out: Tensor) -> Tensor:  # (rows, heads, T, head_size)
        out = out.clone()
        for row, (at, head) in enumerate(heads, start=1):
            if at == layer and head < out.shape[1]:
                out[row, head] = 0
        return out

    def branch(layer: int, _block: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
        count = sum(at == layer for at, _ in heads)
        return torch.cat((args[0], args[0][:1].expand(count, -1, -1))), *args[1:]

    copy = private_copy(model, {f"{roles.attention[layer]}.out": partial(silence, layer) for layer in layers})
    if branching:
        for layer in layers:
            copy.get_submodule(roles.blocks[layer]).register_forward_pre_hook(partial(branch, layer))
        copy.get_submodule(roles.output or "").register_forward_pre_hook(lambda _, args: args[0][:, -1:])
    return copy(torch.tensor([ids]).repeat(1 if branching else 1 + len(heads), 1))[1:, -1].softmax(-1)
