import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from charlm.analysis import normalization
from charlm.analysis.trace import trace
from charlm.config import Settings


def test_the_lectures_example():
    xhat = normalization.both(normalization.random_matrix(32, 100)).xhat
    found = [f(line).item() for x in xhat.values() for line in (x[:, 0], x[0]) for f in (torch.mean, torch.std)]
    assert found == pytest.approx([0, 1, 0.0411, 1.0431, 0.1469, 0.8803, 0, 1], abs=6e-5)


def test_the_biased_form_is_pytorchs():
    x = normalization.random_matrix(6, 9, shift=2, spread=3)
    assert_close(normalization.normalise(x, 0, unbiased=False), nn.BatchNorm1d(9)(x))
    assert_close(normalization.normalise(x, 1, unbiased=False), F.layer_norm(x, (9,)))


def test_bands_shift_some_rows_and_some_columns():
    plain, banded = (normalization.random_matrix(5, 5, shift, bands=True) for shift in (0, 2))
    expected = torch.zeros(5, 5)
    expected[2] += 2
    expected[:, 2] += 2
    assert_close(banded - plain, expected)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    "changes", [{}, {"batchnorm_bug": True}, {"norm": "layer"}, {"model": "transformer", "norm": "layer"}]
)
def test_a_real_layer_gives_the_models_own_output_and_changes_nothing(changes, training):
    s, generator = Settings(n_embd=8, n_hidden=6, **changes), torch.Generator().manual_seed(0)
    model = s.family.build(11).eval()
    for name, tensor in model.state_dict().items():
        if "norm" in name:
            tensor.uniform_(0.5, 2, generator=generator)
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    ids = torch.randint(11, (5, 8), generator=generator)
    targets, batch = (ids[:, :1], 5) if s.family.windowed else (ids, 40)
    own = trace(model, ids, training=training)
    names = normalization.norm_layers(model)
    assert len(names) == 3
    for name in names:
        out = normalization.real_layer(model, name, ids, targets, batch, training).out
        assert_close(out[f"{s.norm.title()}Norm"], own[name].flatten(0, -2), atol=1e-4, rtol=1e-4)
    assert_close(model.state_dict(), before, atol=0, rtol=0)


def test_an_outlier_moves_all_the_others_under_batchnorm_and_none_under_layernorm():
    _, moved = normalization.with_outlier(normalization.random_matrix(8, 5), 10)
    assert moved["BatchNorm"][1:].min() > 0.1
    assert moved["LayerNorm"][1:].max() == 0


def test_noise_falls_as_the_root_of_the_batch():
    small, large = (normalization.among_strangers(batch, 50, seed=0) for batch in (16, 256))
    assert normalization.noise(small["BatchNorm"]) / normalization.noise(large["BatchNorm"]) == pytest.approx(
        4, rel=0.2
    )
    assert normalization.noise(small["LayerNorm"]) == 0


def test_running_statistics_follow_the_recurrence_to_the_truth():
    courses = normalization.running_statistics(0.1, 128, mean=3, std=2, steps=150, seed=0)
    for course, start in zip(courses[:2], (0, 1), strict=True):
        assert course.running[0] == start
        assert_close(course.running[1:], 0.9 * course.running[:-1] + 0.1 * course.batch[:-1])
    assert [course.running[-1].item() for course in courses] == pytest.approx([3, 4, 1], rel=0.1)


def test_the_bug_keeps_a_mean_for_each_position():
    x = normalization.random_matrix(32, 4 * 68).view(32, 4, 68)
    bug, fix = normalization.bug_and_fix(x)
    assert (bug.shape, fix.shape) == ((1, 4, 68), (1, 1, 68))
    assert_close([bug, fix], [x.mean(0, keepdim=True), x.mean((0, 1), keepdim=True)])
