"""Colours, colour scales and the one plotly template.

Figures are written in the light colours, and so look right in a notebook. In a dark app the chart
component swaps each colour in `DARK` for its partner.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from viz.lazy import LazyFigure

PAPER = "#ffffff"
PANEL = "#f1f4f9"  # a quiet fill
GRID = "#e4e9f1"
FAINT = "#b9c2d0"  # lines and bars that stay in the background
MUTED = "#5d687b"  # secondary text, reference lines
INK = "#1a2233"

# Close to Okabe and Ito's colour-blind-safe set, at a lightness that shows on white and on black.
BLUE = "#2f7de1"
ORANGE = "#e8830c"
GREEN = "#12a07a"
PINK = "#d1609f"
SKY = "#4fb3e8"
RED = "#cf4420"
VIOLET = "#7d5bd0"
OLIVE = "#a89412"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, VIOLET, OLIVE)

# Each stop is (position, light colour, dark colour). Strong values stand out from the page in both.
_PROBABILITY = (
    (0, "#edf2fa", "#1a2435"),
    (0.15, "#b4d1f6", "#20467c"),
    (0.5, "#3d87e4", "#3f8aea"),
    (1, "#0a2d6e", "#dcecff"),
)
_SIGNED = (
    (0, "#9c4400", "#ffcf94"),
    (0.25, "#f3a552", "#b8650f"),
    (0.5, "#f0f1f4", "#1e2531"),
    (0.75, "#76adf0", "#2c6cc4"),
    (1, "#0f3f91", "#bcdaff"),
)
PROBABILITY = [[position, light] for position, light, _ in _PROBABILITY]
SIGNED = [[position, light] for position, light, _ in _SIGNED]

DARK = {PAPER: "#0f141d", PANEL: "#1b2331", GRID: "#242e3e", FAINT: "#4a566a", MUTED: "#a0acbf", INK: "#e9eef6"}
DARK |= {light: dark for _, light, dark in _PROBABILITY + _SIGNED}

SANS = '"Source Sans", "Segoe UI", Helvetica, Arial, sans-serif'
MONO = '"Source Code Pro", Menlo, Consolas, monospace'
SMALLEST = 14  # pixels of type; what would have to be smaller is left out

_AXIS = {
    "automargin": True,
    "ticks": "",
    "ticklabeloverflow": "allow",  # else the browser lays out the page once for each label, to see whether it fits
    "autotickangles": [0, 90],
    "gridcolor": GRID,
    "linecolor": FAINT,
    "zerolinecolor": FAINT,
    "zerolinewidth": 1,
    "tickfont": {"size": 15, "color": MUTED},
    "ticklabelstandoff": 4,
    "title": {"font": {"size": 16, "color": MUTED}, "standoff": 8},
}
_COLOUR_BAR = {"thickness": 12, "outlinewidth": 0, "xpad": 4, "tickfont": {"size": 14, "color": MUTED}}
TEMPLATE = go.layout.Template(
    layout={
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "colorway": PALETTE,
        "font": {"family": SANS, "size": 16, "color": INK},
        "margin": {"l": 8, "r": 16, "t": 40, "b": 8},
        "title": {"font": {"size": 19}, "x": 0, "xanchor": "left", "y": 1, "yanchor": "top", "pad": {"t": 10, "l": 2}},
        "xaxis": _AXIS | {"showgrid": False},
        "yaxis": _AXIS,
        "legend": {"orientation": "h", "x": 0.97, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": PAPER, "bordercolor": FAINT, "font": {"family": SANS, "size": 15, "color": INK}},
        "annotationdefaults": {"showarrow": False, "arrowcolor": MUTED},
        "shapedefaults": {"line": {"color": MUTED, "width": 1.5}},
        "barcornerradius": 3,
    },
    data={
        "scatter": [{"line": {"width": 3}}],
        "bar": [{"marker": {"line": {"width": 0}}, "cliponaxis": False}],
        "heatmap": [{"colorbar": _COLOUR_BAR}],
    },
).to_plotly_json()


def figure(traces: Sequence[Any] = (), tables: Any = (), sounds: Any = (), **layout: Any) -> go.Figure:
    """A figure in charlm's template. Plain dicts with numpy arrays, given all at once, are the cheapest input.

    A trace's "csv" and the `tables` are columns for `viz.export.figure_csv`, and travel in the layout's `meta`.
    So do the `sounds`, which are the play buttons of `viz.player`.
    """
    drawn = [{key: value for key, value in trace.items() if key != "csv"} for trace in traces]
    columns = {str(i): trace["csv"] for i, trace in enumerate(traces) if "csv" in trace}
    meta = {"traces": columns, "tables": list(tables)} | ({"sounds": list(sounds)} if sounds else {})
    return LazyFigure.of(drawn, layout, template=TEMPLATE, meta=meta)


def run_colour(run_id: str) -> str:
    """The colour that a run has on every page."""
    return PALETTE[zlib.crc32(run_id.encode()) % len(PALETTE)]


def run_lines(run_ids: Sequence[str]) -> list[dict[str, str]]:
    """A plotly `line` for each run on one chart. Runs that happen to share a colour get different dashes."""
    dashes = ("solid", "dash", "dot", "dashdot", "longdash")
    colours = [run_colour(run_id) for run_id in run_ids]
    return [{"color": c, "dash": dashes[colours[:i].count(c) % len(dashes)]} for i, c in enumerate(colours)]


def translucent(colour: str, opacity: float) -> str:
    """A palette colour that lets the page shine through, and so suits light and dark."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity:.3g})"
