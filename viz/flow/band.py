"""The stream as a band from left to right, with a lane for each token. The gradient fills it from the bottom."""

from charlm.families.diagram import Part
from viz import parts, theme
from viz.flow.canvas import Canvas, colour_limit
from viz.sketch import written

LANES = 8  # the latest tokens, which have a row each
TOP, BROAD = 260, 144
BOTTOM = TOP + BROAD
TILE = 32
SWELL = 56  # pixels in which the gradient takes on a new breadth


class Band:
    """It is drawn piece by piece: each call carries it on from where the last one ended."""

    def __init__(self, canvas: Canvas, keys: list[str], head: list[str]) -> None:
        """All its gradients share one scale of breadth, and those at `keys` also one of colour."""
        self.canvas, self.scene = canvas, canvas.scene
        self.keys, self.tokens = keys, range(len(self.scene.tokens))[-LANES:]
        self.longest = (self.scene.backward and max(map(self.scene.length, keys + head))) or 1
        limits = (colour_limit(self.scene.rows(key)[-LANES:]) for key in keys if self.scene.length(key))
        self.limit = max(limits, default=None) if self.scene.backward else None
        self.at: tuple[float, float] | None = None  # where it has got to, and how broad it is there

    def lane(self, token: int) -> tuple[float, float]:
        """A token's top and height."""
        height = BROAD / len(self.tokens)
        return TOP + (token - self.tokens[0]) * height, height

    def broad(self, key: str) -> float:
        return min(BROAD, max(BROAD * self.scene.length(key) / self.longest, 1)) if self.scene.backward else BROAD

    def restart(self, x: float, key: str) -> None:
        """Leave a gap, where the stream has gone through a branch and not past it."""
        self.at = (x, self.broad(key)) if key else None

    def flow_to(self, x: float, broad: float) -> None:
        canvas, scene = self.canvas, self.scene
        if self.at:
            start, before = self.at
            if scene.backward or scene.diagram.chain:  # a chain's rows need not be tokens
                canvas.box(
                    (start, TOP, x - start, BROAD), theme.translucent(theme.SKY, 0.08 if scene.backward else 0.3)
                )
            for token in () if scene.backward or scene.diagram.chain else self.tokens:
                top, height = self.lane(token)
                tint = theme.translucent(theme.SKY, 0.6 if token == scene.position else 0.26)
                canvas.box((start, top + 0.6, x - start, height - 1.2), tint)
            if scene.backward:  # it changes where a branch left the stream, since that branch's gradient joins it
                bend, tint = min(x, start + SWELL), canvas.tint(theme.RED, 0.5)
                canvas.band((start, BOTTOM - before / 2, before), (bend, BOTTOM - broad / 2, broad), tint)
                canvas.box((bend, BOTTOM - broad, x - bend, broad), tint)
        self.at = x, broad

    def reach(self, x: float, size: float, key: str, opacity: float = 0.36) -> None:
        """Lengthen a branch's foot down to the gradient."""
        if self.scene.backward:
            self.canvas.box((x - size / 2, TOP, size, BROAD - self.broad(key)), self.canvas.tint(theme.RED, opacity))

    def station(self, part: Part, x: float, named: bool = False) -> None:
        """A tile on the stream."""
        canvas = self.canvas
        if not part.key:
            self.at = None
            return
        broad = self.broad(part.key)
        self.flow_to(x, broad)
        canvas.part(part, (x, TOP, TILE, BROAD), LANES, self.limit if part.key in self.keys else None, lit=False)
        self.at = x + TILE, broad
        if named:
            series = "input" if part in self.scene.diagram.inputs else "part"
            canvas.text(x + TILE / 2, TOP - 33, f"<b>{parts.escape(part.label[:9])}</b>", 15, series=series)
            canvas.text(
                x + TILE / 2, TOP - 12, written(self.scene.shape(part.key), ""), 14, theme.MUTED, series="shape"
            )
