import json
import re

import pytest

import charlm
from charlm.data.sources import load_corpus
from charlm.runs import commands, outcome, store
from charlm.runs.loop import execute
from charlm.runs.planning import create, plan

SMALL = {"n_hidden": 32, "batch_size": 32, "steps": 100}


@pytest.fixture
def few(tmp_path):
    (tmp_path / "few.txt").write_text("\n".join(load_corpus("names").items[::20]))
    return tmp_path / "few.txt"


def new(data, **changes):
    return create(plan("lecture-mlp", load_corpus(data), {**SMALL, "schedule": "constant", **changes}, "cpu"))


@pytest.mark.parametrize("keep", ["best", "last"])
def test_a_run_that_blows_up_stops_early_with_its_best_weights(tiny, few, keep):
    run = tiny("wavenet", few, **SMALL, lr=100, keep=keep)
    assert (run.status, run.result_step) == ("diverged", 0)
    assert 10 <= run.record.step == run.history().step < 30
    assert f"blew up to {run.history().loss.max():.1f}" in run.record.message


def test_a_pause_does_not_move_the_step_at_which_it_stops(few):
    whole, pieces = new(few, lr=100), new(few, lr=100)
    execute(whole)
    execute(pieces, steps=whole.record.step - 4)
    execute(pieces)
    assert (pieces.status, pieces.record.step) == ("diverged", whole.record.step)


def test_a_run_that_blows_up_late_has_diverged_and_keeps_what_it_had_learned(few):
    run = new(few)
    execute(run, steps=94)
    commands.ask_for_rate(run.folder, 100)
    execute(run, steps=4)
    commands.ask_for_rate(run.folder, 0.001)
    execute(run)
    assert (run.status, run.record.step) == ("diverged", 100) and "lower lr than 100," in run.record.message
    assert run.val_loss < 3


@pytest.mark.parametrize("keep", ["best", "last"])
@pytest.mark.parametrize("left", [1, 2])
def test_a_run_that_blows_up_in_its_last_steps_has_diverged(few, keep, left):
    run = new(few, steps=30, keep=keep)
    execute(run, steps=30 - left)
    commands.ask_for_rate(run.folder, 1000)
    execute(run)
    assert run.status == "diverged" and run.val_loss < 3.2
    assert float(re.search(r"blew up to (\S+)", run.record.message)[1]) > 20


def test_an_older_run_that_blew_up_in_its_only_step_has_diverged(few, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(outcome, "BLOWN_UP", 1e30)
        file = charlm.resume(new(few, lr=1000, steps=1, keep="last")).folder / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2, "message": None, "judged": False}))
    assert charlm.open_run("latest").status == "diverged"


def test_a_spike_that_passes_is_left_alone(few):
    run = new(few, steps=400)
    for lr, steps in ((0.1, 20), (20, 4), (0.5, None)):
        commands.ask_for_rate(run.folder, lr)
        execute(run, steps=steps)
    assert run.history().loss.max() > 15
    assert (run.status, run.record.message) == ("finished", None)


@pytest.mark.parametrize("changes", [{"output_scale": 100}, {"output_scale": 100, "batch_size": 2}, {"init_scale": 10}])
def test_a_bad_start_is_left_alone(few, changes):
    run = charlm.resume(new(few, **changes))
    assert (run.status, run.record.message) == ("finished", None)


def test_memorising_is_not_diverging(tiny, tmp_path):
    (tmp_path / "few.txt").write_text("\n".join(load_corpus("names").items[::300]))
    unchecked = {"optimizer": "kfac", "dropout": 0, "block_size": 8, "n_hidden": 64}
    run = tiny("mlp", tmp_path / "few.txt", steps=200, batch_size=128, keep="last", **unchecked)
    assert run.val_loss > 4.5
    assert (run.status, run.record.message) == ("finished", None)


def test_a_run_that_learned_nothing_says_so(few):
    run = charlm.resume(new(few, lr=1e-9))
    assert run.status == "finished" and run.record.learned_nothing
    assert run.record.message.startswith("It learned nothing")


def test_the_examples_all_finished_and_learned():
    assert {(run.status, run.record.message) for run in store.examples()} == {("finished", None)}


@pytest.mark.parametrize(
    ("lr", "status", "words"), [(100, "diverged", "blew up"), (1e-9, "finished", "learned nothing")]
)
@pytest.mark.parametrize("keep", ["best", "last"])
def test_an_older_run_is_judged_when_it_is_read_and_left_unchanged(few, monkeypatch, keep, lr, status, words):
    with monkeypatch.context() as older:
        older.setattr(outcome, "HOPELESS", 1e30)
        older.setattr(outcome, "BLOWN_UP", 1e30)
        file = charlm.resume(new(few, lr=lr, keep=keep)).folder / "run.json"
    stored = json.dumps(json.loads(file.read_text()) | {"format": 2, "message": None, "judged": False})
    file.write_text(stored)
    run = charlm.open_run("latest")
    assert '"finished"' in stored and file.read_text() == stored
    assert run.status == status and words in run.record.message


def test_the_command_exits_with_1(cli, few):
    line = f"train wavenet --data {few} --device cpu --set lr=100 --set steps=100 --set batch_size=32 --json"
    assert cli(line, code=1)["status"] == "diverged"
