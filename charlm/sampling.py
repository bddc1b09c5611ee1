"""From logits to text: many samples at once, each with random numbers of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from charlm.analysis.shapes import count_parameters
from charlm.config import ModelSettings
from charlm.data.tokenizers import Tokenizer
from charlm.errors import CharlmError
from charlm.models.attention import Past
from charlm.models.transformer import Transformer
from charlm.tape import Tape

MAX_SAMPLES, MAX_TOKENS, MAX_TOTAL = 100_000, 100_000, 20_000_000
ITEM_TOKENS, TEXT_TOKENS = 200, 300  # the lengths when none is given
POSITIONS_AT_ONCE, NUMBERS_AT_ONCE = 16_384, 10_000_000  # these bound the memory, however many samples are asked for
TAPED_TOKENS, TAPED_WORK = 100, 1e9  # a tape pays when so many tokens follow, for so few positions times parameters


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
        logits = (logits - logits.amax(-1, keepdim=True)) / how.temperature
    if (top_k is None or top_k >= logits.shape[-1]) and how.top_p is None:
        return logits.softmax(-1)
    ranked = torch.from_numpy(np.sort(logits.detach().numpy())).flip(-1)[..., :top_k]  # ten times as fast as torch's
    count = torch.full_like(ranked[..., :1], ranked.shape[-1], dtype=torch.long)
    if how.top_p is not None and how.top_p < 1:  # the fewest tokens whose probabilities reach top_p
        count = 1 + (ranked.softmax(-1).cumsum(-1)[..., :-1] < how.top_p).sum(-1, keepdim=True)
    least = ranked.gather(-1, count - 1)
    tied, room = logits == least, count - (ranked > least).sum(-1, keepdim=True)
    return logits.masked_fill((logits < least) | tied & (tied.cumsum(-1) > room), -torch.inf).softmax(-1)


def draw(p: Tensor, samples: Tensor, seed: int, position: int) -> Tensor:
    """One token for each row of `p`. A sample's random number depends on the seed, its index and the position alone."""
    numbers = np.random.default_rng([seed, position]).random(int(samples[-1]) + 1)
    steps = p.cumsum(-1)
    return torch.searchsorted(steps, torch.from_numpy(numbers)[samples, None] * steps[:, -1:], right=True)[:, 0]


def context(tokenizer: Tokenizer, text: str) -> list[int]:
    """The ids that a model reads for a text: the boundary leads an item, and the pad stands in for an empty text."""
    ids = tokenizer.encode(text)
    return [tokenizer.pad, *ids] if tokenizer.boundary is not None or not ids else ids


class Reader:
    """The last `block_size` tokens of some samples, and what a model makes of them. Use it in inference mode."""

    def __init__(self, model: nn.Module, block_size: int, start: Sequence[int], n: int) -> None:
        self.model, self.block_size = model, block_size
        self.window = torch.tensor(start[-block_size:], device=next(model.parameters()).device).repeat(n, 1)
        self.cache: list[Past] = []
        self.steady = False  # whether each further token is the same work on the same shapes
        self.small = self.window.is_cpu and n * block_size * count_parameters(model) <= TAPED_WORK
        self.recording: tuple[Tape, Tensor] | None = None

    def logits(self, repeats: bool) -> Tensor:
        """(n, V). `repeats` says that many more tokens follow, for the same samples."""
        if self.recording:
            self.recording[0].replay()
        elif repeats and self.steady and self.small:
            with Tape() as tape:
                self.recording = tape, self._forward()
        return self.recording[1] if self.recording else self._forward()

    def _forward(self) -> Tensor:
        if not isinstance(self.model, Transformer):
            return self.model(self.window)[:, -1]
        if not self.cache or (self.steady and not self.model.slides):  # each position now has another past
            self.cache = self.model.empty_cache()
        return self.model.next_logits(self.window, self.cache)

    def add(self, tokens: Tensor) -> None:
        longer = torch.cat((self.window, tokens[:, None].to(self.window.device)), dim=1)
        self.steady = longer.shape[1] > self.block_size
        self.window = self.window.copy_(longer[:, 1:]) if self.steady else longer

    def branch(self, rows: Tensor, tokens: Tensor) -> Tensor:
        """Go on from `rows` with `tokens`, once for each distinct pair. Returns the row that each pair now has."""
        base = int(tokens.max()) + 1
        pairs, rows = (rows * base + tokens).unique(return_inverse=True)
        kept = (pairs // base).to(self.window.device)
        self.window, self.cache = self.window[kept], [past.rows(kept) for past in self.cache]
        self.add(pairs % base)
        return rows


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
    going = torch.tensor(samples)
    rows = torch.arange(len(samples)) * (stop is None)  # items that have begun alike share a row
    reader = Reader(model, block_size, start, int(rows[-1]) + 1)
    for position in range(length):
        with torch.inference_mode():
            p = probabilities(reader.logits(repeats=stop is None and length - position >= TAPED_TOKENS).cpu(), how)
            if p.isnan().any():
                raise CharlmError("This model's logits are not finite, so it cannot be sampled: try an earlier step.")
            tokens = draw(p[rows], going, how.seed, position)
            if stop is None:
                reader.add(tokens)
            elif (on := tokens != stop).any():
                going, tokens = going[on], tokens[on]
                rows = reader.branch(rows[on], tokens)
            else:
                return
        yield going.tolist(), tokens.tolist()


def stream(
    model: nn.Module, s: ModelSettings, tokenizer: Tokenizer, prompt: str, n: int, max_tokens: int | None, how: Sampling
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
    block_size = s.reach(tokenizer.boundary is not None)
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
    model: nn.Module, s: ModelSettings, tokenizer: Tokenizer, prompt: str, n: int, max_tokens: int | None, how: Sampling
) -> list[str]:
    return texts(tokenizer, prompt, stream(model, s, tokenizer, prompt, n, max_tokens, how))


def texts(tokenizer: Tokenizer, prompt: str, growing: Iterator[list[list[int]]]) -> list[str]:
    """Let a `stream` finish. Each text starts with the prompt."""
    *_, drawn = growing
    start = tokenizer.encode(prompt)
    return [tokenizer.decode(start + ids) for ids in drawn]
