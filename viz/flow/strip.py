"""The row under the stream: a cell for each block, with the logit lens's guess after it or the gradient before it."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from charlm.families.diagram import Part
from viz import parts, theme
from viz.flow import prediction
from viz.flow.canvas import BACK, Canvas, brief, outline

TOP, TALL = 411, 20
ROOMY = 100  # blocks this wide have their cells right under them


def strip(canvas: Canvas, spans: Sequence[tuple[float, float]], stream: Sequence[Part]) -> None:
    scene, unit = canvas.scene, canvas.scene.diagram.unit
    if scene.diagram.chain and spans and not scene.backward:
        canvas.text(
            spans[0][0], TOP + TALL + 15, "The layers stand in the order in which they ran.", 15, theme.MUTED, "left"
        )
    if not spans or not (scene.backward or scene.guesses or len(spans) > 2):
        return
    if min(stop - start for start, stop in spans) < ROOMY:
        spans = list(pairwise(np.linspace(spans[0][0], prediction.LEFT - 50, len(spans) + 1)))
    if scene.backward:
        firsts = np.cumsum([0, *map(len, scene.diagram.blocks)])[:-1]
        lengths = [scene.length(stream[i].key) for i in firsts]
        strengths, words = [length / (max(lengths) or 1) for length in lengths], list(map(brief, lengths))
        tips = [f"the gradient leaves it with a size of {length:.3g}" for length in lengths]
        canvas.tables.append({"series": "length of the gradient", "x": np.arange(len(spans)), "value": lengths})
    else:
        strengths = [p for _, p in scene.guesses] or [0.0] * len(spans)
        words = [scene.labels[token] for token, _ in scene.guesses]
        tips = [
            f"stopping here, the model would guess {parts.shortened(w, 20)} ({p:.2f})"
            for w, p in zip(words, strengths, strict=False)
        ]
        if words:
            canvas.tables.append(
                {"series": "logit lens", "x": np.arange(len(spans)), "x_label": words, "value": strengths}
            )
    for i, (start, stop) in enumerate(spans):
        cell = (start + 1.5, TOP, stop - start - 3, TALL)
        canvas.fill(outline(cell, 5), canvas.tint(theme.BLUE, 0.1 + round(5 * np.nan_to_num(strengths[i])) / 10))
        if i == scene.block:
            canvas.line(outline(cell, 5), theme.INK, 2)
        if stop - start > 19 or i % 5 == 0:
            canvas.text((start + stop) / 2, TOP + TALL / 2, f"{unit} {i}" if stop - start > 64 else str(i), 14)
        canvas.place(cell, f"block {i}", f"<b>{unit} {i}</b>: {tips[i] if tips else 'click to open it'}")
    if words:
        title = "gradient" if scene.backward else "logit lens" if scene.details else "guess so far"
        canvas.text(0, TOP + TALL + 15, f"<b>{title}</b>", 15, BACK if scene.backward else theme.BLUE, "left")
        _words(canvas, spans, words, strengths)


def _words(canvas: Canvas, spans: Sequence[tuple[float, float]], words: list[str], strengths: list[float]) -> None:
    """From the last block back, as far as there is room. Narrow blocks in a row that guess alike share a word."""
    y, room = TOP + TALL + 15, min(stop - start for start, stop in spans)
    with_number = room >= ROOMY and not canvas.scene.backward
    size, taken = 18 if room >= ROOMY else 15 if room > 60 else 14, np.inf
    for _, members in groupby(reversed(range(len(words))), lambda i: words[i] if room < 60 else i):
        last, *_, first = [*members] * 2
        left, right, word = spans[first][0], spans[last][1], words[last]
        middle, half = (left + right) / 2, 0.3 * size * min(len(word), 8) + 2
        if middle + half > taken:
            continue
        taken = middle - half
        number = f" {strengths[last]:.2f}" if with_number else ""
        canvas.text(middle, y, f"<b>{parts.shortened(word, 8)}</b>{number}", size, mono=True, series="guess")
        if room < 60:
            canvas.line([(left + 3, TOP + TALL + 3), (right - 3, TOP + TALL + 3)], theme.MUTED, 2)
