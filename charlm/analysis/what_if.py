"""Changes to a transformer after training, and what it would predict after each layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from charlm.analysis.attention import Trace
from charlm.analysis.trace import Edits, private_copy
from charlm.config import ModelSettings
from charlm.data.batches import Rows
from charlm.errors import CharlmError
from charlm.fast.layers import faster
from charlm.modules import count_parameters
from charlm.roles import roles_of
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
        roles = s.family.roles()
        for layer, attention in enumerate(roles.attention):
            if not self.mask:
                edits[f"{attention}.mask"] = torch.ones_like
            if not self.scaling:
                edits[f"{attention}.scores"] = partial(torch.div, other=roles.scales[layer])
            if heads := [head for at, head in self.silenced if at == layer]:
                edits[f"{attention}.out"] = _silence(heads)
        return edits

    def words(self) -> str:
        said = [f"{part} off" for part, on in (("mask", self.mask), ("scaling", self.scaling)) if not on]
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
    return evaluate(private_copy(model, changes.edits(s)), rows, targets)


def logit_lens(
    model: nn.Module, trace: Trace, positions: slice = slice(None), rows: Sequence[int] | None = None
) -> Tensor:
    """(1 + layers, T, V): the probabilities if it stopped after the embedding and each layer, or just `rows`."""
    roles = roles_of(model)
    streams = [
        torch.stack([trace[name][0] for name in roles.stream]).sum(0),
        *(trace[block][0] for block in roles.blocks),
    ]
    head = faster(nn.Sequential(*(model.get_submodule(name) for name in (roles.final_norm, roles.output) if name)))
    with torch.no_grad():
        return head(torch.stack([streams[row][positions] for row in rows or range(len(streams))])).softmax(-1)


@dataclass(frozen=True)
class Lens:
    """As much of the logit lens as a picture has room for."""

    first: int  # position
    rows: list[int]  # 0 is the embedding, and 1 follows layer 0
    sureness: Tensor  # (rows, positions)
    best: Tensor


def lens_around(model: nn.Module, trace: Trace, query: int, columns: int, most_rows: int) -> Lens | None:
    """The positions around `query`, at evenly spaced depths up to the last. None without a residual stream."""
    roles = roles_of(model)
    if not (roles.stream and roles.output):
        return None
    first = max(0, min(query - columns // 2, trace["ids"].shape[1] - columns))
    rows = list(range(len(roles.blocks), -1, -(len(roles.blocks) // most_rows + 1)))[::-1]
    return Lens(first, rows, *logit_lens(model, trace, slice(first, first + columns), rows).max(-1))


def text_loss(trace: Trace) -> tuple[float, int]:
    """The loss on the traced text itself, and the number of its targets."""
    targets = trace["ids"][0, 1:]
    return float(nn.functional.cross_entropy(trace["logits"][0, :-1], targets)), len(targets)
