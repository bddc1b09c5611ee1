"""Reading a growing text, token by token, for several samples at once. Use a decoder in inference mode."""

import warnings
from collections.abc import Callable, Sequence
from typing import Protocol

import torch
from torch import Tensor, nn

from charlm.fast.replay import distrusted, record
from charlm.modules import count_parameters

TAPED_WORK = 1e9  # a tape pays for so few positions times parameters


class Decoder(Protocol):
    def logits(self, repeats: bool) -> Tensor:
        """(n, V) for the next token; once between two `add`s. `repeats` says that many follow, for the same rows."""

    def add(self, tokens: Tensor) -> None:
        """Append one token to each row."""

    def keep(self, rows: Tensor) -> None:
        """Go on with just these rows. One may be named several times."""


class WindowDecoder:
    """It suits any model: the last `reach` tokens go through it again for each new one."""

    def __init__(self, model: nn.Module, start: Sequence[int], n: int, reach: int, replayable: bool) -> None:
        self.model, self.reach = model, reach
        self.window = torch.tensor(start[-reach:], device=next(model.parameters()).device).repeat(n, 1)
        self.steady = False  # whether each further token is the same work on the same shapes
        self.taping = replayable and self.window.is_cpu and n * reach * count_parameters(model) <= TAPED_WORK
        self.recording: tuple[Callable[[], None], Tensor] | None = None
        self.proved = False

    def forward(self) -> Tensor:
        return self.model(self.window)[:, -1]

    def forget(self) -> None:
        """Drop whatever is kept beside the window."""

    def logits(self, repeats: bool) -> Tensor:
        if self.proved and self.recording:
            self.recording[0]()
            return self.recording[1]
        if self.taping and (self.recording or (repeats and self.steady)):
            try:
                return self._record_then_prove()
            except Exception as error:
                warnings.warn(distrusted(error), stacklevel=2)
                self.taping, self.recording = False, None
                self.forget()
        return self.forward()

    def _record_then_prove(self) -> Tensor:
        """The first call records. The second replays on the next window, and has to give the whole model's logits."""
        if self.recording is None:
            self.recording = record(self.forward, self.window.device)
        else:
            self.recording[0]()
            logits, expected = self.recording[1], self.model(self.window)[:, -1]
            if not (logits - expected).norm() <= 1e-3 * expected.norm() and expected.isfinite().all():
                raise RuntimeError("a replay gave other logits")
            self.proved = True
        return self.recording[1]

    def add(self, tokens: Tensor) -> None:
        longer = torch.cat((self.window, tokens[:, None].to(self.window.device)), dim=1)
        self.steady = longer.shape[1] > self.reach
        self.window = self.window.copy_(longer[:, 1:]) if self.steady else longer

    def keep(self, rows: Tensor) -> None:
        self.window = self.window[rows]
