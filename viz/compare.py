"""Figures that set runs side by side. Each corpus gets a panel of its own, as its losses mean nothing on another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go

from charlm.experiments.comparison import frontier
from charlm.runs.outcome import loss_text
from viz import parts, theme
from viz.curves import Points
from viz.parts import Spec

LEGEND = {"orientation": "v", "x": 1.01, "xanchor": "left", "y": 0.97, "yanchor": "top", "font": {"size": 15}}
LONGEST_NAME = 28


@dataclass(frozen=True)
class Panel:
    title: str
    unit: str


@dataclass(frozen=True)
class Line:
    id: str
    name: str
    points: Points
    result: tuple[float, float] | None = None  # the loss on the whole split, and where it was reached
    blown_up: bool = False
    remark: str = ""  # for the legend, in place of the result


@dataclass(frozen=True)
class Dot:
    id: str
    name: str
    cost: float
    loss: float
    chosen: bool = True


def loss_curves(
    panels: Mapping[Panel, Sequence[Line]], axis: str, loss: str, *, log_x: bool = False, whole: bool = False
) -> go.Figure:
    """A line for each run. Unless `whole`, the picture leaves out the first steep fall, to show how the runs end."""
    ids = [line.id for lines in panels.values() for line in lines]
    styles = dict(zip(ids, theme.run_lines(ids), strict=True))
    traces: list[Spec] = []
    for panel, lines in enumerate(panels.values()):
        for line in lines:
            name, style = parts.escape(line.name), styles[line.id]
            shared = {"type": "scatter", "legendgroup": line.id, **parts.on_panel(panel)}
            hover = f"{name}<br>%{{x:,.4~r}} {axis}: <b>%{{y:.4g}}</b>"
            said = line.remark or (loss_text(line.result[1]) if line.result else "")
            label = _short(line.name) + f"  <b>{said}</b>" * bool(said)
            curve = {"x": line.points[0], "y": line.points[1], "mode": "lines", "name": label}
            curve["csv"] = {"series": line.name}
            curve |= {"line": style | {"width": 3 if len(ids) <= 8 else 2}, "hovertemplate": hover + "<extra></extra>"}
            traces.append(shared | curve)
            if line.result and not line.blown_up:
                dot: Spec = {"x": line.result[:1], "y": line.result[1:], "mode": "markers", "name": f"{name}, result"}
                dot |= {"marker": _marker(style["color"], 12), "showlegend": False, "cliponaxis": False}
                traces.append(shared | dot | {"hovertemplate": hover + " (the result)<extra></extra>"})
    spans = np.concatenate([[], *(line.points[0] for lines in panels.values() for line in lines)])
    x = {"title": axis, "zeroline": False} | (_log_axis(spans) if log_x else {"rangemode": "tozero"})
    y = [{"title": f"{loss}, {panel.unit}"} | _range(lines, whole) for panel, lines in panels.items()]
    revision = f"{axis} {loss} {log_x} {len(panels)}"
    return theme.figure(traces, legend=LEGEND, showlegend=True, uirevision=revision, **_layout(panels, x, y))


def frontiers(panels: Mapping[Panel, Sequence[Dot]], cost: str) -> go.Figure:
    """Loss against a cost, with a staircase through the runs that nothing cheaper beats. `custom` is a run's id."""
    traces: list[Spec] = []
    for panel, dots in enumerate(panels.values()):
        best = [dots[i] for i in frontier([dot.cost for dot in dots], [dot.loss for dot in dots])]
        hover = f"%{{hovertext}}<br>%{{x:,.4~r}} {cost}: <b>%{{y:.3f}}</b><extra></extra>"
        stairs = {"mode": "lines+markers", "line": {"shape": "hv", "color": theme.MUTED, "width": 2}}
        ring = {"size": 25, "symbol": "circle-open", "color": theme.INK, "line": {"width": 2}}
        legend = {"name": "best so far: no run further left has a lower loss", "showlegend": panel == 0}
        traces.append(_places(best, panel) | stairs | legend | {"marker": ring, "hoverinfo": "skip"})
        for chosen, name in ((False, "other runs"), (True, "chosen runs")):
            if some := [dot for dot in dots if dot.chosen == chosen]:
                colours = [theme.run_colour(dot.id) for dot in some] if chosen else theme.FAINT
                trace: Spec = {"mode": "markers", "name": name, "marker": _marker(colours, 16 if chosen else 11)}
                trace |= {"hovertext": [parts.escape(dot.name) for dot in some], "hovertemplate": hover}
                trace |= {"customdata": [dot.id for dot in some], "showlegend": not chosen and panel == 0}
                traces.append(_places(some, panel) | trace)
        named, places = _named(dots, best)
        labels: Spec = {"mode": "markers+text", "text": [_short(dot.name) for dot in named], "textposition": places}
        labels |= {"marker": {"size": 22, "opacity": 0}, "textfont": {"size": 15}, "cliponaxis": False}
        traces.append(_places(named, panel) | labels | parts.QUIET)
    costs = [np.array([dot.cost for dot in dots]) for dots in panels.values()]
    x = [{"title": cost, "range": _padded(np.log10(some), 0.14, 1)} | _log_axis(some) for some in costs]
    y = [{"title": f"val loss, {p.unit}", "range": _padded([d.loss for d in dots], 0.14)} for p, dots in panels.items()]
    legend = {"y": -0.2, "yanchor": "top"} if len(panels) > 1 else {}
    return theme.figure(traces, legend=legend, showlegend=True, uirevision=cost, **_layout(panels, x, y))


def _log_axis(values: np.ndarray) -> Spec:
    """Ticks of one size: plotly prints those between the powers of ten too small for a projector."""
    powers = np.log10(values[values > 0]) if (values > 0).any() else np.zeros(1)
    digits = (1,) if np.ptp(powers) > 3 else (1, 2, 5) if np.ptp(powers) > 0.7 else (1, 1.5, 2, 3, 4, 5, 6, 8)
    ticks = [digit * 10.0**power for power in range(int(powers.min()) - 2, int(powers.max()) + 2) for digit in digits]
    return {"type": "log", "tickvals": ticks, "ticktext": [f"{tick:,.10g}" for tick in ticks], "tickangle": 0}


def _layout(panels: Mapping[Panel, object], x: Spec | list[Spec], y: list[Spec]) -> Spec:
    count = len(panels)
    titles = [parts.escape(panel.title) if count > 1 else "" for panel in panels]
    layout = parts.panels(titles, x, y, columns=count if count <= 4 else -(-count // 2), gap=(0.1, 0.3))
    return layout | ({"title": parts.escape(next(iter(panels)).title)} if count == 1 else {})


def _range(lines: Sequence[Line], whole: bool) -> Spec:
    """From the lowest loss to the highest, or only to where the worst run stands after its first tenth.

    A run that blows up leaves the picture at the top, and does not flatten the others.
    """
    drawn = [line for line in lines if len(line.points[0])]
    if not drawn:
        return {}
    sound = [line for line in drawn if not line.blown_up]
    curves = [line.points for line in sound or drawn]
    results = [line.result[1] for line in sound if line.result]
    starts = [y[0] for _, y in curves]
    low = min([*(line.points[1].min() for line in drawn), *results])
    shown = [y.max() if whole else y[x >= x[0] + 0.1 * (x[-1] - x[0])].max() for x, y in curves]
    ceiling = 3 * max(starts) if whole or not sound else 1.1 * np.median(starts)
    reach = max(float(max([min(max(shown), ceiling), *results]) - low), 0.05)
    return {"range": [float(low) - 0.06 * reach, float(low) + (1.06 if whole else 1.2) * reach]}


def _named(dots: Sequence[Dot], best: Sequence[Dot]) -> tuple[list[Dot], list[str]]:
    """The frontier's runs, and the chosen ones if they are few, with a place for each name that has room."""
    spots = np.array([(np.log10(dot.cost), dot.loss) for dot in dots]).reshape(-1, 2)
    spots /= np.maximum(np.ptp(spots, axis=0), 1e-9)
    taken: list[np.ndarray] = []
    named, places = [], []
    few = sum(dot.chosen for dot in dots) <= 8
    for i in sorted(range(len(dots)), key=lambda i: (dots[i] not in best, dots[i].loss)):
        sides = {"bottom center": -0.07, "top center": 0.07}
        for place in [*sides] if dots[i] in best else [*sides][::-1] if dots[i].chosen and few else []:
            spot = spots[i] + (0, sides[place])
            if not any((abs(spot - other) < (0.17, 0.09)).all() for other in taken):
                taken.append(spot)
                named.append(dots[i])
                places.append(place)
                break
    return named, places


def _places(dots: Sequence[Dot], panel: int) -> Spec:
    x, y = np.array([dot.cost for dot in dots], float), np.array([dot.loss for dot in dots])
    return {"type": "scatter", "x": x, "y": y, "csv": {"run": [dot.name for dot in dots]}, **parts.on_panel(panel)}


def _marker(colour: str | list[str], size: int) -> Spec:
    return {"color": colour, "size": size, "line": {"color": theme.PAPER, "width": 1.5}}


def _padded(values: Sequence[float] | np.ndarray, share: float, least: float = 0.05) -> list[float]:
    room = share * max(float(np.ptp(values)), least)
    return [float(np.min(values)) - room, float(np.max(values)) + room]


def _short(name: str) -> str:
    """The end of a name tells runs apart as often as its start."""
    half = LONGEST_NAME // 2
    return parts.escape(name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}")
