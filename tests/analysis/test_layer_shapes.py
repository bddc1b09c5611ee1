import pytest
import torch

from charlm.analysis import shapes, tree
from charlm.analysis.trace import trace
from charlm.presets import PRESETS


def layers(preset, batch=5, **changes):
    return shapes.untrained_shapes(PRESETS[preset].settings.changed(changes), 27, batch, 0)


def test_the_lectures_wavenet():
    found = layers("lecture-wavenet-small")
    tree_shapes = [(5, 4, 20), *[(5, 4, 68)] * 3, (5, 2, 136), *[(5, 2, 68)] * 3, (5, 136), *[(5, 68)] * 3]
    assert [layer.shape for layer in found] == [(5, 8, 10), *tree_shapes, (5, 27)]
    assert sum(layer.parameters for layer in found) == 22_397
    assert found[2].product == ((5, 4, 20), (20, 68))
    assert found[5].axes == ("B", "T/4", "2·n_hidden")


def test_the_lectures_mlp():
    found = layers("lecture-mlp-8")
    assert [layer.shape for layer in found] == [(5, 8, 10), (5, 80), *[(5, 200)] * 3, (5, 27)]
    assert sum(layer.parameters for layer in found) == 22_097


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("bigram", {}),
        ("mlp", {"n_layer": 2, "n_embd": 6, "n_hidden": 11, "dropout": 0.1}),
        ("wavenet", {"group_size": 3, "block_size": 9, "n_embd": 6, "n_hidden": 11, "norm": "layer"}),
        ("gated-wavenet", {"n_embd": 6, "n_hidden": 11, "dropout": 0.1}),
        ("lecture-gpt", {"n_embd": 12, "dropout": 0.1}),
        ("lecture-feed-forward", {"n_embd": 12, "dropout": 0.1}),
        ("gru", {"n_embd": 6, "n_hidden": 11, "n_layer": 3, "dropout": 0.1}),
        ("gru", {"n_embd": 6, "n_hidden": 11, "cell": "lstm"}),
        ("gru", {"n_embd": 6, "n_hidden": 11, "cell": "rnn"}),
        ("gpt-quick", {"n_embd": 24, "n_head": 2, "token_mix": 2, "swiglu": True}),
    ],
)
def test_shapes_axes_and_products_are_those_of_a_whole_batch(preset, changes):
    s = PRESETS[preset].settings.changed(changes)
    model = s.family.build(27, 0)
    values = trace(model, torch.ones(7, s.block_size, dtype=torch.long))
    known = dict(s) | {"B": 7, "T": s.block_size, "vocab_size": 27, "head_size": s.n_embd // s.n_head}
    found = shapes.shapes(model, 7, s.block_size)
    for layer in found:
        assert layer.shape == values[layer.name].shape
        assert layer.shape == tuple(eval(axis.replace("·", "*"), known) for axis in layer.axes), layer
        if layer.product:
            assert (torch.zeros(layer.product[0]) @ torch.zeros(layer.product[1])).shape == layer.shape
    for rows in (found, shapes.folded(found)):
        assert sum(layer.parameters for layer in rows) == sum(p.numel() for p in model.parameters())


def test_a_huge_model_is_measured_without_its_memory():
    found = layers("lecture-mlp", n_hidden=65_536, n_layer=40)  # 670 GB of weights
    assert found[-2].shape == (5, 65_536)
    assert sum(layer.parameters for layer in found) > 39 * 65_536**2


def test_flattening_pairs_equals_concatenating_even_and_odd_positions():
    x, y = tree.numbered(8, 3, 2)
    assert torch.equal(y, torch.cat([x[:, 0::2], x[:, 1::2]], dim=2))
    assert tree.numbered(8, 3, 8)[1].shape == (1, 24)


def test_the_tree_that_matches_the_lectures_mlp_is_the_lectures():
    assert tree.matching_tree(PRESETS["lecture-mlp-8"].settings, 27) == PRESETS["lecture-wavenet-small"].settings


def test_a_node_changes_with_exactly_the_tokens_that_it_covers():
    s = PRESETS["lecture-wavenet-small"].settings
    model, ids = s.family.build(27), torch.arange(8)[None]
    before = tree.levels(s, trace(model, ids))
    assert [len(level.values) for level in before] == [8, 4, 2, 1]
    for t in range(8):
        after = tree.levels(s, trace(model, ids.masked_fill(ids == t, 20)))
        for old, new in zip(before, after, strict=True):
            changed = ((old.values - new.values).abs().amax(dim=1) > 1e-6).tolist()
            assert changed == [t in range(8)[old.covers(node)] for node in range(len(old.values))]
