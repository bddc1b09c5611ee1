"""What a run of sound can do besides. Methods import what they need."""

import secrets
from collections.abc import Iterable
from typing import TYPE_CHECKING

from charlm.arguments import typed
from charlm.errors import CharlmError
from charlm.runs.inspectable import Inspectable

if TYPE_CHECKING:
    from torch import Tensor

    from charlm.data.audio.mu_law import MuLaw
    from charlm.speech import Speech


class Speaking(Inspectable):
    @typed
    def speak(
        self,
        labels: "str | int | Iterable[str | int | tuple[str, ...]] | None" = None,
        seconds: float | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        step: int | None = None,
        n: int = 1,
        top_k: int | None = None,
        top_p: float | None = None,
    ) -> list["Speech"]:
        """`n` clips of each word that is named, in each voice that is named. A tuple names exactly one clip."""
        from charlm import speech
        from charlm.sampling import Sampling

        labels = () if labels is None else labels
        codec, given = (
            self.mu_law,
            [labels] if isinstance(labels, str) or not isinstance(labels, Iterable) else [*labels],
        )
        words = [tuple(map(str, each)) for each in given if isinstance(each, tuple)]
        if len(words) < len(given) or not given:
            words += codec.choose([str(each) for each in given if not isinstance(each, tuple)])
        if not 1 <= n <= speech.MOST_CLIPS:
            raise CharlmError(f"n must be from 1 to {speech.MOST_CLIPS:,}, not {n:,}.")
        temperature = speech.TEMPERATURE if temperature is None else temperature
        how = Sampling(temperature, top_k, top_p, secrets.randbits(32) if seed is None else seed)
        return speech.speak(self.shared_model(step), codec, [w for w in words for _ in range(n)], seconds, how)

    @typed
    def heard(self, speech: "Speech", at: int, step: int | None = None) -> "Tensor":
        """The probability of each level at sample `at` of a clip, before any temperature."""
        from charlm.speech import Speech, logits_at

        if not isinstance(speech, Speech):
            raise CharlmError(f"heard takes one of the clips that speak returns, not {type(speech).__name__}.")
        if (speech.codec.vocab_size, speech.codec.names) != (self.mu_law.vocab_size, self.mu_law.names):
            raise CharlmError(f"This clip is from a run with other levels or labels than {self.name!r}.")
        return logits_at(self.shared_model(step), self.settings.family, speech, at).softmax(-1)

    @property
    def mu_law(self) -> "MuLaw":
        """Its codec, if it is a model of sound."""
        from charlm.data.audio.mu_law import MuLaw

        if not isinstance(self.tokenizer, MuLaw):
            raise CharlmError(f"The run {self.name!r} writes text, and makes no sound.")
        return self.tokenizer
