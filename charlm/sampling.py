"""From logits to text: many samples at once, each with random numbers of its own."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from charlm.config import ModelSettings
from charlm.data.codec import Codec
from charlm.errors import CharlmError
from charlm.families.family import Family
from charlm.fast.decoding import Decoder

MAX_SAMPLES, MAX_TOKENS, MAX_TOTAL = 100_000, 100_000, 20_000_000
POSITIONS_AT_ONCE, NUMBERS_AT_ONCE = 16_384, 10_000_000  # these bound the memory, however many samples are asked for
TAPED_TOKENS = 100  # a tape pays when so many tokens follow
NOT_FINITE = "This model's logits are not finite, so it cannot be sampled: try an earlier step."


@dataclass(frozen=True)
class Sampling:
    """How tokens are drawn. Temperature 0 is greedy; top-k is applied before top-p; ties go to the lower id."""

    temperature: float = 1.0
    top_k: int | None = None
    top_p: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < float("inf"):
            raise CharlmError(f"temperature must be 0 or more, not {self.temperature}.")
        if self.top_k is not None and self.top_k < 1:
            raise CharlmError(f"top-k must be 1 or more, not {self.top_k}.")
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise CharlmError(f"top-p must be above 0 and at most 1, not {self.top_p}.")
        if self.seed < 0:
            raise CharlmError(f"seed must be 0 or more, not {self.seed}.")


def probabilities(logits: Tensor, how: Sampling) -> Tensor:
    """The distribution that a token is drawn from: (..., V) to (..., V)."""
    logits = logits.double()
    top_k = 1 if how.temperature == 0 else how.top_k
    if how.temperature not in (0, 1):
        logits = logits / max(how.temperature, 1e-100)  # any less could overflow, and is as greedy
    if (top_k is None or top_k >= logits.shape[-1]) and how.top_p is None:
        return logits.softmax(-1)
    ranked = torch.from_numpy(np.sort(logits.detach().numpy())).flip(-1)[..., :top_k]  # ten times as fast as torch's
    count = torch.full_like(ranked[..., :1], ranked.shape[-1], dtype=torch.long)
    if how.top_p is not None and how.top_p < 1:  # the fewest tokens whose probabilities reach top_p
        count = 1 + (ranked.softmax(-1).cumsum(-1)[..., :-1] < how.top_p).sum(-1, keepdim=True)
    least = ranked.gather(-1, count - 1)
    tied, room = logits == least, count - (ranked > least).sum(-1, keepdim=True)
    return logits.masked_fill((logits < least) | tied & (tied.cumsum(-1) > room), -torch.inf).softmax(-1)


def random_numbers(seed: int, position: int, samples: int, ahead: int = 1) -> np.ndarray:
    """(samples, ahead), for this position and the next. Each depends on the seed, its sample and its position alone."""
    return np.random.default_rng([seed, position]).random((samples, ahead))


def draw(p: Tensor, samples: Tensor, seed: int, position: int) -> Tensor:
    """One token for each row of `p`."""
    return _drawn(p, random_numbers(seed, position, int(samples[-1]) + 1)[samples.numpy(), 0])


def _drawn(p: Tensor, numbers: np.ndarray) -> Tensor:
    steps = p.cumsum(-1).numpy()
    total = steps[:, -1]
    if math.isnan(total.sum()):
        raise CharlmError(NOT_FINITE)
    return torch.from_numpy((steps > (numbers * total)[:, None]).argmax(-1))


@dataclass(slots=True)
class Sample:
    codec: Codec = field(repr=False)
    lead: list[int]  # the tokens of the prompt that it goes on from
    ids: list[int]  # those drawn so far; the first may spell the rest of the prompt too
    cut: bool = False  # an item that reached the greatest length without ending
    length: int | None = None  # of the text, if a stop string has ended it

    @property
    def text(self) -> str:
        """With the prompt."""
        return self.codec.decode(self.lead + self.ids)[: self.length]


class Opening(NamedTuple):
    """One way to spell a prompt: after `lead`, any of `tokens`, with the log-probability of the whole spelling."""

    lead: list[int]
    tokens: list[int]
    log_p: Tensor


@torch.inference_mode()
def openings(model: nn.Module, family: Family, codec: Codec, prompt: str) -> list[Opening]:
    """Token healing: a prompt can end inside a token, as `ma` does in `mar` and in `m` `ar`. None if it cannot."""
    endings = codec.endings(prompt)
    if sum(len(ending.tokens) for ending in endings) < 2:
        return []
    leads = [ending.lead for ending in endings]
    shared = next((i for i, same in enumerate(zip(*leads, strict=False)) if len(set(same)) > 1), min(map(len, leads)))
    start, device = codec.context(leads[0][:shared]), next(model.parameters()).device

    def after(ids: list[int]) -> Tensor:
        window = torch.tensor([family.window(start + ids, codec.pad)], device=device)
        return _finite(model(window)[0, -1].cpu().double().log_softmax(-1))

    found = []
    for lead, tokens in endings:
        own = lead[shared:]
        found.append(Opening(lead, tokens, after(own)[tokens] + sum(after(own[:i])[id] for i, id in enumerate(own))))
    typed = codec.encode(prompt)
    whole = [
        way.log_p[way.tokens.index(typed[-1])] for way in found if way.lead == typed[:-1] and typed[-1] in way.tokens
    ]
    total = torch.cat([way.log_p for way in found]).logsumexp(0)
    return [] if whole and (whole[0] - total).exp() > codec.whole_share else found


def begin(model: nn.Module, family: Family, codec: Codec, prompt: str, n: int, how: Sampling) -> list[Sample]:
    """`n` samples that spell the prompt, each in one of its `openings`."""
    ids, ways = codec.encode(prompt), openings(model, family, codec, prompt)
    if not ways:
        return [Sample(codec, ids, []) for _ in range(n)]
    p = probabilities(torch.cat([way.log_p for way in ways]), how)
    chosen = np.random.default_rng([how.seed, 0, 1]).choice(len(p), n, p=p.numpy())  # apart from those of `draw`
    spellings, prompt = [(way.lead, token) for way in ways for token in way.tokens], codec.decode(ids)
    exact = {i for i in set(chosen) if codec.decode([*spellings[i][0], spellings[i][1]]) == prompt}
    return [
        Sample(codec, [*lead, token], []) if i in exact else Sample(codec, lead, [token])
        for i in chosen
        for lead, token in [spellings[i]]
    ]


def generate(
    decoder: Decoder,
    samples: list[int],
    first: list[int],
    positions: range,
    stops: list[int],
    how: Sampling,
    ahead: int = 1,
) -> Iterator[tuple[list[int], list[int]]]:
    """For each position: the samples still going, and the tokens that they drew. `first` are any drawn before.

    Random numbers are made for `ahead` positions at a time.
    """
    going = torch.tensor(samples)
    rows = torch.zeros_like(going) if stops else torch.arange(len(samples))  # the decoder's row of each sample

    def advance(tokens: Tensor) -> Tensor:
        if not stops:
            decoder.add(tokens)
            return rows
        base = int(tokens.max()) + 1
        pairs, new_rows = (rows * base + tokens).unique(return_inverse=True)  # items that have begun alike share a row
        decoder.keep(pairs // base)
        decoder.add(pairs % base)
        return new_rows

    if first:
        with torch.inference_mode():
            decoder.logits(repeats=False)
            rows = advance(torch.tensor(first))
    for position in positions:
        if not (at := (position - positions.start) % ahead):
            numbers = random_numbers(how.seed, position, int(going[-1]) + 1, ahead)
        with torch.inference_mode():
            logits = decoder.logits(repeats=not stops and positions.stop - position >= TAPED_TOKENS)
            p = probabilities(logits.cpu(), how)
            tokens = _drawn(p[rows] if stops else p, numbers[going.numpy(), at])
            if stops:
                on = (tokens[:, None] != torch.tensor(stops)).all(1)
                going, rows, tokens = going[on], rows[on], tokens[on]
                if not len(going):
                    return
            rows = advance(tokens)
        yield going.tolist(), tokens.tolist()


def most_tokens(n: int) -> int:
    return min(MAX_TOKENS, MAX_TOTAL // max(n, 1))


def stream(
    model: nn.Module, s: ModelSettings, codec: Codec, prompt: str, n: int, max_tokens: int, how: Sampling
) -> Iterator[list[Sample]]:
    """`n` samples after every position. It is one list, whose samples grow. `model` is in eval mode."""
    if not 1 <= n <= MAX_SAMPLES:
        raise CharlmError(f"The number of samples must be from 1 to {MAX_SAMPLES:,}, not {n:,}.")
    if not 1 <= max_tokens <= MAX_TOKENS:
        raise CharlmError(f"max-tokens must be from 1 to {MAX_TOKENS:,}, not {max_tokens:,}.")
    if n * max_tokens > MAX_TOTAL:
        raise CharlmError(f"{n:,} samples of {max_tokens:,} tokens are more than the limit of {MAX_TOTAL:,} tokens.")
    family, items = s.family, codec.boundary is not None
    model = family.faster(model)
    samples = begin(model, family, codec, prompt, n, how)
    widest = max(size for parameter in model.parameters() for size in parameter.shape)
    at_once = max(1, min(POSITIONS_AT_ONCE, NUMBERS_AT_ONCE // widest) // min(family.reach(items), s.block_size))
    at_once = family.rows_at_once(len(samples[0].lead) + max_tokens) or at_once
    end = max_tokens + 1 if items else max_tokens  # one more draw tells whether an item of full length ends there
    yield samples
    for batch in _batches(samples, at_once):
        start, first = codec.context(samples[batch[0]].lead), [id for i in batch for id in samples[i].ids]
        decoder = family.decoder(model, start, 1 if codec.stops else len(batch), items)
        for going, tokens in generate(decoder, batch, first, range(1 if first else 0, end), codec.stops, how):
            for i, token in zip(going, tokens, strict=True):
                if len(samples[i].ids) < max_tokens:
                    samples[i].ids.append(token)
                else:
                    samples[i].cut = True
            yield samples


def sample(
    model: nn.Module, s: ModelSettings, codec: Codec, prompt: str, n: int, max_tokens: int, how: Sampling
) -> list[str]:
    """Let a `stream` finish. An item that was cut ends in an ellipsis."""
    *_, samples = stream(model, s, codec, prompt, n, max_tokens, how)
    return [each.text + "…" if each.cut else each.text for each in samples]


def _batches(samples: list[Sample], most: int) -> list[list[int]]:
    """The samples' indices, so that those of a batch have the same lead."""
    alike: dict[tuple[int, ...], list[int]] = {}
    for i, each in enumerate(samples):
        alike.setdefault(tuple(each.lead), []).append(i)
    return [group[first : first + most] for group in alike.values() for first in range(0, len(group), most)]


def _finite(p: Tensor) -> Tensor:
    if p.isnan().any():
        raise CharlmError(NOT_FINITE)
    return p
