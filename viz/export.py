"""Taking a chart away: its numbers as CSV, its frames as one HTML file."""

import base64
import csv
import html
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from plotly.offline import get_plotlyjs

from viz.parts import DECORATION, Spec, layout_key

Table = dict[str, np.ndarray]  # columns by name

USUAL_COLUMNS = ("series", "x", "y", "value", "x_label", "y_label")
MOST_CELLS = 5_000_000  # the largest chart, attention over 512 tokens, has 3 million


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A table for a spreadsheet. Text that it would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in (header, *rows))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel reads a legacy code page


def figure_csv(figure: Spec) -> bytes:
    """The data of a figure, given as its parsed JSON: a row for each point and cell, with its axes' labels.

    Where a trace is not drawn at its data, its "csv" has columns that replace or add to its own. A diagram has
    `tables` instead (see `theme.figure`). Columns are plain text or numbers, and broadcast as in numpy.
    """
    layout = figure["layout"]
    declared = layout.get("meta", {"traces": {}, "tables": []})
    tables = [{name: array(column) for name, column in table.items()} for table in declared["tables"]]
    for number, trace in enumerate(figure["data"]):
        if trace.get("meta") != DECORATION and trace.keys() & set("xyz"):
            tables.append(_table(trace, number, layout, declared["traces"].get(str(number), {})))
    header = list(dict.fromkeys(name for table in tables for name in table))
    header.sort(key=[*USUAL_COLUMNS, *header].index)
    return to_csv(header, _rows(tables, header))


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


def _plain(label: str) -> str:
    """A label without plotly's tags and escapes."""
    return html.unescape(re.sub("<[^<>]*>", "", label.replace("<br>", " ")))


def _table(trace: Spec, number: int, layout: Spec, declared: Spec) -> Table:
    drawn = {key: array(trace[key]) for key in "xyz" if key in trace}
    cells = drawn.get("z", next(iter(drawn.values())))
    if not cells.size:
        return {}
    _check_size(cells.size)
    table = {"series": array(_plain(trace.get("name") or f"series {number + 1}"))}
    for axis, shape in {"x": (cells.shape[-1],), "y": (len(cells), 1) if cells.ndim == 2 else cells.shape}.items():
        if axis not in declared:
            places = drawn.get(axis, trace.get(f"{axis}0", 0) + trace.get(f"d{axis}", 1) * np.arange(shape[0]))
            table[axis] = places.reshape(shape)
            if labels := _labels(layout.get(layout_key(trace.get(f"{axis}axis", axis)), {})):
                table[f"{axis}_label"] = array([labels.get(place) for place in places.tolist()]).reshape(shape)
    values = {"value": cells} if "z" in drawn else {}
    return table | values | {name: array(column) for name, column in declared.items()}


def _labels(axis: Spec) -> dict[float, str]:
    """The names of an axis's places. A log axis only spells out its numbers."""
    if axis.get("type") == "log":
        return {}
    return dict(zip(array(axis.get("tickvals", [])).tolist(), map(_plain, axis.get("ticktext", [])), strict=False))


def _rows(tables: Sequence[Table], header: Sequence[str]) -> Iterator[list[Any]]:
    tables = [table for table in tables if table]
    shapes = [np.broadcast_shapes(*(column.shape for column in table.values())) for table in tables]
    size = len(header) * sum(map(math.prod, shapes))
    _check_size(size)
    for table, shape in zip(tables, shapes, strict=True):
        for row in zip(*(np.broadcast_to(table.get(name, array(None)), shape).flat for name in header), strict=True):
            size += sum(len(cell) // 16 for cell in row if isinstance(cell, str))  # long text counts as many cells
            _check_size(size)
            yield [None if cell != cell else cell for cell in row]  # NaN is an empty cell


def _check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise ValueError(f"A table has at most {MOST_CELLS:,} cells.")
