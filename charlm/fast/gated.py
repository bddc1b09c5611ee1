"""Generating from a gated WaveNet with one queue a layer (Paine et al., 2016): each position is computed once.

A step is a few dozen tiny operations, so it runs in numpy, whose calls cost less than torch's, and in arrays that are
made once. Channels come first, and the samples last, so that each part of an array is in one piece.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from charlm.models.gated import GatedWaveNet
from charlm.models.layers import LayerNorm
from charlm.models.sound import ContextStack, SoundWaveNet


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def _with_bias(layer: Any) -> np.ndarray:
    """The bias is one more column, for an input that ends in a 1."""
    return np.column_stack((_array(layer.weight), _array(layer.bias)))


class _Norm:
    def __init__(self, layer: LayerNorm) -> None:
        self.weight, self.bias, self.eps = _array(layer.weight)[:, None], _array(layer.bias)[:, None], layer.eps
        self.mean = np.full((1, len(self.weight)), 1 / len(self.weight), np.float32)

    def __call__(self, x: np.ndarray, out: np.ndarray) -> None:
        x = x - self.mean.dot(x)
        np.add(x / np.sqrt(self.mean.dot(x * x) + self.eps) * self.weight, self.bias, out)


def _norm(layer: nn.Module) -> _Norm | None:
    return _Norm(layer) if isinstance(layer, LayerNorm) else None


def _matrices(layer: Any) -> tuple[np.ndarray, np.ndarray]:
    """Into the unit and out of it. As tanh(f) * sigmoid(g) = (tanh(f) + tanh(f) * tanh(g/2)) / 2, one tanh does."""
    into, out = _with_bias(layer.filter), _with_bias(layer.proj)
    if layer.gate is None:
        return into, out
    half = out[:, :-1] / 2
    return np.vstack((into, _with_bias(layer.gate) / 2)), np.hstack((half, half, out[:, -1:]))


class QueueDecoder:
    """Each layer keeps its latest inputs in a ring, as far back as it looks. All rings lie in one array."""

    def __init__(self, model: GatedWaveNet, start: Sequence[int], n: int) -> None:
        self.model, self.c, layers = model, model.config, list[Any](model.layers)
        self.weights = [(*_matrices(layer), _norm(layer.norm)) for layer in layers]
        self.head = _norm(model.norm), _with_bias(model.hidden), _with_bias(model.output).T
        lags = np.array([layer.lags[:-1] for layer in layers])  # (layers, kernel_size - 1), the longest first
        sizes = lags[:, :1]
        firsts, times = sizes.cumsum()[:, None] - sizes, np.arange(sizes.max())[:, None, None]
        self.slots = firsts + (times - lags) % sizes  # the oldest is read, and then written over
        self.time = 0
        self.queues = np.zeros((sizes.sum(), self.c.n_embd, 1), np.float32)
        self._arrange(1)
        for token in start:
            self.step(np.array([token]))
        self.keep(torch.zeros(n, dtype=torch.long))

    def _arrange(self, n: int) -> None:
        c, count = self.c, len(self.weights)
        looked, units = (c.kernel_size - 1) * c.n_embd, len(self.weights[0][0])
        inputs = np.ones((count, self.weights[0][0].shape[1], n), np.float32)  # earlier, now, condition, 1
        self.earlier = inputs[:, :looked].reshape(count, -1, c.n_embd, n)
        self.now, self.condition = inputs[:, looked : looked + c.n_embd], inputs[:, looked + c.n_embd : -1]
        self.last, self.hidden = np.ones((c.n_embd + 1, n), np.float32), np.ones((c.n_hidden + 1, n), np.float32)
        self.final = np.zeros((c.n_embd, n), np.float32)
        self.stream = [
            *(np.empty_like(x) if w[2] else x for x, w in zip(self.now, self.weights, strict=True)),
            self.final,
        ]
        self.unit = np.ones((units + 1, n), np.float32)
        self.steps = list(zip(self.weights, inputs, self.now, self.stream, self.stream[1:], strict=False))
        self.out = torch.empty(n, c.vocab_size)

    def embed(self, tokens: np.ndarray, out: np.ndarray) -> None:
        out[:] = _array(self.model.get_parameter("embedding.weight"))[tokens].T

    def step(self, tokens: np.ndarray) -> None:
        c, slots, unit = self.c, self.slots[self.time % len(self.slots)], self.unit
        both, filtered, gate = unit[:-1], unit[: c.n_hidden], unit[c.n_hidden : -1]
        self.embed(tokens, self.stream[0])
        self.earlier[:] = self.queues.take(slots, 0)
        for (into, out, norm), joined, now, x, after in self.steps:
            if norm:
                norm(x, now)
            into.dot(joined, both)
            np.tanh(both, both)
            if c.gated:
                gate *= filtered
            out.dot(unit, after)
            if c.residual:
                after += x
        self.queues[slots[:, 0]] = self.now
        if c.skip and not c.residual:  # with residuals, the stream is that sum already
            self.final[:] = np.sum(self.stream, 0)
        self.time += 1

    def logits(self, repeats: bool) -> Tensor:
        (norm, hidden, output), neurons = self.head, self.hidden[:-1]
        if norm:
            norm(self.final, self.last[:-1])
        else:
            self.last[:-1] = self.final
        np.maximum(hidden.dot(self.last, neurons), 0, out=neurons)
        self.hidden.T.dot(output, self.out.numpy())
        return self.out

    def add(self, tokens: Tensor) -> None:
        self.step(tokens.numpy())

    def keep(self, rows: Tensor) -> None:
        self.queues, final = self.queues.take(rows.numpy(), -1), self.final.take(rows.numpy(), -1)
        self._arrange(len(rows))
        self.final[:] = final


class SoundDecoder(QueueDecoder):
    """`conditions` is (n, T): what is added to each token that it will read. It starts on one token of silence."""

    BLOCK = 1024  # positions whose conditions are computed together

    def __init__(self, model: SoundWaveNet, silence: int, conditions: Tensor) -> None:
        super().__init__(model, [], len(conditions))
        self.sound, self.conditions, self.first = model, conditions, _with_bias(model.embedding.linear)
        self.values = _array(model.embedding.values).T.copy()
        self.recent = np.zeros((self.first.shape[1], len(conditions)), np.float32)
        self.recent[-1] = 1
        self.vectors = np.zeros((self.BLOCK, *self.condition.shape[1:]), np.float32)
        self.heard = np.zeros((len(conditions), conditions.shape[1] + 1), np.int64)
        self.context = np.zeros_like(self.vectors[0])
        self.step(np.full(len(conditions), silence))

    def embed(self, tokens: np.ndarray, out: np.ndarray) -> None:
        recent, at = self.recent, self.time % self.BLOCK
        recent[:-3] = recent[2:-1]
        self.values.take(tokens, 1, recent[-3:-1], "clip")
        self.first.dot(recent, out)
        if not at and self.sound.conditioning and (ahead := self.conditions[:, self.time :][:, : self.BLOCK]).numel():
            self.vectors[: ahead.shape[1]] = _array(self.sound.conditioning(ahead)).transpose(1, 2, 0)
        self.condition[:] = self.vectors[at]
        if self.sound.context:
            self.heard[:, self.time] = tokens
            self.condition += self._context(self.sound.context)

    def _context(self, stack: ContextStack) -> np.ndarray:
        """It takes so few steps that it can read all of its frames again for each."""
        if self.time % stack.frame == 0:
            start = max(0, self.time - stack.frame * (sum(self.sound.config.context_dilations) + 1))
            self.context = _array(stack(torch.from_numpy(self.heard[:, start : self.time + 1]))[:, -1]).T
        return self.context
