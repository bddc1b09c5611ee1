"""A window model as a tree: its nodes, what FlattenConsecutive does, and the tree that matches a flat MLP."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from charlm.config import ModelSettings
from charlm.models.window import FlattenConsecutive


@dataclass(frozen=True)
class Level:
    """One storey of the tree, for one window. Level 0 is the embeddings."""

    name: str
    values: Tensor  # (nodes, channels)
    span: int  # tokens under each node

    def covers(self, node: int) -> slice:
        return slice(node * self.span, (node + 1) * self.span)


def levels(s: ModelSettings, values: Mapping[str, Tensor]) -> list[Level]:
    """The embeddings and each hidden layer's activations, out of the trace of one window."""
    roles = s.family.roles()
    nodes = {name: torch.atleast_2d(values[name][0]) for name in (roles.embedding, *roles.activations)}
    return [Level(name, value, s.block_size // len(value)) for name, value in nodes.items()]


def numbered(T: int, C: int, n: int) -> tuple[Tensor, Tensor]:
    """One example whose entries count 0, 1, 2, ..., before and after FlattenConsecutive(n)."""
    x = torch.arange(T * C).view(1, T, C)
    return x, FlattenConsecutive(n)(x)


def matching_tree(flat: ModelSettings, vocab_size: int) -> ModelSettings:
    """The narrowest WaveNet over the same embeddings that has at least as many parameters as this MLP."""

    def tree(n_hidden: int) -> ModelSettings:
        return flat.model_copy(update={"model": "wavenet", "n_hidden": n_hidden})

    target = flat.family.size(vocab_size).parameters
    return tree(bisect_left(range(65_536), target, lo=1, key=lambda n: tree(n).family.size(vocab_size).parameters))
