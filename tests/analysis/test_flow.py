import copy

import pytest
import torch

from charlm.analysis import descent, wiring
from charlm.analysis.flow import follow, last_loss
from charlm.analysis.trace import trace
from charlm.config import ModelSettings
from charlm.families.diagram import INPUT, SOFTMAX, TOKENS
from charlm.foreign.wrapper import Foreign
from tests.foreign import strangers

V, IDS, TARGET = 11, [3, 1, 4, 1, 5, 9], 2
SMALL = {"n_embd": 8, "n_hidden": 6, "n_layer": 2, "n_head": 2, "block_size": 8, "norm": "layer", "output_scale": 1}
FAMILIES = {
    "gpt": {"model": "transformer"},
    "one head": {"model": "transformer", "n_head": 1, "norm": "none", "residual": False, "feed_forward": False},
    "bare": {"model": "transformer", "norm": "none", "residual": False},
    "modern": {"model": "transformer", "positions": "rotary", "swiglu": True, "token_mix": 2},
    "gated": {"model": "gated-wavenet"},
    "ungated": {"model": "gated-wavenet", "gated": False, "skip": False, "residual": False},
    "mlp": {"model": "mlp", "norm": "batch"},
    "bigram": {"model": "bigram"},
    **{cell: {"model": "rnn", "cell": cell} for cell in ("rnn", "gru", "lstm")},
}
TUPLES = [("own torch", "sa"), ("own encoder", "self_attn")]  # layers whose output no edit can replace
STRANGERS = ["heads", "torch", "gru", "encoder"]


def made(name):
    """A model in double precision, and its diagram."""
    if name in FAMILIES:
        family = ModelSettings(**SMALL | FAMILIES[name]).family
        model, diagram = family.build(V).eval().double(), family.diagram()
    else:
        torch.manual_seed(0)
        model, diagram = Foreign(strangers.build(V, how=name.removeprefix("own ")).eval(), V).double(), None
    return model, diagram or wiring.found(model, follow(model, IDS).values)


def drawn(diagram):
    walks = (diagram.walk(block) for block in range(len(diagram.blocks) or 1))
    return list(dict.fromkeys(part.key for walk in walks for part in walk if part not in (TOKENS, SOFTMAX)))


ALL = [*FAMILIES, *(f"own {how}" for how in STRANGERS)]


@pytest.mark.parametrize("name", ALL)
def test_values_are_the_traces_and_looking_changes_nothing(name):
    model, diagram = made(name)
    before = copy.deepcopy(model.state_dict())
    seen, traced = follow(model, IDS, TARGET), trace(model, torch.tensor([IDS]))
    for key in drawn(diagram):
        assert key in seen.gradients
        if not key.endswith(INPUT):
            torch.testing.assert_close(seen.values[key], traced[key])
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
    assert all(parameter.grad is None for parameter in model.parameters())


@pytest.mark.parametrize("name", ALL)
def test_gradients_are_finite_differences(name):
    model, diagram = made(name)
    seen, generator = follow(model, IDS, TARGET), torch.Generator().manual_seed(0)
    expected = seen.values["logits"][0, -1].softmax(-1) - torch.eye(V)[TARGET]
    torch.testing.assert_close(seen.gradients["logits"][0, -1], expected)
    keys = [key for key in drawn(diagram) if not key.endswith(INPUT) and key not in ("logits", "model.gru")]
    for key in [key for key in keys if (name, key.rpartition(".")[2]) not in TUPLES]:
        nudge = 1e-6 * torch.randn(seen.values[key].shape, generator=generator, dtype=torch.float64)

        def loss(sign, key=key, nudge=nudge):
            pieces = iter(nudge.split(1, dim=1))  # a cell is called for each position
            edit = lambda x: x + sign * (nudge if x.shape == nudge.shape else next(pieces))  # noqa: E731
            return last_loss(trace(model, torch.tensor([IDS]), {key: edit})["logits"], TARGET).item()

        assert (loss(1) - loss(-1)) / 2 == pytest.approx(
            (seen.gradients[key] * nudge).sum().item(), rel=1e-4, abs=1e-13
        ), key


@pytest.mark.parametrize("name", ["gpt", "bare", "modern", "gated", "ungated", "own heads", "own torch", "own encoder"])
def test_the_stream_is_wired_as_it_is_drawn(name):
    model, diagram = made(name)
    values, branches = follow(model, IDS).values, [branch for block in diagram.blocks for branch in block]
    assert not diagram.chain
    first = values[diagram.inputs[-1].key] + (values[diagram.positions.key] if diagram.positions else 0)
    torch.testing.assert_close(values[branches[0].reads], first)
    for branch, after in zip(branches, diagram.stream()[1:], strict=True):
        output = values[branch.output]
        output = output.transpose(1, 2).flatten(2) if output.ndim == 4 else output
        if after.key:
            torch.testing.assert_close(values[after.key], output + branch.adds * values[branch.reads])
    if diagram.skips:
        torch.testing.assert_close(values[diagram.head[0].key], first + sum(values[each.output] for each in branches))


def test_a_strangers_transformer_is_one_and_anything_else_is_a_chain():
    assert [[branch.name for branch in block] for block in made("own heads")[1].blocks] == [["attention", "MLP"]] * 2
    chain = made("own gru")[1]
    assert chain.chain
    assert [part.label for (branch,) in chain.blocks for part in branch.parts] == ["GRU", "Linear"]


def test_each_value_knows_the_line_that_made_it():
    lines = follow(made("gpt")[0], IDS).lines
    for key, code in {"blocks.1.attn.wei": "wei = self.wei(F.softmax(", "blocks.0.attn": "x = x + self.attn("}.items():
        around, chosen = lines[key].among(5)
        assert code in around[chosen]


def test_a_step_is_what_changing_the_weight_gives_and_the_slope_is_the_tangent():
    model = made("gpt")[0]
    before = copy.deepcopy(model.state_dict())
    example = descent.Example(model, IDS, TARGET, "blocks.0.ffwd.linear.weight")
    place = example.telling_place()
    curve = example.curve(place)
    up, down = example.losses(place, [1e-6, -1e-6])
    assert curve.slope == pytest.approx((up - down) / 2e-6, rel=1e-5)
    by_hand = copy.deepcopy(model)
    by_hand.blocks[0].ffwd.linear.weight.data[place] -= curve.rates[-3] * curve.slope
    assert curve.losses[-3] == pytest.approx(last_loss(by_hand(torch.tensor([IDS])), TARGET).item())
    assert curve.losses[curve.start] == pytest.approx(example.loss)
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
    assert all(parameter.grad is None for parameter in model.parameters())


@pytest.mark.parametrize("name", [*FAMILIES, *(f"own {name}" for name in STRANGERS)])
def test_the_losses_of_many_moves_are_those_of_changing_the_weight_by_hand(name):
    model, moves = made(name)[0], [-2, 0.5, 3]
    ids = IDS if name != "mlp" else [0, 0, *IDS]
    every = descent.matrices(model)
    for matrix in dict.fromkeys(every[:4] + every[-3:]):
        example, by_hand = descent.Example(model, ids, TARGET, matrix), copy.deepcopy(model).eval()
        place, expected = example.telling_place(), []
        for move in moves:
            by_hand.get_parameter(matrix).data[place] = model.get_parameter(matrix).data[place] + move
            expected.append(last_loss(by_hand(torch.tensor([ids])), TARGET).item())
        assert example.losses(place, moves) == pytest.approx(expected)
