"""The end of a picture of the flow: the next token's probabilities, or the loss and its gradient."""

import numpy as np

from charlm.families.diagram import SOFTMAX
from viz import parts, theme
from viz.flow.canvas import BACK, CARD, Canvas, brief, outline
from viz.flow.scene import Scene
from viz.sketch import WIDTH, quoted

LEFT = WIDTH - 138
TOP, ROW, COUNT = 106, 49, 7


def prediction(canvas: Canvas, x: float, y: float, thickness: float) -> None:
    """The likeliest tokens, and a fan to them from a band that ends at (x, y)."""
    scene, width = canvas.scene, WIDTH - LEFT - 16
    p, target = np.nan_to_num(scene.probabilities), scene.seen.target
    ids = np.argpartition(-p, min(COUNT, len(p)) - 1)[:COUNT]
    ids = ids[np.argsort(-p[ids], kind="stable")]
    if target is not None and target not in ids:
        ids[-1] = target
    shown = p[ids] if target is None else scene.rows("logits")[-1, ids]
    sizes = np.nan_to_num(np.abs(shown))
    shares = sizes / (sizes.sum() or 1)
    starts = y + thickness * (np.cumsum(shares) - shares / 2 - 0.5)
    for row, (token, value) in enumerate(zip(ids.tolist(), shown.tolist(), strict=True)):
        top, label = TOP + row * ROW, scene.labels[token]
        colour = theme.BLUE if target is None else theme.GREEN if token == target else BACK
        fan = theme.translucent(colour, 0.3)
        canvas.band((x, starts[row], thickness * shares[row]), (LEFT, top + 27, max(14 * shares[row], 1)), fan)
        canvas.fill(outline((LEFT, top + 20, width, 14), 3), CARD)
        canvas.fill(outline((LEFT, top + 20, max(width * sizes[row] / (sizes.max() or 1), 2), 14), 3), colour)
        size = 21 if len(label) <= 2 else 17 if len(label) <= 7 else 15
        canvas.text(LEFT, top + 9, f"<b>{parts.shortened(label, 9)}</b>", size, align="left", mono=True, series="next")
        number = f"{value:.2f}" if target is None else f"{value:+.2f}".replace("-", "−")
        canvas.text(WIDTH - 14, top + 10, number, 17, align="right", series="probability")
        what = "append it" if target is None else "make it the target"
        canvas.place(
            (LEFT, top, width, ROW - 4), f"next {token}", f"{quoted([label])}, {p[token]:.4f}: click to {what}"
        )
    name = "probability" if target is None else "probabilities - one_hot"
    canvas.tables.append({"series": name, "x": ids, "x_label": [scene.labels[i] for i in ids], "value": shown})
    title, below = (
        ("next token", "probability") if target is None else (f"loss {scene.seen.loss:.3g}", "logits’ gradient")
    )
    canvas.text(LEFT, 63, f"<b>{title}</b>", 19, theme.BLUE if target is None else BACK, "left")
    canvas.text(LEFT, 87, below, 15, theme.MUTED, "left")
    canvas.mark(SOFTMAX, (LEFT - 9, 46, width + 19, TOP - 52 + len(ids) * ROW))


def summary(scene: Scene, way: str, first: float, last: float) -> str:
    """The picture in a sentence. `first` and `last` are the gradient's lengths at the two ends of its `way` back."""
    tokens, p = [token + scene.between for token in scene.tokens[: scene.position + 1]], scene.probabilities
    most = 24 if scene.backward else 48  # letters
    count = max(1, int((np.cumsum([len(token) for token in reversed(tokens)]) <= most).sum()))
    read = "…" * (count < len(tokens)) + "".join(tokens[-count:]).removesuffix(scene.between).replace("␣", " ")[-most:]
    text = f"“<b>{parts.escape(read)}</b>”"
    token = int(p.argmax()) if scene.seen.target is None else scene.seen.target
    name = f"“{parts.strong(quoted([scene.labels[token]]), theme.GREEN if scene.backward else theme.BLUE)}”"
    if not scene.backward:
        return f"After {text} the model expects {name}, with a probability of {p[token]:.2f}."
    said = f"After {text}, {name} had a probability of {p[token]:.2g}."
    change = f"goes from {parts.strong(brief(first), BACK)} to {parts.strong(brief(last), BACK)}"
    return f"{said} Back through the {way}, the gradient’s size {change}." if scene.diagram.blocks else said
