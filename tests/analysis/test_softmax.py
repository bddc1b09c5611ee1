import math

import pytest
import torch

from charlm.analysis import softmax
from charlm.data.batches import Rows
from charlm.errors import CharlmError
from charlm.runs import store


def test_entropy_runs_from_even_to_certain():
    p = torch.tensor([[0.25, 0.25, 0.25, 0.25], [0.5, 0.5, 0, 0], [1, 0, 0, 0]])
    assert softmax.entropy(p).tolist() == pytest.approx([math.log(4), math.log(2), 0])


@pytest.mark.parametrize("scale", [0, 1, 8, 40])
def test_gradient_size_is_the_norm_of_autograds_jacobian(scale):
    logits = softmax.parse_logits("[0.1, −0.2; 0.3 -0.2, 0.5]") * scale
    jacobian = torch.autograd.functional.jacobian(lambda x: x.softmax(-1), logits)
    assert softmax.gradient_size(logits.softmax(-1)).item() == pytest.approx(jacobian.norm().item())


@pytest.mark.parametrize("head_size", [4, 16, 256])
def test_the_variance_is_the_head_size_until_it_is_scaled(head_size):
    (sharp, without), (soft, with_) = (softmax.random_head(head_size, 16, 1337, scaled) for scaled in (False, True))
    assert without.variance == pytest.approx(head_size, rel=0.1)
    assert with_.variance == pytest.approx(1, rel=0.1)
    assert without.gradient < with_.gradient
    for wei in (sharp, soft):
        torch.testing.assert_close(wei.sum(-1), torch.ones(16))
        assert not wei.triu(1).any()


def test_the_example_pair_differs_only_in_the_scaling_and_starts_at_unit_variance():
    without, with_ = store.open_run("unscaled"), store.open_run("scaled")
    assert without.settings.model_copy(update={"scale_scores": True}) == with_.settings
    ids, _ = Rows(with_.dataset(), "val", with_.settings).batch(torch.arange(64))
    sharp, soft = (softmax.real_heads(run.model(0), ids)[0][0] for run in (without, with_))
    assert (soft.q_variance, soft.k_variance, soft.variance) == pytest.approx((1, 1, 1), abs=0.3)
    assert sharp.variance / soft.variance == pytest.approx(with_.settings.n_embd / with_.settings.n_head)


@pytest.mark.parametrize(
    ("text", "logits"),
    [
        ("1,2,3", [1, 2, 3]),
        ("0.5,1.5 2", [0.5, 1.5, 2]),
        ("tensor([0.1, 0.2])", [0.1, 0.2]),
        ("tensor([[ 1.0e-01,    -inf]], device='cuda:0', grad_fn=<AddBackward0>)", [0.1, -torch.inf]),
        ("np.array([1., 2.], dtype=float32)", [1, 2]),
        ("[1, float('-inf'), −∞]", [1, -torch.inf, -torch.inf]),
    ],
)
def test_logits_are_read_as_typed_or_pasted(text, logits):
    assert softmax.parse_logits(text).tolist() == logits


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,5 1,5", '"0,5" could be one logit or two'),
        ("2; -1,5", '"-1,5" could be'),
        ("1,000, 2,000", '"1,000" could be'),
        ("tensor([[1, 2], [3, 4]])", "several rows"),
        ("-inf -inf", "Every logit is -inf"),
        ("1 inf", '"inf" is not between'),
        ("1 nan", '"nan" is not between'),
    ],
)
def test_logits_that_could_be_misread_are_refused(text, cause):
    with pytest.raises(CharlmError, match=cause):
        softmax.parse_logits(text)


def test_a_masked_logit_stays_masked_at_scale_0():
    assert softmax.times(softmax.parse_logits("1 -inf 3"), 0).softmax(-1).tolist() == [0.5, 0, 0.5]
