"""What a page inspects: some steps, a model at each, a codec, and perhaps a corpus. Methods import what they need."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from charlm.arguments import typed
from charlm.config import Settings
from charlm.errors import CharlmError
from charlm.roles import Roles
from charlm.runs import picking

if TYPE_CHECKING:
    from torch import Tensor, nn

    from charlm.analysis.scoring import Score
    from charlm.analysis.trace import Edits
    from charlm.data.codec import Codec
    from charlm.data.corpus import Corpus
    from charlm.data.dataset import Dataset
    from charlm.runs.record import Data
    from charlm.sampling import Sample


class Inspectable(ABC):
    """A page asks it what it has (`roles.attention`), and never what it is. `step=None` means the result step."""

    name: str
    id: str  # lasts through renaming
    settings: Settings
    data: "Data | None" = None  # what is known of its corpus, if it was trained by charlm

    @property
    def example(self) -> bool:
        """Whether it ships with charlm, and so is read-only."""
        return False

    @property
    def label(self) -> str:
        """Its name in a list."""
        return f"{self.name} (example)" if self.example else self.name

    @property
    @abstractmethod
    def snapshots(self) -> list[int]:
        """The steps whose weights are stored."""

    @property
    @abstractmethod
    def result_step(self) -> int: ...

    @property
    @abstractmethod
    def tokenizer(self) -> "Codec": ...

    @abstractmethod
    def model(self, step: int | None = None) -> "nn.Module":
        """A plain model of the caller's own, on the CPU, in eval mode."""

    def shared_model(self, step: int | None = None) -> "nn.Module":
        """As `model`, but perhaps cached for all callers: only call it, and never hook or change it."""
        return self.model(step)

    def corpus(self) -> "Corpus | None":
        """The text that it was trained on, if that is on this computer. Nothing is downloaded."""
        return None

    def dataset(self) -> "Dataset":
        """That corpus, split and in tokens."""
        raise CharlmError(f"{self.name!r} comes without the text that it was trained on.")

    def seen_in(self, items: Iterable[str]) -> list[str | None]:
        """For each item, the split that holds it; "unknown" without the corpus."""
        return ["unknown" for _ in items]

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """Its row in `charlm runs`."""

    @property
    def roles(self) -> Roles:
        return self.settings.family.roles()

    @typed
    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text)

    @typed
    def decode(self, ids: Iterable[int]) -> str:
        return self.tokenizer.decode(ids)

    def context(self, text: str) -> list[int]:
        """The ids of a whole text, as a model reads them."""
        return self.tokenizer.context(self.encode(text))

    def window(self, text: str) -> list[int]:
        """The part of `context(text)` that the model is given at once."""
        return self.settings.family.window(self.context(text), self.tokenizer.pad)

    @typed
    def trace(self, text: str, step: int | None = None, edits: "Edits | None" = None) -> dict[str, "Tensor"]:
        """Every layer's output for `window(text)`, by name, between `ids` and `logits`."""
        import torch

        from charlm.analysis.trace import trace

        return trace(self.shared_model(step), torch.tensor([self.window(text)]), edits)

    @typed
    def score(self, text: str, step: int | None = None) -> "Score":
        """How surprised the model is by a text: its `loss`, and its `tokens` with their probabilities."""
        from charlm.analysis.scoring import score

        if self.settings.family.hears:
            raise CharlmError(f"{self.name!r} makes sound, and cannot score a text.")
        return score(self.shared_model(step), self.settings, self.tokenizer, text)

    @typed
    def stream(
        self,
        n: int = 1,
        prompt: str = "",
        max_tokens: int | None = None,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        step: int | None = None,
        stop: str | None = None,
        only_new: bool = False,
    ) -> Iterator[list["Sample"]]:
        """`n` samples as they stand after every position. No seed means a new one.

        A sample ends before `stop`. With `only_new`, items are drawn until `n` are not in the data, within a limit.
        """
        from charlm.sampling import Sampling, most_tokens, stream

        if self.settings.family.hears:
            raise CharlmError(f"{self.name!r} makes sound, and not text: use its `speak`.")
        if stop == "":
            raise CharlmError("stop must have at least one character.")
        if only_new and (self.tokenizer.boundary is None or self.corpus() is None):
            raise CharlmError(f"only-new needs a list of items to compare with, and {self.name!r} has none here.")
        how = Sampling(temperature, top_k, top_p, secrets.randbits(32) if seed is None else seed)

        def draw(count: int, round: int = 0) -> picking.Frames:
            length = min(self.tokenizer.sample_length, most_tokens(count)) if max_tokens is None else max_tokens
            seeded = replace(how, seed=how.seed + (round << 64))  # no other seed's samples come again
            frames = stream(self.shared_model(step), self.settings, self.tokenizer, prompt, count, length, seeded)
            return picking.until(frames, stop, len(self.decode(self.encode(prompt)))) if stop else frames

        return picking.new_items(draw, self.seen_in, n) if only_new and n > 0 else draw(n)

    def sample(self, n: int = 1, prompt: str = "", *arguments: Any, **options: Any) -> list[str]:
        """`n` texts, each starting with the prompt. The options are those of `stream`."""
        *_, samples = self.stream(n, prompt, *arguments, **options)
        return [sample.text for sample in samples]
