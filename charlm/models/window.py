"""The MLP and the WaveNet tree: one stack of layers, which joins the window all at once or bit by bit."""

import torch.nn.functional as F
from torch import Tensor, nn

from charlm.config import ModelSettings
from charlm.models.layers import BatchNorm, Embedding, FlattenConsecutive, Linear, Tanh


class WindowModel(nn.Module):
    """Predict the token that follows a window of `block_size` tokens. The layers run in the order of their adding.

    With a context of 8, the MLP's `groups` are [8] and the WaveNet's [2, 2, 2]: 8, 4, 2, 1 positions.
    """

    def __init__(self, s: ModelSettings, vocab_size: int, pad: int) -> None:
        super().__init__()
        self.block_size, self.pad = s.block_size, pad
        self.embedding = Embedding(vocab_size, s.n_embd)  # (B, T, n_embd)
        T, C = s.block_size, s.n_embd
        for i, n in enumerate(s.groups, start=1):
            if i == 1 or n > 1:
                self.add_module(f"flatten{i}", FlattenConsecutive(n))  # (B, T/n, C*n)
            T //= n
            self.add_module(f"linear{i}", Linear(C * n, s.n_hidden, bias=s.norm == "none"))  # (B, T/n, n_hidden)
            C = s.n_hidden
            if s.norm == "batch":
                self.add_module(f"norm{i}", BatchNorm((1, C) if T == 1 else (1, T if s.batchnorm_bug else 1, C)))
            elif s.norm == "layer":
                self.add_module(f"norm{i}", nn.LayerNorm(C))
            self.add_module(f"{s.activation}{i}", Tanh() if s.activation == "tanh" else nn.ReLU())
            if s.dropout:
                self.add_module(f"dropout{i}", nn.Dropout(s.dropout))
        self.output = Linear(C, vocab_size)  # (B, V)

    def forward(self, ids: Tensor) -> Tensor:
        x = ids
        if missing := self.block_size - ids.shape[1]:
            x = F.pad(ids, (missing, 0), value=self.pad)  # a short text is padded on the left, a long one cut there
        for layer in self._modules.values():
            x = layer(x)  # type: ignore[misc]
        return x.unsqueeze(1)  # (B, 1, V)
