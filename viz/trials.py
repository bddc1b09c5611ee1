"""Live trials on one chart: the newest in front, and the earlier ones fading behind it."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from charlm.runs.outcome import loss_text
from charlm.runs.record import ACTIVE
from viz import parts, theme
from viz.curves import Axis, curves, place
from viz.loss import LABEL, Trained, frame, line, references

OPACITIES = (1, 0.7, 0.52, 0.4, 0.3, 0.22)  # from the newest back


def trials_chart(trials: Sequence[Trained], factors: Sequence[float], axis: Axis, unit: str) -> go.Figure:
    """Their validation losses, oldest first, and the newest's training loss. `factors` turn them into the `unit`."""
    traces, ends = [], []
    styles = theme.run_lines([trial.record.id for trial in trials])
    for i, (trial, factor, style) in enumerate(zip(trials, factors, styles, strict=True)):
        record, age = trial.record, len(trials) - 1 - i
        drawn = curves(record, trial.history, axis)
        x, y = drawn.val
        start, last = (float(place(record, trial.history, step, axis)) for step in (0, record.settings.steps))
        ends.append(last - start if record.status in ACTIVE or not len(x) else x[-1] - start)
        result = "" if record.status in ACTIVE else ": diverged" if record.status == "diverged" else ": cut short"
        if record.status == "finished" and record.val_loss is not None:
            result = f": <b>{loss_text(record.val_loss * factor)}</b>"
        look: parts.Spec = {
            "line": style | {"width": 2.5 if age else 4},
            "opacity": OPACITIES[age],
            "legendrank": age + 1,
        }
        look |= {"mode": "lines" if age else "lines+markers", "marker": {"size": 8}}
        traces.append(line((x - start, y * factor), parts.escape(trial.name) + result, "", 0) | look)

    levels = {name: loss * factors[-1] for name, loss in references(trials[-1].record).items()}
    sound = [each["y"] for each, trial in zip(traces, trials, strict=True) if trial.record.status != "diverged"]
    yaxis, shapes, labels = frame(levels, np.concatenate([[*levels.values()], *sound]))
    x, y = drawn.smoothed  # the newest's, which moves between two validations
    train = line((x - start, y * factors[-1]), "train, smoothed", style["color"], 1.5, opacity=0.45, showlegend=False)
    return theme.figure(
        [train, *traces],
        xaxis={"title": {"text": axis}, "range": [0, max(*ends, 1) * 1.01]},
        yaxis=yaxis | {"title": {"text": unit}},
        shapes=shapes,
        annotations=[label | LABEL for label in labels],
        showlegend=True,
        legend={"orientation": "v", "x": 0.99, "xanchor": "right", "y": 0.86, "yanchor": "top", "font": {"size": 17}},
        margin={"t": 12},
    )
