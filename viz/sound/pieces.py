"""What the figures of sound are made of: a waveform, its play button, and panels that stand where they are told."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from charlm.analysis.sound import outline
from charlm.data.audio.corpus import RATE
from viz import parts, player, theme
from viz.parts import Spec

MS = 1000 / RATE  # of one sample
AMPLITUDE: Spec = {"range": [-1.05, 1.05], "tickvals": [-1, 0, 1], "showgrid": False}
BUTTON = 46  # pixels that a play button takes from the title beside it


def samples_line(samples: np.ndarray, name: str, colour: str, first: int = 0, **trace: Any) -> Spec:
    """Every sample, over milliseconds."""
    line = {"type": "scatter", "mode": "lines", "y": samples.astype(np.float32), "x0": first * MS, "dx": MS}
    hover = "%{x:.1f} ms: <b>%{y:.3f}</b><extra></extra>"
    return line | {"name": name, "line": {"color": colour, "width": 1.2}, "hovertemplate": hover} | trace


def filled_outline(samples: np.ndarray, name: str, colour: str, most: int) -> list[Spec]:
    """The band between the lowest and the highest samples, over seconds."""
    low, high, width = outline(samples, most)
    edge = {"type": "scatter", "mode": "lines", "x0": width / 2 / RATE, "dx": width / RATE, "hoverinfo": "skip"}
    edge |= {"line": {"color": colour, "width": 1}}
    return [
        edge | {"y": low.astype(np.float32), "name": f"{name}, lowest"},
        edge | {"y": high.astype(np.float32), "name": f"{name}, highest", "fill": "tonexty", "fillcolor": colour},
    ]


class Sheet:
    """A figure that is filled panel by panel."""

    def __init__(self) -> None:
        self.traces: list[Spec] = []
        self.layout: Spec = {"annotations": [], "shapes": [], "showlegend": False, "dragmode": False}
        self.sounds: list[Spec] = []
        self.panels = 0

    def panel(self, across: Sequence[float], up: Sequence[float], traces: Sequence[Spec], x: Spec, y: Spec) -> int:
        """`across` and `up` are its shares of the figure. Returns its number."""
        axes = parts.on_panel(self.panels)
        self.traces += [trace | axes for trace in traces]
        fixed = {"fixedrange": True, "automargin": False}
        self.layout[parts.layout_key(axes["xaxis"])] = fixed | {"domain": across, "anchor": axes["yaxis"]} | x
        self.layout[parts.layout_key(axes["yaxis"])] = fixed | {"domain": up, "anchor": axes["xaxis"]} | y
        self.panels += 1
        return self.panels - 1

    def title(self, panel: int, text: str, indent: int = 0, size: int = 17) -> None:
        place: Spec = {key: f"{axis} domain" for key, axis in parts.refs(panel).items()}
        place |= {"x": 0, "xanchor": "left", "xshift": indent, "y": 1, "yanchor": "middle" if indent else "bottom"}
        words = {"text": text, "align": "left", "yshift": 26 if indent else 2, "font": {"size": size}}
        self.layout["annotations"].append(place | words)

    def playable(self, panel: int, label: str, samples: np.ndarray, title: str, per_second: int = 1) -> None:
        """A button and a title over a panel, whose x axis has `per_second` units to the second."""
        self.title(panel, title, BUTTON)
        name, end = "".join(parts.on_panel(panel).values()), per_second * len(samples) / RATE
        self.sounds.append({"html": player.button(label, samples), "panel": name, "end": end})

    def figure(self, **layout: Any) -> go.Figure:
        margin = {"l": 56, "r": 30, "t": 54, "b": 48}
        return theme.figure(self.traces, sounds=self.sounds, margin=margin, **self.layout, **layout)


def two_lines(title: str, colour: str, caption: str) -> str:
    small = f'<br><span style="font-size:0.9em">{caption}</span>' if caption else ""
    name = parts.escape(title)
    return (f"<b>{name}</b>" if colour == theme.MUTED else parts.strong(name, colour)) + small  # grey is no tint
