"""A pretrained model's family and settings. Nothing in them can be chosen: they say what was measured."""

import inspect
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from charlm.config import Settings
from charlm.errors import CharlmError
from charlm.families.family import Family
from charlm.families.size import Size
from charlm.pretrained.record import Design
from charlm.roles import Roles

if TYPE_CHECKING:
    from torch import nn

    from charlm.fast.decoding import Decoder

CACHE_BYTES = 250_000_000  # the KV caches of the samples that are drawn together


class Pretrained(Family):
    name = "pretrained"
    rebuilds = False

    def __init__(self, design: Design) -> None:
        self.design, self.block_size, self.n_embd = design, design.block_size, design.n_embd
        self.branches = design.branches

    def module(self, vocab_size: int, boundary: int | None, pad: int) -> "nn.Module":
        raise CharlmError("A pretrained model cannot be built anew: it only comes with its weights.")

    def size(self, vocab_size: int) -> Size:
        return Size(self.design.parameters, self.design.parameters * self.block_size)

    def roles(self) -> Roles:
        return self.design.roles

    def departures(self, items: bool) -> list[str]:
        return list(self.design.departures)

    def layer_classes(self) -> list[Any]:
        """A block and its parts, as the installed `transformers` has them."""
        import transformers

        home = inspect.getmodule(getattr(transformers, self.design.architecture, None))
        return [layer for name in self.design.classes if (layer := getattr(home, name, None))]

    def threads(self) -> AbstractContextManager[None]:
        from charlm.pretrained.model import more_threads

        return more_threads()

    def decoder(self, model: Any, start: Sequence[int], n: int, items: bool) -> "Decoder":
        from charlm.fast.decoding import WindowDecoder
        from charlm.pretrained.decoding import KVDecoder

        if len(self.design.roles.attention) != len(self.design.roles.blocks):  # its state is more than keys and values
            return WindowDecoder(model, start, n, self.block_size, replayable=False)
        return KVDecoder(model, start, n, self.block_size)

    def rows_at_once(self, positions: int) -> int:
        row = 8 * self.n_embd * len(self.design.roles.blocks) * min(positions, self.block_size)
        return max(1, CACHE_BYTES // (row + 32 * self.design.vocab_size))


class PretrainedSettings(Settings):
    design: Design

    @classmethod
    def of(cls, design: Design) -> "PretrainedSettings":
        sizes = {"n_layer": len(design.roles.blocks), "n_head": max(design.roles.heads, default=0)}
        sizes |= {"block_size": design.block_size, "n_embd": design.n_embd}
        return cls.model_construct(model=Pretrained.name, design=design, **sizes)

    @property
    def family(self) -> Family:
        return Pretrained(self.design)

    def __hash__(self) -> int:
        return hash((self.design.architecture, self.design.parameters))
