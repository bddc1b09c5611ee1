"""The recurrent family. It trains on rows of `block_size` tokens, and then reads a text of any length."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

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

ANY_LENGTH = 10**9
PARTS = {"rnn": 1, "gru": 3, "lstm": 4}  # the gates, and the candidate

_CANDIDATE = Part("candidate", "candidate", "From the token and the old state, the cell proposes what to remember.")
_STATE = Part("h", "state h", "The new state goes on to the next token: it is all that is known of the text so far.")
_CELLS = {
    "rnn": [[_STATE._replace(says="The new state is a tanh of the token and the old state, which it replaces.")]],
    "gru": [
        [
            Part("reset_gate", "reset gate", "The reset gate decides how much of the old state is read.", "gate"),
            Part("update_gate", "update gate", "The update gate decides how much of the old state stays.", "gate"),
        ],
        [_CANDIDATE],
        [_STATE],
    ],
    "lstm": [
        [
            Part("forget_gate", "forget gate", "The forget gate decides how much of the old memory stays.", "gate"),
            Part("input_gate", "input gate", "The input gate decides how much of the candidate is stored.", "gate"),
            _CANDIDATE,
            Part("output_gate", "output gate", "The output gate decides how much of the memory is shown.", "gate"),
        ],
        [
            Part("c", "memory c", "The memory is what stayed plus what was stored, and goes on to the next token."),
            _STATE._replace(says="The state is what the output gate shows of the memory, and also goes on."),
        ],
    ],
}


class Recurrent(Family):
    name = "rnn"
    uses = (*NEURAL, "n_hidden", "n_layer")
    replayable = True
    presets = (
        Recipe("gru", "A recurrent network, which reads one token at a time",
               {**TUNED, "block_size": 32, "n_hidden": 192, "lr": 0.09, "steps": 450, "batch_size": 32, "precision": "fp32"}),
    )  # fmt: skip

    cell: Literal["rnn", "gru", "lstm"] = setting(
        "gru",
        "How the state is updated at each token: by a plain tanh layer (rnn), or by gates that choose what to keep (gru, lstm)",
    )

    def module(self, vocab_size: int, boundary: int | None, pad: int) -> "nn.Module":
        from charlm.models import recurrent

        return recurrent.Recurrent(self.config(recurrent.Config, vocab_size=vocab_size, boundary=boundary))

    def adjust(self, weights: Mapping[str, Any]) -> None:
        if self.cell == "lstm":  # the forget gate starts open, so that the memory lasts from the first step
            for layer in self.roles().blocks:
                weights[f"{layer}.input.bias"].chunk(4)[1].fill_(1)

    def narrow(self, items: bool) -> dict[str, Any]:
        if items:
            return {
                "n_embd": 6,
                "n_hidden": 16,
                "dropout": 0.25,
                "lr": 0.025,
                "weight_decay": 0.3,
                "steps": 300,
                "embedding_scale": 0.1,
            }
        return {
            "n_embd": 12,
            "n_hidden": 32,
            "dropout": 0.4,
            "lr": 0.03,
            "weight_decay": 1,
            "steps": 200,
            "embedding_scale": 0.3,
        }

    def decoder(self, model: Any, start: Sequence[int], n: int, items: bool) -> "Decoder":
        from charlm.fast.recurrent import StateDecoder

        return StateDecoder(model, start, n)

    @property
    def context_length(self) -> int:
        return ANY_LENGTH

    def reach(self, items: bool) -> int:
        return self.context_length

    def size(self, vocab_size: int) -> Size:
        total, T, width = Size(), self.block_size, PARTS[self.cell] * self.n_hidden
        total.embedding(vocab_size, T, self.n_embd)
        for i in range(self.n_layer):
            total.linear(T, self.n_hidden if i else self.n_embd, width)
            total.linear(T, self.n_hidden, width)
            total.values(T, 2 * width)
            total.layers += 2 * T  # the cell is called for each position
        total.output(T, self.n_hidden, vocab_size)
        return total

    def roles(self) -> Roles:
        layers = [f"layers.{i}" for i in range(self.n_layer)]
        parts = "n_hidden" if self.cell == "rnn" else f"{PARTS[self.cell]}·n_hidden"
        widths = {"embedding": "n_embd", "*.input": parts, "*.hidden": parts, "output": "vocab_size", "*": "n_hidden"}
        return Roles(
            blocks=layers,
            activations={f"{layer}.cell.candidate": Activation("tanh", f"{layer}.cell.hidden") for layer in layers},
            axes={name: ("T", width) for name, width in widths.items()},
        )

    def diagram(self) -> Diagram:
        def cell(layer: str) -> Branch:
            columns = [[p._replace(key=f"{layer}.cell.{p.key}") for p in column] for column in _CELLS[self.cell]]
            return Branch(self.cell.upper(), layer + INPUT, columns, adds=False)

        layers = self.roles().blocks
        cells = [[cell(layer)] for layer in layers]
        return Diagram([diagram.embedding("embedding")], cells, layers[-1], unit="layer", unrolled=True)
