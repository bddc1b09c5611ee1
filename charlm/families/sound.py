"""The gated WaveNet on sound."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from charlm.families.diagram import Diagram, Part
from charlm.families.family import Family
from charlm.families.gated import GatedWaveNet
from charlm.families.recipes import TUNED, Recipe
from charlm.families.setting import setting
from charlm.families.size import Size
from charlm.roles import Roles

if TYPE_CHECKING:
    from torch import nn

    from charlm.fast.decoding import Decoder

RECENT = 16  # samples that the first layer reads
POINTS = 20  # through a word, for local conditioning
CONTEXT_LAYERS = 5
CONDITION = 16  # numbers in the vector that conditions every layer
FRAMES = 2**CONTEXT_LAYERS  # that the context stack reads
FRAME = 64  # samples in one step of the context stack


class SoundWaveNet(GatedWaveNet):
    name = "sound-wavenet"
    hears = True
    presets = (
        Recipe("wavenet-audio", "The paper's WaveNet on raw sound: it learns to speak, or to play",
               {**TUNED, "lr": 0.07, "norm": "none", "block_size": 192, "n_embd": 24, "n_hidden": 32, "n_layer": 7, "steps": 1000, "batch_size": 12,
                "keep": "last", "precision": "fp32", "embedding_scale": 0.3, "init_scale": 0.5, "momentum": 0.85, "warmup": 30}, data="digits"),
    )  # fmt: skip

    levels: int = setting(
        256,
        "How many different values a sample of sound can take. They lie closest where the sound is quiet (mu-law)",
        2,
        256,
        (4, 8, 16, 32, 64, 128, 256),
    )
    global_conditioning: bool = setting(True, "Tell every layer the clip's labels, such as the speaker and the word")
    local_conditioning: bool = setting(True, "Tell every layer how far into the word it is")
    context_stack: bool = setting(False, "Add a second, smaller WaveNet that hears further back, in less detail")
    n_labels: int = setting(0, "Labels in the corpus", 0, 4095, [0], model=[])  # nobody sets it: planning counts them

    @property
    def frame(self) -> int:
        return FRAME if self.context_stack else 0

    @property
    def heard_labels(self) -> int:
        return self.n_labels if self.global_conditioning else 0

    @property
    def points(self) -> int:
        return POINTS if self.local_conditioning else 1

    @property
    def n_condition(self) -> int:
        return CONDITION if self.heard_labels or self.local_conditioning or self.context_stack else 0

    def module(self, vocab_size: int, boundary: int | None, pad: int) -> "nn.Module":
        from charlm.models import sound

        given = {"n_labels": self.heard_labels, "recent": RECENT, "points": self.points}
        layers = [2**layer for layer in range(CONTEXT_LAYERS)]
        config = self.config(sound.Config, vocab_size=vocab_size, boundary=None, context_dilations=layers, **given)
        return sound.SoundWaveNet(config)

    def check(self) -> None:
        super().check()
        if vars(self)["tokenizer"] != "char":
            raise ValueError("tokenizer is for text: sound is always cut into mu-law levels.")
        if (field := self.receptive_field) > 32_768:
            raise ValueError(f"These layers would read {field:,} samples, and the limit is 32,768: lower n_layer.")

    def input_size(self, vocab_size: int) -> Size:
        total, T, D = Size(), self.block_size, self.n_condition
        total.linear(T, 2 * RECENT, self.n_embd)
        if self.heard_labels or self.local_conditioning:
            total.embedding((1 + self.heard_labels) * self.points, T, D)
        if self.context_stack:
            total.linear(FRAMES, 2, D)
            for _ in range(CONTEXT_LAYERS):
                self.add_layer(total, FRAMES, 2 * D, D, D)
        return total

    def roles(self) -> Roles:
        text = super().roles()
        axes = {
            "conditioning": ("T", "condition"),
            "context": ("frames", "condition"),
            "embedding.*": ("T", "n_embd"),
            "context.*": ("frames", "condition"),
        }
        return replace(
            text, embedding="", axes={**axes, "conditioning.*": ("", "labels", "B", "T", "condition"), **text.axes}
        )

    def narrow(self, items: bool) -> dict[str, Any]:
        return {}

    @property
    def receptive_field(self) -> int:
        """Of the main stack, in samples."""
        return super().receptive_field + RECENT - 1

    def reach(self, items: bool) -> int:
        return self.receptive_field + self.overheard

    @property
    def context_length(self) -> int:
        return max(self.block_size, self.reach(False))

    @property
    def lead_in(self) -> int:
        return self.receptive_field - 1

    @property
    def overheard(self) -> int:
        return self.frame * (FRAMES + 1)

    def faster(self, model: Any) -> "nn.Module":
        from charlm.fast.layers import faster
        from charlm.fast.sound import FORMS

        return faster(model, FORMS)

    def decoder(self, model: Any, start: Sequence[int], n: int, items: bool) -> "Decoder":
        """For levels that are sampled as text, without labels. Speech comes from `charlm.speech`."""
        return Family.decoder(self, model, start, n, items)

    def diagram(self) -> Diagram:
        says = f"A linear layer reads the last {RECENT} samples as numbers, and makes a vector of them."
        return replace(super().diagram(), inputs=[Part("embedding", "vectors", says)])
