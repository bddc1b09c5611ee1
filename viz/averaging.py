"""The four versions, from a loop that averages the past to self-attention, side by side."""

from collections.abc import Sequence

import plotly.graph_objects as go
import torch

from charlm.analysis.averaging import Version
from viz import parts, theme
from viz.attention import place, wei_cells
from viz.parts import Spec

HEADINGS = (
    ("1. A loop", "x[:t+1].mean(0)"),
    ("2. A triangle", "tril / tril.sum(1)"),
    ("3. Softmax of zeros", "softmax(mask(0))"),
    ("4. Self-attention", "softmax(mask(q @ kᵀ))"),
)


def four_versions(versions: Sequence[Version]) -> go.Figure:
    """A column for each version: its `wei`, and under that what is averaged and the result."""
    T = len(versions[0].wei)
    past = torch.ones(T, T, dtype=torch.bool).tril()
    rows = {"range": [T - 0.5, -0.5], "visible": False, "fixedrange": True}
    traces: list[Spec] = []
    axes: Spec = {}
    titles = []
    for i, (version, (name, code)) in enumerate(zip(versions, HEADINGS, strict=True)):
        left, panel = i * 0.256, 3 * i
        hover = "row %{y}, column %{x}: <b>%{z:.4f}</b><extra></extra>"
        traces += wei_cells(version.wei, past, panel, 4 if T <= 4 else 2, name=f"{name}: wei", hovertemplate=hover)
        axes |= place(panel, [left, left + 0.232], [0.54, 1], rows | {"range": [-0.5, T - 0.5]}, rows)
        titles.append(parts.heading(panel, f"<b>{name}</b><br>wei = {code}" if i else f"<b>{name}</b><br>{code}"))
        given, C = "v" if i == 3 else "x", version.values.shape[1]
        options: Spec = {
            "limit": float(version.values.abs().max()) or 1,
            "numbers": C <= 4,
            "digits": 4 if C <= 2 else 1,
        }
        for j, (label, values) in enumerate({given: version.values, f"wei @ {given}": version.out}.items(), start=1):
            traces += parts.heatmap(values.numpy(), "signed", panel=panel + j, name=f"{name}: {label}", **options)
            start = left + (j - 1) * 0.12
            axes |= place(panel + j, [start, start + 0.112], [0, 0.45], None, rows)
            titles.append(parts.heading(panel + j, label, 16))
    return theme.figure(traces, **axes, shapes=titles, margin={"t": 52, "b": 2})
