import pytest

import charlm
from charlm.data.sources import load_corpus
from charlm.experiments import finder, store
from charlm.runs.planning import plan


def planned(preset, **changes):
    return plan(preset, load_corpus("names"), changes, "cpu")


def searched(plan):
    search, trials = finder.design(plan, 0).create()
    assert finder.suggest(store.measured(search), plan.settings.steps) is None
    for trial in trials:
        charlm.resume(trial)
    return store.measured(search)


def test_the_suggested_rate_trains_as_well_as_the_presets():
    lr = finder.suggest(searched(planned("mlp", lr=1e-6)), planned("mlp").settings.steps)
    assert not charlm.list_runs()
    assert charlm.train("mlp", device="cpu", lr=lr).val_loss < charlm.train("mlp", device="cpu").val_loss + 0.02


def test_the_trials_depend_on_every_setting_but_the_rate():
    same, *others = (finder.design(planned("mlp", **c), 0).hash for c in ({"lr": 5}, {"steps": 231}, {"n_hidden": 8}))
    assert same == finder.design(planned("mlp"), 0).hash not in others


def test_a_longer_run_gets_a_lower_rate_and_a_search_outlasts_its_trials():
    search = searched(planned("bigram", steps=10, batch_size=8))
    assert finder.suggest(search, 160) == pytest.approx(finder.suggest(search, 10) / 2, rel=0.35)
    store.forget("finder", but=finder.design(planned("bigram"), 0).create()[0].id, shown=lambda _: False)
    assert not store.runs_of(search)
    assert finder.suggest(store.measured(search), 10) == finder.suggest(search, 10)
