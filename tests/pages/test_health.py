import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from charlm.data.batches import Rows
from tests.pages.driving import control, figure, open_page, texts, view
from viz.export import array
from viz.ui.runs import example_run

TABS = ("activations", "gradients", "updates", "loss")


def headline(app, key="activations"):
    return figure(app, key)["layout"]["title"]["text"]


def test_it_opens_healthy_and_one_click_breaks_and_another_repairs(tiny):
    tiny("mlp")  # a run of the user's own, which they have not chosen
    app = open_page("health", step=0)
    assert control(app, "run").value == "deep-tanh"
    assert "Fine" in headline(app)
    for run, verdict in (("deep-tanh-broken", "Trouble"), ("deep-tanh-repaired", "Fine")):
        app.button_group(key="url-story").set_value(run).run()
        assert control(app, "run").value == run
        assert view(app).params["step"] == "0"
        assert verdict in headline(app)


def test_the_examples_differ_in_one_setting_each_and_the_repair_works():
    healthy, broken, repaired = map(example_run, ("deep-tanh", "deep-tanh-broken", "deep-tanh-repaired"))
    assert (healthy.settings.optimizer, healthy.settings.norm) == ("sgd", "none")
    assert healthy.settings.changed({"init_scale": broken.settings.init_scale}) == broken.settings
    assert broken.settings.changed({"norm": "batch"}) == repaired.settings
    assert max(healthy.val_loss, repaired.val_loss) < broken.val_loss - 0.15


def test_updates_are_the_recorded_ones():
    run = example_run("deep-tanh")
    history = run.history()
    *lines, dots = figure(open_page("health", tab="updates", step=run.snapshots[4]), "updates")["data"]
    for line in lines:
        np.testing.assert_allclose(array(line["y"]), [row[line["name"]] for row in history.updates.values()], rtol=1e-6)
    np.testing.assert_allclose(array(dots["x"]), list(history.updates[run.snapshots[4]].values()), rtol=1e-6)


def test_the_losses_on_show_are_what_the_stored_weights_give():
    run = example_run("deep-tanh")

    def loss(split, step):
        ids, targets = (rows := Rows(run.dataset(), split, run.settings)).batch(rows.subset())
        with torch.no_grad():
            return F.cross_entropy(run.model(step)(ids)[:, -1], targets[:, 0]).item()

    *_, start, end = figure(open_page("health", tab="loss"), "loss")["data"]
    (uniform, first), (train, val) = array(start["y"]).tolist(), array(end["y"]).tolist()
    assert (uniform, val) == pytest.approx((math.log(27), loss("val", run.result_step)), abs=1e-5)
    assert first == pytest.approx(loss("val", 0), abs=0.005)  # these two are measured on subsets
    assert train == pytest.approx(loss("train", run.result_step), abs=0.02)
    assert train == pytest.approx(run.evaluate("train", targets=20_000)[0], abs=1e-5)


@pytest.mark.parametrize(("run", "layers"), [("names-wavenet", 3), ("names-gated", 4), ("names-transformer", 2)])
def test_every_family_with_hidden_units(run, layers):
    assert len(figure(open_page("health", run=run), "activations")["data"]) == 2 * layers
    assert len(figure(open_page("health", run=run, tab="gradients"), "gradients")["data"]) == 2 * (layers + 2)


def test_a_bigram_has_no_activations_but_has_updates():
    assert "is not a model with a nonlinear hidden layer" in texts(open_page("health", run="names-bigram"), "note")[0]
    assert "embedding" in headline(open_page("health", run="names-bigram", tab="updates"), "updates")


def test_without_its_corpus_a_run_reads_its_own_text_but_has_no_gradients():
    assert "wrote itself" in texts(open_page("health", run="shakespeare-transformer"), "note")[0]
    assert (
        "needs the corpus" in texts(open_page("health", run="shakespeare-transformer", tab="gradients"), "message")[0]
    )


def test_a_deep_run_shows_eight_layers_at_a_time(tiny):
    run = tiny("mlp", n_layer=10, n_hidden=8, activation="relu")
    assert [t["name"] for t in figure(open_page("health", run=run.id, layers=9), "activations")["data"][::2]] == [
        "layer 9",
        "layer 10",
    ]


@pytest.mark.parametrize("changes", [{"lr": 1e12, "activation": "relu"}, {"lr": 100}], ids=["overflows", "blows up"])
def test_a_diverged_run_shows_what_it_can_and_is_never_fine(tiny, changes):
    run = tiny("lecture-mlp", norm="none", steps=40, **changes)
    assert run.status == "diverged"
    for tab in TABS:
        app = open_page("health", run=run.id, tab=tab, step=0)
        assert figure(app, tab)["data"] and "diverged" in headline(app, tab) and "Fine" not in headline(app, tab)


def test_a_run_that_learned_nothing_says_so(tiny):
    assert "learned nothing" in headline(open_page("health", run=tiny("mlp", lr=1e-9).id, tab="loss"), "loss")


def test_a_step_that_overflows_says_so_in_place_of_the_picture(tiny):
    run = tiny("lecture-mlp", norm="none", activation="relu", n_layer=11, n_hidden=16, init_scale=100, lr=1e-12)
    assert "overflow" in headline(open_page("health", run=run.id, step=0))


def test_the_live_scale_at_an_examples_own_value_is_that_example_at_step_0():
    live = open_page("health", tab="gradients", live="true", init_scale=10, norm="batch")
    stored = open_page("health", tab="gradients", run="deep-tanh-repaired", step=0)
    for ours, theirs in zip(figure(live, "gradients")["data"], figure(stored, "gradients")["data"], strict=True):
        if ours.get("name", "").startswith("std"):
            np.testing.assert_allclose(array(ours["x"]), array(theirs["x"]), atol=1e-3)


@pytest.mark.parametrize(
    ("scale", "signal", "gradient"),
    [
        (0.3, "faded", "vanishes"),
        (5 / 3, "Fine", "Fine"),
        (10, "through the others", "explodes through the units"),
    ],
)
def test_the_live_scale_drags_both_troubles_into_being_and_the_tabs_agree(scale, signal, gradient):
    app = open_page("health", live="true", init_scale=f"{scale:.12g}")
    assert signal in headline(app)
    assert gradient in headline(app.button_group(key="url-tab").set_value("gradients").run(), "gradients")
