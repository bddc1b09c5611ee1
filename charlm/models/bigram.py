"""The simplest language model."""

from torch import Tensor, nn


class Bigram(nn.Module):
    """Each token looks up the logits of the next one in a table."""

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, vocab_size)

    def forward(self, ids: Tensor) -> Tensor:
        return self.embedding(ids)  # (B, T, V)
