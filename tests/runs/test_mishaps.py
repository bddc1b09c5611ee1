"""Folders that are copied, deleted or damaged by hand, and what a killed process leaves behind."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import charlm
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.runs import commands, loop, store
from charlm.runs.finetuning import plan_finetune
from charlm.runs.locks import locked
from charlm.runs.loop import execute
from charlm.runs.planning import create, plan
from charlm.runs.record import update_record
from charlm.runs.snapshots import RESUME, snapshot_file


@pytest.fixture
def new(tmp_path):
    (tmp_path / "few.txt").write_text("\n".join(load_corpus("names").items[::200]))

    def make(name=None, seed=0, **changes):
        settings = {"steps": 12, "batch_size": 8, "n_hidden": 8, **changes}
        return create(plan("mlp", load_corpus(tmp_path / "few.txt"), settings, "cpu"), seed, name)

    return make


def test_a_folder_copied_by_hand_becomes_a_run_of_its_own(new):
    original = charlm.resume(new("original"))
    time.sleep(0.05)  # file times are coarse
    shutil.copytree(original.folder, store.runs_folder() / "a copy")
    with locked(original.id, ""):
        runs, (waiting,) = store.scan()
        assert (runs, waiting.name) == ([original], "a copy")
    shutil.copytree(charlm.open_run("names-bigram").folder, store.runs_folder() / "from an example")
    runs, damaged = store.scan()
    assert len({run.id for run in runs}) == 3 and not damaged and store.scan()[0] == runs
    assert charlm.open_run(original.id) == original and charlm.open_run("names-bigram").example


def test_a_run_deleted_while_it_trains_spares_the_one_that_takes_its_name(new):
    def replace(step, _loss):
        if step == 1:
            shutil.rmtree(run.folder)
            new("twice")

    run = new("twice")
    with pytest.raises(CharlmError, match="'twice' no longer exists"):
        execute(run, replace)
    heir = charlm.open_run("twice")
    assert (heir.status, heir.snapshots, heir.history().step) == ("queued", [], 0)


def test_a_queue_does_not_pass_to_a_later_process_with_the_same_number(new):
    run = new()
    assert run.status == "queued"
    os.utime(run.folder / "run.json", (0, 0))  # as if from before a restart of the computer
    assert run.status == "interrupted"


def test_readers_do_not_take_each_other_for_a_training(new):
    run = new()
    update_record(run.folder, status="running")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: run.status, range(60))) == {"interrupted"}


@pytest.mark.parametrize(("file", "way_out"), [(RESUME, f"delete {RESUME}"), ("metrics.jsonl", "Fine-tune")])
def test_a_run_that_cannot_go_on_keeps_its_result(new, file, way_out):
    cut = new()
    execute(cut, lambda step, _: "stopped" if step > 5 else None)
    before = cut.val_loss, cut.result_step, cut.snapshots
    os.truncate(cut.folder / file, 20)
    with pytest.raises(CharlmError, match=way_out):
        execute(cut)
    assert (cut.val_loss, cut.result_step, cut.snapshots) == before
    assert charlm.resume(create(plan_finetune(cut, device="cpu"))).record.parent.step == cut.result_step


def test_without_its_resume_state_a_run_goes_on_from_its_latest_snapshot(new):
    run = new(steps=60, schedule="constant", norm="none", lr=0.02)
    execute(run, steps=41)
    stored = {step: snapshot_file(run.folder, step).read_bytes() for step in run.snapshots}
    losses, then = run.history().loss.tolist(), run.model(41).state_dict()
    (run.folder / RESUME).unlink()
    commands.ask_for_rate(run.folder, 1e-12)
    charlm.resume(run)
    assert (run.status, run.history().step, run.history().loss[:41].tolist()) == ("finished", 60, losses)
    assert {step: snapshot_file(run.folder, step).read_bytes() for step in stored} == stored
    torch.testing.assert_close(run.model(60).state_dict(), then)
    assert "went on from step 41" in run.record.notes[-1]


def test_without_resume_state_and_metrics_a_run_keeps_its_weights(new):
    run = new()
    execute(run, steps=7)
    before = run.snapshots
    for file in (RESUME, "metrics.jsonl"):
        (run.folder / file).unlink()
    with pytest.raises(CharlmError, match="keeps its weights"):
        execute(run)
    assert run.snapshots == before


@pytest.mark.parametrize("content", [None, "", '{"format": 3, "data": {"hash": "0a'])
def test_a_run_whose_record_is_unreadable_for_now_keeps_its_corpus(new, tiny, content):
    run, other = charlm.resume(new()), tiny("bigram")
    file = run.folder / "run.json"
    whole = file.read_bytes()
    file.unlink() if content is None else file.write_text(content)
    store.delete(other)
    file.write_bytes(whole)
    assert run.evaluate()[0] == pytest.approx(run.val_loss)


def test_a_rate_change_that_was_saved_reaches_the_record(new, monkeypatch):
    def killed(*_, **__):
        raise SystemExit

    run = new()
    commands.ask_for_rate(run.folder, 0.01)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(loop.Loop, "update", killed)
        execute(run)
    assert charlm.resume(run).record.rate_changes == ((0, 0.01),)


def test_half_written_files_do_not_stay(new, workspace):
    run = new()
    for scratch in (run.folder / "snapshots" / ".0a.safetensors.tmp", workspace / "corpora" / ".0b.json.tmp"):
        scratch.write_text("private")
    assert not list(charlm.resume(run).folder.rglob("*.tmp"))
    store.delete(run)
    assert not list((workspace / "corpora").iterdir())


@pytest.mark.parametrize("cause", ["device mps is not available", "batch_size 1,000,000"])
def test_a_run_planned_for_another_computer_says_what_is_missing(new, monkeypatch, cause):
    monkeypatch.setattr("charlm.training.devices.available", lambda: ["cpu"])
    folder = new().folder
    huge = {"settings": charlm.Run(folder).settings.changed({"batch_size": 10**6, "n_embd": 16384})}
    update_record(folder, **{"device": "mps"} if "mps" in cause else huge)
    with pytest.raises(CharlmError, match=cause):
        charlm.resume(charlm.Run(folder))


def test_trainings_in_threads_equal_those_in_a_loop(new):
    in_a_loop = [charlm.resume(new(seed=seed, dropout=0.3)).val_loss for seed in np.arange(3)]
    with ThreadPoolExecutor(3) as pool:
        in_threads = pool.map(charlm.resume, [new(seed=seed, dropout=0.3) for seed in range(3)])
        assert [run.val_loss for run in in_threads] == in_a_loop


def test_a_run_in_a_relative_workspace_survives_a_change_of_folder(new, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CHARLM_HOME", "here")
    run = charlm.resume(new())
    monkeypatch.chdir(tmp_path.parent)
    assert len(run.sample(2)) == 2
