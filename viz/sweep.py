"""A sweep, as a line or a heatmap."""

import itertools
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from charlm.experiments import noise
from charlm.experiments.record import Experiment, Point
from charlm.runs.outcome import loss_text
from viz import parts, theme
from viz.experiments import figure, heading, seeds, unit, updatable
from viz.parts import QUIET, Spec


def sweep(experiment: Experiment, lines: bool = False, said: tuple[str, str] | None = None) -> go.Figure:
    """One setting gives a line; two give a heatmap, or `lines`. A click's `custom` is the point's index.

    `said` is a headline and its detail, in place of those about the best point.
    """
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
        y = {"title": unit(experiment), "zeroline": False}
        if losses := [loss for point in experiment.points if point.sound for loss in point.losses]:
            reach = max(max(losses) - min(losses), 0.02)
            y["range"] = [min(losses) - 0.08 * reach, max(losses) + 0.22 * reach]  # room for the labels
        traces.append(_marks(experiment.points, grid, rows))
    title = heading(experiment, *said or (verdict.headline, " ".join([verdict.detail, *experiment.notes])))
    values = zip(*itertools.product(*experiment.axes.values()), strict=True)
    return figure(
        experiment,
        traces,
        dict(zip(experiment.axes, map(list, values), strict=True)),
        {"remark": remarks},
        title=title,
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
    cells: Spec = {"name": unit(experiment), "customdata": grid.tolist(), "showscale": True, "xgap": 4, "ygap": 4}
    cells |= {"colorscale": [[0, theme.translucent(theme.BLUE, 0.62)], [1, theme.translucent(theme.BLUE, 0.05)]]}
    cells |= {"zmin": low, "zmax": low + reach, "colorbar": {"title": {"text": unit(experiment), "side": "right"}}}
    cells |= {"hovertemplate": "<b>%{z:.4f}</b><extra></extra>"}
    masked = np.array([bool(point.mark) and not point.sound for point in points])[grid]
    labels = QUIET | {"x": column, "y": row, "mode": "text", "text": updatable(text), "textfont": {"size": size}}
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
        return point.state or "?"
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
    line |= {"text": updatable(text), "textposition": "top right", "textfont": {"size": 18}, "cliponaxis": False}
    line |= {"customdata": grid[row].tolist(), "hovertemplate": "mean: <b>%{y:.4f}</b><extra></extra>"}
    return [line, seeds(points, grid[row], x, "xy") | {"marker": {"size": 6, "color": theme.INK}, "legendgroup": name}]


def _marks(points: Sequence[Point], grid: np.ndarray, rows: Sequence[str]) -> Spec:
    """Above each column of a line chart, what has no place on the line."""

    def mark(row: str, point: Point) -> str:
        return (f"{parts.escape(row)}: " if row else "") + point.state

    text = [
        "<br>".join(mark(row, points[i]) for row, i in zip(rows, column, strict=True) if not points[i].sound)
        for column in grid.T
    ]
    places = {"x": np.arange(len(text)), "y": np.ones(len(text)), "yaxis": "y2", "textposition": "bottom center"}
    look = {"mode": "text", "text": updatable(text), "textfont": {"color": theme.MUTED}}
    return QUIET | places | look


def _value_axis(name: str, values: Sequence[str]) -> Spec:
    return parts.token_axis(values, size=18 if len(values) <= 10 else 14, title=name, fixedrange=True)
