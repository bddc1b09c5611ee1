"""A run reading a text: the passes and losses that the Attention page's tabs share, cached for the step slider."""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch.nn.functional as F

from charlm.analysis import attention, what_if
from charlm.analysis.attention import Trace
from charlm.analysis.what_if import Changes
from charlm.data.batches import Rows
from charlm.runs.inspectable import Inspectable
from viz.what_if import Losses

MANY_HEADS = 64
AS_TRAINED = Changes()
FORMULA = r"""
$$\mathrm{wei} = \mathrm{softmax}\!\left(\mathrm{mask}\!\left(\frac{q\,k^\top}{\sqrt{\mathrm{head\_size}}}\right)\right)
\qquad \mathrm{out} = \mathrm{wei}\; v$$

"""


@dataclass(frozen=True)
class Reading:
    run: Inspectable
    text: str

    def trace(self, step: int | None = None, changes: Changes = AS_TRAINED) -> Trace:
        return _trace(self.run, self.text, self.run.result_step if step is None else step, changes)

    @property
    def labels(self) -> list[str]:
        return self.run.tokenizer.labels

    @property
    def tokens(self) -> list[str]:
        return [self.labels[i] for i in self.run.window(self.text)]

    @property
    def length(self) -> int:
        return sum(map(len, self.tokens))

    @property
    def large(self) -> bool:
        """Whether the model has too many heads for a grid."""
        return sum(self.run.roles.heads) > MANY_HEADS

    @property
    def short(self) -> bool:
        """Whether the text view fits beside the controls."""
        return self.length <= 36


@lru_cache(maxsize=4)
def _trace(run: Inspectable, text: str, step: int, changes: Changes) -> Trace:
    """Only what the pictures read is kept."""
    trace, roles = run.trace(text, step, changes.edits(run.settings)), run.roles
    kept = {"ids", "logits", *roles.stream, *roles.blocks}
    lacking = trace["ids"].shape[1] - trace["logits"].shape[1]  # a model may predict only after its last token
    trace["logits"] = F.pad(trace["logits"], (0, 0, lacking, 0), value=math.nan) if lacking else trace["logits"]
    return {name: value for name, value in trace.items() if name in kept or name.rpartition(".")[0] in roles.attention}


@lru_cache(maxsize=64)
def sharpest(reading: Reading, step: int) -> tuple[int, int]:
    """Among many heads, the sharpest would be one that only rests on the first token."""
    trace = reading.trace(step)
    return attention.most_telling(trace) if reading.large else attention.sharpest(attention.all_wei(trace))


@lru_cache(maxsize=512)
def _loss(run: Inspectable, step: int, changes: Changes) -> tuple[float, int]:
    rows = Rows(run.dataset(), "val", run.settings)
    return what_if.changed_loss(run.shared_model(step), run.settings, rows, changes)


def losses(reading: Reading, step: int, changes: Changes) -> Losses:
    """On the validation split, or for a model that comes without one on the text itself."""
    run, sides = reading.run, dict.fromkeys([AS_TRAINED, changes])
    if not changes.mask:
        return what_if.NO_LOSS
    if not run.data:
        if len(reading.tokens) < 2:
            return "A loss needs a text of two tokens or more."
        return [what_if.text_loss(reading.trace(step, each)) for each in sides]
    if run.corpus() is None:
        return "A loss needs this run's corpus, which is not on this computer."
    return [_loss(run, step, each) for each in sides]
