import math

import numpy as np
import pytest
import torch

from charlm.analysis import scoring
from charlm.config import ModelSettings
from charlm.data.tokenizing import tokenize
from charlm.errors import CharlmError

FAMILIES = [
    {"model": "bigram"},
    {"model": "mlp", "block_size": 3},
    {"model": "wavenet"},
    {"model": "gated-wavenet", "norm": "layer", "n_layer": 2},
    {"model": "transformer", "norm": "layer", "n_head": 2},
]
TEXT = "the cat sat on the mat\nand a hat"


def made(family, items, kind="char", text=TEXT + "\n"):
    tokenizer, _ = tokenize(kind, [text], items, 300)
    s = ModelSettings(n_embd=8, n_hidden=8, output_scale=2, **family)
    return s.family.build(tokenizer.vocab_size, tokenizer.boundary, tokenizer.pad).eval(), s, tokenizer


@torch.no_grad()
def log_probabilities(model, ids):
    return model(torch.tensor([ids]))[0, -1].log_softmax(0)


@pytest.mark.parametrize("items", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_token_is_scored_as_a_plain_loop_would(family, items, monkeypatch):
    monkeypatch.setattr(scoring, "POSITIONS_AT_ONCE", 24)
    model, s, tokenizer = made(family, items)
    score = scoring.score(model, s, tokenizer, TEXT)
    documents = [[*tokenizer.encode(line), 0] for line in TEXT.split("\n")] if items else [tokenizer.encode(TEXT)]
    cases = [([tokenizer.pad, *ids[:i]][-s.block_size :], ids[i]) for ids in documents for i in range(len(ids))]
    assert score.targets.tolist() == [target for _, target in cases]
    for at, (window, target) in enumerate(cases):
        expected = log_probabilities(model, window)
        assert score.losses[at] == pytest.approx(-expected[target].item(), abs=1e-4)
        assert score.ranks[at] == 1 + expected.argsort(descending=True).tolist().index(target)
        assert torch.allclose(log_probabilities(model, score.contexts[at]), expected, atol=1e-4)
        ids, _, p = score.candidates(at)
        assert target in ids and ids[0] == expected.argmax()
        assert p == pytest.approx(expected[ids].exp().numpy(), abs=1e-4)


def test_over_budget_the_window_moves_in_strides_and_the_contexts_say_so(monkeypatch):
    monkeypatch.setattr(scoring, "BUDGET", 1)
    model, s, tokenizer = made(FAMILIES[-1], items=False)
    score = scoring.score(model, s, tokenizer, TEXT)
    ids = [tokenizer.pad, *tokenizer.encode(TEXT)]
    assert {len(context) for context in score.contexts[8:]} == {5, 6, 7, 8}
    for at, context in enumerate(score.contexts):
        assert context == ids[: at + 1][-len(context) :]
        assert score.losses[at] == pytest.approx(-log_probabilities(model, context)[ids[at + 1]].item(), abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_reach_is_exactly_what_the_model_sees(family):
    model, s, tokenizer = made(family, items=False)
    ids, reach = tokenizer.encode("the cat sat on"), s.family.reach(items=False)
    logits = scoring.next_logits(model, s, ids)
    for back, matters in [(reach, True), (reach + 1, False)]:
        changed = ids.copy()
        changed[-back] = tokenizer.encode("m")[0]
        assert torch.allclose(scoring.next_logits(model, s, changed), logits) != matters


@pytest.mark.parametrize(("kind", "items", "characters"), [("char", False, 7), ("bpe", False, 7), ("bpe", True, 8)])
def test_bits_per_character_count_characters_not_tokens_or_bytes(kind, items, characters):
    model, s, tokenizer = made(FAMILIES[0], items, kind, "мама 你好\n" * 5)
    model.embedding.weight.data.zero_()
    score = scoring.score(model, s, tokenizer, "мама 你好")
    assert np.allclose(score.losses, math.log(tokenizer.vocab_size))
    assert score.bits_per_character == pytest.approx(len(score.targets) * math.log2(tokenizer.vocab_size) / characters)


def test_scoring_the_validation_items_gives_the_runs_own_loss(tiny, tmp_path):
    file = tmp_path / "codes.txt"
    file.write_text("\n".join(str(7 * n) for n in range(400)))
    run = tiny("wavenet", str(file))
    score = scoring.score(run.model(), run.settings, run.tokenizer, run.dataset().splits["val"].part.text)
    assert score.loss == pytest.approx(run.val_loss, abs=1e-4)
    assert score.bits_per_character == pytest.approx(run.bits_per_character(run.val_loss), abs=1e-4)


@pytest.mark.parametrize(("text", "words"), [("", "empty"), ("\n\n", "empty"), ("caT", "'T'"), ("a\fa", "x0c")])
def test_bad_text_is_named(text, words):
    with pytest.raises(CharlmError, match=words):
        scoring.score(*made(FAMILIES[0], items=True), text)
