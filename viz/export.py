"""Taking a chart away: its numbers as CSV, its frames as one HTML file."""

import base64
import csv
import html
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from plotly.offline import get_plotlyjs

from viz.parts import DECORATION, Spec, layout_key


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A table for a spreadsheet. Text that it would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in (header, *rows))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel reads a legacy code page


def figure_csv(figure: Spec) -> bytes:
    """Every point and cell of a figure, given as its parsed JSON. Labelled axes give position and label."""
    header = ["series", "x", "y", "value", "x_label", "y_label"]
    rows = [row for number, trace in enumerate(figure["data"]) for row in _points(trace, number, figure["layout"])]
    used = [i for i in range(len(header)) if i < 3 or any(row[i] is not None for row in rows)]
    return to_csv([header[i] for i in used], ([row[i] for i in used] for row in rows))


def animation_html(frames: Sequence[str], labels: Sequence[str], label: str, start: int = 0) -> str:
    """A page with plotly inside it, which plays `frames` (each a figure's JSON) from `start` on, with no network."""
    page, legible = (Path(__file__).with_name(name).read_text("utf-8") for name in ("animation.html", "legible.js"))
    film = f'{{"start": {start}, "labels": {json.dumps(list(labels))}, "frames": [{",".join(frames)}]}}'
    scripts = {"plotly": get_plotlyjs(), "legible": legible, "film": film.replace("<", "\\u003c")}
    return Template(page).substitute(scripts, label=html.escape(label))


def array(values: Any) -> np.ndarray:
    """An array from a figure's JSON, where numpy arrays are stored in binary."""
    if not isinstance(values, dict):
        return np.array(values, dtype=object)
    flat = np.frombuffer(base64.b64decode(values["bdata"]), dtype=values["dtype"])
    return flat.reshape([int(size) for size in values.get("shape", "-1").split(",")])


def _inert(cell: object) -> object:
    risky = isinstance(cell, str) and (cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")))
    return f"'{cell}" if risky else cell


def _plain(label: Any) -> Any:
    """A label without plotly's tags and escapes."""
    return html.unescape(re.sub("<[^>]*>", "", label.replace("<br>", " "))) if isinstance(label, str) else label


def _points(trace: Spec, number: int, layout: Spec) -> Iterator[list[Any]]:
    given = {key: array(trace[key]) for key in "xyz" if key in trace}
    if trace.get("meta") == DECORATION or not given:
        return
    name = _plain(trace.get("name") or f"series {number + 1}")
    x_labels, y_labels = (_tick_labels(layout.get(layout_key(trace.get(f"{a}axis", a)), {})) for a in "xy")
    z = given.get("z")
    size = max(max(values.shape) for values in given.values())
    xs, ys = (given.get(a, trace.get(f"{a}0", 0) + trace.get(f"d{a}", 1) * np.arange(size)) for a in "xy")
    points: Iterable[tuple[Any, Any, Any]]
    if z is not None and z.ndim == 2:
        points = ((xs[column], ys[row], z[row, column]) for row, column in np.ndindex(z.shape))
    else:
        text = trace.get("text")
        values = z if z is not None else text if isinstance(text, list) and trace["type"] != "bar" else [None] * size
        points = zip(xs, ys, values, strict=False)
    for x, y, value in points:
        cells = [None if cell != cell else _plain(cell) for cell in (x, y, value)]  # NaN is an empty cell
        if any(cell is not None for cell in cells):
            yield [name, *cells, x_labels.get(x), y_labels.get(y)]


def _tick_labels(axis: Spec) -> dict[Any, str]:
    return dict(zip(array(axis.get("tickvals", [])), map(_plain, array(axis.get("ticktext", []))), strict=False))
