"""Sounds side by side, each with its waveform over its spectrogram."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go

from charlm.analysis.sound import FLOOR, WINDOW, spectrogram
from charlm.data.audio.corpus import RATE
from viz import parts, theme
from viz.parts import Spec
from viz.sound.pieces import AMPLITUDE, Sheet, filled_outline, two_lines

COLUMNS = 1100  # of all spectrograms together, which is about one a pixel
GAP = 0.025


@dataclass(frozen=True)
class Shown:
    title: str
    colour: str
    samples: np.ndarray
    words: Sequence[tuple[str, float]] = ()  # each with its time
    caption: str = ""


def side_by_side(sounds: Sequence[Shown]) -> go.Figure:
    """All have the same scales."""
    sheet, width = Sheet(), (1 + GAP) / len(sounds)
    longest, columns = max(len(sound.samples) for sound in sounds), COLUMNS // len(sounds)
    time = {"range": [0, longest / RATE], "zeroline": False}
    for i, sound in enumerate(sounds):
        across, first = (i * width, min(1, (i + 1) * width - GAP)), {"showticklabels": i == 0}
        said = {
            "tickvals": [at for _, at in sound.words],
            "ticktext": [parts.shortened(word, 12) for word, _ in sound.words],
            "tickfont": {"family": theme.MONO, "size": 18, "color": theme.INK},
            "tickangle": 0,
        }
        waveform = filled_outline(sound.samples, parts.escape(sound.title), sound.colour, columns)
        amplitude = AMPLITUDE | first | {"title": {"text": "waveform" * (i == 0)}}
        panel = sheet.panel(across, (0.62, 1), waveform, time | said, amplitude)
        sheet.playable(panel, sound.title, sound.samples, two_lines(sound.title, sound.colour, sound.caption))
        pitch = {"range": [0, RATE / 2000], "tickvals": [0, 2, 4], "showgrid": False, "zeroline": False}
        pitch |= first | {"title": {"text": "pitch, kHz" * (i == 0)}}
        heat = _heat(sound, hop=max(WINDOW // 8, -(-longest // columns)))
        sheet.panel(across, (0, 0.48), [heat], time | {"title": {"text": "seconds"}}, pitch)
    return sheet.figure()


def _heat(sound: Shown, hop: int) -> Spec:
    levels = spectrogram(sound.samples, hop).round().astype(np.int8)
    rows, columns = np.arange(len(levels))[:, None], np.arange(levels.shape[1])
    return {
        "type": "heatmap",
        "name": f"{parts.escape(sound.title)}, dB",
        "z": levels,
        "csv": {"x": columns, "y": rows, "seconds": columns * hop / RATE, "Hz": rows * RATE / WINDOW},
        **{"x0": 0, "dx": hop / RATE, "y0": 0, "dy": RATE / WINDOW / 1000},
        **{"colorscale": theme.PROBABILITY, "zmin": FLOOR, "zmax": -10, "showscale": False},
        "hovertemplate": "%{x:.2f} s, %{y:.2f} kHz: <b>%{z} dB</b><extra></extra>",
    }
