import math

import numpy as np
import pytest
import torch

import charlm
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.presets import PRESETS
from charlm.runs import commands, loop, store
from charlm.runs.finetuning import plan_finetune
from charlm.runs.loop import execute
from charlm.runs.planning import create, plan
from charlm.runs.result import Judge
from charlm.training.trainer import Trainer


@pytest.fixture
def few(tmp_path):
    (tmp_path / "few.txt").write_text("\n".join(load_corpus("names").items[::100]))
    return tmp_path / "few.txt"


def new(preset, data, **changes):
    return create(plan(preset, load_corpus(data), {"steps": 20, "batch_size": 8, **changes}, "cpu"))


def assert_same(a, b):
    assert (a.snapshots, a.val_loss, a.result_step) == (b.snapshots, b.val_loss, b.result_step)
    assert a.metrics().drop(columns="seconds").equals(b.metrics().drop(columns="seconds"))
    torch.testing.assert_close(a.model().state_dict(), b.model().state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("preset", [name for name in PRESETS if "gpu" not in name and "audio" not in name])
def test_every_preset_trains_on_a_list_and_on_text(tiny, tmp_path, few, preset):
    (tmp_path / "text.txt").write_text(load_corpus("python-docs").text[:3000], encoding="utf-8")
    for run in (tiny(preset, few, steps=2), tiny(preset, tmp_path / "text.txt", kind="text", steps=2)):
        assert run.status == "finished"
        assert run.evaluate() == (pytest.approx(run.val_loss), run.data.splits["val"])


@pytest.mark.parametrize("preset", ["mlp", "gpt"])
def test_training_beats_the_counted_bigram(preset):
    run = charlm.train(preset, "names", steps=60, device="cpu")
    assert run.val_loss < run.data.bigram_loss - 0.15


def test_the_seed_decides_the_run_and_the_callers_generator_is_left_alone(tiny, few):
    before = torch.get_rng_state()
    a, b, other = (tiny("gpt", few, dropout=0.2, seed=seed) for seed in (1, 1, 2))
    assert torch.equal(before, torch.get_rng_state())
    assert_same(a, b)
    assert other.val_loss != a.val_loss


@pytest.mark.parametrize(("preset", "optimizer"), [("gpt", "kfac"), ("wavenet", "muon"), ("mlp", "adamw")])
def test_a_run_in_pieces_equals_one_in_one_go(few, preset, optimizer):
    whole, pieces = (new(preset, few, optimizer=optimizer, dropout=0.1, steps=40) for _ in range(2))
    execute(whole)
    execute(pieces, steps=9)
    execute(pieces, steps=1)
    assert (pieces.status, pieces.result_step, pieces.history().step) == ("paused", 10, 10)
    execute(pieces, lambda step, _: "stopped" if step > 25 else None)
    assert pieces.status == "stopped" and pieces.val_loss
    charlm.resume(pieces.name)
    assert_same(whole, pieces)
    with pytest.raises(CharlmError, match="nothing to resume"):
        charlm.resume(pieces)
    assert pieces.status == "finished"


def test_a_changed_rate_is_used_and_stored(few):
    run = new("lecture-mlp", few, schedule="constant", norm="none")
    execute(run, steps=10)
    then = run.model().state_dict()
    commands.ask_for_rate(run.folder, 1e-12)
    execute(run)
    assert run.record.rate_changes == ((10, 1e-12),)
    assert run.metrics().lr[[10, 11]].tolist() == [0.1, 1e-12]
    torch.testing.assert_close(run.model().state_dict(), then)


@pytest.mark.parametrize("keep", ["best", "last"])
def test_a_diverged_run_keeps_good_weights_and_suggests_a_rate(tiny, keep):
    run = tiny("lecture-gpt", steps=200, optimizer="sgd", lr=1e4, keep=keep)
    assert run.status == "diverged" and "try a lower lr than 10000" in run.record.message
    assert np.isfinite(run.history().loss).all() and run.history().step < 200
    assert all(p.isfinite().all() for step in run.snapshots for p in run.model(step).parameters())
    assert math.isfinite(run.val_loss) and len(run.sample(3)) == 3


def test_the_best_step_is_the_result_of_a_run_that_memorises(tiny, few):
    run = tiny("mlp", few, steps=150, batch_size=256, optimizer="kfac", dropout=0, block_size=8)
    assert 0 < run.result_step < 150 == run.snapshots[-1]
    assert run.evaluate()[0] == pytest.approx(run.val_loss)
    assert run.val_loss < run.evaluate(step=150)[0] - 0.3


@pytest.mark.parametrize(("items", "steps"), [(100, 1000), (5000, 150)])
def test_no_stored_snapshot_beats_the_best_and_a_cell_finds_the_same(tmp_path, items, steps):
    (tmp_path / "some.txt").write_text("\n".join(load_corpus("names").items[::5][:items]))
    planned = plan(
        "mlp", load_corpus(tmp_path / "some.txt"), {"steps": steps, "batch_size": 128, "n_hidden": 64}, "cpu"
    )
    run, cell = (charlm.resume(create(planned, snapshots=count)) for count in (18, 1))
    losses = {step: run.evaluate(step=step)[0] for step in run.snapshots}
    assert run.result_step == min(losses, key=losses.get) > 0
    assert (cell.val_loss, cell.snapshots) == (run.val_loss, [run.result_step])


def test_a_run_that_improves_to_its_end_measures_no_other_snapshot(monkeypatch):
    measured, loss = [], Judge.loss
    monkeypatch.setattr(Judge, "loss", lambda self, step, *rest: measured.append(step) or loss(self, step, *rest))
    run = charlm.train("mlp", device="cpu")
    assert measured == [run.settings.steps] * 2  # on validation, and on training


def test_a_child_starts_from_its_parents_result_and_outlives_it(tiny, few):
    parent = tiny("mlp", few)
    weights, step = parent.model().state_dict(), parent.result_step
    child = create(plan_finetune(parent, None, {"steps": 4}, "cpu"))
    with pytest.raises(CharlmError, match="n_hidden belongs to the model"):
        plan_finetune(parent, None, {"n_hidden": 4})
    store.delete(parent)
    charlm.resume(child)
    torch.testing.assert_close(child.model(0).state_dict(), weights)
    assert (child.status, child.record.parent.steps, child.record.step) == ("finished", step, 4)


def test_what_the_trainer_notes_reaches_the_record_once(few, monkeypatch):
    def advance(self, lr):
        self.note = "Steps are not replayed."
        return plain(self, lr)

    plain, run = Trainer.advance, new("mlp", few)
    monkeypatch.setattr(Trainer, "advance", advance)
    execute(run, steps=5)
    assert charlm.resume(run).record.notes.count("Steps are not replayed.") == 1


def test_running_out_of_memory_is_a_sentence(few, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")

    run = new("mlp", few)
    with monkeypatch.context() as patch, pytest.raises(CharlmError, match="ran out of memory"):
        patch.setattr(Trainer, "advance", exhausted)
        execute(run)
    assert run.status == "failed"
    assert charlm.resume(run).status == "finished"


def test_what_came_after_the_last_save_is_trained_again(few, monkeypatch):
    whole, broken = new("gpt", few), new("gpt", few)
    execute(whole)
    execute(broken, steps=5)

    def die(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(loop.Loop, "end", die)
        execute(broken)
    assert (broken.status, broken.history().step) == ("interrupted", 20)
    assert_same(whole, charlm.resume(broken))


def test_looking_at_a_run_changes_nothing(tiny):
    run = tiny("wavenet")
    stored = run.model().state_dict()
    run.sample(5), run.trace("emma"), run.evaluate(targets=100)
    torch.testing.assert_close(run.shared_model().state_dict(), stored, atol=0, rtol=0)
    assert not any(layer._forward_hooks for layer in run.shared_model().modules())
