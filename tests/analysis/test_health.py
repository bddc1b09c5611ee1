import copy
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from charlm.analysis import findings, health
from charlm.analysis.trace import trace
from charlm.config import Settings
from charlm.errors import CharlmError

IDS = torch.randint(11, (64, 8), generator=torch.Generator().manual_seed(0))


def deep(**changes):
    return Settings(**{"model": "mlp", "n_layer": 6, "n_hidden": 48, "norm": "none", **changes}).family.build(11).eval()


def test_saturated_and_dead_tanh_units_by_hand():
    layer = health.measure("t", np.array([[1.0, 0.98, 0.0], [-0.99, 0.5, 0.96]]), "tanh")
    assert (layer.flat, layer.dead, layer.picture.tolist()) == (0.5, 1, [[2, 1, 0], [2, 0, 0]])
    assert layer.histogram.shares[[0, -1]].tolist() == [1 / 6, 2 / 6]
    assert layer.histogram.shares.sum() == pytest.approx(1)


def test_dead_relu_units_by_hand():
    layer = health.measure("r", np.array([[0.0, 2.0, 0.0], [0.0, 1.0, 3.0]]), "relu")
    assert (layer.flat, layer.dead, layer.histogram.shares.sum()) == (0.5, 1, 0.5)
    assert findings.of_activations([layer]).sentence.startswith("Layer 1: 1 of 3 units dead")


def test_swiglu_units_are_measured_after_the_gate():
    gpt = Settings(model="transformer", norm="layer", swiglu=True).family.build(11).eval()
    gpt.blocks[0].ffwd.linear.weight.data[:3] = 0  # shuts three gates
    (layer,) = health.activations(gpt, IDS, IDS)
    assert (layer.kind, layer.dead, layer.units) == ("swiglu", 3, 48)
    assert len(health.gradients(gpt, IDS, IDS)) == 1


def test_activations_use_the_batchs_statistics_and_leave_out_padding():
    model = deep(norm="batch", init_scale=9)
    own = trace(model, IDS, training=True)
    for layer in health.activations(model, IDS, IDS[:, :1]):
        assert layer.flat == pytest.approx((own[layer.name].abs() > 0.97).float().mean().item())
    gpt = Settings(model="transformer", norm="layer", dropout=0.5).family.build(11).eval()
    (layer,) = health.activations(gpt, IDS, IDS.index_fill(1, torch.arange(3, 8), -1))
    assert layer.std == pytest.approx(trace(gpt, IDS)["blocks.0.ffwd.relu"][:, :3].std(correction=0).item())


def test_gradients_are_backwards_and_leave_the_model_alone():
    model = deep(norm="batch", n_layer=2)
    before, twin = copy.deepcopy(model.state_dict()), copy.deepcopy(model).train()
    seen = []
    twin.tanh1.register_full_backward_pre_hook(lambda _layer, grads: seen.append(grads[0]))
    F.cross_entropy(twin(IDS)[:, 0], IDS[:, 0]).backward()
    (at_activations, at_weights), _ = health.gradients(model, IDS, IDS[:, :1])
    assert at_activations.std == pytest.approx(seen[0].std(correction=0).item(), rel=1e-4)
    assert at_weights.std == pytest.approx(twin.linear1.weight.grad.std(correction=0).item(), rel=1e-4)
    below = at_weights.histogram.shares[at_weights.histogram.edges[1:] <= -3].sum()
    assert below == pytest.approx((twin.linear1.weight.grad.abs() < 1e-3).float().mean().item(), abs=1e-3)
    assert all(parameter.grad is None for parameter in model.parameters())
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("changes", "activations", "gradients"),
    [
        ({"init_scale": 1.67}, "still respond", "its share"),
        ({"init_scale": 6}, "stuck near ±1", "explodes"),
        ({"init_scale": 0.3}, "faded", "vanishes"),
        ({"init_scale": 6, "norm": "batch"}, "still respond", "its share"),
        ({"output_scale": 0}, "still respond", "No gradient reaches layer 6"),
    ],
)
def test_findings_name_the_known_faults(changes, activations, gradients):
    model, batch = deep(**changes), (IDS, IDS[:, :1])
    assert activations in findings.of_activations(health.activations(model, *batch)).sentence
    assert gradients in findings.of_gradients([pair[0] for pair in health.gradients(model, *batch)]).sentence


def test_zeroed_first_weights_are_no_fault():
    layers = [pair[0] for pair in health.gradients(deep(output_scale=0), IDS, IDS[:, :1])]
    assert [findings.of_gradients(layers, zeroed).healthy for zeroed in (True, False)] == [True, False]


def test_findings_on_losses_and_updates():
    assert findings.of_first_loss(math.log(27), 27).healthy
    assert findings.of_first_loss(27, 27) == (
        "The first loss is 23.7 above that of a uniform guess, ln 27: the model starts confidently wrong.",
        False,
    )
    assert [findings.of_gap(train, val, 2.45).healthy for train, val in ((2, 2.05), (1, 2), (2.8, 2.8))] == [1, 0, 0]
    updates = {step: {"a": 1e-3, "b": b} for step, b in enumerate((2e-5, 3e-5, 0.5))}
    assert findings.of_updates(updates) == ("A typical step changes b by only 0.0030%: it barely learns.", False)


def test_numbers_that_overflow_are_named():
    with pytest.raises(CharlmError, match="overflow"):
        health.activations(deep(activation="relu", init_scale=100, n_layer=30), IDS, IDS[:, :1])
