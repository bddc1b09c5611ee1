"""Models as learners write them, each with attention in another way. Every `build` here is that of a user's file."""

import math

import torch
import torch.nn as nn
from torch.nn import functional as F


class Head(nn.Module):
    def __init__(self, n_embd, head_size, block_size):
        super().__init__()
        self.key, self.query, self.value = (nn.Linear(n_embd, head_size, bias=False) for _ in range(3))
        self.register_buffer("tril", torch.tril(torch.ones(block_size, block_size)))
        self.dropout = nn.Dropout(0.1)

    def forward(self, x):
        _, T, C = x.shape
        wei = self.query(x) @ self.key(x).transpose(-2, -1) * C**-0.5
        wei = wei.masked_fill(self.tril[:T, :T] == 0, float("-inf"))
        self.wei = F.softmax(wei, dim=-1)
        return self.dropout(self.wei) @ self.value(x)


class Heads(nn.Module):
    def __init__(self, n_embd, n_head, block_size):
        super().__init__()
        self.heads = nn.ModuleList([Head(n_embd, n_embd // n_head, block_size) for _ in range(n_head)])
        self.proj = nn.Linear(n_embd, n_embd)

    def forward(self, x):
        out = torch.cat([h(x) for h in self.heads], dim=-1)
        self.wei = torch.stack([h.wei for h in self.heads], dim=1)
        return self.proj(out)


class Joint(nn.Module):
    def __init__(self, n_embd, n_head, how):
        super().__init__()
        self.n_head, self.how = n_head, how
        self.qkv, self.proj = nn.Linear(n_embd, 3 * n_embd), nn.Linear(n_embd, n_embd)

    def forward(self, x):
        B, T, C = x.shape
        q, k, v = (part.view(B, T, self.n_head, -1).transpose(1, 2) for part in self.qkv(x).chunk(3, dim=-1))
        future, root = torch.ones(T, T, device=x.device).triu(1).bool(), math.sqrt(C // self.n_head)
        if self.how == "einsum":
            att = torch.einsum("bthd,bshd->bhts", q.transpose(1, 2), k.transpose(1, 2)) + future * -1e9
            self.wei = (att / root).softmax(-1)
            return self.proj(torch.einsum("bhts,bhsd->bthd", self.wei, v).reshape(B, T, C))
        if self.how == "bmm":
            att = torch.bmm(q.flatten(0, 1), k.flatten(0, 1).mT)
            att /= root
            att.masked_fill_(future, -1e4)
            self.wei = torch.softmax(att, 2).view(B, -1, T, T)
            out = self.wei @ v
        else:
            self.wei = (q @ k.mT / root).masked_fill(future, -math.inf).exp()
            self.wei = self.wei / self.wei.sum(-1, keepdim=True)
            out = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.proj(out.transpose(1, 2).reshape(B, T, C))


class Torch(nn.Module):
    def __init__(self, n_embd, n_head):
        super().__init__()
        self.mha = nn.MultiheadAttention(n_embd, n_head, batch_first=True)

    def forward(self, x):
        future = torch.ones(x.shape[1], x.shape[1], device=x.device).triu(1).bool()
        out, self.wei = self.mha(x, x, x, attn_mask=future, average_attn_weights=False)
        return out


class Block(nn.Module):
    def __init__(self, n_embd, attention):
        super().__init__()
        self.sa, self.ln1, self.ln2 = attention, nn.LayerNorm(n_embd), nn.LayerNorm(n_embd)
        self.ffwd = nn.Sequential(nn.Linear(n_embd, 4 * n_embd), nn.ReLU(inplace=True), nn.Linear(4 * n_embd, n_embd))

    def forward(self, x):
        x = x + self.sa(self.ln1(x))
        return x + self.ffwd(self.ln2(x))


class GPT(nn.Module):
    def __init__(self, vocab_size, block_size, n_embd, attentions):
        super().__init__()
        self.position_table = nn.Embedding(block_size, n_embd)
        self.token_table = nn.Embedding(vocab_size, n_embd)
        self.blocks = nn.Sequential(*(Block(n_embd, each) for each in attentions), nn.LayerNorm(n_embd))
        self.lm_head = nn.Linear(n_embd, vocab_size)

    def forward(self, idx, targets=None):
        x = self.token_table(idx) + self.position_table(torch.arange(idx.shape[1], device=idx.device))
        logits = self.lm_head(self.blocks(x))
        if targets is None:
            return logits, None
        logits = logits.flatten(0, 1)
        return logits, F.cross_entropy(logits, targets.flatten())


class GRU(nn.Module):
    def __init__(self, vocab_size, n_embd):
        super().__init__()
        self.table, self.gru = nn.Embedding(vocab_size, n_embd), nn.GRU(n_embd, 20)
        self.fc, self.head = nn.Linear(20, 10), nn.Linear(10, vocab_size)

    def forward(self, idx):
        states, _ = self.gru(self.table(idx).transpose(0, 1))
        return self.head(F.gelu(self.fc(states.transpose(0, 1))))


class Encoder(nn.Module):
    """PyTorch's own layers, in which a norm follows each sum."""

    def __init__(self, vocab_size, n_embd, n_head):
        super().__init__()
        self.table = nn.Embedding(vocab_size, n_embd)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(n_embd, n_head, 32, batch_first=True), 2)
        self.out = nn.Linear(n_embd, vocab_size)
        for layer in self.encoder.layers:  # as after training, when a second pass through a norm changes its result
            nn.init.normal_(layer.norm2.weight)

    def forward(self, idx):
        x = self.table(idx)
        mask = nn.Transformer.generate_square_subsequent_mask(idx.shape[1], dtype=x.dtype)
        return self.out(self.encoder(x, mask, is_causal=True))


def build(vocab_size, block_size=16, how="heads", n_embd=24, n_head=4):
    if how == "gru":
        return GRU(vocab_size, n_embd)
    if how == "encoder":
        return Encoder(vocab_size, n_embd, n_head)
    if how == "mlp":
        return nn.Sequential(
            nn.Embedding(vocab_size, n_embd), nn.Flatten(), nn.Linear(block_size * n_embd, 40), nn.BatchNorm1d(40),
            nn.Tanh(), nn.Linear(40, vocab_size),
        )  # fmt: skip
    attention = {"heads": lambda: Heads(n_embd, n_head, block_size), "torch": lambda: Torch(n_embd, n_head)}
    one = attention.get(how, lambda: Joint(n_embd, n_head, how))
    return GPT(vocab_size, block_size, n_embd, [one(), one()])
