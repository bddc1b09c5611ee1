import pytest

import charlm
from charlm import config, presets
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.runs.planning import plan


@pytest.mark.parametrize(
    ("preset", "changes", "named"),
    [
        ("gpt", {"n_head": 5}, "n_head 5 does not divide"),
        ("gpt-quick", {"n_embd": 6, "n_head": 2}, "rotary"),
        ("gpt", {"norm": "batch"}, "norm=batch would leak the future"),
        ("gated-wavenet", {"norm": "batch"}, "norm=batch would leak the future"),
        ("wavenet", {"block_size": 6}, "block_size 6 cannot be grouped"),
        ("wavenet", {"batch_size": 1}, "batch_size must be at least 2"),
        ("wavenet", {"n_hidden": 65536, "n_embd": 16384}, "lower n_embd or n_hidden"),
        ("gpt", {"batch_size": 1_000_000, "block_size": 1024}, "batch_size 1,000,000"),
        ("mlp", {"steps": "many"}, "steps must be a whole number from 1"),
        ("mlp", {"lr": "nan"}, "lr must be a number"),
        ("mlp", {"lr": -1}, "lr must be a number"),
        ("mlp", {"norm": "group"}, "norm must be batch, layer or none"),
        ("mlp", {"n_head": 2}, "n_head has no effect with model=mlp"),
        ("mlp", {"n_embed": 2}, "did you mean n_embd"),
        ("mlp", {"device": "tpu"}, "device must be"),
        ("mlp", {"seed": -1}, "seed must be"),
        ("mpl", {}, "no preset 'mpl'"),
    ],
)
def test_impossible_settings_get_one_sentence_and_leave_no_run(workspace, preset, changes, named):
    with pytest.raises(CharlmError, match=named) as refusal:
        charlm.train(preset, "names", **changes)
    assert "\n" not in str(refusal.value)
    assert not list(workspace.glob("runs/*")) and not list(workspace.glob("corpora/*"))


def test_a_corpus_shorter_than_the_context_is_refused(tmp_path):
    (tmp_path / "short.txt").write_text("The quick brown fox jumps over the lazy dog. " * 8)
    with pytest.raises(CharlmError, match=r"block_size 512 is longer than short\.txt"):
        charlm.train("gpt", tmp_path / "short.txt", kind="text", block_size=512)


def test_every_slider_stop_is_within_its_bounds():
    for name in config.Settings.model_fields:
        if limits := config.bounds(name):
            assert limits[0] <= min(config.choices(name)) and max(config.choices(name)) <= limits[1], name


def test_another_optimizer_brings_its_own_rate_unless_one_is_given():
    wavenet = presets.PRESETS["wavenet"]
    assert presets.resolve(wavenet, {"optimizer": "adamw"}).lr == presets.OPTIMIZER_DEFAULTS["adamw"]["lr"]
    assert presets.resolve(wavenet, {"optimizer": "adamw", "lr": "0.5"}).lr == 0.5


@pytest.mark.parametrize("changes", [{}, {"optimizer": "sgd"}, {"optimizer": "adamw", "lr": 0.07}, {"n_embd": 8}])
@pytest.mark.parametrize("name", ["wavenet", "gpt", "lecture-gpt"])
def test_settings_survive_being_told_as_changes(name, changes):
    settings = presets.resolve(presets.PRESETS[name], changes)
    preset, told = presets.as_changes(name, settings)
    assert presets.resolve(presets.PRESETS[preset], told).relevant() == settings.relevant()


def test_a_sized_run_is_told_as_changes_that_no_corpus_sizes_again():
    settings = presets.PRESETS["gpt-medium"].settings
    assert plan("gpt-medium", load_corpus("names"), presets.as_changes("gpt-medium", settings)[1]).settings == settings
