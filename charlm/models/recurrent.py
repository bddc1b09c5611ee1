"""Recurrent networks: one cell reads the tokens in turn, and carries all that it remembers in its state."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from charlm.models.layers import Tap, dropout_layer

State = tuple[Tensor, ...]  # h, and for an LSTM also c; each is (B, 1, n_hidden)


@dataclass(frozen=True)
class Config:
    vocab_size: int
    n_embd: int
    n_hidden: int
    n_layer: int = 1
    cell: str = "gru"  # or "rnn", or "lstm"
    dropout: float = 0.0
    boundary: int | None = None  # the token that starts each item of a list


class RNNCell(nn.Module):
    """Each cell is given `x` after its layer's `input` Linear, with `parts` times n_hidden channels."""

    parts, states = 1, 1

    def __init__(self, n_hidden: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(n_hidden, n_hidden)
        self.candidate = nn.Tanh()
        self.h = Tap()

    def forward(self, x: Tensor, h: Tensor) -> State:
        return (self.h(self.candidate(x + self.hidden(h))),)


class GRUCell(nn.Module):
    parts, states = 3, 1

    def __init__(self, n_hidden: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(n_hidden, 3 * n_hidden)
        self.reset_gate, self.update_gate, self.candidate = nn.Sigmoid(), nn.Sigmoid(), nn.Tanh()
        self.h = Tap()

    def forward(self, x: Tensor, h: Tensor) -> State:
        x_r, x_z, x_n = x.chunk(3, dim=-1)
        h_r, h_z, h_n = self.hidden(h).chunk(3, dim=-1)
        r = self.reset_gate(x_r + h_r)  # how much of the old state the candidate may read
        z = self.update_gate(x_z + h_z)  # how much of the old state stays
        n = self.candidate(x_n + r * h_n)
        return (self.h(n + z * (h - n)),)  # (1 - z) * n + z * h


class LSTMCell(nn.Module):
    parts, states = 4, 2

    def __init__(self, n_hidden: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(n_hidden, 4 * n_hidden)
        self.input_gate, self.forget_gate, self.output_gate = nn.Sigmoid(), nn.Sigmoid(), nn.Sigmoid()
        self.candidate = nn.Tanh()
        self.c, self.h = Tap(), Tap()

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> State:
        i, f, g, o = (x + self.hidden(h)).chunk(4, dim=-1)
        c = self.c(self.forget_gate(f) * c + self.input_gate(i) * self.candidate(g))  # the memory
        return self.h(self.output_gate(o) * torch.tanh(c)), c


CELLS: dict[str, type[RNNCell | GRUCell | LSTMCell]] = {"rnn": RNNCell, "gru": GRUCell, "lstm": LSTMCell}


class RecurrentLayer(nn.Module):
    def __init__(self, c: Config, fan_in: int) -> None:
        super().__init__()
        self.n_hidden = c.n_hidden
        self.input = nn.Linear(fan_in, CELLS[c.cell].parts * c.n_hidden)
        self.cell = CELLS[c.cell](c.n_hidden)
        self.dropout = dropout_layer(c.dropout)

    def first_state(self, x: Tensor) -> State:
        return tuple(x.new_zeros(len(x), 1, self.n_hidden) for _ in range(self.cell.states))

    def forward(self, x: Tensor, starts: Tensor | None) -> Tensor:
        """`starts` is (B, T, 1), and true where an item of a list starts."""
        state, outputs = self.first_state(x), []
        for t, x_t in enumerate(self.input(x).split(1, dim=1)):
            if starts is not None:  # a new item forgets the one before it
                state = tuple(part.masked_fill(starts[:, t : t + 1], 0) for part in state)
            state = self.cell(x_t, *state)
            outputs.append(state[0])
        return self.dropout(torch.cat(outputs, dim=1))  # (B, T, n_hidden)


class Recurrent(nn.Module):
    def __init__(self, c: Config) -> None:
        super().__init__()
        self.boundary = c.boundary
        self.embedding = nn.Embedding(c.vocab_size, c.n_embd)
        self.layers = nn.ModuleList(RecurrentLayer(c, c.n_hidden if i else c.n_embd) for i in range(c.n_layer))
        self.output = nn.Linear(c.n_hidden, c.vocab_size)

    def forward(self, ids: Tensor) -> Tensor:
        starts = None if self.boundary is None else ids[..., None] == self.boundary
        x = self.embedding(ids)  # (B, T, n_embd)
        for layer in self.layers:
            x = layer(x, starts)
        return self.output(x)  # (B, T, V)
