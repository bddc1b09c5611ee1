"""How surprised a model is by each token of a text, and what it expected instead."""

import codecs
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from charlm import waiting
from charlm.config import ModelSettings
from charlm.data.codec import Codec
from charlm.errors import CharlmError
from charlm.modules import count_parameters

ALTERNATIVES = 8
LOGITS_AT_ONCE, POSITIONS_AT_ONCE = 4_000_000, 2048  # bound the memory, whatever the text and the vocabulary
BUDGET = 2e10  # parameters times positions: about a second's work


@dataclass(frozen=True)
class Score:
    """Each array has a row for each of the N targets."""

    targets: np.ndarray
    contexts: list[list[int]]  # the tokens that each target was predicted from
    logits: np.ndarray  # the target's own
    normalisers: np.ndarray  # ln of the sum of exp(logit) over the vocabulary
    ranks: np.ndarray  # 1 where the target was the likeliest token
    top: np.ndarray  # (N, ALTERNATIVES): the likeliest tokens
    top_logits: np.ndarray
    characters: int  # what the targets spell; the end of an item counts as one
    pieces: list[str]  # the text of each token, the given one included
    given: tuple[int, ...]  # the first token, where the model reads nothing before it and so cannot predict it

    @property
    def losses(self) -> np.ndarray:
        return self.normalisers - self.logits  # -ln softmax(logits)[target]

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    @property
    def tokens(self) -> list[dict[str, Any]]:
        """Each token's `text` and `probability`. A given token has None."""
        chances = [None] * len(self.given) + np.exp(-self.losses).tolist()
        return [{"text": text, "probability": p} for text, p in zip(self.pieces, chances, strict=True)]

    @property
    def bits_per_character(self) -> float:
        return float(self.losses.sum()) / self.characters / math.log(2)

    def candidates(self, at: int) -> tuple[list[int], np.ndarray, np.ndarray]:
        """The likeliest tokens at one position, always with the target: ids, logits and probabilities."""
        ids, logits = self.top[at].tolist(), self.top_logits[at].copy()
        if self.targets[at] not in ids:
            ids[-1], logits[-1] = int(self.targets[at]), self.logits[at]
        return ids, logits, np.exp(logits - self.normalisers[at])


@torch.inference_mode()
def next_logits(model: nn.Module, s: ModelSettings, ids: Sequence[int]) -> Tensor:
    """(V,) for the token after `ids`."""
    return _finite(model(torch.tensor([ids[-s.family.context_length :]]))[0, -1])


@torch.inference_mode()
def score(model: nn.Module, s: ModelSettings, tokenizer: Codec, text: str) -> Score:
    """Predict each token of `text` from those before it. In a list, the end of each item is a target too."""
    if tokenizer.boundary is None:
        documents = [tokenizer.encode(text)] if text else []
    else:
        items = (item.strip("\n") for item in text.replace("\r\n", "\n").split(tokenizer.separator))
        documents = [[*tokenizer.encode(item), tokenizer.boundary] for item in items if item]
    if not documents:
        raise CharlmError("The text is empty: type something to score.")
    prefix, given = tokenizer.prefix, []
    if not prefix:
        prefix = given = [documents[0].pop(0)]
        if not documents[0]:
            raise CharlmError("The text is a single token, and this model predicts only from the second one on.")
    targets = torch.tensor([id for ids in documents for id in ids])

    # A window moves on by one token, as in sampling, unless a long text would keep a large model busy for long.
    family = s.family
    seen = family.reach(tokenizer.boundary is not None)
    block = min(seen, len(prefix) - 1 + max(map(len, documents))) if not family.windowed else seen
    work = count_parameters(model) * block * len(targets)
    outputs, stride = (1, 1) if family.windowed else (block, max(1, min(math.ceil(work / BUDGET), block // 2)))
    windows = [
        (family.window(ids, tokenizer.pad), new)
        for document in documents
        for ids, new in _windows([*prefix, *document[:-1]], len(prefix) - 1, block, outputs, stride)
    ]

    columns, done = [], 0
    for logits in _logits(model, windows, tokenizer, outputs):
        own = logits.gather(1, targets[done : done + len(logits), None])
        top = logits.topk(min(ALTERNATIVES, tokenizer.vocab_size))
        columns.append((own[:, 0], logits.logsumexp(1), 1 + (logits > own).sum(1), top.indices, top.values))
        done += len(logits)
    own_logits, normalisers, ranks, top_ids, top_logits = (torch.cat(c).numpy() for c in zip(*columns, strict=True))
    contexts = [ids[:end][-seen:] for ids, new in windows for end in range(len(ids) - new + 1, len(ids) + 1)]
    characters = len(tokenizer.decode(targets.tolist())) - len(documents) * (len(tokenizer.separator) - 1)
    spelt = codecs.getincrementaldecoder("utf-8")("replace")  # a character goes to the token that completes it
    pieces = [spelt.decode(tokenizer.token_bytes(id)) for id in (*given, *targets.tolist())]
    return Score(
        targets.numpy(), contexts, own_logits, normalisers, ranks, top_ids, top_logits, characters, pieces, tuple(given)
    )


def _windows(ids: list[int], skipped: int, block: int, first: int, stride: int) -> Iterator[tuple[list[int], int]]:
    """Windows over `ids`, each with the number of its last positions that no earlier window has predicted from."""
    done = skipped
    while done < len(ids):
        end = min(len(ids), done + stride if done > skipped else max(first, done + 1))
        yield ids[max(0, end - block) : end], end - done
        done = end


def _logits(model: nn.Module, windows: list[tuple[list[int], int]], tokenizer: Codec, outputs: int) -> Iterator[Tensor]:
    """The logits of the windows' new positions, a batch at a time. A window model has one output for a window."""
    at_once = max(1, min(POSITIONS_AT_ONCE, LOGITS_AT_ONCE // tokenizer.vocab_size) // outputs)
    for first in waiting.along("Scoring the text", range(0, len(windows), at_once)):
        batch = windows[first : first + at_once]
        width = max(len(ids) for ids, _ in batch)
        logits = model(torch.tensor([ids + [tokenizer.pad] * (width - len(ids)) for ids, _ in batch]))
        ends = [min(len(ids), outputs) for ids, _ in batch]  # the padding after an end cannot reach back
        picked = [row[end - new : end] for row, end, (_, new) in zip(logits, ends, batch, strict=True)]
        yield _finite(torch.cat(picked).double())


def _finite(logits: Tensor) -> Tensor:
    if not logits.isfinite().all():
        raise CharlmError("This model's logits are not finite: try an earlier step.")
    return logits
