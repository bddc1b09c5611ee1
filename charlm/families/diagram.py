"""How a model is wired, as plain data: what the Flow page draws, and the sentence that it says about each part.

A key names a layer's output, as in a trace, or with `INPUT` after it what the layer was given.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

INPUT = ":in"


class Part(NamedTuple):
    key: str
    label: str
    says: str  # one plain sentence
    kind: Literal["values", "neurons", "gate", "heads", "stream", "sum"] = "values"
    feeds: str = ""  # the part that reads it, if that is not the whole next column
    made_by: str = ""  # the layer whose line of source makes it, if that is not its own


class Branch(NamedTuple):
    name: str
    reads: str  # the key of the stream before it
    columns: Sequence[Sequence[Part]]  # one after another; the parts of a column are computed side by side
    adds: bool = True  # to the stream; or else its output takes the stream's place
    summed_by: str = ""  # the layer whose line of source does that
    waits: bool = False  # the next branch reads the same stream, and only then are both results added

    @property
    def parts(self) -> list[Part]:
        return [part for column in self.columns for part in column]

    @property
    def output(self) -> str:
        return self.columns[-1][-1].key


TOKENS = Part("ids", "tokens", "The text is cut into tokens, and each token is given to the model as a number.")
LOGITS = Part("logits", "logits", "Out come the logits: one score for every token that could come next.")
SOFTMAX = Part("softmax", "next token", "Softmax turns the scores into probabilities, which add up to 1.")


@dataclass(frozen=True)
class Diagram:
    inputs: Sequence[Part]  # one after another, from the tokens to the stream
    blocks: Sequence[Sequence[Branch]]
    end: str  # the key of the stream after the last block; empty if nothing reads it
    head: Sequence[Part] = ()  # from there to the logits
    positions: Part | None = None  # what is added to the inputs
    unit: str = "block"
    lens: bool = False  # the head can read the stream after any block
    skips: bool = False  # the head reads the sum of all branches, and not the stream
    unrolled: bool = False  # a block is a cell, whose last column is the state that it hands to the next position
    chain: bool = False  # only the order of the layers is known

    def stream(self) -> list[Part]:
        """The stream before the first branch, and after each: for one that waits, after the sum that it joins."""
        branches = [branch for block in self.blocks for branch in block]
        keys = [*(branch.reads for branch in branches), self.end]
        keys[1:] = [keys[i + branch.waits] for i, branch in enumerate(branches, start=1)]
        residual = any(branch.adds for branch in branches)
        start = "These vectors start the residual stream: a running total that every later layer reads, and adds to."
        found = [Part(keys[0], "stream", start if residual else "These numbers go into the first layer.", "stream")]
        for branch, key in zip(branches, keys[1:], strict=True):
            added = "The branch's result is added to the residual stream, which keeps all that it held before."
            if found[-1].key == key and key:
                added = "Both branches have read the same stream, side by side. Now both results are added to it."
            says = added if branch.adds else "This result is all that the next layer is given."
            found.append(Part(key, "stream", says, "sum" if branch.adds else "stream", made_by=branch.summed_by))
        return found

    def walk(self, block: int) -> list[Part]:
        """The parts that are drawn while this block is open, in the order of computing."""
        parts = [TOKENS, *self.inputs, *filter(None, [self.positions])]
        if self.blocks:
            stream = [] if self.unrolled else self.stream()[sum(map(len, self.blocks[:block])) :]
            parts += stream[:1]
            for i, branch in enumerate(self.blocks[block], start=1):
                parts += [*branch.parts, *stream[i : i + 1 - branch.waits]]
        first: dict[str, Part] = {}
        for part in (*parts, *self.head, LOGITS, SOFTMAX):
            first.setdefault(part.key, part)
        return [part for part in first.values() if part.key]


def embedding(key: str) -> Part:
    return Part(key, "vectors", "Each token looks up its embedding: a row of numbers that training has chosen for it.")


def positions(key: str) -> Part:
    return Part(key, "positions", "Each position has a vector too. Adding it tells the model where a token stands.")


def norm(key: str) -> Part:
    return Part(key, "norm", "A norm brings each token's vector to a standard size, and then rescales each channel.")


def neurons(key: str, label: str = "neurons") -> Part:
    return Part(key, label, "Each token goes through a layer of neurons on its own, and only some fire.", "neurons")


def projection(key: str) -> Part:
    return Part(key, "proj", "A linear layer turns that into the vector that this branch adds to the stream.")


def attention(taps: str) -> list[list[Part]]:
    """The columns from q, k and v to what the heads give."""
    q, k, v, wei, out = (f"{taps}.{name}" for name in ("q", "k", "v", "wei", "out"))
    looks = (
        "Each head compares queries with keys, and so decides how much a token looks at itself and each earlier one."
    )
    return [
        [
            Part(q, "q", "Each token makes a query: a vector that says what it is looking for."),
            Part(k, "k", "Each token also makes a key: a vector that says what it has to offer."),
            Part(v, "v", "And each token makes a value: what it passes on to the tokens that look at it.", feeds=out),
        ],
        [Part(wei, "wei", looks, "heads")],
        [Part(out, "out", "Each token takes the average of the values, weighted by how much it looks at each.")],
    ]


def parallel(diagram: Diagram | None, attentions: Sequence[str]) -> list[list[str]]:
    """The keys of each group of parts of which none reads another. With no diagram, only q, k and v are known."""
    if diagram is None:
        return [[part.key for part in attention(taps)[0]] for taps in attentions]
    columns = [column for block in diagram.blocks for branch in block for column in branch.columns[:-1]]
    columns += [[diagram.inputs[-1], diagram.positions]] if diagram.positions else []
    return [[part.key for part in column] for column in columns if len(column) > 1]
