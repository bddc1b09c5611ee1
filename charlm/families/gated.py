"""The gated WaveNet family."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from charlm.families import diagram
from charlm.families.diagram import INPUT, Branch, Diagram, Part
from charlm.families.family import NEURAL, Family
from charlm.families.recipes import TUNED, Recipe
from charlm.families.setting import setting
from charlm.families.size import Size
from charlm.roles import Activation, Roles

if TYPE_CHECKING:
    from torch import nn

    from charlm.fast.decoding import Decoder


class GatedWaveNet(Family):
    name = "gated-wavenet"
    uses = (*NEURAL, "n_hidden", "n_layer", "norm", "residual")
    replayable = True
    presets = (
        Recipe("gated-wavenet", "The paper's WaveNet: dilated causal convolutions with gates",
               {**TUNED, "norm": "layer", "block_size": 128, "n_embd": 64, "n_hidden": 64, "n_layer": 2, "n_stack": 2, "steps": 330, "batch_size": 16}),
    )  # fmt: skip

    n_stack: int = setting(
        1,
        "How often the series of dilations 1, 2, 4, ... is repeated. Each repeat lets the model see further back",
        1,
        8,
        range(1, 5),
    )
    kernel_size: int = setting(2, "How many positions each convolution reads", 2, 8, range(2, 5))
    gated: bool = setting(
        True, "Each layer's output goes through a gate, a sigmoid from 0 to 1 that decides how much of it passes"
    )
    skip: bool = setting(
        True,
        "Skip connections: the prediction is made from the sum of all layers' outputs, and not from the last layer alone",
    )

    @property
    def dilations(self) -> list[int]:
        return [2**layer for layer in range(self.n_layer)] * self.n_stack

    @property
    def n_condition(self) -> int:
        return 0

    @property
    def receptive_field(self) -> int:
        return 1 + (self.kernel_size - 1) * sum(self.dilations)

    def module(self, vocab_size: int, boundary: int | None, pad: int) -> "nn.Module":
        from charlm.models import gated

        return gated.GatedWaveNet(self.config(gated.Config, vocab_size=vocab_size, boundary=boundary))

    def size(self, vocab_size: int) -> Size:
        total, T, C = self.input_size(vocab_size), self.block_size, self.n_embd
        for _ in self.dilations:
            self.add_layer(total, T, self.kernel_size * C + self.n_condition, C, self.n_hidden)
        total.norm(self.norm, T, C)
        total.linear(T, C, self.n_hidden)
        total.output(T, self.n_hidden, vocab_size)
        return total

    def input_size(self, vocab_size: int) -> Size:
        total = Size()
        total.embedding(vocab_size, self.block_size, self.n_embd)
        return total

    def add_layer(self, total: Size, positions: int, joined: int, width: int, hidden: int) -> None:
        total.norm(self.norm, positions, width)
        total.values(positions, joined)
        for _ in range(2 if self.gated else 1):
            total.linear(positions, joined, hidden)
            total.values(positions, hidden)
        total.linear(positions, hidden, width)

    def roles(self) -> Roles:
        layers = [f"layers.{i}" for i in range(len(self.dilations))]
        activations = {f"{layer}.tanh": Activation("tanh", f"{layer}.filter") for layer in layers}
        widths = {"embedding": "n_embd", "*.filter": "n_hidden", "*.proj": "n_embd", "hidden": "n_hidden"}
        return Roles(
            blocks=layers,
            activations=activations | {"relu": Activation("relu", "hidden")},
            projections=[f"{layer}.proj" for layer in layers if self.residual],
            axes={name: ("T", width) for name, width in (widths | {"output": "vocab_size"}).items()},
        )

    def narrow(self, items: bool) -> dict[str, Any]:
        shared = {
            "n_layer": 1,
            "n_stack": 1,
            "n_hidden": 4,
            "dropout": 0.6,
            "lr": 0.03,
            "steps": 280,
            "embedding_scale": 0.15,
        }
        return shared | (
            {"n_embd": 3, "norm": "none", "weight_decay": 0.5} if items else {"n_embd": 8, "weight_decay": 2.5}
        )

    def lags(self) -> list[list[int]]:
        return [[dilation * k for k in range(self.kernel_size)] for dilation in self.dilations]

    def reach(self, items: bool) -> int:
        return min(self.block_size, self.receptive_field)

    def decoder(self, model: Any, start: Sequence[int], n: int, items: bool) -> "Decoder":
        from charlm.fast.gated import QueueDecoder

        if self.receptive_field > self.block_size:  # the queues would remember what has left the window
            return super().decoder(model, start, n, items)
        return QueueDecoder(model, start[-self.receptive_field :], n)

    def diagram(self) -> Diagram:
        layers = self.roles().blocks
        skipped = Part(
            f"norm{INPUT}", "skip sum", "The skip connections add up the embedding and every layer's result."
        )
        return Diagram(
            inputs=[diagram.embedding("embedding")],
            blocks=[[self._branch(layer, dilation)] for layer, dilation in zip(layers, self.dilations, strict=True)],
            end="" if self.skip else skipped.key,
            head=[
                *([skipped] if self.skip else []),
                *([diagram.norm("norm")] if self.norm != "none" else []),
                diagram.neurons("relu", "ReLU"),
            ],
            unit="layer",
            skips=self.skip,
        )

    def _branch(self, layer: str, dilation: int) -> Branch:
        reads = f"reads {self.kernel_size} positions, {dilation} apart"
        joined = Part(f"{layer}.filter{INPUT}", "look back", f"The dilated convolution {reads}: here side by side.")
        tanh = Part(
            f"{layer}.tanh", "filter: tanh", "The filter proposes what to say, as numbers from -1 to 1.", "neurons"
        )
        gate = Part(
            f"{layer}.sigmoid", "gate: σ", "The gate decides how much of each gets through, from 0 to 1.", "gate"
        )
        unit = Part(f"{layer}.unit", "tanh × σ", "Filter and gate are multiplied, channel by channel.", "neurons")
        columns = [
            *([[diagram.norm(f"{layer}.norm")]] if self.norm != "none" else []),
            [joined],
            *([[tanh, gate], [unit]] if self.gated else [[tanh]]),
            [
                Part(
                    f"{layer}.proj",
                    "1×1",
                    "A linear layer, the paper's 1×1 convolution, makes the layer's result of that.",
                )
            ],
        ]
        return Branch(f"dilation {dilation}", layer + INPUT, columns, self.residual)
