"""The bigram family: a table."""

from typing import TYPE_CHECKING

from charlm.families.family import Family
from charlm.families.recipes import LECTURE, Recipe
from charlm.families.size import Size
from charlm.roles import Roles

if TYPE_CHECKING:
    from torch import nn


class Bigram(Family):
    name = "bigram"
    replayable = True
    most_tokens = 2000
    presets = (
        Recipe("bigram", "A table that predicts each token from the one before it",
               {"steps": 200, "batch_size": 128, "block_size": 32, "lr": 0.3, "schedule": "linear", "embedding_scale": 0.02}),
        Recipe("lecture-bigram", "The GPT lecture's bigram table",
               {**LECTURE, "steps": 19_000, "weight_decay": 0.01}, "shakespeare", 2.5),
    )  # fmt: skip

    def module(self, vocab_size: int, boundary: int | None, pad: int) -> "nn.Module":
        from charlm.models import bigram

        return bigram.Bigram(vocab_size)

    def size(self, vocab_size: int) -> Size:
        total = Size()
        total.embedding(vocab_size, self.block_size, vocab_size)
        total.values(self.block_size, vocab_size)  # the softmax in the loss
        return total

    def roles(self) -> Roles:
        return Roles(output=None, axes={"embedding": ("T", "vocab_size")})

    def reach(self, items: bool) -> int:
        return 1
