"""Text as a row of coloured tokens."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from viz import theme
from viz.ui.component import mount


def tokens(
    pieces: Sequence[str],
    key: str,
    *,
    strengths: ArrayLike | None = None,
    colour: str = theme.BLUE,
    weights: ArrayLike | None = None,
    tooltips: Sequence[str] | None = None,
    captions: Sequence[str] | None = None,
    selected: int | None = None,
    on_click: Callable[[int], object] | None = None,
    size: float = 1.4,
) -> None:
    """Show `pieces` as typed, in type of `size` rem.

    `strengths` (0 to 1 each) tints them in `colour`. With `weights` (T, T), pointing at piece i tints piece j by
    `weights[i, j]`, and `selected` counts as pointed at meanwhile. With neither, neighbours get different colours.
    `captions` go under the pieces. `on_click` gets a piece's index, before the page runs.
    """
    plain = strengths is None and weights is None
    data = {
        "pieces": list(pieces),
        "colours": theme.PALETTE[:5] if plain else [colour],
        "strengths": [0.4] * len(pieces) if plain else _rounded(strengths),
        "weights": _rounded(weights),
        "tooltips": tooltips and list(tooltips),
        "captions": captions and list(captions),
        "selected": selected,
        "clickable": on_click is not None,
        "size": size,
    }
    mount("tokens", key, data, clicked=on_click)


def _rounded(values: ArrayLike | None) -> list | None:
    return None if values is None else np.nan_to_num(np.asarray(values).astype(float)).clip(0, 1).round(3).tolist()
