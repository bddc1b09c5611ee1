import math
from types import SimpleNamespace

import pytest

import charlm
from charlm import config
from charlm.data.sources import load_corpus
from charlm.runs import commands, planning, store, worker
from charlm.runs.record import write_record
from tests.pages.driving import control, figure, open_page, texts, view
from tests.waiting import until
from viz.export import array
from viz.ui import controls, settings


@pytest.fixture(autouse=True)
def own_worker():
    with worker.serving():
        yield


def lines(app):
    return {trace["name"]: trace for trace in figure(app, "loss")["data"]}


def labels(app):
    return [label["text"] for label in figure(app, "loss")["layout"]["annotations"]]


def test_it_opens_on_an_example_with_the_plan():
    app, run = open_page("train"), charlm.open_run("names-wavenet")
    assert "76,579 parameters · about " in " ".join(texts(app, "text"))
    assert f"{run.val_loss:.3f}" in texts(app, "stats")[0]
    assert labels(app) == [f"uniform guess {math.log(27):.3f}", f"counted bigram {run.data.bigram_loss:.3f}"]
    assert array(lines(app)["each batch"]["y"]).max() == pytest.approx(run.history().loss.max())


def test_train_then_fine_tune_on_the_data_and_steps_chosen():
    app = open_page("train", preset="bigram", steps=12, batch_size=16, lr=0.1, seed=5)
    app.button(key="train").click().run()
    (run,) = store.list_runs()
    assert (run.settings.model, run.settings.steps, run.record.seed) == ("bigram", 12, 5)
    until(lambda: run.status == "finished")
    control(app.run(), "data").set_value("reverse").run()
    control(app, "steps").set_value(10).run().button(key="do-fast_forward").click().run()
    app.button(key="train").click().run()
    child = store.list_runs()[0]
    assert (child.record.parent.id, child.data.name, child.settings.steps, child.settings.lr) == (
        run.id, "reverse", 10, 0.03,
    )  # fmt: skip
    until(lambda: child.status == "finished")
    assert "fine-tuned" in labels(app.run()) and "before fine-tuning" in texts(app, "written")[0]
    drawn = [array(trace["x"]).tolist() for trace in figure(app, "loss")["data"] if trace["name"] == "each batch"]
    assert drawn[1] + drawn[0] == list(range(1, run.result_step + 11))
    on_names, on_reverse = (array(lines(app)[f"validation on {name}"]["y"]).tolist() for name in ("names", "reverse"))
    assert on_reverse == pytest.approx([*child.history().val_loss.values()])
    assert on_names[0] == pytest.approx(run.history().val_loss[0])
    assert on_names[-len(on_reverse) :] == pytest.approx([*child.history().earlier_loss.values()])
    assert open_page("train", **settings.form_of(child)).button(key="train").label == "Fine-tune"


def test_more_is_grouped_and_any_setting_can_be_pinned():
    def drawn(app):
        return set(view(app).controls)

    app = open_page("train", preset="gpt-quick", more="true")
    assert "n_head" in drawn(app) and not {"token_mix", "batch_size"} & drawn(app) and lines(app)
    app.button(key="icon-pin-n_head").click().run().button(key="icon-pin-lr").click().run()
    advanced = drawn(open_page("train", preset="gpt-quick", more="true", more_tab="advanced"))
    assert {"adamw_ratio", "token_mix", "local_attention", "precision", "replacement"} <= advanced
    closed = drawn(open_page("train", **view(app).params | {"more": "false"}))
    assert "n_head" in closed and not {"lr", "n_embd"} & closed


@pytest.mark.parametrize(("devices", "listed"), [(["cpu"], False), (["cpu", "cuda"], True)])
def test_gpu_presets_are_listed_only_with_a_gpu(monkeypatch, devices, listed):
    monkeypatch.setattr(settings, "worker", lambda: SimpleNamespace(devices=devices))
    assert ("gpt-gpu" in control(open_page("train"), "preset").options) == listed
    assert control(open_page("train", preset="gpt-gpu"), "preset").value == "gpt-gpu"


def test_the_previous_run_on_the_same_data_stays(tiny):
    before, *_ = tiny("bigram", name="$a$ & b"), tiny("bigram", "reverse"), tiny("mlp")
    assert f"previous: &#36;a&#36; &amp; b, val loss {before.val_loss:.3f}" in lines(open_page("train", axis="seconds"))


def test_the_run_shown_says_where_it_departs_from_the_lecture(tiny):
    tiny("gpt", positions="rotary", optimizer="muon")
    said = texts(open_page("train", preset="lecture-mlp"), "stats")[0]
    assert "rotary positions" in said and "Muon" in said
    tiny("lecture-mlp")
    assert "Unlike" not in texts(open_page("train", preset="gpt"), "stats")[0]


def test_sliders_offer_only_valid_values():
    assert open_page("train").select_slider(key="url-block_size").options == [str(2**n) for n in range(1, 9)]


def test_a_slider_goes_back_to_the_presets_value_and_is_replaced_when_it_loses_a_stop():
    app = open_page("train", preset="wavenet")
    slider = control(app, "lr")
    first, stops, key = slider.value, slider.options, slider.key
    assert first not in config.choices("lr")
    slider.set_value(0.3).run()
    assert (control(app, "lr").options, control(app, "lr").key) == (stops, key)

    app = open_page("train", preset="wavenet", lr=0.123)
    control(app, "lr").set_value(0.3).run()
    assert (control(app, "lr").options, control(app, "lr").value) == (stops, 0.3) and control(app, "lr").key != key


def test_an_impossible_link_falls_back_and_a_huge_batch_is_refused():
    assert "n_head 5 does not divide" in texts(open_page("train", preset="gpt", n_head=5), "note")[0]
    app = open_page("train", preset="gpt", batch_size=1_000_000, block_size=1024)
    assert "batch_size 1,000,000" in texts(app, "note")[0] and app.button(key="train").disabled


def test_a_second_click_starts_nothing_but_other_settings_do(monkeypatch):
    monkeypatch.setattr(controls, "REPEAT_SECONDS", 600)
    app = open_page("train", preset="mlp", steps=5)
    app.button(key="train").click().run().button(key="train").click().run()
    assert [run.id for run in store.list_runs()] == [view(app).params["run"]]
    control(app, "preset").set_value("bigram").run().button(key="train").click().run()
    assert len(store.list_runs()) == 2


def test_a_stopped_run_can_change_its_rate():
    run = planning.create(planning.plan("mlp", load_corpus("names"), device="cpu"))
    write_record(run.folder, run.record.model_copy(update={"status": "stopped"}))
    slider = open_page("train", run=run.id).select_slider(key=f"rate-{run.id}")
    slider.set_value(0.001).run()
    assert commands.rate_asked(run.folder) == 0.001
