"""A fixed batch, and a copy of a model that computes on it as in training: what measurements of a run start from."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from charlm.analysis.trace import private_copy
from charlm.config import ModelSettings
from charlm.data.batches import IGNORE, Rows
from charlm.data.tokenizers import Tokenizer
from charlm.errors import CharlmError
from charlm.models.layers import BatchNorm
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
        if isinstance(layer, BatchNorm):
            layer.train(training)
    if not logits:
        twin.output = nn.Identity()  # with a large vocabulary it is most of the work
    return twin


def fixed_batch(rows: Rows, targets: int) -> Batch:
    """About so many targets from all over a split, the same each time, and in no order."""
    chosen = rows.subset(targets)
    return rows.batch(chosen[torch.randperm(len(chosen), generator=torch.Generator().manual_seed(0))])


def own_batch(model: nn.Module, s: ModelSettings, tokenizer: Tokenizer, targets: int) -> Batch:
    """A batch of text that the model wrote, to stand in where its corpus is missing."""
    end = [] if tokenizer.boundary is None else [tokenizer.boundary]
    length = 32 if s.windowed else min(s.block_size, 32)
    *_, drawn = stream(model, s, tokenizer, "", -(-targets // (4 if end else length)), length, Sampling())
    texts = [torch.tensor([tokenizer.pad, *ids, *end][: length + 1]) for ids in drawn]
    if not s.windowed:
        rows = pad_sequence(texts, batch_first=True, padding_value=IGNORE)
        return rows[:, :-1].clamp(min=0), rows[:, 1:]
    padded = (F.pad(text, (s.block_size - 1, 0), value=tokenizer.pad) for text in texts)
    rows = torch.cat([text.unfold(0, s.block_size + 1, 1) for text in padded])[:targets]
    return rows[:, :-1], rows[:, -1:]
