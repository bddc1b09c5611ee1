"""What a picture of the flow shows: a diagram, one pass through it, and what the user has chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from charlm.analysis.flow import Line, Pass, as_rows
from charlm.families.diagram import LOGITS, SOFTMAX, TOKENS, Branch, Diagram, Part

BACKWARDS = {
    SOFTMAX.key: "The loss is minus the log of the probability that the model gave to the right token.",
    LOGITS.key: "Each logit’s gradient is its probability, less 1 for the right token: that one is to rise.",
    TOKENS.key: "The tokens are given, so here the gradient ends. Every weight on its way now knows how to change.",
    "sum": "An addition hands the gradient on unchanged, both into the branch and straight down the residual stream.",
    "stream": "This is all of the gradient that has come back so far.",
    "heads": "This gradient says how the loss would change if a token looked a little more at another.",
    "gate": "This gradient says how the loss would change if the gate opened a little further.",
    "neurons": "This gradient says how the loss would change if a neuron fired a little more strongly.",
}


@dataclass(frozen=True)
class Scene:
    diagram: Diagram
    seen: Pass
    labels: Sequence[str]  # of the whole vocabulary
    block: int  # the open one
    position: int  # the token whose prediction is shown
    part: Part | None = None  # where the walk stands
    guesses: Sequence[tuple[int, float]] = ()  # the logit lens's token and probability, after each block
    details: bool = True  # without them the picture is for listeners who know no mathematics
    between: str = ""  # what parts two tokens in a sentence

    @property
    def backward(self) -> bool:
        return self.seen.target is not None

    @property
    def tokens(self) -> list[str]:
        return [self.labels[i] for i in self.seen.values["ids"][0].tolist()]

    @property
    def probabilities(self) -> np.ndarray:
        return self.seen.values["logits"][0, self.position - len(self.tokens)].softmax(-1).numpy()

    def tensor(self, key: str) -> np.ndarray:
        """The values, or on the way back their gradient."""
        return (self.seen.gradients if self.backward else self.seen.values)[key].numpy()

    def rows(self, key: str) -> np.ndarray:
        """The same as (positions, channels)."""
        return as_rows((self.seen.gradients if self.backward else self.seen.values)[key]).numpy()

    def shape(self, key: str) -> tuple[int, ...]:
        """Without the batch, which is one text."""
        shape = tuple(self.seen.values[key].shape)
        return shape[1:] if len(shape) > 1 and shape[0] == 1 else shape

    def length(self, key: str) -> float:
        """Of the chosen token's vector, or on the way back of the whole gradient. 0 where there is no number."""
        if key not in self.seen.values:
            return 0
        x = self.rows(key).astype(float)
        x = x[self.position] if len(x) == len(self.tokens) and not self.backward else x
        return float(np.nan_to_num(np.linalg.norm(x), posinf=0))

    def added(self, branch: Branch, after: Part) -> float:
        """A branch's result as a share of the stream after it, by length; or the length of the gradient it adds."""
        if not self.backward:
            whole = self.length(after.key or self.diagram.head[0].key)
            return self.length(branch.output) / whole if whole else 0
        if not (branch.adds and after.key):
            return self.length(branch.reads)
        gradient = self.rows(branch.reads).astype(float) - self.rows(after.key)
        if self.diagram.skips and branch is self.diagram.blocks[0][0]:  # the embedding has a skip connection too
            gradient -= self.rows(self.diagram.head[0].key)
        return float(np.nan_to_num(np.linalg.norm(gradient), posinf=0))

    def says(self, part: Part) -> str:
        if not self.backward:
            return part.says
        usual = "This gradient says how the loss would change if each of these numbers were a little larger."
        return BACKWARDS.get(part.key) or BACKWARDS.get(part.kind, usual)

    def line(self, part: Part) -> Line | None:
        return self.seen.lines.get(part.made_by or part.key)
