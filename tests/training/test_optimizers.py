import copy

import pytest
import torch
from torch import nn

from charlm.config import Settings
from charlm.training import kfac
from charlm.training.optimizers import SGD, AdamW, Muon, orthogonalise
from charlm.training.schedule import learning_rate, snapshot_steps


def after_steps(make, step, shape=(6, 10)):
    torch.manual_seed(0)
    weights = [nn.Parameter(torch.randn(shape)) for _ in range(2)]
    optimizer = make(weights)
    for _ in range(4):
        for weight in weights:
            weight.grad = torch.randn(shape)
        with torch.no_grad():
            step(optimizer)
    return weights


@pytest.mark.parametrize("lr", [0.05, torch.tensor(0.05)], ids=["number", "tensor, as in a replay"])
@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance"),
    [
        (lambda w: SGD(w, 0, 0.1), lambda w: torch.optim.SGD(w, 0.05, weight_decay=0.1), 1e-5),
        (lambda w: SGD(w, 0.9, 0), lambda w: torch.optim.SGD(w, 0.05, momentum=0.9), 1e-5),
        (lambda w: AdamW(w, 0.1, (0.9, 0.999)), lambda w: torch.optim.AdamW(w, 0.05, weight_decay=0.1), 1e-5),
        (lambda w: Muon(w, 0.9, 0.1, torch.float32), lambda w: torch.optim.Muon(w, 0.05, 0.1, 0.9), 4e-3),  # bf16
    ],
)
@pytest.mark.parametrize("shape", [(6, 10), (10, 6)])
def test_optimizers_agree_with_torch(ours, theirs, tolerance, shape, lr):
    got, wanted = after_steps(ours, lambda o: o.step(lr), shape), after_steps(theirs, lambda o: o.step(), shape)
    torch.testing.assert_close(got, wanted, atol=tolerance, rtol=0)


def test_orthogonalising_evens_out_the_singular_values():
    values = torch.linalg.svdvals(orthogonalise(torch.randn(3, 16, 40) * torch.logspace(-1, 0, 16)[:, None]))
    assert values.min() > 0.6 and values.max() < 1.25


@pytest.mark.parametrize("widest", [512, 4])
def test_a_kfac_step_is_the_gradient_whitened_on_both_sides(monkeypatch, widest):
    monkeypatch.setattr(kfac, "WIDEST", widest)
    layer, x, g = nn.Linear(7, 5), torch.randn(50, 7), torch.randn(50, 5)
    before, optimizer = copy.deepcopy(layer.weight.data), kfac.KFAC([layer], momentum=0, weight_decay=0)
    with optimizer.measuring():
        layer(x).backward(g)
    with torch.no_grad():
        optimizer.step(0.1)

    def inverse(rows, damping):
        c = rows.T @ rows if widest > 7 else (rows.T @ rows).diag().diag()
        return (c / c.diag().mean() + damping * torch.eye(len(c))).inverse()

    update = inverse(g, 0.3) @ (g.T @ x) @ inverse(x, 0.05)
    torch.testing.assert_close(before - layer.weight, 0.1 * 5**0.5 * update / update.norm())
    assert not layer._forward_hooks


def test_schedules():
    def rates(schedule, at, changes=(), **more):
        s = Settings(steps=200_000, lr=0.1, schedule=schedule, **more)
        return pytest.approx([learning_rate(s, step, changes) for step in at], rel=1e-4)

    assert rates("step", [0, 149_999, 150_000]) == [0.1, 0.1, 0.01]
    assert rates("linear", [0, 50_000]) == [0.1, 0.075]
    assert rates("cosine", [0, 50_000, 100_000]) == [0.1, 0.085355, 0.05]
    assert rates("constant", [0, 4, 10], warmup=10) == [0.01, 0.05, 0.1]
    assert rates("linear", [0, 100_000], changes=[(5, 9), (100_000, 0.4)]) == [0.1, 0.2]


@pytest.mark.parametrize("steps", [1, 5, 400, 200_000])
def test_snapshots_span_the_run(steps):
    chosen = snapshot_steps(steps, 18)
    assert {0, 1, steps} <= chosen and len(chosen) == min(18, steps + 1)
