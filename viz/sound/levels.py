"""One recording in a few levels: evenly spaced ones, and those of mu-law."""

import numpy as np
import plotly.graph_objects as go

from charlm.analysis import sound
from charlm.data.audio.corpus import RATE
from charlm.models import mu_law
from viz import parts, theme
from viz.sound.pieces import AMPLITUDE, MS, Sheet, filled_outline, samples_line, two_lines

QUIET_RANK = 0.3  # the close-up shows a moment that is louder than this share of the recording
ROUNDINGS = (("Linear", theme.ORANGE, sound.in_linear_levels), ("Mu-law", theme.BLUE, sound.in_mu_law_levels))


def linear_and_mu_law(samples: np.ndarray, label: str, levels: int) -> go.Figure:
    sheet, close = Sheet(), sound.moment(samples, QUIET_RANK)
    _curves(sheet, levels)
    rounded = [(name, colour, rounding(samples, levels)) for name, colour, rounding in ROUNDINGS]
    highest = 1.15 * max(float(np.abs(each[close]).max()) for each in (samples, *(each for *_, each in rounded)))
    for i, (name, colour, heard) in enumerate([("Original", theme.MUTED, samples), *rounded]):
        across, first = (0.29 + 0.243 * i, 0.514 + 0.243 * i), {"showticklabels": i == 0}
        traces = filled_outline(heard, name, colour, 280)
        traces += filled_outline(heard - samples, f"{name} noise", theme.INK, 280) if i else []
        time = {"range": [0, len(samples) / RATE], "ticksuffix": " s", "tick0": 0.1, "dtick": 0.2, "zeroline": False}
        top = sheet.panel(across, (0.63, 1), traces, time, AMPLITUDE | first)
        caption = f"■ {_noise(samples, heard)}" if i else parts.escape(label)
        sheet.playable(top, name, heard, two_lines(f"{name}, {levels} levels" if i else name, colour, caption))
        band = {"type": "rect", "x0": close.start / RATE, "x1": close.stop / RATE, "y0": -1, "y1": 1}
        sheet.layout["shapes"].append(band | parts.refs(top) | {"line": {"color": theme.GREEN, "width": 1.5}})

        style: parts.Spec = {"line": {"color": colour, "width": 2.5, "shape": "hvh" if i else "linear"}}
        traces = [samples_line(samples[close], "", theme.FAINT, meta=parts.DECORATION)] if i else []
        traces.append(samples_line(heard[close], f"{name}, close up", colour, **style))
        time = {"range": [0, sound.FRAME * MS], "ticksuffix": " ms", "tickvals": [1, 5, 9], "zeroline": False}
        bottom = sheet.panel(across, (0, 0.39), traces, time, first | {"range": [-highest, highest], "nticks": 5})
        quiet = _noise(samples[close], heard[close]) if i else parts.strong("A quiet 10 ms, close up", theme.GREEN)
        sheet.title(bottom, quiet, size=15)
    return sheet.figure()


def _noise(samples: np.ndarray, heard: np.ndarray) -> str:
    ratio = round(sound.signal_to_noise(samples, heard))
    return f"noise {abs(ratio)} dB {'below' if ratio >= 0 else 'above'} signal"


def _curves(sheet: Sheet, levels: int) -> None:
    """A dot for each level, at the sample that it stands for."""
    even, fine = np.linspace(-1, 1, levels), np.linspace(-1, 1, 201)
    traces = []
    for (name, colour, _), value in zip(ROUNDINGS, (lambda y: y, mu_law.expand), strict=True):
        curve = {"x": value(fine), "y": (fine + 1) * (levels - 1) / 2, "line": {"color": colour, "width": 2}}
        dots = {
            "type": "scatter",
            "mode": "markers",
            "x": value(even),
            "y": np.arange(levels),
            "name": f"{name} levels",
        }
        dots |= {"marker": {"color": colour, "size": 9 if levels <= 32 else 4}}
        traces += [parts.QUIET | curve, dots | {"hovertemplate": "level %{y}: <b>%{x:.4f}</b><extra></extra>"}]
    x = {"range": [-1.06, 1.06], "tickvals": [-1, 0, 1], "title": {"text": "sample"}}
    y = {"range": [-0.03 * levels, 1.03 * levels - 1], "tickvals": [0, levels // 2, levels - 1], "zeroline": False}
    panel = sheet.panel((0, 0.22), (0, 1), traces, x, y | {"title": {"text": "level", "standoff": 0}})
    sheet.title(panel, "Where the levels lie")
