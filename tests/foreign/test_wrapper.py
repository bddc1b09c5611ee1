import copy

import pytest
import torch

from charlm.analysis import health
from charlm.analysis.trace import trace
from charlm.analysis.what_if import logit_lens
from charlm.foreign.wrapper import Foreign
from tests.foreign import strangers

WAYS = ["heads", "torch", "fused", "einsum", "bmm"]
V = 11


def wrapped(how, length=7):
    torch.manual_seed(0)
    return Foreign(strangers.build(V, how=how).eval(), V, length)


def ids(T, B=2):
    return torch.randint(V, (B, T), generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize("how", WAYS)
@pytest.mark.parametrize("T", [1, 4, 6, V])  # as long as there are heads, as a head is wide, and as there are tokens
def test_a_trace_holds_what_the_module_computes(how, T):
    model = wrapped(how)
    values = trace(model, ids(T))
    torch.testing.assert_close(values["logits"], model(ids(T)))
    for layer in range(2):
        q, k, v, scores, mask, wei, out = (
            values[f"blocks.{layer}.attn.{name}"] for name in ("q", "k", "v", "scores", "mask", "wei", "out")
        )
        assert q.shape == k.shape == v.shape == (2, 4, T, 6)
        assert torch.equal(mask, torch.ones(2, 1, T, T).tril().bool())
        torch.testing.assert_close(wei, model.model.blocks[layer].sa.wei)
        torch.testing.assert_close(scores, q @ k.mT * (24 if how == "heads" else 6) ** -0.5)
        torch.testing.assert_close(out, wei @ v)


@pytest.mark.parametrize("how", WAYS)
def test_edits_change_the_model_as_changing_its_weights_would(how):
    model = wrapped(how)
    silenced = trace(model, ids(5), {"blocks.1.attn.out": lambda out: out.index_fill(1, torch.tensor([2]), 0)})
    by_hand = copy.deepcopy(model)
    attention = by_hand.model.blocks[1].sa
    (attention.mha.out_proj if how == "torch" else attention.proj).weight.data[:, 12:18] = 0
    torch.testing.assert_close(silenced["logits"], by_hand(ids(5)))

    plain = trace(model, ids(5))["blocks.0.attn.scores"]
    edited = trace(model, ids(5), {"blocks.0.attn.mask": torch.ones_like, "blocks.0.attn.q": lambda q: 2 * q})
    torch.testing.assert_close(edited["blocks.0.attn.wei"], (2 * plain).softmax(-1))


def test_roles_are_found_by_what_layers_do():
    model = wrapped("heads")
    roles = model.roles
    assert (roles.embedding, roles.positions) == ("model.token_table", "model.position_table")
    assert (roles.blocks, roles.final_norm) == (["model.blocks.0", "model.blocks.1"], "model.blocks.2")
    assert (roles.heads, roles.scales) == ([4, 4], pytest.approx([24**-0.5] * 2, rel=1e-4))
    assert roles.activations["model.blocks.0.ffwd.1"][:2] == ("relu", "model.blocks.0.ffwd.0")
    values = trace(model, ids(5))
    assert values["model.blocks.0.ffwd.0"].min() < 0  # though the ReLU works in place
    torch.testing.assert_close(logit_lens(model, values)[-1], values["logits"][0].softmax(-1))


def test_models_without_attention():
    gru, mlp = wrapped("gru"), wrapped("mlp", 16)
    assert [(name, each.kind) for name, each in gru.roles.activations.items()] == [
        ("model.gru", "tanh"),
        ("gelu.0", "gelu"),
    ]
    assert trace(gru, ids(5))["gelu.0"].shape == (2, 5, 10)
    assert mlp(ids(16)).shape == (2, 1, V)
    assert (mlp.roles.attention, mlp.roles.norms) == ([], ["model.3"])
    assert mlp.model[3].num_batches_tracked == 0


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_transformers_models_give_their_eager_weights(kind):
    from transformers import AutoConfig, AutoModelForCausalLM

    sizes = {"vocab_size": V, "hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4}
    more = {"num_key_value_heads": 2, "intermediate_size": 32} if kind == "llama" else {}
    config = AutoConfig.for_model(kind, **sizes, **more, initializer_range=0.3, bos_token_id=0, eos_token_id=0)
    module = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    expected = module(ids(5), output_attentions=True)
    for implementation in ("eager", "sdpa"):
        module.set_attn_implementation(implementation)
        model = Foreign(module, V)
        values = trace(model, ids(5))
        torch.testing.assert_close(values["logits"], expected.logits)
        torch.testing.assert_close(values["blocks.1.attn.wei"], expected.attentions[1])
        torch.testing.assert_close(logit_lens(model, values)[-1], expected.logits[0].softmax(-1))
        assert (len(model.roles.blocks), len(model.roles.norms), len(model.roles.activations)) == (2, 5, 2)
        assert model.get_submodule(model.roles.embedding) is module.get_input_embeddings()


def test_layers_that_a_lambda_calls_are_traced_and_the_original_is_left_alone():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.drop = torch.nn.Embedding(V, V), torch.nn.Dropout(0.5)
            self.steps = [self.drop]
            self.look = lambda idx: self.steps[0](self.table(idx))

        def forward(self, idx):
            return self.look(idx)

    model = Foreign(Model(), V)
    values = trace(model, ids(5))
    assert torch.equal(values["model.drop"], model.model.table(ids(5)))
    assert model.model.drop.training and not model.model.table._forward_hooks


def test_bare_matrices_have_roles_too():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.C, self.W1, self.W2 = (torch.nn.Parameter(torch.randn(s)) for s in ((V, 2), (8, 9), (9, V)))

        def forward(self, idx):
            return torch.tanh(self.C[idx].flatten(1) @ self.W1) @ self.W2

    model = Foreign(module := Model(), V, 4)
    values = trace(model, ids(4))
    assert model.get_parameter(f"{model.roles.embedding}.weight") is module.C and len(model.state_dict()) == 3
    assert model.roles.activations["tanh.0"].matrix == "model.W1"
    assert torch.equal(values["tanh.0"], torch.tanh(values["embedding"].flatten(1) @ module.W1))


def test_the_lens_does_not_repeat_a_norm_that_ends_the_last_block():
    model = wrapped("encoder")
    values = trace(model, ids(5))
    torch.testing.assert_close(logit_lens(model, values)[-1], values["logits"][0].softmax(-1))


def test_health_finds_a_function_after_a_convolution_and_takes_its_channels_as_units():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.conv = torch.nn.Embedding(V, 4), torch.nn.Conv1d(4, V, 3)
            self.conv.bias.data[:] = torch.tensor([-100] * 2 + [100] * (V - 2))

        def forward(self, idx):
            return self.conv(self.table(idx).mT).relu().sum(-1)

    (found,) = health.activations(Foreign(Model(), V), ids(7), ids(1))
    assert (found.kind, found.dead, found.units) == ("relu", 2, V)
