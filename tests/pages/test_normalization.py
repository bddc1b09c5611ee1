import numpy as np
import pytest

from charlm.analysis.trace import trace
from tests.pages.driving import figure, open_page, texts
from viz.export import array
from viz.ui import probes
from viz.ui.runs import example_run


def traces(app, key):
    return {trace["name"]: trace for trace in figure(app, key)["data"]}


def words(app, key):
    return (
        " ".join(note["text"] for note in figure(app, key)["layout"]["annotations"])
        .replace("<b>", "")
        .replace("</b>", "")
    )


def test_it_opens_on_the_lectures_example():
    said = words(open_page("normalization"), "matrix")
    assert "column 0: mean 0.0000, std 1.0000<br>row 0: mean 0.0411, std 1.0431" in said
    assert "column 0: mean 0.1469, std 0.8803<br>row 0: mean 0.0000, std 1.0000" in said


def test_the_edges_are_those_of_the_matrix_drawn():
    drawn = traces(open_page("normalization", stage="out", gamma=2, beta=-1, shift=4, batch=7, row=99), "matrix")
    z = array(drawn["BatchNorm"]["z"])
    np.testing.assert_allclose(array(drawn["BatchNorm: row std"]["x"]), z.std(1, ddof=1), rtol=1e-4)
    np.testing.assert_allclose(array(drawn["BatchNorm: column mean"]["y"]), -1, atol=1e-4)
    np.testing.assert_allclose(array(drawn["LayerNorm: row std"]["x"]), 2, atol=1e-3)


@pytest.mark.parametrize("mode", ["train", "eval"])
def test_a_real_layer_is_the_runs_own_tensor(mode):
    run = example_run("norm-batch")
    app = open_page("normalization", source="run", run=run.id, layer="norm2", stage="out", mode=mode)
    own = trace(run.model(), probes.batch(run)[0][:32], training=mode == "train")["norm2"]
    np.testing.assert_allclose(array(traces(app, "matrix")["BatchNorm"]["z"]), own.flatten(0, 1), atol=1e-4)


@pytest.mark.parametrize("run", ["names-gated", "shakespeare-transformer"])
def test_sequence_models_with_and_without_their_corpus(run):
    app = open_page("normalization", source="run", run=run)
    np.testing.assert_allclose(array(traces(app, "matrix")["LayerNorm: row mean"]["x"]), np.zeros(32), atol=1e-5)
    assert ["wrote itself" in note for note in texts(app, "note")] == [True] * (run != "names-gated")


def test_a_run_without_a_norm_is_turned_down():
    (note,) = texts(open_page("normalization", source="run", run="norm-none"), "note")
    assert "is not a model with a norm layer" in note


def test_the_batch_effects():
    moved = traces(open_page("normalization", tab="batch"), "outlier")
    assert array(moved["BatchNorm: moved by"]["x"])[1:].all()
    assert not array(moved["LayerNorm: moved by"]["x"])[1:].any()
    noise = array(traces(open_page("normalization", tab="batch", effect="noise"), "noise")["BatchNorm: noise"]["y"])
    assert noise[0] > 4 * noise[-1]
    _, running, *_ = figure(open_page("normalization", tab="batch", effect="running", momentum=0.01), "momentum")[
        "data"
    ]
    assert array(running["y"])[-1] == pytest.approx(3 * (1 - 0.99**149), abs=0.15)


def test_the_lit_numbers_are_those_behind_the_mean():
    app = open_page("normalization", tab="bug", position=2, channel=5)
    drawn = traces(app, "bug")
    for side, count, row in (("The bug", 32, 2), ("The fix", 128, 0)):
        lit = array(drawn[f"{side}: lit"]["z"])
        assert lit.size == count
        assert lit.mean() == pytest.approx(array(drawn[f"{side}: mean"]["z"])[row, 5], abs=1e-4)
    assert "(1, 4, 68)" in words(app, "bug")
    assert "(1, 1, 68)" in words(app, "bug")


def test_three_runs_that_differ_only_in_the_norm_show_the_lesson():
    three = [example_run(f"norm-{norm}") for norm in ("batch", "layer", "none")]
    assert len({(run.settings.changed({"norm": "none"}), run.record.seed) for run in three}) == 1
    assert max(three[0].val_loss, three[1].val_loss) < three[2].val_loss - 0.05
    drawn = traces(open_page("normalization", tab="trained", step=0), "trained")
    saturated = [array(drawn[f"{name}: layer 2"]["y"])[[0, -1]].sum() for name in ("BatchNorm", "LayerNorm", "no norm")]
    assert max(saturated[:2]) < 0.1 < 0.5 < saturated[2]
