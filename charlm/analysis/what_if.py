"""Changes to a transformer after training, and what it would predict after each layer."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from charlm.analysis.attention import Trace, tap
from charlm.analysis.shapes import count_parameters
from charlm.analysis.trace import Edits, private_copy
from charlm.config import ModelSettings
from charlm.data.batches import Rows
from charlm.errors import CharlmError
from charlm.training.evaluation import evaluate

MOST_TARGETS = 2048
LOSS_BUDGET = 1e9  # parameters times targets, so that a large model answers promptly too
NO_LOSS = "With the mask off the model can see the answer, so a loss would mean nothing."


@dataclass(frozen=True)
class Changes:
    mask: bool = True
    scaling: bool = True
    silenced: tuple[tuple[int, int], ...] = ()  # (layer, head)

    def edits(self, s: ModelSettings) -> Edits:
        """For `run.trace(text, step, edits)`."""
        edits: dict[str, Callable[[Tensor], Tensor]] = {}
        for layer in range(s.n_layer):
            if not self.mask:
                edits[tap(layer, "mask")] = torch.ones_like
            if not self.scaling and s.scale_scores:
                edits[tap(layer, "scores")] = lambda scores: scores * (s.n_embd // s.n_head) ** 0.5
            if heads := [head for at, head in self.silenced if at == layer]:
                edits[tap(layer, "out")] = _silence(heads)
        return edits

    def words(self) -> str:
        said = ["mask off"] * (not self.mask) + ["scaling off"] * (not self.scaling)
        if len(self.silenced) > 2:
            return ", ".join([*said, f"{len(self.silenced)} heads silenced"])
        return ", ".join(said + [f"layer {layer} head {head} silenced" for layer, head in self.silenced])


def _silence(heads: list[int]) -> Callable[[Tensor], Tensor]:
    return lambda out: out.index_fill(1, torch.tensor(heads), 0)  # (B, heads, T, head_size)


def changed_loss(model: nn.Module, s: ModelSettings, rows: Rows, changes: Changes) -> tuple[float, int]:
    """The loss on a fixed subset of `rows`, the same for any changes, and the number of its targets."""
    if not changes.mask:
        raise CharlmError(NO_LOSS)
    targets = min(MOST_TARGETS, int(LOSS_BUDGET / count_parameters(model)))
    edits = changes.edits(s)
    return evaluate(private_copy(model, edits) if edits else model, rows, targets)


def logit_lens(model: nn.Module, trace: Trace, positions: slice = slice(None)) -> Tensor:
    """(1 + layers, T, V): the probabilities if the model stopped after the embedding, and after each layer."""
    embedded = trace.get("mix", trace["embedding"]) + trace.get("position", 0)
    streams = [embedded, *(values for name, values in trace.items() if re.fullmatch(r"blocks\.\d+", name))]
    norm, output = model.get_submodule("norm"), model.get_submodule("output")
    with torch.no_grad():
        return output(norm(torch.stack([x[0, positions] for x in streams]))).softmax(-1)
