import pytest
import torch

from charlm.analysis import convolution
from charlm.config import ModelSettings
from charlm.errors import CharlmError


def random_ids(*shape):
    return torch.randint(27, shape, generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"norm": "layer"},
        {"norm": "none", "activation": "relu"},
        {"group_size": 3, "block_size": 9},
        {"group_size": 8},
    ],
)
def test_the_slid_tree_gives_the_windowed_logits_in_eval_mode(changes):
    s = ModelSettings(n_embd=5, n_hidden=12, dropout=0.2, output_scale=1, **changes)
    model, ids = s.family.build(27), random_ids(2, 21)
    model(random_ids(64, s.block_size))  # moves BatchNorm's statistics off their first values
    slid = convolution.slide(model, ids)
    assert model.training
    model.eval()
    windowed = torch.cat([model(ids[:, t : t + s.block_size]) for t in range(22 - s.block_size)], dim=1)
    torch.testing.assert_close(slid, windowed)


def test_the_batchnorm_bug_cannot_be_slid():
    s = ModelSettings(batchnorm_bug=True)
    assert not convolution.can_slide(s)
    with pytest.raises(CharlmError, match="BatchNorm bug"):
        convolution.slide(s.family.build(27), random_ids(1, 12))


def test_the_work_of_eight_windows_by_hand():
    s = ModelSettings(n_embd=10, n_hidden=68)
    slid = convolution.both_ways(s.family.build(27).eval(), s, list(range(15)))
    assert slid.windowed == convolution.Work(8 * 7, 8 * (4 * 20 * 68 + 3 * 136 * 68 + 68 * 27))
    assert slid.convolved == convolution.Work(14 + 12 + 8, 14 * 20 * 68 + (12 + 8) * 136 * 68 + 8 * 68 * 27)
    assert slid.uses[1].tolist() == [0, 1, 1, 2, 2, 3, 3, 4, 4, 3, 3, 2, 2, 1, 1]
    assert (slid.uses[1:].sum(), (slid.uses[1:] > 0).sum()) == (56, 34)
    assert slid.difference < 1e-5


@pytest.mark.parametrize(
    "off", [{}, {"gated": False}, {"residual": False}, {"skip": False}, {"residual": False, "skip": False}]
)
@pytest.mark.parametrize(("n_layer", "n_stack", "kernel_size", "field"), [(1, 1, 2, 2), (4, 1, 2, 16), (3, 2, 3, 29)])
def test_the_receptive_field_is_the_inputs_with_a_gradient(off, n_layer, n_stack, kernel_size, field):
    sizes = {"n_layer": n_layer, "n_stack": n_stack, "kernel_size": kernel_size}
    s = ModelSettings(model="gated-wavenet", norm="layer", n_embd=8, n_hidden=16, **sizes, **off)
    gradients = convolution.input_gradients(s.family.build(27), random_ids(40).tolist())
    assert (gradients > 0).tolist() == convolution.cone(s.family.lags(), 40, 39)[0].tolist()
    assert (gradients > 0).sum() == convolution.reach(s.family.lags()) == field


def test_no_gradient_underflows_at_the_sliders_ends():
    assert (convolution.untrained_gradients(8, 4, 4) > 0).sum() == 1 + 4 * 3 * 255
    with pytest.raises(CharlmError, match="at most 4,096"):
        convolution.untrained_gradients(12, 4, 4)
