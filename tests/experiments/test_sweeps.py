import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

import charlm
from charlm.cli import app
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.experiments import design, store, sweeps
from charlm.experiments.record import Experiment
from charlm.runs import store as runs
from charlm.runs.foreground import resume
from tests.corpora import read_corpus

SMALL = {"steps": 5, "batch_size": 8, "n_hidden": 8}


def sweep(grid, seeds=1, preset="mlp", corpus=None, changes=SMALL):
    return sweeps.sweep(preset, corpus or load_corpus("names"), grid, seeds, changes, "cpu")


def trained(planned):
    experiment, cells = planned.create()
    for cell in cells:
        resume(cell)
    return store.measured(experiment), cells


def test_a_cell_equals_the_same_run_trained_alone_and_keeps_only_its_result(tiny):
    experiment, cells = trained(sweep({"lr": ["0.02", "0.01", "1e-2"]}, seeds=2))
    assert experiment.axes == {"lr": ["0.01", "0.02"]}
    assert experiment.points[1].cells[1].loss == tiny("mlp", seed=1, lr=0.02, **SMALL).val_loss
    assert all(cell.snapshots == [cell.result_step] for cell in cells)


def test_cells_stay_out_of_the_lists_but_open_by_name_and_id(tiny):
    own = tiny("bigram")
    experiment, cells = sweep({"lr": [0.01, 0.02]}).create()
    assert charlm.list_runs() == [own] and charlm.open_run("latest") == own
    assert charlm.open_run(cells[0].id) == charlm.open_run(cells[0].name) == cells[0]
    store.abandon(cells)
    runs.delete(cells[0])
    assert [cell.status for cell in store.measured(experiment).cells] == ["deleted", "stopped"]
    store.delete(experiment)
    assert runs.list_runs(cells=True) == [own]
    assert all(one.example for one in store.listed("sweep"))


def test_all_points_train_equally_long_on_a_corpus_that_shortens_the_preset():
    corpus = read_corpus(b"the quick brown fox jumps over the lazy dog. " * 200, "fox.txt", "text")
    planned = sweep({"block_size": [8, 64]}, preset="gpt", corpus=corpus, changes={})
    assert len({(plan.settings.steps, plan.settings.batch_size) for plan in planned.plans}) == 1


def test_a_shared_setting_goes_to_the_points_that_it_applies_to():
    sgd, adamw = sweep({"optimizer": ["sgd", "adamw"]}, changes={"momentum": 0.55}).plans
    assert (sgd.settings.momentum, adamw.settings.optimizer) == (0.55, "adamw")


def test_tokenizers_are_compared_in_bits_per_character():
    experiment, (char, bpe) = trained(sweep({"tokenizer": ["char", "bpe"]}))
    assert experiment.in_bits
    assert char.data.characters == bpe.data.characters
    tokens_per_character = bpe.data.splits["val"] / char.data.splits["val"]
    assert experiment.points[1].mean == pytest.approx(bpe.val_loss * tokens_per_character * 1.442695)


@pytest.mark.parametrize(
    ("grid", "seeds", "words"),
    [
        ({"lr": [1], "dropout": [0], "n_embd": [4]}, 1, "one or two settings"),
        ({"lrr": [1]}, 1, "did you mean lr"),
        ({"lr": []}, 1, "no values"),
        ({"lr": ["fast"]}, 1, "lr must be"),
        ({"n_head": [2, 4]}, 1, "no effect"),
        ({"steps": [1, 2]}, 1, "both set and swept"),
        ({"lr": [1]}, 0, "at least 1"),
        ({"lr": range(1, 1000), "n_embd": range(1, 1000)}, 1, "at most 200"),
    ],
)
def test_bad_sweeps_are_refused(grid, seeds, words):
    with pytest.raises(CharlmError, match=words):
        sweep(grid, seeds)


def test_a_sweep_that_cannot_be_saved_leaves_no_runs(monkeypatch):
    def full(_):
        raise CharlmError("The disk is full.")

    monkeypatch.setattr(design.store, "save", full)
    with pytest.raises(CharlmError, match="full"):
        sweep({"lr": [0.01, 0.02]}).create()
    assert runs.scan() == ([], [])


def test_the_command_marks_diverged_and_invalid_cells_and_goes_on():
    unstable = "optimizer=sgd norm=none activation=relu steps=8 batch_size=8"
    command = "sweep mlp --device cpu --grid lr=1e12,0.1 --grid n_hidden=0,8 --json --set "
    result = CliRunner().invoke(app, (command + unstable.replace(" ", " --set ")).split())
    assert result.exit_code == 0, result.output
    cells = json.loads(result.stdout)
    assert [cell["status"] for cell in cells] == ["failed", "finished", "failed", "diverged"]
    assert "n_hidden must be" in cells[0]["message"]
    assert cells[1]["val_loss"] == charlm.open_run(cells[1]["run"]).val_loss
    keys = {"run", "status", "steps", "parameters", "train_loss", "val_loss", "train_seconds"}
    assert all(keys <= cell.keys() for cell in cells)
    assert [point.mark for point in store.measured(store.listed("sweep")[0]).points][2:] == ["invalid", "diverged"]


def test_a_sweep_says_when_the_heads_span_moves_with_it():
    def notes(data):
        return sweeps.sweep("gpt-quick", load_corpus(data), {"n_layer": [2, 4]}, device="cpu").notes

    assert (notes("names"), notes("python-docs")) == (
        [],
        ["Only some runs have: heads that see 31 tokens; heads that see 16 tokens."],
    )


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,000, 2,000", "1000 2000"),
        ("500,1,000,2,000", "500 1000 2000"),
        ("1,000, 1,500 1,000,000", "1000 1500 1000000"),
        ("96,200", "96 200"),
        ("0,0.1, 0.001,", "0 0.1 0.001"),
    ],
)
def test_values_may_group_their_thousands(text, values):
    assert sweeps.parse_values(text) == values.split()


@pytest.mark.parametrize(("text", "advice"), [("1,500, 2,500", "write 1500, or 1, 500"), ("0,1 0,3", "write 0.1")])
def test_values_that_read_two_ways_are_refused(text, advice):
    with pytest.raises(CharlmError, match=advice):
        sweeps.parse_values(text)


def test_a_large_rate_is_not_named_like_a_small_one():
    assert [run.name for run in sweep({"lr": [1e-6, 1e6]}).create()[1]] == ["sweep-lr-1e-06-1", "sweep-lr-1e06-1"]


def test_a_point_that_blows_up_or_learns_nothing_is_marked():
    experiment, _ = trained(sweep({"lr": [1e-9, 0.1, 100]}, changes=SMALL | {"steps": 40, "batch_size": 32}))
    assert [point.mark for point in experiment.points] == ["learned nothing", "", "diverged"]


def test_a_second_click_starts_nothing_until_the_first_is_cancelled():
    with ThreadPoolExecutor(2) as pool:
        (one, some), (other, more) = pool.map(design.Design.create_once, [sweep({"lr": [0.1, 0.2]}) for _ in range(2)])
    assert (one.id, len(some + more), len(runs.list_runs(cells=True))) == (other.id, 2, 2)
    assert sweep({"lr": [0.1, 0.3]}).create_once()[0].id != one.id
    store.abandon(some + more)
    assert sweep({"lr": [0.1, 0.2]}).create_once()[0].id != one.id


@pytest.mark.parametrize("older", [False, True])
def test_deleting_runs_changes_no_figure_and_they_can_be_trained_again(workspace, older):
    before, cells = trained(sweep({"lr": [0.01, 0.02]}, seeds=2))
    if older:  # which named its runs, and nothing else of them
        points = [{"label": p.label, "cells": [{"run": c.run, "seed": c.seed} for c in p.cells]} for p in before.points]
        stored = before.model_dump(include={"id", "kind", "recipe", "title", "data", "axes", "created"}) | {
            "points": points
        }
        (workspace / "experiments" / f"{before.id}.json").write_text(json.dumps(stored))
    (note,) = store.deletion_notes(cells[::2])
    assert "mlp on names: lr" in note
    runs.delete(*cells[::2])
    after = store.measured(before)
    assert len(after.missing) == 2 and [p.losses for p in after.points] == [p.losses for p in before.points]
    for run in design.replace_deleted(after):
        resume(run)
    again = store.measured(before)
    assert not again.missing and [p.losses for p in again.points] == [p.losses for p in before.points]
    assert design.replace_deleted(after) == []


def test_an_older_sweep_of_gpt_names_the_recipe_that_it_trained():
    older = {"id": "a", "kind": "sweep", "recipe": "gpt", "title": "gpt on names: lr", "data": "names", "points": []}
    assert Experiment(**older).title == "gpt-quick on names: lr"
    assert Experiment(**older | {"kind": "ladder"}).recipe == "gpt"
    new, _ = sweep({"lr": [0.1]}, preset="gpt", changes={}).create()
    assert store.find(new.id).title == "gpt on names: lr"
