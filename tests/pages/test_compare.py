import json
import math
from types import SimpleNamespace

import numpy as np
import pytest

from charlm.data.sources import load_corpus
from charlm.experiments import sweeps
from charlm.runs import store
from charlm.runs.metrics import METRICS
from charlm.runs.record import update_record
from charlm.talks import store as talks
from charlm.talks.slides import Slide
from tests.pages.driving import control, figure, open_page, texts, view
from viz.export import array


def table(app):
    return app.dataframe[0].value


def tick(app, *rows):
    """A test has to repeat the ticks before each run, which a browser remembers."""
    key = app.dataframe[0].proto.id.split("-", 2)[2]
    app.session_state[key] = {"selection": {"rows": list(rows), "columns": [], "cells": []}}
    return app


@pytest.mark.parametrize("by", ["steps", "seconds", "tokens", "size", "time"])
def test_an_empty_workspace_opens_on_the_examples(by):
    app = open_page("compare", by=by)
    assert "names-wavenet (example)" in list(table(app)["run"])
    assert figure(app, "runs")["data"] and not texts(app, "message")


@pytest.mark.parametrize(
    ("params", "key"),
    [({"tab": "ladders", "ladder": name}, "result") for name in ("wavenet", "gpt", "lecture-gpt")]
    + [({"tab": "sweeps"}, "sweep")],
)
def test_experiments_open_on_a_picture_with_no_network(params, key):
    app = open_page("compare", **params)
    assert figure(app, key)["data"] and not texts(app, "message") and not texts(app, "note")
    assert not app.button(key="start").disabled


def test_unlike_losses_never_share_a_panel_a_column_or_a_unit(tiny):
    char, bpe, other = tiny("mlp"), tiny("mlp", tokenizer="bpe"), tiny("mlp", "reverse")
    app = open_page("compare", runs=f"{char.id},{bpe.id},{other.id}")
    rows = table(app)
    bits = [run.val_loss * run.data.splits["val"] / run.data.characters["val"] / math.log(2) for run in (char, bpe)]
    np.testing.assert_allclose(rows["val bits/char, names"].astype(float), [*bits, np.nan])
    np.testing.assert_allclose(rows["val loss, reverse"].astype(float), [np.nan, np.nan, other.val_loss])
    dots = [trace for trace in figure(app, "runs")["data"] if trace["mode"] == "markers"]
    assert [dot["yaxis"] for dot in dots] == ["y", "y", "y2"]
    assert [dot["y"][0] for dot in dots] == pytest.approx([*bits, other.val_loss])


def test_the_test_split_is_shown_only_when_asked_for(tiny):
    run = tiny("bigram")
    app = open_page("compare", runs=run.id)
    assert "test loss" not in table(app)
    app.toggle(key="url-test").set_value(True).run()
    assert table(app)["test loss"][0] == pytest.approx(run.evaluate("test")[0])


def test_a_long_curve_is_thinned_and_keeps_its_spike(tiny):
    run, loss = tiny("bigram"), np.full(200_000, 2.0)
    loss[123_456] = 9
    lines = [{"step": 0, "seconds": 0, "loss": []}, {"step": len(loss), "seconds": 9, "loss": loss.tolist()}]
    (run.folder / METRICS).write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    (curve,) = figure(open_page("compare", runs=run.id, loss="batch"), "runs")["data"]
    x, y = array(curve["x"]), array(curve["y"])
    assert len(x) < 1000 and (x[y.argmax()], y.max()) == (123_457, 9)


def test_damage_is_marked_and_the_others_still_show(tiny):
    good, no_record, no_curve = (tiny("bigram", name=name) for name in ("good", "no-record", "no-curve"))
    (no_record.folder / "run.json").write_text("{", encoding="utf-8")
    (no_curve.folder / METRICS).write_text("nonsense\n", encoding="utf-8")
    app = open_page("compare", runs=f"{good.id},{no_curve.id}")
    assert "'no-curve' is damaged" in texts(app, "message")[0]
    assert figure(app, "runs")["data"][0]["name"].startswith("good")
    app = open_page("compare", tab="runs")
    assert "'no-record' is damaged" in texts(app, "message")[0]
    assert list(table(app)["run"]) == ["no-curve", "good"]
    size = sum(file.stat().st_size for file in good.folder.rglob("*.*"))
    assert table(app)["on disk"][1] == pytest.approx(size / 1e6)


def test_deleting_asks_first_and_names_the_slides(tiny):
    kept, shown, _ = (tiny("bigram", name=name) for name in ("kept", "shown", "other"))
    talks.add_slide(talks.FIRST, Slide(title="Two curves", page="compare", params={"runs": f"{kept.id},{shown.id}"}))
    app = tick(open_page("compare", tab="runs"), 0, 1).run()
    tick(app, 0, 1).button(key="delete").click().run()
    assert "slide 1: Two curves" in texts(app, "message")[0]
    assert "other\nshown" in texts(app, "text") and len(store.list_runs()) == 3


def test_the_sweeps_picture_belongs_to_its_controls():
    def title(app):
        return figure(app, "sweep")["layout"]["title"]["text"]

    app = open_page("compare", tab="sweeps")
    assert view(app).params["sweep"] == "example-sweep"
    control(app, "values").set_value("0.1, 0.2").run()
    assert "Not trained yet" in title(app) and figure(app, "sweep")["layout"]["xaxis"]["ticktext"] == ["0.1", "0.2"]
    control(app, "sweep").set_value("example-sweep").run()
    assert "Not trained" not in title(app) and control(app, "values").value == "0.03, 0.13, 0.6"
    assert "Not trained yet" in title(open_page("compare", tab="sweeps", steps=50))

    own, _ = sweeps.sweep("bigram", load_corpus("names"), {"lr": [0.1, 0.3]}, 1, {"steps": 5}, "cpu").create()
    app = open_page("compare", tab="sweeps", sweep=own.id)
    assert [control(app, key).value for key in ("from", "values", "seeds", "steps")] == ["bigram", "0.1, 0.3", 1, 5]
    form = {key: value for key, value in view(app).params.items() if key != "sweep"}
    assert view(open_page("compare", **form, device="cpu")).params["sweep"] == own.id


def test_a_sweep_that_cannot_run_says_why():
    app = open_page("compare", tab="sweeps", values="fast")
    assert "lr must be" in texts(app, "note")[0] and app.button(key="start").disabled


@pytest.mark.parametrize("view", [{"by": "size"}, {"by": "steps"}, {"loss": "batch"}, {"whole": "true"}])
def test_a_diverged_run_stretches_no_axis_and_shows_no_loss(tiny, view):
    good, wild = tiny("mlp"), tiny("lecture-mlp", norm="none", lr=1e12, steps=20)
    update_record(wild.folder, val_loss=4e13, train_loss=4e13)  # as an older release kept its last step
    app = open_page("compare", runs=f"{good.id},{wild.id}", **view)
    low, high = figure(app, "runs")["layout"]["yaxis"]["range"]
    assert 2 < low < good.val_loss < high < 4
    assert table(app)["status"][1] == "diverged" and np.isnan(table(app)["val loss"][1])


def test_sweeps_and_ladders_take_a_device(monkeypatch):
    monkeypatch.setattr("pages.compare.forms.worker", lambda: SimpleNamespace(devices=["cpu", "cuda"]))
    monkeypatch.setattr("charlm.training.devices.available", lambda: ["cpu", "cuda"])
    monkeypatch.setattr("charlm.training.devices.check_memory", lambda *_: None)
    designs = []
    monkeypatch.setattr("pages.compare.forms.start_button", lambda design, _key: designs.append(design))
    monkeypatch.setattr("pages.compare.progress.start_button", lambda design, _key: designs.append(design))
    for tab in ("sweeps", "ladders"):
        for device in ("cpu", "cuda"):
            open_page("compare", tab=tab, device=device)
            assert {plan.device for plan in designs[-1].plans} == {device}
