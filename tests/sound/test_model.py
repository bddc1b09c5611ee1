import numpy as np
import pytest
import torch

from charlm.config import ModelSettings
from charlm.fast.gated import SoundDecoder
from charlm.models import conditions, mu_law
from charlm.modules import count_parameters

SMALL = {"model": "sound-wavenet", "n_embd": 8, "n_hidden": 6, "n_layer": 3, "norm": "none", "block_size": 256}
SMALL |= {"n_labels": 3, "output_scale": 1, "global_conditioning": False, "local_conditioning": False}
GLOBAL, LOCAL, CONTEXT = ({name: True} for name in ("global_conditioning", "local_conditioning", "context_stack"))
KINDS = {
    "plain": {},
    "global": GLOBAL,
    "local": LOCAL,
    "context": CONTEXT,
    "all": GLOBAL | LOCAL | CONTEXT | {"norm": "layer", "kernel_size": 3, "n_stack": 2},
    "bare": GLOBAL | {"gated": False, "residual": False},
}
T = 200
LEVELS = torch.randint(16, (2, T), generator=torch.Generator().manual_seed(0))


def made(kind):
    family = ModelSettings(**SMALL | KINDS[kind]).family
    return family, family.build(16).eval()


def condition(first=1, second=3, speed=300):
    return conditions.condition(first, second, torch.arange(T) * speed).expand(2, -1)


def test_mu_law_is_the_papers():
    x = np.linspace(-1, 1, 1001)
    y = np.sign(x) * np.log(1 + 255 * abs(x)) / np.log(256)
    assert (mu_law.quantise(x) == np.round((y + 1) * 127.5)).all()
    for levels in (4, 256):
        assert (mu_law.quantise(mu_law.waveform(np.arange(levels), levels), levels) == np.arange(levels)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_arithmetic_counts_what_is_built_and_the_faster_copy_agrees(kind):
    family, model = made(kind)
    assert family.size(16).parameters == count_parameters(model)
    for length in (3, T):
        found = []
        for each in (family.faster(model), model):
            logits = each((LEVELS + condition())[:, :length])
            found.append((logits, *torch.autograd.grad(logits.square().mean(), list(model.parameters()))))
        torch.testing.assert_close(*found)


@pytest.mark.parametrize("kind", KINDS)
def test_a_sample_changes_nothing_before_it_and_nothing_beyond_the_reach(kind):
    family, model = made(kind)
    ids = LEVELS + condition()
    for at in (1, 4, 5, 23):
        other = ids.clone()
        other[:, at] = 15 - LEVELS[:, at] + condition(2, 0, 7)[:, at]
        changed = (model(ids) != model(other)).any(2).any(0).nonzero()
        assert changed.min() == at
        assert changed.max() < at + family.reach(False)
        if kind == "plain":
            assert changed.max() == at + family.receptive_field - 1


def test_a_context_stack_reads_a_quarter_of_a_second_and_no_more():
    family, model = made("context")
    ids = torch.randint(16, (1, 2400), generator=torch.Generator().manual_seed(0))
    for back, counts in ((2000, True), (family.reach(False), False)):
        other = ids.clone()
        other[:, : 2400 - back] = 0
        assert torch.equal(model(ids)[:, -1], model(other)[:, -1]) != counts


def test_the_queues_give_the_plain_forward_pass_once_the_context_stack_is_full():
    _, model = made("context")
    ids = torch.randint(16, (1, 2400), generator=torch.Generator().manual_seed(0))
    decoder = SoundDecoder(model, int(ids[0, 0]), torch.zeros_like(ids))
    for token in ids.T[1:]:
        decoder.add(token)
    torch.testing.assert_close(decoder.logits(False), model(ids)[:, -1], atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "labels", "progress"), [("plain", 0, 0), ("global", 1, 0), ("local", 0, 1), ("all", 1, 1)]
)
def test_each_condition_counts_only_where_it_is_switched_on(kind, labels, progress):
    _, model = made(kind)
    usual = model(LEVELS + condition())
    for other, counts in ((condition(first=2), labels), (condition(second=2), labels), (condition(speed=9), progress)):
        assert torch.equal(model(LEVELS + other), usual) != counts


@pytest.mark.parametrize("kind", KINDS)
def test_the_queues_give_the_plain_forward_pass(kind, monkeypatch):
    monkeypatch.setattr(SoundDecoder, "BLOCK", 64)
    _, model = made(kind)
    given = torch.stack([condition()[0], condition(2, 0, 100)[0]])
    levels = torch.cat([torch.full((2, 1), 8), LEVELS[:, 1:]], dim=1)
    decoder, found = SoundDecoder(model, 8, given), []
    for tokens in LEVELS.T.roll(-1, 0):
        found.append(decoder.logits(False).clone())
        decoder.add(tokens)
    torch.testing.assert_close(torch.stack(found, 1), model(levels + given), atol=2e-5, rtol=1e-4)
