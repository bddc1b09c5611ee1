"""From logits to text: many samples at once, each with random numbers of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from charlm.data.tokenizers import Tokenizer
from charlm.errors import CharlmError
from charlm.models.attention import Past
from charlm.models.transformer import Transformer

MAX_SAMPLES, MAX_TOKENS, MAX_TOTAL = 100_000, 100_000, 20_000_000
ITEM_TOKENS, TEXT_TOKENS = 200, 300  # the lengths when none is given
POSITIONS_AT_ONCE, NUMBERS_AT_ONCE = 16_384, 10_000_000  # these bound the memory, however many samples are asked for


@dataclass(frozen=True)
class Sampling:
    """How tokens are drawn. Temperature 0 is greedy; top-k is applied before top-p."""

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
        logits = (logits - logits.amax(-1, keepdim=True)) / how.temperature
    if top_k is None and how.top_p is None:
        return logits.softmax(-1)
    ranked, order = logits.sort(dim=-1, descending=True, stable=True)
    if top_k is not None:
        ranked[..., top_k:] = -torch.inf
    if how.top_p is not None and how.top_p < 1:  # the fewest tokens whose probabilities reach top_p
        p = ranked.softmax(-1)
        ranked = ranked.masked_fill(p.cumsum(-1) - p >= how.top_p, -torch.inf)
    return torch.zeros_like(logits).scatter_(-1, order, ranked.softmax(-1))


def draw(p: Tensor, samples: Tensor, seed: int, position: int) -> Tensor:
    """One token for each row of `p`. A sample's random number depends on the seed, its index and the position alone."""
    numbers = np.random.default_rng([seed, position]).random(int(samples[-1]) + 1)
    steps = p.cumsum(-1)
    return torch.searchsorted(steps, torch.from_numpy(numbers)[samples, None] * steps[:, -1:], right=True)[:, 0]


def context(tokenizer: Tokenizer, text: str) -> list[int]:
    """The ids that a model reads for a text: the boundary leads an item, and the pad stands in for an empty text."""
    ids = tokenizer.encode(text)
    return [tokenizer.pad, *ids] if tokenizer.boundary is not None or not ids else ids


def generate(
    model: nn.Module,
    block_size: int,
    start: Sequence[int],
    samples: range,
    length: int,
    stop: int | None,
    how: Sampling,
) -> Iterator[tuple[list[int], list[int]]]:
    """For each new position: the samples still going, and the tokens that they drew. `model` is in eval mode."""
    device = next(model.parameters()).device
    going = torch.tensor(samples)
    window = torch.tensor(start[-block_size:], device=device).expand(len(samples), -1)
    cache: list[Past] = []
    for position in range(length):
        with torch.inference_mode():
            if isinstance(model, Transformer):
                cache = cache or [Past() for _ in model.blocks]
                logits = model.next_logits(window, cache).cpu()
            else:
                logits = model(window)[:, -1].cpu()
            p = probabilities(logits, how)
            if p.isnan().any():
                raise CharlmError("This model's logits are not finite, so it cannot be sampled: try an earlier step.")
            tokens = draw(p, going, how.seed, position)
            window = torch.cat((window, tokens[:, None].to(device)), dim=1)
            if window.shape[1] > block_size:  # once the window slides, every position has another past
                window, cache = window[:, 1:], []
            if stop is not None and not (on := tokens != stop).all():
                going, tokens, window = going[on], tokens[on], window[on]
                cache = [past.rows(on) for past in cache]
        if not len(going):
            return
        yield going.tolist(), tokens.tolist()


def stream(
    model: nn.Module, block_size: int, tokenizer: Tokenizer, prompt: str, n: int, max_tokens: int | None, how: Sampling
) -> Iterator[list[list[int]]]:
    """The tokens that each of `n` samples has drawn so far, after every position. It is one list, which grows."""
    if max_tokens is None:
        max_tokens = TEXT_TOKENS if tokenizer.boundary is None else ITEM_TOKENS
    if not 1 <= n <= MAX_SAMPLES:
        raise CharlmError(f"The number of samples must be from 1 to {MAX_SAMPLES:,}, not {n:,}.")
    if not 1 <= max_tokens <= MAX_TOKENS:
        raise CharlmError(f"max-tokens must be from 1 to {MAX_TOKENS:,}, not {max_tokens:,}.")
    if n * max_tokens > MAX_TOTAL:
        raise CharlmError(f"{n:,} samples of {max_tokens:,} tokens are more than the limit of {MAX_TOTAL:,} tokens.")
    start, drawn = context(tokenizer, prompt), [list[int]() for _ in range(n)]
    widest = max(max(parameter.shape) for parameter in model.parameters())
    at_once = max(1, min(POSITIONS_AT_ONCE, NUMBERS_AT_ONCE // widest) // block_size)
    yield drawn
    for first in range(0, n, at_once):
        samples = range(n)[first : first + at_once]
        for going, tokens in generate(model, block_size, start, samples, max_tokens, tokenizer.boundary, how):
            for sample, token in zip(going, tokens, strict=True):
                drawn[sample].append(token)
            yield drawn


def sample(
    model: nn.Module, block_size: int, tokenizer: Tokenizer, prompt: str, n: int, max_tokens: int | None, how: Sampling
) -> list[str]:
    return texts(tokenizer, prompt, stream(model, block_size, tokenizer, prompt, n, max_tokens, how))


def texts(tokenizer: Tokenizer, prompt: str, growing: Iterator[list[list[int]]]) -> list[str]:
    """Let a `stream` finish. Each text starts with the prompt."""
    *_, drawn = growing
    start = tokenizer.encode(prompt)
    return [tokenizer.decode(start + ids) for ids in drawn]
