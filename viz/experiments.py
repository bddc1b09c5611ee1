"""Figures of experiments: a ladder rung by rung, and a sweep as a line or a heatmap."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from charlm.experiments import noise
from charlm.experiments.intervals import Difference
from charlm.experiments.record import Experiment, Point
from charlm.runs.outcome import loss_text
from viz import parts, theme
from viz.parts import QUIET, Spec

SAMPLE_WIDTH = 38  # characters
MARGIN = {"t": 68}


def ladder(experiment: Experiment) -> go.Figure:
    """A row for each rung: its loss with a dot for each seed, the change from the rung before, and what it writes."""
    rungs = experiment.points
    rows = np.arange(len(rungs))
    means = np.array([rung.mean if rung.sound else np.nan for rung in rungs])
    stairs = {"line": {"shape": "vh", "color": theme.FAINT, "width": 3}, "marker": {"size": 17, "color": theme.BLUE}}
    traces = [
        {"type": "scatter", "name": "mean", "x": means, "y": rows, "mode": "lines+markers", "customdata": rows.tolist()}
        | stairs
        | {"hovertemplate": "mean: <b>%{x:.4f}</b><extra></extra>", "showlegend": False},
        _seeds(rungs, rows, rows, "yx") | {"marker": {"symbol": "line-ns-open", "size": 24, "color": theme.INK}},
    ]
    lectures = np.array([rung.lecture_loss for rung in rungs], float)
    if np.isfinite(lectures).any():
        diamond = {"symbol": "diamond-open", "size": 15, "color": theme.ORANGE, "line": {"width": 2.5}}
        traces.append({"type": "scatter", "name": "in the lecture", "x": lectures, "y": rows, "mode": "markers"})
        traces[-1] |= {"marker": diamond, "hovertemplate": "in the lecture: <b>%{x}</b><extra></extra>"}
    losses = [f"<b>{loss_text(rung.mean)}</b>" if rung.sound else rung.state for rung in rungs]
    changes, colours = zip(*map(_change, noise.climbs(rungs)), strict=True)
    samples = [_sample(rung.samples, experiment.items) for rung in rungs]
    traces += [
        _column("val loss", losses, 1, {"size": [21 if rung.sound else 16 for rung in rungs]}),
        _column("change", changes, 2, {"size": 18, "color": colours}),
        _column("samples", samples, 3, {"size": 16, "family": theme.MONO}),
    ]
    small = "  <span style='font-size:15px'>{:,}</span>"
    names = [f"<b>{parts.escape(r.label)}</b>" + (small.format(r.parameters) if r.parameters else "") for r in rungs]
    y = {"range": [len(rungs) - 0.5, -0.5], "fixedrange": True, "zeroline": False, "showgrid": False}
    named = y | {"tickvals": rows, "ticktext": names, "tickfont": {"size": 18, "color": theme.INK}}
    blank = {"visible": False, "range": [0, 1], "fixedrange": True}
    layout = parts.panels(
        [""] * 4,
        [{"title": _unit(experiment), "showgrid": True, "zeroline": False}, blank, blank, blank],
        [named, *[y | {"visible": False}] * 3],
        columns=(2.8, 0.8, 2.2, 4),
        gap=(0.008, 0),
    )
    if experiment.cells:
        feet = {"x": ("rung, parameters", "right"), "x2": ("mean", "left"), "x3": ("change", "left")}
        for axis, (text, anchor) in (feet | {"x4": ("what it writes", "left")}).items():
            place = {"xref": f"{axis} domain", "x": 0, "xanchor": anchor, "yref": "paper", "y": 0, "yanchor": "top"}
            layout["annotations"].append({"text": text, "font": {"color": theme.MUTED}, "yshift": -4} | place)
    margins = {climb.margin is not None for climb in noise.climbs(rungs) if climb}
    luck = (
        " ± gives a change's 95% interval."
        if any(margins)
        else " One seed cannot tell a change from luck." * bool(margins)
    )
    detail = " ".join(experiment.notes) + luck if experiment.cells else "It has not been run yet."
    verdict = noise.verdict(rungs)
    level = [rung.label for i, rung in enumerate(rungs) if verdict.ties and i in (verdict.best, *verdict.ties)]
    tie = f": {' and '.join(level) if len(level) == 2 else f'{len(level)} rungs'} tie for first" if level else ""
    title = _title(experiment, experiment.title + tie, detail)
    band = {"xref": "paper", "x0": 0, "x1": 1, "layer": "below", "fillcolor": theme.PANEL, "line": {"width": 0}}
    layout["shapes"] = [band | {"y0": row - 0.5, "y1": row + 0.5} for row in range(0, len(rungs), 2)]
    return theme.figure(traces, title=title, margin=MARGIN, uirevision=experiment.id, **layout)


def sweep(experiment: Experiment, lines: bool = False) -> go.Figure:
    """One setting gives a line; two give a heatmap, or `lines`. A click's `custom` is the point's index."""
    verdict = noise.verdict(experiment.points)
    (across, columns), *second = experiment.axes.items()
    down, rows = second[0] if second else ("", [""])
    grid = np.arange(len(experiment.points)).reshape(len(columns), len(rows)).T  # the point in each row and column
    remarks = verdict.remarks(experiment.points)
    if second and not lines:
        traces, y = _heatmap(experiment, grid, remarks, verdict), _value_axis(down, rows)
    else:
        traces = [
            trace
            for row, value in enumerate(rows)
            for trace in _line(experiment.points, grid, row, f"{down}={value}" if second else "mean", remarks)
        ]
        y = {"title": _unit(experiment), "zeroline": False}
        traces.append(_marks(experiment.points, grid, rows))
    title = _title(experiment, verdict.headline, " ".join([verdict.detail, *experiment.notes]))
    return theme.figure(
        traces,
        title=title,
        margin=MARGIN,
        xaxis=_value_axis(across, columns),
        yaxis=y,
        yaxis2={"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True},
        legend={"orientation": "v", "x": 1.01, "xanchor": "left", "y": 1, "yanchor": "top"},
        uirevision=f"{experiment.id} {lines}",
    )


def _heatmap(experiment: Experiment, grid: np.ndarray, remarks: Sequence[str], verdict: noise.Verdict) -> list[Spec]:
    """The lowest loss has the strongest colour. The scale stops where one bad point would wash out the rest."""
    points = experiment.points
    means = np.array([point.mean if point.sound else np.nan for point in points])
    known = means[np.isfinite(means)] if np.isfinite(means).any() else np.zeros(1)
    low = float(known.min())
    reach = min(float(known.max()) - low, 4 * (float(np.median(known)) - low))
    reach = max(reach, *(2 * (means[i] - low) for i in verdict.ties), 0.02)  # luck gets no colours of its own
    size = 22 if grid.shape[0] <= 5 and grid.shape[1] <= 6 else 16
    row, column = (index.T.ravel() for index in np.indices(grid.shape))  # of each point
    text = [_cell_text(point, remark, roomy=grid.shape[0] <= 7) for point, remark in zip(points, remarks, strict=True)]
    cells: Spec = {"name": _unit(experiment), "customdata": grid.tolist(), "showscale": True, "xgap": 4, "ygap": 4}
    cells |= {"colorscale": [[0, theme.translucent(theme.BLUE, 0.62)], [1, theme.translucent(theme.BLUE, 0.05)]]}
    cells |= {"zmin": low, "zmax": low + reach, "colorbar": {"title": {"text": _unit(experiment), "side": "right"}}}
    cells |= {"hovertemplate": "<b>%{z:.4f}</b><extra></extra>"}
    masked = np.array([bool(point.mark) and not point.sound for point in points])[grid]
    labels = QUIET | {"x": column, "y": row, "mode": "text", "text": _updatable(text), "textfont": {"size": size}}
    traces = [*parts.heatmap(means[grid], masked=masked, numbers=False, **cells), labels]
    for members, dash in (
        ([] if verdict.best is None else [verdict.best], "solid" if verdict.winner else "dot"),
        (verdict.ties, "dot"),
    ):
        x = np.add.outer(column[members], [-0.485, 0.485, 0.485, -0.485, -0.485, np.nan]).ravel()
        y = np.add.outer(row[members], [-0.47, -0.47, 0.47, 0.47, -0.47, np.nan]).ravel()
        traces.append(QUIET | {"x": x, "y": y, "mode": "lines", "line": {"color": theme.ORANGE, "dash": dash}})
    return traces


def _cell_text(point: Point, remark: str, roomy: bool) -> str:
    if not point.sound:
        return point.state
    below = [f"spread {loss_text(point.spread)}" if len(point.losses) > 1 else "", remark and f"<b>{remark}</b>"]
    small = f"<br><span style='font-size:15px'>{' · '.join(filter(None, below))}</span>"
    return f"<b>{loss_text(point.mean)}</b>" + (small if roomy and any(below) else "")


def _line(everyone: Sequence[Point], grid: np.ndarray, row: int, name: str, remarks: Sequence[str]) -> list[Spec]:
    """The mean, a bar from the best seed to the worst, and the seeds."""
    points, colour = [everyone[i] for i in grid[row]], theme.PALETTE[row % len(theme.PALETTE)]
    x, alone = np.arange(len(points)), len(grid) == 1
    means, lows, highs = np.array(
        [(p.mean, min(p.losses), max(p.losses)) if p.sound else [np.nan] * 3 for p in points]
    ).T
    text = [
        (f" <b>{loss_text(everyone[i].mean)}</b> " if alone and everyone[i].sound else "") + remarks[i]
        for i in grid[row]
    ]
    line = {"type": "scatter", "name": parts.escape(name), "x": x, "y": means, "mode": "lines+markers+text"}
    line |= {"line": {"color": colour}, "marker": {"size": 14}, "showlegend": not alone, "legendgroup": name}
    line |= {"error_y": {"array": highs - means, "arrayminus": means - lows, "thickness": 2, "width": 9}}
    line |= {"text": _updatable(text), "textposition": "top right", "textfont": {"size": 18}, "cliponaxis": False}
    line |= {"customdata": grid[row].tolist(), "hovertemplate": "mean: <b>%{y:.4f}</b><extra></extra>"}
    return [line, _seeds(points, grid[row], x, "xy") | {"marker": {"size": 6, "color": theme.INK}, "legendgroup": name}]


def _marks(points: Sequence[Point], grid: np.ndarray, rows: Sequence[str]) -> Spec:
    """Above each column of a line chart, what has no place on the line."""

    def mark(row: str, point: Point) -> str:
        return (f"{parts.escape(row)}: " if row else "") + point.state

    text = [
        "<br>".join(mark(row, points[i]) for row, i in zip(rows, column, strict=True) if not points[i].sound)
        for column in grid.T
    ]
    places = {"x": np.arange(len(text)), "y": np.ones(len(text)), "yaxis": "y2", "textposition": "bottom center"}
    look = {"mode": "text", "text": _updatable(text), "textfont": {"color": theme.MUTED}}
    return QUIET | places | look


def _seeds(points: Sequence[Point], indices: np.ndarray, places: np.ndarray, axes: str) -> Spec:
    """`axes` names the axis of the places, then that of the losses."""
    counts = [len(point.losses) for point in points]
    losses = np.array([loss for point in points for loss in point.losses])
    hover = f"one seed: <b>%{{{axes[1]}:.4f}}</b><extra></extra>"
    trace = {"type": "scatter", "name": "seeds", "mode": "markers", "showlegend": False, "hovertemplate": hover}
    return trace | {axes[0]: places.repeat(counts), axes[1]: losses, "customdata": indices.repeat(counts).tolist()}


def _column(name: str, texts: Sequence[str], panel: int, font: Spec) -> Spec:
    place = {"x": np.zeros(len(texts)), "y": np.arange(len(texts)), **parts.on_panel(panel)}
    look = {
        "mode": "text",
        "text": _updatable(texts),
        "textposition": "middle right",
        "textfont": font,
        "cliponaxis": False,
    }
    return {"type": "scatter", "name": name, "hoverinfo": "skip", "showlegend": False} | place | look


def _updatable(texts: Sequence[str]) -> list[str]:
    """Plotly never fills in a label that was once empty."""
    return [text or "\u00a0" for text in texts]


def _change(climb: Difference | None) -> tuple[str, str]:
    if climb is None:
        return "", theme.MUTED
    number = f"{'−' if climb.value < 0 else '+'}{loss_text(abs(climb.value))}"
    if climb.margin is None:
        return number, theme.MUTED
    word, colour = ("better", theme.GREEN) if climb.value < 0 else ("worse", theme.RED)
    said = f"<b>{number}</b> ± {loss_text(climb.margin)}"
    return (f"{said} {word}", colour) if climb.real else (f"{said} a tie", theme.MUTED)


def _sample(samples: Sequence[str], items: bool) -> str:
    """Two lines: the first whole items that fit, or the start of one text."""
    if not items:
        text = samples[0].strip().replace("\n", "↵") if samples else ""
        lines = [text[:SAMPLE_WIDTH], text[SAMPLE_WIDTH : 2 * SAMPLE_WIDTH]]
    else:
        lines = [""]
        for item in filter(None, samples):
            if lines[-1] and len(lines[-1]) + len(item) > SAMPLE_WIDTH:
                lines.append("")
            lines[-1] += f"{item}  "
    return "<br>".join(parts.escape(line).replace(" ", "\u00a0") for line in lines[:2] if line)


def _value_axis(name: str, values: Sequence[str]) -> Spec:
    return parts.token_axis(values, size=18 if len(values) <= 10 else 14, title=name, fixedrange=True)


def _unit(experiment: Experiment) -> str:
    return "val loss, bits per character" if experiment.in_bits else "val loss"


def _title(experiment: Experiment, headline: str, detail: str) -> Spec:
    detail = "An example. " * experiment.example + detail
    subtitle = {"text": parts.escape(detail.strip()), "font": {"size": 16, "color": theme.MUTED}}
    place = {"yref": "paper", "y": 1, "yanchor": "bottom", "pad": {"t": 0, "b": 44}}
    return {"text": f"<b>{parts.escape(headline)}</b>", "subtitle": subtitle} | place
