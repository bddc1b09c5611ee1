import random
import re
from statistics import mean

import pytest

import charlm
from charlm import presets
from charlm.data.corpus import Corpus
from charlm.data.sources import load_corpus
from charlm.runs.planning import plan

NEURAL = ["mlp", "wavenet", "gated-wavenet", "gru", "gpt", "gpt-quick"]


def names(count, copies=1):
    chosen = [name.title() for name in random.Random(5).sample(load_corpus("names").items, count)]
    return Corpus("few.txt", "items", "\n".join(chosen * copies))


def sized(preset, corpus, **given):
    return plan(preset, corpus, given, "cpu").settings


@pytest.mark.parametrize("preset", NEURAL)
def test_a_default_run_on_150_names_beats_counting_and_writes_names(tmp_path, preset):
    (tmp_path / "few.txt").write_text(names(150).text)
    run = charlm.train(preset, tmp_path / "few.txt", device="cpu")
    samples, items = run.sample(300, seed=0), run.corpus().items
    assert run.val_loss < run.data.bigram_loss and 0.05 < run.record.val_margin < 0.8
    assert mean(bool(re.search("[A-Za-z][A-Z]", sample)) for sample in samples) < 0.15
    assert mean(map(len, samples)) == pytest.approx(mean(map(len, items)), rel=0.15)
    assert mean(sample in items for sample in samples) < 0.2


@pytest.mark.parametrize("preset", NEURAL)
def test_copies_of_an_item_count_once(preset):
    once, repeated = sized(preset, names(100)), sized(preset, names(100, copies=200))
    assert once.n_embd < presets.PRESETS[preset].settings.n_embd
    assert once.changed({"batch_size": repeated.batch_size}) == repeated


@pytest.mark.parametrize("preset", [*NEURAL, "bigram", "gpt-medium"])
def test_a_context_that_nobody_set_fits_the_smallest_list(preset):
    assert sized(preset, Corpus("ten.txt", "items", "\n".join("abcdefghij"))).block_size <= 8


def test_what_was_given_stays_and_keeps_its_effect():
    few = names(300)
    assert "Sized to this corpus" in plan("wavenet", few, device="cpu").notes[0]
    given = {"batch_size": 256, "steps": 900, "n_embd": 24, "momentum": 0.5, "batchnorm_bug": True}
    assert given.items() <= sized("wavenet", few, **given).relevant().items()
    assert sized("wavenet", few, optimizer="sgd").lr == presets.OPTIMIZER_DEFAULTS["sgd"]["lr"]
    assert sized("gpt-medium", few, n_head=6).n_embd % 6 == 0


@pytest.mark.parametrize("given", [{}, {"n_embd": 24, "dropout": 0}, {"optimizer": "kfac"}])
@pytest.mark.parametrize("preset", NEURAL)
def test_a_small_run_is_told_as_changes_that_are_not_sized_again(preset, given):
    for s in (sized(preset, names(200), **given), presets.PRESETS[preset].settings):
        assert sized(preset, names(200), **presets.as_changes(preset, s, small=True)[1]).relevant() == s.relevant()


def test_lectures_and_large_corpora_stay_as_they_are():
    assert sized("lecture-mlp", names(300)) == presets.PRESETS["lecture-mlp"].settings
    for preset in ("mlp", "wavenet", "gru", "gpt"):
        assert sized(preset, load_corpus("names")) == presets.PRESETS[preset].settings


def test_a_middling_corpus_gets_fewer_steps_and_more_decay_unless_they_are_given():
    full, corpus = presets.PRESETS["gpt-medium"].settings, load_corpus("names")
    s = sized("gpt-medium", corpus)
    assert s.steps < full.steps and s.weight_decay > full.weight_decay and s.n_embd == full.n_embd
    assert sized("gpt-medium", corpus, weight_decay=0.05).weight_decay == 0.05
    assert sized("gpt-medium", corpus, optimizer="adamw").weight_decay == full.weight_decay


def test_the_estimate_counts_the_final_loss_on_a_large_corpus():
    few, all_ = (plan("mlp", corpus, {"steps": 1}, "cpu") for corpus in (names(3000), load_corpus("names")))
    assert all_.seconds() > 3 * few.seconds()
