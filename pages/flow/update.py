"""The One update tab."""

from functools import lru_cache

import plotly.graph_objects as go

from charlm.analysis import descent
from charlm.errors import CharlmError
from pages.flow.reading import Reading, pick_reading
from viz.flow.update import one_update
from viz.ui import controls, runs, url
from viz.ui.chart import Click, scrub


def show() -> None:
    with controls.row("small"):
        reading = pick_reading(backward=True)
        run = reading.run
        names = {name: name.removeprefix("model.") for name in descent.matrices(run.shared_model())}
        if not names:
            raise CharlmError("This model has no matrix of weights to pick one from.")
        matrix = controls.select(
            "Matrix", "matrix", names, width=250, on_change=lambda: url.update(row=None, column=None)
        )
        step = runs.step_slider(run)
        example = _example(reading, step, matrix)
        (rows, columns), (row, column) = example.gradient.shape, _telling_place(reading, step, matrix)
        with controls.more():
            row = controls.number("The weight's row", "row", 0, rows - 1, row)
            place = row, controls.number("The weight's column", "column", 0, columns - 1, column)
    curve, gradient = _curve(reading, step, matrix, place), example.gradient.numpy()
    indices = {float(f"{rate:.3g}"): i for i, rate in enumerate(curve.rates) if i >= curve.start}
    target = run.tokenizer.labels[example.target]

    def draw(rate: float) -> go.Figure:
        return one_update(gradient, place, curve, indices[rate], target)

    def clicked(click: Click) -> None:
        if click.trace == 0:
            url.update(row=int(click.y), column=int(click.x), rate=None)

    best = int(curve.losses[curve.start :].argmin())
    scrub(draw, list(indices), "rate", "learning rate", list(indices)[max(1, 2 * best // 3)], on_click=clicked)


@lru_cache(maxsize=2)  # a gradient can be as large as a pretrained model's embedding
def _example(reading: Reading, step: int, matrix: str) -> descent.Example:
    assert reading.target is not None
    return descent.Example(reading.run.shared_model(step), reading.ids, reading.target, matrix)


@lru_cache(maxsize=32)
def _telling_place(reading: Reading, step: int, matrix: str) -> descent.Place:
    return _example(reading, step, matrix).telling_place()


@lru_cache(maxsize=32)
def _curve(reading: Reading, step: int, matrix: str, place: descent.Place) -> descent.Curve:
    return _example(reading, step, matrix).curve(place)
