"""The transformer family. The lecture's ladder, from one head to residual blocks, is settings of one model."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from charlm.families import diagram
from charlm.families.diagram import INPUT, Branch, Diagram, Part
from charlm.families.family import NEURAL, Family
from charlm.families.recipes import LECTURE, TUNED, Recipe
from charlm.families.setting import setting
from charlm.families.size import Size
from charlm.roles import Activation, Roles

if TYPE_CHECKING:
    from torch import nn

    from charlm.fast.decoding import Decoder

SHORTEST_SPAN = 16  # local attention is left off where it would give a head less

_LECTURE = {**LECTURE, "n_embd": 32, "steps": 5000, "weight_decay": 0.01, "init": "uniform", "output_scale": 1}
_BARE = {**_LECTURE, "norm": "none", "residual": False}
_MODERN = {**TUNED, "norm": "layer", "init": "zero-out", "positions": "rotary", "swiglu": True}
_GPU = {**_MODERN, "token_mix": 3, "optimizer": "muon", "lr": 0.02, "momentum": 0.9, "block_size": 256, "batch_size": 64, "n_embd": 256}  # fmt: skip


class Transformer(Family):
    name = "transformer"
    uses = (*NEURAL, "n_layer", "norm", "residual")
    replayable = True
    presets = (
        Recipe("gpt", "The lecture's transformer, trained in seconds",
               {**TUNED, "norm": "layer", "n_layer": 2, "n_embd": 64, "block_size": 32, "init_scale": 0.7, "embedding_scale": 0.3, "output_scale": 1,
                "lr": 0.06, "adamw_ratio": 0.7, "momentum": 0.85, "weight_decay": 0.02, "warmup": 30, "steps": 400, "batch_size": 32}),
        Recipe("gpt-quick", "A transformer with newer parts, which learns faster",
               {**_MODERN, "token_mix": 3, "n_layer": 2, "n_embd": 48, "n_head": 2, "block_size": 64, "local_attention": True, "lr": 0.08, "steps": 200, "batch_size": 16}),
        Recipe("gpt-medium", "A larger transformer, for a minute or two on a CPU",
               {**_MODERN, "token_mix": 3, "n_layer": 3, "n_embd": 96, "n_head": 3, "block_size": 128, "lr": 0.04, "adamw_ratio": 0.5, "warmup": 30, "steps": 1150, "batch_size": 16, "weight_decay": 0.1, "output_scale": 1}),
        Recipe("gpt-gpu", "A transformer for a few seconds on a GPU",
               {**_GPU, "n_layer": 4, "steps": 750, "batch_size": 32, "dropout": 0.1, "weight_decay": 0.3}, gpu=True),
        Recipe("gpt-gpu-long", "A transformer for up to a minute on a GPU",
               {**_GPU, "n_layer": 6, "steps": 3000, "dropout": 0.25, "weight_decay": 0.3}, gpu=True),
        Recipe("lecture-one-head", "The GPT lecture's model with one attention head", {**_BARE, "n_head": 1, "feed_forward": False}, "shakespeare", 2.4),
        Recipe("lecture-multi-head", "The same with four heads, of 8 channels each", {**_BARE, "feed_forward": False}, "shakespeare", 2.28),
        Recipe("lecture-feed-forward", "Four heads, and a feed-forward layer after them", _BARE, "shakespeare", 2.24),
        Recipe("lecture-gpt", "Three such blocks, with residual connections and LayerNorm", {**_LECTURE, "n_layer": 3, "norm": "layer"}, "shakespeare", 2.06),
    )  # fmt: skip

    # fmt: off
    n_head: int = setting(4, "How many attention heads each block has. Each head can look at other tokens", 1, 256, (1, 2, 3, 4, 6, 8, 12, 16))
    feed_forward: bool = setting(True, "After attention, each token goes through a small network of its own: the feed-forward layer")
    swiglu: bool = setting(False, "The feed-forward layer uses SwiGLU in place of ReLU: half of its neurons are gates for the other half", feed_forward=[True], residual=[True])
    scale_scores: bool = setting(True, "Divide the attention scores by the square root of head_size, so that softmax does not put all weight on one token")
    positions: Literal["learned", "rotary", "none"] = setting("learned", "How the model knows where a token stands: from a learned vector for each position, from rotating the queries and keys (RoPE), or not at all")
    token_mix: int = setting(0, "Before the first block, each token's embedding is mixed with those of this many tokens before it", 0, 8, range(5))
    local_attention: bool = setting(False, "Makes sampling of running text faster: each block looks back only about block_size / n_layer tokens. It has no effect where that would be fewer than 16", positions=["rotary", "none"])
    # fmt: on

    @property
    def gates(self) -> bool:
        return self.swiglu and self.feed_forward and self.residual

    def span(self, items: bool) -> int | None:
        """How many tokens a head can look at, its own included, where that is fewer than the context."""
        share = (self.block_size - 1 - self.token_mix) // self.n_layer + 1
        local = self.local_attention and self.positions != "learned" and not items
        return share if local and SHORTEST_SPAN <= share < self.block_size else None

    def receptive_field(self, items: bool) -> int | None:
        """How many tokens the blocks together read, or None if it also matters where the window starts."""
        if self.positions == "learned":
            return None
        return 1 + self.n_layer * ((self.span(items) or self.block_size) - 1) + self.token_mix

    def reach(self, items: bool) -> int:
        return min(self.block_size, self.receptive_field(items) or self.block_size)

    def check(self) -> None:
        super().check()
        head_size, rest = divmod(self.n_embd, self.n_head)
        if rest:
            raise ValueError(f"n_head {self.n_head} does not divide n_embd {self.n_embd}.")
        if self.positions == "rotary" and head_size % 2:
            raise ValueError(f"positions=rotary needs an even head size, but n_embd / n_head is {head_size}.")

    def narrow(self, items: bool) -> dict[str, Any]:
        shared = {
            "n_layer": 1,
            "n_head": 2,
            "token_mix": 0,
            "init": "normal",
            "dropout": 0.3,
            "lr": 0.015,
            "steps": 330,
            "embedding_scale": 0.4,
        }
        return shared | (
            {"n_embd": 9, "norm": "none", "weight_decay": 0.45}
            if items
            else {"n_embd": 16, "weight_decay": 2.2, "dropout": 0.4}
        )

    def fitting(self, name: str, stops: Sequence[int]) -> list[int]:
        pair = 2 if self.positions == "rotary" else 1
        return [stop for stop in stops if name != "n_head" or self.n_embd % (stop * pair) == 0]

    def departures(self, items: bool) -> list[str]:
        found = {
            "rotary positions": self.positions == "rotary",
            f"{self.token_mix} earlier tokens mixed in": self.token_mix > 0,
            f"heads that see {self.span(items)} tokens": self.span(items) is not None,
            "SwiGLU": self.gates,
        }
        return [what for what, differs in found.items() if differs]

    def module(self, vocab_size: int, boundary: int | None, pad: int) -> "nn.Module":
        from charlm.models import transformer

        span = self.span(items=boundary is not None)
        return transformer.Transformer(
            self.config(transformer.Config, vocab_size=vocab_size, boundary=boundary, span=span)
        )

    def adjust(self, weights: Mapping[str, Any]) -> None:
        if self.token_mix:  # each token further back starts with half the say
            for lag, columns in enumerate(weights["mix.linear.weight"].split(self.n_embd, dim=1)):
                columns *= 0.5**lag

    def faster(self, model: Any) -> "nn.Module":
        from charlm.fast.transformer import faster

        return faster(model)

    def decoder(self, model: Any, start: Sequence[int], n: int, items: bool) -> "Decoder":
        from charlm.fast.transformer import CachedDecoder

        lasting = not items and 1 < (self.receptive_field(items) or 0) <= self.block_size
        return CachedDecoder(model, start, n, self.reach(items), lasting)

    def size(self, vocab_size: int) -> Size:
        total, T, C = Size(), self.block_size, self.n_embd
        total.embedding(vocab_size, T, C)
        if self.token_mix:
            total.linear(T, (self.token_mix + 1) * C, C, bias=False)
        if self.positions == "learned":
            total.embedding(T, T, C)
        for _ in range(self.n_layer):
            total.norm(self.norm, T, C)
            total.linear(T, C, 3 * C, bias=False)
            total.add(0, T, self.n_head * T, fan_in=2 * C // self.n_head)  # wei, and the two products around it
            if self.dropout:  # which keeps a CPU from its fused kernel
                total.values(T, 2 * self.n_head * T)
            if self.residual:
                total.linear(T, C, C)
            if self.feed_forward:
                width = 4 * C if self.residual else C
                total.norm(self.norm, T, C)
                total.linear(T, C, width, bias=not self.gates)
                total.values(T, width)
                if self.residual:
                    total.linear(T, width // 2 if self.gates else width, C, bias=not self.gates)
        total.norm(self.norm, T, C)
        total.output(T, C, vocab_size)
        return total

    def roles(self) -> Roles:
        blocks = [f"blocks.{i}" for i in range(self.n_layer)]
        positions = "position" if self.positions == "learned" else None
        activations = {
            f"{block}.ffwd.{'gated' if self.gates else 'relu'}": Activation(
                "swiglu" if self.gates else "relu", f"{block}.ffwd.linear"
            )
            for block in blocks
        }
        return Roles(
            positions=positions,
            final_norm="norm",
            stream=["mix" if self.token_mix else "embedding", *([positions] if positions else [])],
            blocks=blocks,
            attention=[f"{block}.attn" for block in blocks],
            heads=[self.n_head] * self.n_layer,
            scales=[(self.n_embd // self.n_head) ** -0.5 if self.scale_scores else 1.0] * self.n_layer,
            activations=activations if self.feed_forward else {},
            projections=[f"{block}.{part}.proj" for block in blocks for part in ("attn", "ffwd")],
            axes={
                "*.qkv": ("T", "3·n_embd"),
                "*.attn.[qkv]": ("n_head", "T", "head_size"),
                "*.scores": ("n_head", "T", "T"),
                "*.mask": ("1", "T", "T"),
                "*.wei": ("n_head", "T", "T"),
                "*.out": ("n_head", "T", "head_size"),
                "*.ffwd.linear": ("T", "4·n_embd" if self.residual else "n_embd"),
                "*.ffwd.relu": ("T", "4·n_embd" if self.residual else "n_embd"),
                "*.ffwd.gated": ("T", "2·n_embd"),
                "output": ("T", "vocab_size"),
                "*": ("T", "n_embd"),
            },
        )

    def diagram(self) -> Diagram:
        roles = self.roles()
        mix = Part("mix", "mix", "A linear layer mixes each token's vector with those of the tokens just before it.")
        return Diagram(
            inputs=[diagram.embedding("embedding"), *([mix] if self.token_mix else [])],
            positions=diagram.positions(roles.positions) if roles.positions else None,
            blocks=[self._branches(block) for block in roles.blocks],
            end=roles.blocks[-1],
            head=[diagram.norm("norm")] if self.norm != "none" else [],
            lens=True,
        )

    def _branches(self, block: str) -> list[Branch]:
        def branch(name: str, norm: str, layer: str, columns: list[list[Part]]) -> Branch:
            first = [[diagram.norm(norm)]] if self.norm != "none" else []
            last = [[diagram.projection(f"{layer}.proj")]] if self.residual else []
            return Branch(name, norm + INPUT, first + columns + last, self.residual, layer)

        attn, ffwd = f"{block}.attn", f"{block}.ffwd"
        neurons = diagram.neurons(f"{ffwd}.gated", "SwiGLU") if self.gates else diagram.neurons(f"{ffwd}.relu", "ReLU")
        attention = branch("attention", f"{block}.norm1", attn, diagram.attention(attn))
        return [attention, branch("MLP", f"{block}.norm2", ffwd, [[neurons]])] if self.feed_forward else [attention]
