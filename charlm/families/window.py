"""The two window families, which build one model: the MLP joins its window all at once, and the WaveNet as a tree."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from charlm.families.family import NEURAL, Family
from charlm.families.recipes import LECTURE, TUNED, Recipe
from charlm.families.setting import setting
from charlm.families.size import Size
from charlm.roles import Activation, Roles

if TYPE_CHECKING:
    from torch import nn

_TUNED = {**TUNED, "adamw_ratio": 0.25, "norm_bias": 0.8}
_MAKEMORE = {**LECTURE, "n_embd": 10, "steps": 200_000, "optimizer": "sgd", "lr": 0.1, "schedule": "step"}


class Window(Family):
    windowed = replayable = True

    # fmt: off
    norm_bias: float = setting(0.0, "The initial value of beta, the number that each norm adds to its output. Near 0, tanh is almost a straight line; a larger value starts it where it is curved, so the model learns sooner", -10, 10, (0, 0.4, 0.8, 1.2), norm=["batch", "layer"])
    activation: Literal["tanh", "relu"] = setting("tanh", "The function that each hidden neuron applies to its sum: tanh squeezes it between -1 and 1, and ReLU turns negative sums into 0")
    # fmt: on

    @property
    @abstractmethod
    def groups(self) -> list[int]:
        """How many positions are joined before each hidden layer."""

    def module(self, vocab_size: int, boundary: int | None, pad: int) -> "nn.Module":
        from charlm.models.window import Config, WindowModel

        return WindowModel(self.config(Config, vocab_size=vocab_size, pad=pad))

    def adjust(self, weights: Mapping[str, Any]) -> None:
        if self.norm != "none":
            for i in range(1, len(self.groups) + 1):
                weights[f"norm{i}.bias"].fill_(self.norm_bias)

    def size(self, vocab_size: int) -> Size:
        total, T, C = Size(), self.block_size, self.n_embd
        total.embedding(vocab_size, T, C)
        for n in self.groups:
            T //= n
            total.linear(T, C * n, self.n_hidden, bias=self.norm == "none")
            C = self.n_hidden
            total.norm(self.norm, T, C)
            total.values(T, C)
        total.output(T, C, vocab_size)
        return total

    def roles(self) -> Roles:
        axes: dict[str, Sequence[str]] = {"embedding": ("T", "n_embd"), "output": ("vocab_size",)}
        activations, joined = {}, 1
        for i, n in enumerate(self.groups, start=1):
            joined *= n
            time = [f"T/{joined}"] if joined < self.block_size else []
            axes[f"flatten{i}"] = (*time, f"{n}·{'n_embd' if i == 1 else 'n_hidden'}")
            axes[f"linear{i}"] = (*time, "n_hidden")
            activations[f"{self.activation}{i}"] = Activation(self.activation, f"linear{i}")
        return Roles(activations=activations, axes=axes)

    def narrow(self, items: bool) -> dict[str, Any]:
        shared = {"n_embd": 8, "n_hidden": 32, "norm": "layer", "norm_bias": 0, "embedding_scale": 0.3}
        if items:
            return shared | {"dropout": 0.6, "lr": 0.04, "weight_decay": 0.25, "steps": 130}
        return shared | {"dropout": 0.5, "lr": 0.03, "weight_decay": 1.2, "steps": 250}

    def departures(self, items: bool) -> list[str]:
        return ["ReLU in place of tanh"] if self.activation == "relu" else []


class MLP(Window):
    name = "mlp"
    uses = (*NEURAL, "n_hidden", "n_layer", "norm")
    presets = (
        Recipe("mlp", "One hidden layer that reads the last 8 tokens at once",
               {**_TUNED, "n_embd": 16, "n_hidden": 200, "lr": 0.13, "steps": 230, "batch_size": 512}),
        Recipe("lecture-mlp", "The makemore lecture's MLP, which reads the last 3 tokens",
               {**_MAKEMORE, "block_size": 3, "n_hidden": 200}, "makemore-names", 2.105),
        Recipe("lecture-mlp-8", "The same MLP, reading the last 8 tokens",
               {**_MAKEMORE, "n_hidden": 200}, "makemore-names", 2.027),
    )  # fmt: skip

    @property
    def groups(self) -> list[int]:
        return [self.block_size] + [1] * (self.n_layer - 1)

    def narrow(self, items: bool) -> dict[str, Any]:
        return super().narrow(items) | {"block_size": 2, "n_layer": 2 if items else 1}


class WaveNet(Window):
    name = "wavenet"
    uses = (*NEURAL, "n_hidden", "norm")
    presets = (
        Recipe("wavenet", "The lecture's WaveNet, which joins tokens in pairs",
               {**_TUNED, "lr": 0.09, "steps": 460, "batch_size": 1024}),
        Recipe("lecture-wavenet-bug", "The lecture's first WaveNet, with its BatchNorm bug",
               {**_MAKEMORE, "n_hidden": 68, "batchnorm_bug": True}, "makemore-names", 2.029),
        Recipe("lecture-wavenet-small", "That WaveNet without the bug, as large as the MLP",
               {**_MAKEMORE, "n_hidden": 68}, "makemore-names", 2.022),
        Recipe("lecture-wavenet", "The lecture's final, wider WaveNet",
               {**_MAKEMORE, "n_embd": 24}, "makemore-names", 1.993),
    )  # fmt: skip

    # fmt: off
    group_size: int = setting(2, "How many neighbouring positions each level of the tree joins into one, with FlattenConsecutive", 2, 4096, (2, 3, 4, 8, 16))
    batchnorm_bug: bool = setting(False, "Repeat the lecture's bug: BatchNorm keeps a separate mean and variance for each position, in place of one for all", norm=["batch"])
    # fmt: on

    @property
    def groups(self) -> list[int]:
        depth = next(depth for depth in range(1, 14) if self.group_size**depth >= self.block_size)
        return [self.group_size] * depth

    def narrow(self, items: bool) -> dict[str, Any]:
        return super().narrow(items) | {"block_size": self.group_size**2}

    def check(self) -> None:
        if self.group_size ** len(self.groups) != self.block_size:
            powers = ", ".join(str(self.group_size**n) for n in (1, 2, 3))
            raise ValueError(
                f"block_size {self.block_size} cannot be grouped into a tree with group_size {self.group_size}: use {powers}, ..."
            )

    def fitting(self, name: str, stops: Sequence[int]) -> list[int]:
        if name != "block_size":
            return list(stops)
        powers = (self.group_size**depth for depth in range(1, 13))
        return [power for power in powers if power <= max(*stops, self.group_size)]

    def lags(self) -> list[list[int]]:
        if self.batchnorm_bug and self.norm == "batch":  # statistics for each place in the window cannot slide
            return []
        return [[self.group_size**level * k for k in range(self.group_size)] for level in range(len(self.groups))]
