import re

import numpy as np
import pytest

from charlm.experiments.record import Cell, Experiment, Point
from viz import compare
from viz.ladder import ladder
from viz.sweep import sweep


def point(label, *losses, **more):
    cells = [Cell(run="r", seed=0, status="diverged" if loss is None else "finished", loss=loss) for loss in losses]
    return Point(label=label, cells=cells, **more)


def experiment(points, **more):
    return Experiment(id="e", kind="sweep", recipe="mlp", title="t", data="names", points=points, **more)


def words(figure):
    return [text for trace in figure.data for text in (getattr(trace, "text", None) or ())]


GRID = experiment(
    [
        *(point("a", 2.0, 2.02), point("b", 2.01, 2.03), point("c", 2.4, 2.42)),
        *(point("d", None, None), point("e", problem="no"), point("f", 3.0, 3.02)),
    ],
    axes={"lr": ["0.1", "1"], "n_hidden": ["4", "<b>", "16"]},
)


def test_the_heatmap_puts_each_point_in_its_cell():
    figure = sweep(GRID)
    np.testing.assert_allclose(figure.data[0].z, [[2.01, np.nan], [2.02, np.nan], [2.41, 3.01]], rtol=1e-6)
    (labels,) = [trace for trace in figure.data if getattr(trace, "mode", "") == "text"]
    said = {(x, y): text for x, y, text in zip(labels.x, labels.y, labels.text, strict=True)}
    assert "lowest" in said[0, 0] and "spread 0.020" in said[0, 0] and "tie" in said[0, 1]
    assert (said[1, 0], said[1, 1]) == ("diverged", "invalid")
    assert figure.layout.yaxis.ticktext[1] == "&lt;b&gt;"


def test_lines_reach_from_the_best_seed_to_the_worst():
    figure = sweep(GRID, lines=True)
    (line,) = [trace for trace in figure.data if trace.name == "n_hidden=16"]
    np.testing.assert_allclose(line.y - line.error_y.arrayminus, [2.4, 3.0])
    np.testing.assert_allclose(line.y + line.error_y.array, [2.42, 3.02])
    assert "4: diverged<br>&lt;b&gt;: invalid" in words(figure)


@pytest.mark.parametrize("lines", [False, True])
def test_a_sweep_without_results_says_that_it_waits(lines):
    waiting = [Point(label="a", cells=[Cell(run="r", seed=0)])]
    figure = sweep(experiment(waiting, axes={"lr": ["1"], "n_embd": ["2"]}), lines)
    assert any("queued" in text for text in words(figure))


def test_a_ladder_calls_a_tie_a_tie_and_shows_samples_as_text():
    rungs = [point("a", 2.5, 2.51, samples=["<b>$x$"]), point("b", 2.0, 2.01), point("c", 2.004, 2.014)]
    said = words(ladder(experiment([*rungs, point("d", 2.2, 2.21)])))
    changes = [re.sub(" ± [.0-9]+", "", text) for text in said if "±" in text]
    assert changes == ["<b>−0.500</b> better", "<b>+0.004</b> a tie", "<b>+0.196</b> worse"]
    assert "&lt;b&gt;&#36;x&#36;" in said


def test_a_ladder_names_rungs_that_tie_for_first_without_being_neighbours():
    figure = ladder(experiment([point("a", 2, 2.01), point("b", 2.5, 2.51), point("c", 2.004, 2.014)]))
    assert "a and c tie for first" in figure.layout.title.text


def test_a_run_that_blows_up_does_not_flatten_the_others():
    x = np.arange(4.0)
    lines = [compare.Line(id, id, (x, np.array(y))) for id, y in (("a", [3.3, 2.5, 2.2, 2]), ("b", [3.3, 9, 1e6, 1e9]))]
    low, high = compare.loss_curves({compare.Panel("names", "nats"): lines}, "steps", "val").layout.yaxis.range
    assert low < 2 and 3.3 < high < 5
