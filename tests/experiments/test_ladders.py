import pytest

from charlm.config import TRAINING
from charlm.data.sources import load_corpus
from charlm.experiments import ladders, store
from charlm.presets import PRESETS
from tests.corpora import read_corpus


def corpus(name):
    if name == "small":
        return read_corpus(b"the quick brown fox jumps over the lazy dog. " * 100, "fox.txt", "text")
    return load_corpus(name)


@pytest.mark.parametrize("data", ["names", "python-docs", "small"])
@pytest.mark.parametrize("name", ["wavenet", "gpt"])
def test_rungs_share_their_training_and_their_token_budget(name, data):
    plans = ladders.ladder(name, corpus(data), device="cpu").plans
    for setting in TRAINING.keys() - {"steps", "batch_size"}:
        assert len({getattr(plan.settings, setting) for plan in plans}) == 1, setting
    budgets = [plan.settings.steps * plan.tokens_per_step for plan in plans]
    assert max(budgets) < 1.005 * min(budgets)


@pytest.mark.parametrize("data", ["names", "python-docs"])
def test_the_tree_has_the_parameter_count_of_the_mlp_before_it(data):
    mlp, tree = ladders.ladder("wavenet", corpus(data), device="cpu").plans[2:4]
    assert (mlp.settings.model, tree.settings.model) == ("mlp", "wavenet")
    assert tree.parameters == pytest.approx(mlp.parameters, rel=0.015)


def test_the_full_recipes_are_the_lecture_presets_and_quote_the_lecture_only_on_its_data():
    design = ladders.ladder("lecture-wavenet", corpus("names"), device="cpu")
    assert [plan.settings for plan in design.plans] == [PRESETS[plan.preset].settings for plan in design.plans]
    assert not any(point.lecture_loss for point, _ in design.points)
    assert ladders.outline("lecture-wavenet").points[-1].lecture_loss == 1.993


@pytest.mark.parametrize("name", ["wavenet", "gpt"])
def test_the_shipped_results_are_those_of_todays_rungs(name):
    (example,) = [one for one in store.listed("ladder") if one.recipe == name]
    assert [point.label for point in example.points] == [rung.label for rung in ladders.LADDERS[name].rungs]
    assert all(point.sound and point.samples for point in example.points)
