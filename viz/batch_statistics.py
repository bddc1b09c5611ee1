"""What a norm does over many batches: its noise, its running statistics, and the training that it leads to."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from charlm.analysis.health import Activations
from charlm.analysis.normalization import Course
from viz import health, parts, theme
from viz.normalization import COLOURS, named
from viz.parts import BARE

RUN_COLOURS = COLOURS | {"no norm": theme.ORANGE}


def batch_noise(draws: Mapping[str, ArrayLike], curves: Mapping[int, Mapping[str, float]], batch: int) -> go.Figure:
    """One example's `xhat` in many batches, a dot for each, beside the noise at every batch size."""
    traces, sizes = [], np.array(list(curves))
    for panel, (norm, colour) in enumerate(COLOURS.items()):
        count, features = (values := np.asarray(draws[norm])).shape
        spread = np.arange(features) + np.linspace(-0.28, 0.28, count)[:, None]
        dots = {"x": spread.astype(np.float32).ravel(), "y": values.ravel(), "name": norm, "mode": "markers"}
        dots |= {"marker": {"color": colour, "size": 6, "opacity": 0.5}, "hovertemplate": "%{y:.3f}<extra></extra>"}
        dots["csv"] = {"x": np.tile(np.arange(features), count), "batch": np.arange(count).repeat(features)}
        curve = {"x": sizes, "y": np.array([noise[norm] for noise in curves.values()]), "name": f"{norm}: noise"}
        traces.append({"type": "scatter"} | dots | parts.on_panel(panel))
        traces.append(parts.marked_line(colour, sizes == batch) | curve | parts.on_panel(2))
    titles = [named(norm, f": noise <b>{curves[batch][norm]:.2f}</b>") for norm in COLOURS] + ["noise by batch size"]
    across = {"title": f"the features of one example, in {count} different batches", "dtick": 1, "zeroline": False}
    along = {"title": "batch size", "type": "log", "tickvals": [2, 8, 32, 128]}
    y: list[parts.Spec] = [{"range": [-2.9, 2.9], "title": "xhat"}, {"range": [-2.9, 2.9]}, {"rangemode": "tozero"}]
    layout = parts.panels(titles, [across, across, along], y, columns=(4, 4, 3), gap=(0.05, 0), title_size=20)
    return theme.figure(traces, showlegend=False, **layout)


def running_statistics(courses: Sequence[Course]) -> go.Figure:
    """The mean, the variance and one output: each batch's as dots, the running one as a line, the true one dashed."""
    traces, titles, y = [], [], []
    for panel, (what, course) in enumerate(zip(("mean", "variance", "xhat of one example"), courses, strict=True)):
        batch, running = np.asarray(course.batch), np.asarray(course.running)
        shared: parts.Spec = {"type": "scatter", "hovertemplate": "step %{x}: <b>%{y:.3f}</b><extra></extra>"}
        shared |= {"showlegend": panel == 0, "csv": {"quantity": what}} | parts.on_panel(panel)
        dots = {"mode": "markers", "marker": {"color": theme.translucent(theme.ORANGE, 0.6), "size": 7}}
        true = {
            "x": [0, len(batch) - 1],
            "y": [course.true] * 2,
            "line": {"color": theme.INK, "width": 2, "dash": "dash"},
        }
        line = {"mode": "lines", "line": {"color": COLOURS["BatchNorm"], "width": 4}}
        traces.append(shared | dots | {"y": batch, "name": "train mode: this batch's statistics"})
        traces.append(shared | line | {"y": running, "name": "eval mode: the running statistics"})
        traces.append(shared | true | {"mode": "lines", "name": "the truth"})
        end = parts.strong(f"{running[-1]:z.2f}", COLOURS["BatchNorm"])
        titles.append(f"{what}: {end}, truly <b>{course.true:g}</b>")
        low, high = min(batch.min(), running[0], 0), max(batch.max(), running[0])  # the same at every momentum
        y.append({"range": [float(low - 0.05 * (high - low)), float(high + 0.05 * (high - low))]})
    layout = parts.panels(titles, {"title": "training step", "zeroline": False}, y, gap=(0.05, 0), title_size=20)
    legend = {"x": 0.5, "xanchor": "center", "yref": "container", "y": 0, "font": {"size": 17}}
    return theme.figure(traces, legend=legend, **layout)


def trained(
    curves: Mapping[str, tuple[ArrayLike, ArrayLike]],
    val_losses: Mapping[str, float],
    layers: Mapping[str, Sequence[Activations]],
    step: int,
) -> go.Figure:
    """Three runs: their loss curves, and a row of activation histograms for each at one step."""
    depth = len(layers["BatchNorm"])
    traces, titles, x = [], ["training loss"], [health.step_axis(domain=[0, 0.36])]
    y: list[parts.Spec] = [{"domain": [0, 1]}]
    notes = []
    for row, (name, colour) in enumerate(RUN_COLOURS.items()):
        curve = {"type": "scatter", "mode": "lines", "name": name, "line": {"color": colour}}
        curve |= {"x": np.asarray(curves[name][0]), "y": np.asarray(curves[name][1])}
        traces.append(curve | {"hovertemplate": f"{name}, step %{{x:,.0f}}: <b>%{{y:.3f}}</b><extra></extra>"})
        top = 1 - row * 0.375
        text = f"{parts.strong(name, colour)}<br>final val loss<br><b>{val_losses[name]:.3f}</b>"
        notes.append(
            {"text": text, "xref": "paper", "yref": "paper", "x": 0.43, "y": top - 0.125, "font": {"size": 18}}
        )
        notes[-1] |= {"xanchor": "center", "yanchor": "middle"}
        for i, layer in enumerate(layers[name]):
            left = 0.49 + i * 0.52 / depth
            colours = theme.translucent(colour, 0.45), colour
            traces.append(
                health.histogram(layer, *colours, name=f"{name}: layer {i + 1}") | parts.on_panel(len(titles))
            )
            titles.append(f"layer {i + 1}: <b>{layer.flat:.0%}</b> saturated")
            across = health.TANH_AXIS | {"domain": [left, left + 0.52 / depth - 0.02], "showticklabels": row == 2}
            x.append(across | ({"title": "tanh output"} if row == 2 else {}))
            y.append(BARE | {"domain": [max(top - 0.25, 0), top]})
    layout = parts.panels(titles, x, y)
    layout["annotations"] += notes
    return theme.figure(traces, shapes=[health.step_mark(step)], showlegend=False, margin={"t": 32}, **layout)
