"""A fixed batch, and a copy of a model that computes on it as in training: what measurements of a run start from."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from charlm.analysis.trace import private_copy
from charlm.config import ModelSettings
from charlm.data.batches import IGNORE, Rows
from charlm.data.codec import Codec
from charlm.errors import CharlmError
from charlm.foreign.wrapper import Foreign
from charlm.models.layers import BatchNorm
from charlm.roles import roles_of
from charlm.sampling import Sampling, stream

Batch = tuple[Tensor, Tensor]  # ids and targets


class Overflow(CharlmError):
    """A diverging model's numbers have left the range of a float."""


def finite(x: Tensor) -> Tensor:
    if not x.detach().square().max().isfinite():  # a variance needs the squares
        raise Overflow("At this step the model's numbers overflow: choose an earlier one.")
    return x.detach()


def probe(model: nn.Module, training: bool = True, logits: bool = True) -> nn.Module:
    """A private copy whose BatchNorms take the batch's statistics. Dropout stays off, so that pictures repeat."""
    twin = private_copy(model).eval()
    for layer in twin.modules():
        if isinstance(layer, BatchNorm | nn.modules.batchnorm._BatchNorm):
            layer.train(training)
    if not logits and not isinstance(model, Foreign) and (output := roles_of(model).output):
        twin.set_submodule(output, nn.Identity())  # with a large vocabulary it is most of the work
    return twin


def fixed_batch(rows: Rows, targets: int) -> Batch:
    """About so many targets from all over a split, the same each time, and in no order."""
    chosen = rows.subset(targets)
    return rows.batch(chosen[torch.randperm(len(chosen), generator=torch.Generator().manual_seed(0))])


def own_batch(model: nn.Module, s: ModelSettings, codec: Codec, targets: int) -> Batch:
    """A batch of text that the model wrote, to stand in where its corpus is missing."""
    family, end = s.family, [] if codec.boundary is None else [codec.boundary]
    length = 32 if family.windowed else min(s.block_size, 32)
    *_, samples = stream(model, s, codec, "", -(-targets // (4 if end else length)), length, Sampling())
    texts = [[codec.pad, *each.ids, *end][: length + 1] for each in samples]
    if not family.windowed:
        rows = pad_sequence([torch.tensor(text) for text in texts], batch_first=True, padding_value=IGNORE)
        return rows[:, :-1].clamp(min=0), rows[:, 1:]
    rows = torch.tensor([[*family.window(ids[:t], codec.pad), ids[t]] for ids in texts for t in range(1, len(ids))])
    return rows[:targets, :-1], rows[:targets, -1:]
