"""Sampling from a recurrent network's state: each token is read once, however long the text."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from charlm.models.recurrent import Recurrent, State


class StateDecoder:
    def __init__(self, model: Recurrent, start: Sequence[int], n: int) -> None:
        self.model, self.layers = model, list[Any](model.layers)
        weight = model.output.weight
        self.states: list[State] = [layer.first_state(weight[:1]) for layer in self.layers]
        with torch.inference_mode():
            for token in start:
                self.add(torch.tensor([token]))
            self.keep(torch.zeros(n, dtype=torch.long))

    def logits(self, repeats: bool) -> Tensor:
        return self.model.output(self.states[-1][0][:, 0])

    def add(self, tokens: Tensor) -> None:
        x = self.model.embedding(tokens[:, None].to(self.model.output.weight.device))
        for i, layer in enumerate(self.layers):
            self.states[i] = layer.cell(layer.input(x), *self.states[i])
            x = self.states[i][0]

    def keep(self, rows: Tensor) -> None:
        self.states = [tuple(part[rows] for part in state) for state in self.states]
