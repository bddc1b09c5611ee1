"""A whole model in one picture: the stream from the text to the next token, with one block open above it."""

from itertools import groupby, pairwise

import numpy as np
import plotly.graph_objects as go

from charlm.families.diagram import LOGITS, TOKENS, Branch, Part
from viz import parts, theme
from viz.flow import band, block, prediction
from viz.flow.band import BROAD, LANES, TILE, Band
from viz.flow.block import COLOURS, MIDDLE, TALL, TOP
from viz.flow.canvas import CARD, Canvas, brief, outline
from viz.flow.scene import Scene
from viz.flow.strip import strip
from viz.sketch import written

PITCH = 63  # of the tiles before and after the blocks
FOLDED, ALL_FOLDED = 130, 176  # the width that a folded block would like, and the least that they all get
RAIL = TOP - 2  # where the skip connections run

Span = tuple[float, float]


def whole_model(scene: Scene) -> go.Figure:
    return _Picture(scene).draw()


class _Picture:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.diagram, self.canvas = scene, scene.diagram, Canvas(scene)
        self.stream = self.diagram.stream() if self.diagram.blocks else []
        self.keys = [part.key for part in (*self.diagram.inputs, *self.stream) if part.key] or [LOGITS.key]
        self.band = Band(self.canvas, self.keys, [part.key for part in (*self.diagram.head, LOGITS)])

    def draw(self) -> go.Figure:
        scene, diagram, canvas = self.scene, self.diagram, self.canvas
        x, head = self.tokens(), [*diagram.head, LOGITS]
        for part in diagram.inputs:
            self.band.station(part, x, named=True)
            x += PITCH
        if diagram.positions:
            self.positions(diagram.positions, x - 8)
            x += PITCH - 8
        right = prediction.LEFT - 24 - PITCH * len(head)
        spans = self.blocks(x - 14 + 10 * diagram.skips, right - 14) if diagram.blocks else []
        if diagram.skips:
            self.skips(x - PITCH + TILE + 16, right + TILE / 2)
        for i, part in enumerate(head):
            self.band.station(part, right + i * PITCH, named=True)
        end, by_token = right + (len(head) - 1) * PITCH + TILE, len(scene.rows(LOGITS.key)) > 1
        top, height = self.band.lane(scene.position) if by_token else (band.TOP, BROAD)
        prediction.prediction(canvas, end, top + height / 2, height)
        for token in self.band.tokens:
            top, height = self.band.lane(token)
            canvas.ways[token].append((0, top, end if by_token else x - PITCH + TILE, height))
        strip(canvas, spans, self.stream)
        ends = scene.length(self.keys[-1]), scene.length(self.keys[0])
        canvas.headline(prediction.summary(scene, f"{diagram.unit}s", *ends))
        return canvas.figure()

    def thick(self, key: str) -> float:
        """Of a band inside a branch."""
        return self.band.broad(key) / 3 if self.scene.backward else 24

    def tokens(self) -> float:
        """Returns where the first tile can stand."""
        canvas, tokens, shown = self.canvas, self.scene.tokens, self.band.tokens
        letters = min(max(len(tokens[token]) for token in shown), 9)
        size = min(0.8 * BROAD / len(shown), 22 if letters < 3 else 16)
        right = max(0.68 * size * letters + 4, 30)  # a talk enlarges the type by an eighth
        for token in shown:
            top, height = self.band.lane(token)
            colour = theme.BLUE if token == self.scene.position else theme.INK
            label = f"<b>{parts.shortened(tokens[token], letters)}</b>"
            canvas.text(right - 4, top + height / 2, label, size, colour, "right", True, "token")
            canvas.place((0, top, right + 10, height), f"token {token}", "")
        canvas.text(right - 2, band.TOP - 33, "<b>text</b>", 15, align="right")
        if len(tokens) > LANES:
            canvas.text(right - 4, band.TOP - 13, "…", 15, theme.MUTED, "right")
        canvas.mark(TOKENS, (4, band.TOP, right, BROAD))
        self.band.at = None if self.scene.backward else (right + 2, BROAD)
        return right + 20

    def positions(self, part: Part, x: float) -> None:
        canvas, top = self.canvas, MIDDLE - TALL / 2
        canvas.part(part, (x, top, TILE, TALL), LANES)
        canvas.text(x + TILE / 2 - 4, top - 11, f"<b>{part.label}</b>", 15, series="input")
        shape = written(self.scene.shape(part.key), "")
        canvas.text(x + TILE / 2, top + TALL + 12, shape, 14, theme.MUTED, series="shape")
        self.descend(x + TILE / 2, top + TALL, self.thick(part.key), theme.VIOLET, part.key, adds=True)

    def descend(self, x: float, y: float, size: float, colour: str, stream: str, adds: bool) -> None:
        size = min(size, TILE)
        self.canvas.box((x - size / 2, y, size, band.TOP - y), self.canvas.tint(colour))
        self.band.reach(x, size, stream)
        self.canvas.arrow(x, band.TOP - (21 if adds else 10), 0, 1, colour)
        if adds:
            self.canvas.plus(x, band.TOP, colour, 12)

    def carry(self, x: float, y: float, size: float, colour: str, to: float) -> None:
        """A result's way along the stream, but above it, to the sum that it shares with the next branch."""
        canvas, level = self.canvas, band.TOP - 22
        canvas.box((x - size / 2, y, size, level - y - size / 2), canvas.tint(colour))
        canvas.box((x - size / 2, level - size / 2, to - x + size / 2, size), canvas.tint(colour))
        canvas.arrow(to - TILE, level, 1, 0, colour)

    def blocks(self, left: float, right: float) -> list[Span]:
        """Returns each block's stretch of the stream."""
        blocks, chosen = self.diagram.blocks, self.scene.block
        columns = [width for branch in blocks[chosen] for width in block.widths(branch)]
        tiles, others = sum(columns) + TILE, len(blocks) - 1
        spare = right - left - tiles - (28 if len(columns) > 6 else 64) * len(columns)
        folded = min(FOLDED * others, max(spare, ALL_FOLDED))
        widths = [right - left - folded if i == chosen else folded / others for i in range(len(blocks))]
        spans = list(pairwise(left + np.cumsum([0, *widths])))
        after = iter(self.stream[1:])
        sums = [[next(after) for _ in branches] for branches in blocks]
        sizes = [list(map(self.scene.added, branches, made)) for branches, made in zip(blocks, sums, strict=True)]
        tallest = max((max(each) for i, each in enumerate(sizes) if i != chosen), default=0) or 1
        for i, (start, stop) in enumerate(spans):
            if i == chosen:
                before = self.stream[sum(map(len, blocks[:i]))]
                self.open_block(start, stop, (stop - start - tiles - 28) / len(columns), [before, *sums[i]], sizes[i])
            else:
                self.folded_block(i, (start, stop), sums[i], sizes[i], tallest)
        names = [f"{self.diagram.unit} {i}: {branch.name}" for i, each in enumerate(blocks) for branch in each]
        what = "gradient from the branch" if self.scene.backward else "share that the branch adds"
        self.canvas.tables += [{"series": what, "x_label": names, "value": np.concatenate(sizes)}]
        self.cards(spans)
        return spans

    def amount(self, branch: Branch, size: float) -> str:
        if not self.scene.details or (self.scene.backward and branch.waits):  # the next branch has the amount of both
            return ""
        return brief(size) if self.scene.backward else f"{size:.0%}" if branch.adds else ""

    def open_block(self, left: float, right: float, gap: float, stream: list[Part], sizes: list[float]) -> None:
        canvas, scene, x = self.canvas, self.scene, left + 14
        top = TOP + 10 * self.diagram.skips
        canvas.fill(outline((left + 3, top, right - left - 6, band.TOP - top - 4), 12), CARD)
        self.band.station(stream[0], x)
        waiting = None  # where a result stands that is added only with the next
        for i, branch in enumerate(self.diagram.blocks[scene.block]):
            colour, after = COLOURS[i % len(COLOURS)], stream[i + 1]
            taken = max(BROAD / 3 * sizes[i] / self.band.longest, 1) if scene.backward else 24
            lx, ly, lw, lh = block.opened(canvas, branch, (x, gap), colour, self.thick, taken)
            name = f"{self.diagram.unit} {scene.block}  " * (i == 0)
            amount, verb = self.amount(branch, sizes[i]), ": both add" if waiting and scene.backward else " adds"
            adds = f"{verb} {amount}" if amount and branch.adds else ""
            title = f"<b>{name}</b>{parts.strong(branch.name, colour)}{parts.tinted(adds, colour)}"
            canvas.text(x - 2, top + 15, title, 17, align="left", series="branch")
            foot = lx + lw - TILE / 2
            if not branch.adds:
                self.band.restart(foot - TILE / 2, after.key)
            elif after.key:
                self.band.flow_to(foot, self.band.broad(after.key))
            if branch.adds and after.key and i == 0:
                words = f"<b>residual stream</b> {written(scene.shape(stream[0].key))}"
                canvas.text(
                    (x + TILE + foot) / 2, band.TOP + (24 if scene.backward else BROAD / 2), words, 19, series="stream"
                )
            x = lx + lw + gap
            size = self.thick(after.key) if scene.backward or not branch.adds else 4 + 26 * min(sizes[i], 1)
            if branch.waits:
                waiting = foot, ly + lh, min(size, 12), colour
                continue
            if waiting:
                self.carry(*waiting, to=foot)
            if after.key:
                self.descend(foot, ly + lh, size, colour, after.key, branch.adds)
            self.skip(foot, ly - 22)
            self.band.station(after, x)

    def folded_block(self, number: int, span: Span, sums: list[Part], sizes: list[float], tallest: float) -> None:
        canvas, branches, (left, right) = self.canvas, self.diagram.blocks[number], span
        margin = min(8, 0.06 * (right - left))
        edges = np.linspace(left + margin, right - margin, len(branches) + 1)
        together = branches[0].waits and right - left > 34  # their arches then share their feet
        stretches = [(edges[0], edges[-1])] * len(branches) if together else pairwise(edges)
        for i, (branch, (start, stop)) in enumerate(zip(branches, stretches, strict=True)):
            colour, inset, after = COLOURS[i % len(COLOURS)], 0.1 * (stop - start), sums[i].key
            start, stop = start + inset, stop - inset
            height = 8 + 112 * sizes[i] / tallest if branch.adds or self.scene.backward else 70
            foot = block.arch(canvas, start, stop, height, colour)
            if not (branch.adds and after):
                self.band.flow_to(start + foot, self.band.broad(branch.reads))
                self.band.restart(stop - foot, after)
            elif self.scene.backward:
                self.band.flow_to(start + foot, self.band.broad(branch.reads))
                self.band.flow_to(stop, self.band.broad(after))
            for x, key in ((start + foot / 2, branch.reads), (stop - foot / 2, after)):
                if key and stop - start > 12:
                    self.band.reach(x, foot, key, 0.2)
            if stop - start > 26 and branch.adds and after and not branch.waits:
                canvas.plus(stop - foot / 2, band.TOP, colour, 9)
            self.skip(stop - foot / 2, band.TOP - height + min(height, stop - start) / 2)
            if stop - start > 34 and not together and (amount := self.amount(branch, sizes[i])):
                canvas.text((start + stop) / 2 - 6 * self.diagram.skips, band.TOP - height - 12, amount, 15, colour)
        said = ", ".join(f"{each.name} {self.amount(each, size)}" for each, size in zip(branches, sizes, strict=True))
        tip = f"<b>{self.diagram.unit} {number}</b> {said.strip()}: click to open it"
        canvas.place((left, TOP, right - left, band.BOTTOM - TOP), f"block {number}", tip)

    def cards(self, spans: list[Span]) -> None:
        """One behind each folded block, or where they are narrow one behind each stretch of them."""
        others, unit, top = [i for i in range(len(spans)) if i != self.scene.block], self.diagram.unit, TOP + 34
        for _, members in groupby(others, lambda i: i if np.ptp(spans[i]) > 62 else i > self.scene.block):
            first, *_, last = [*members] * 2
            left, right = spans[first][0], spans[last][1]
            self.canvas.fill(outline((left + 2, top, max(right - left - 4, 1), band.TOP - top - 4), 12), CARD)
            names = (
                [f"{unit} {first}", str(first)]
                if first == last
                else [f"{unit}s {first} to {last}", f"{first} to {last}"]
            )
            if name := next((name for name in names if right - left > 7.6 * len(name)), None):
                self.canvas.text(
                    (left + right) / 2 - 9 * self.diagram.skips, top + 14, f"<b>{name}</b>", 16, theme.MUTED
                )

    def skip(self, x: float, y: float) -> None:
        """A branch's second way out, up to the rail."""
        if self.diagram.skips:
            self.canvas.box((x - 2.5, RAIL, 5, y - RAIL), self.canvas.tint(theme.VIOLET, 0.45))
            if len(self.diagram.blocks) <= 10:
                self.canvas.plus(x, RAIL, theme.VIOLET, 9)

    def skips(self, left: float, right: float) -> None:
        """The rail that gathers the embedding and every branch, and brings their sum to the head."""
        canvas, tint, end = self.canvas, self.canvas.tint(theme.VIOLET, 0.45), band.TOP - 56
        for box in ((left - 4, RAIL + 4, 8, band.TOP - RAIL - 4), (left - 4, RAIL - 4, right - left + 8, 8)):
            canvas.box(box, tint)
        canvas.box((right - 4, RAIL + 4, 8, end - RAIL - 4), tint)
        canvas.arrow(right, end + 4, 0, 1, theme.VIOLET)
        canvas.text(right + 14, RAIL + 18, "<b>skip connections</b>", 17, theme.VIOLET, "left")
        self.band.at = None
