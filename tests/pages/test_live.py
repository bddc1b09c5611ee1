import pytest

from charlm.experiments import checks, trials
from charlm.experiments import store as experiments
from charlm.experiments.record import Cell, Experiment, Point
from charlm.own import files, trust
from charlm.runs import store, worker
from tests.pages.driving import arrive, control, figure, open_page, texts, view
from tests.waiting import until
from viz.export import array

SMALL = {"preset": "bigram", "steps": 10, "batch_size": 8}


@pytest.fixture
def serving():
    with worker.serving() as one:
        yield one


def shown(app):
    return trials.find(view(app).params["trials"].split(","))


def at_rest(app, serving):
    until(lambda: not serving.queue())
    return app.run()


def test_trials_are_compared_checked_and_kept(serving):
    app = open_page("train", **SMALL, lr=0.001)
    at_rest(control(app, "live").set_value(True).run(), serving)
    actions, first = app.session_state["trail"].actions, dict(view(app).params)
    at_rest(control(app, "lr").set_value(0.3).run(), serving)
    before, after = shown(app)
    old, new = f"{before.val_loss:.3f}", f"{after.val_loss:.3f}"
    gain = f"{float(old) - float(new):.3f}"
    assert texts(app, "effect") == [f"lr 0.001 → 0.3: val loss {old} → {new}, {gain} lower on this seed."]
    _, faded, front = figure(app, "loss")["data"]
    assert (faded["name"], front["name"]) == (f"lr=0.001: <b>{old}</b>", f"lr=0.3: <b>{new}</b>")
    assert faded["opacity"] < front["opacity"] and not store.list_runs()
    assert array(front["y"]).tolist() == pytest.approx([*after.history().val_loss.values()])
    assert app.session_state["trail"].actions - actions <= 2  # all in the slider's callback, and so one entry

    app.button(key="keep").click().run()
    assert [(run.id, run.name) for run in store.list_runs()] == [(after.id, "bigram-names-1")]
    at_rest(app.button(key="real").click().run(), serving)
    check = experiments.measured(experiments.find(view(app).params["checked"]))
    assert [[cell.seed for cell in point.cells] for point in check.points] == [[1, 2, 3, 4, 5]] * 2
    assert figure(app, "check")["layout"]["title"]["text"] == "<b>Better: lr 0.001 → 0.3</b>"

    arrive(app, "/?" + "&".join(f"{key}={value}" for key, value in first.items()))
    assert shown(app) == [before] and not serving.queue()
    trials.forget_all(lambda _: False)
    assert [run.id for run in store.list_runs(cells=True)] == [after.id]


def test_twenty_quick_moves_leave_one_run_training(serving):
    app = open_page("train", **SMALL | {"steps": 10_000_000}, live="true")
    assert not store.list_runs(cells=True)  # a link starts nothing
    rates = [float(option) for option in control(app, "lr").options[:20]]
    for lr in rates:
        control(app, "lr").set_value(lr).run()
        assert len(serving.queue()) <= 2  # the one before may still be saving
    newest = shown(app)[-1]
    until(lambda: newest.status == "running")
    assert serving.queue() == [newest] and newest.settings.lr == rates[-1]
    assert len(store.list_runs(cells=True)) <= trials.STORED + trials.SHOWN
    control(app, "live").set_value(False).run()
    until(lambda: not serving.queue())


def test_try_all_values_sweeps_the_slider_moved_last(serving):
    app = open_page("train", **SMALL, live="true", pins="warmup")
    control(app, "warmup").set_value(5).run().button(key="all-values").click().run()
    check = experiments.find(view(app).params["checked"])
    assert [str(point.settings.warmup) for point in check.points] == control(app, "warmup").options
    control(app, "warmup").set_value(10).run()
    assert "checked" not in view(app).params


def test_a_slider_runs_no_code_that_train_has_not(serving, workspace):
    (workspace / "models").mkdir(parents=True)
    files.new(file := workspace / "models" / "mine.py")
    app = open_page("train", preset=file.name, live="true")
    control(app, "steps").set_value(10).run()
    assert not store.list_runs(cells=True) and not trust.folder().exists()


@pytest.mark.parametrize(
    ("after", "word", "detail"),
    [  # The variance is 0.025 on both sides, so the error is 0.1, and t is 2.306 with 8 degrees of freedom.
        (2.3, "Worse", "+0.3000 (95% interval +0.0694 to +0.5306)"),
        (1.8, "Cannot tell", "−0.2000 (95% interval −0.4306 to +0.0306)"),
    ],
)
def test_the_answer_follows_the_interval(after, word, detail):
    def point(mean):
        cells = [Cell(run="r", seed=i, status="finished", loss=mean + (i - 2) / 10) for i in range(5)]
        return Point(label=str(mean), cells=cells)

    check = Experiment(id="c", kind="check", recipe="mlp", title="t", data="names", points=[point(2), point(after)])
    headline, said = checks.answer(check)
    assert headline == f"{word}: t" and detail in said
