import numpy as np
import torch

import charlm
from tests.pages.driving import figure, open_page, texts
from viz.embeddings import spread
from viz.export import array


def dots(app):
    traces = [trace for trace in figure(app, "map")["data"] if trace.get("name") == "tokens"]
    return {id: point for t in traces for id, *point in zip(t["customdata"], array(t["x"]), array(t["y"]), strict=True)}


def test_two_dimensions_are_the_models_own_numbers():
    run = charlm.train("mlp", n_embd=2, steps=2, batch_size=8)
    drawn = dots(open_page("embeddings", run=run.id, step=0))
    np.testing.assert_allclose([drawn[id] for id in range(27)], run.model(0).embedding.weight.detach())


def test_it_opens_on_vowels_that_gather_with_two_dimensions_one_click_away(tiny):
    tiny("mlp")
    app = open_page("embeddings")
    drawn, vowels = dots(app), charlm.open_run("names-vowels").encode("aeiou")
    apart = [torch.pdist(torch.tensor([drawn[id] for id in ids])).mean() for ids in (vowels, drawn)]
    assert apart[0] < 0.6 * apart[1]
    app.button(key="show-me").click().run()
    np.testing.assert_allclose(list(dots(app).values()), charlm.open_run("names-2d").model().embedding.weight.detach())


def test_labels_do_not_cover_each_other():
    centres = np.array([[0, 0], [0, 0], [5, 3], [9, -4], [200, 200]])
    at = spread(centres, np.full((5, 2), 30))
    assert torch.pdist(torch.tensor(at)).min() > 28 and at[-1].tolist() == [200, 200]


def test_neighbours_agree_with_torch():
    table = charlm.open_run("names-vowels").model().embedding.weight.detach()
    expected = torch.cosine_similarity(table[5], table).topk(9)
    bars = figure(open_page("embeddings", token=5), "map")["data"][-1]
    assert bars["customdata"] == expected.indices[1:].tolist()
    np.testing.assert_allclose(array(bars["x"]), expected.values[1:], atol=1e-5)


def test_a_large_vocabulary_shows_its_commonest_tokens():
    run = charlm.train("mlp", tokenizer="bpe", steps=2, batch_size=8)
    counts = np.bincount(run.dataset().splits["train"].ids[1:], minlength=512)
    shown = list(dots(open_page("embeddings", run=run.id, tokens=20)))
    assert sorted(counts[shown]) == sorted(counts)[-20:]


def test_positions_need_a_transformer_that_learns_them():
    app = open_page("embeddings", tab="positions", run="names-wavenet")
    assert "learned positions" in texts(app, "note")[0]
    table = charlm.open_run("names-transformer").model().position.weight.detach()
    drawn = array(figure(app, "positions")["data"][0]["z"])
    np.testing.assert_allclose(drawn, torch.cosine_similarity(table[:, None], table, dim=-1), atol=1e-5)
