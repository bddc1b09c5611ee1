import math
import weakref

import pytest
import torch

import charlm
from charlm.analysis import heads, what_if
from charlm.pretrained import memory
from tests.language_models import ARCHITECTURES, eager, save_tiny
from tests.waiting import until

TEXT = "The cat sat on the floor"


@pytest.fixture(scope="module", params=ARCHITECTURES)
def folder(request, tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("models") / request.param, request.param)


@pytest.fixture
def run(folder):
    return charlm.pull(folder)


@torch.no_grad()
def test_a_trace_and_a_score_are_those_of_transformers(run, folder):
    ids = torch.tensor([run.encode(TEXT)])
    trace, theirs = run.trace(TEXT), eager(folder)(ids, labels=ids, output_attentions=True)
    assert torch.equal(trace["ids"], ids)
    torch.testing.assert_close(trace["logits"], theirs.logits, atol=1e-4, rtol=0)
    for layer, wei in enumerate(theirs.attentions):
        torch.testing.assert_close(trace[f"blocks.{layer}.attn.wei"], wei, atol=1e-4, rtol=0)
        q, k, v, scores = (trace[f"blocks.{layer}.attn.{name}"] for name in ("q", "k", "v", "scores"))
        assert q.shape == k.shape == v.shape == (1, 4, ids.shape[1], 4)
        torch.testing.assert_close(q @ k.mT / 2, scores)
    torch.testing.assert_close(what_if.logit_lens(run.shared_model(), trace)[-1], theirs.logits[0].softmax(-1))
    score = run.score(TEXT)
    assert score.loss == pytest.approx(float(theirs.loss), abs=1e-4)
    assert "".join(each["text"] for each in score.tokens) == TEXT
    assert score.tokens[0]["probability"] is None
    assert -sum(math.log(each["probability"]) for each in score.tokens[1:]) / 5 == pytest.approx(score.loss)


def test_the_kv_cache_gives_what_whole_passes_give(run, folder, monkeypatch):
    ids = torch.tensor([run.encode(TEXT + ",")])
    theirs = eager(folder).generate(ids, do_sample=False, max_new_tokens=12)[0].tolist()
    assert run.sample(1, TEXT + ",", 12, temperature=0) == [run.decode(id for id in theirs if id)]

    together = run.sample(5, TEXT + ",", 10, seed=3)
    monkeypatch.setattr("charlm.pretrained.family.CACHE_BYTES", 1)
    assert len(set(together)) > 1 and run.sample(5, TEXT + ",", 10, seed=3) == together


def test_silencing_all_heads_at_once_equals_a_pass_for_each(run, monkeypatch):
    monkeypatch.setattr(heads, "POSITIONS_AT_ONCE", 18)
    assert run.settings.family.branches
    table = heads.silenced(run.shared_model(), run.window(TEXT), branching=True)
    assert table.shape[:2] == (2, 4)
    for layer, head in heads.ranked(table[..., 0]):
        edits = what_if.Changes(silenced=((layer, head),)).edits(run.settings)
        expected = run.trace(TEXT, edits=edits)["logits"][0, -1].softmax(-1)
        torch.testing.assert_close(table[layer, head], expected)
    assert not torch.allclose(table[0, 0], table[1, 1])


def test_the_codec(tmp_path):
    run = charlm.pull(save_tiny(tmp_path / "Tiny", "llama"))
    codec, text = run.tokenizer, "Zoë 🙂\n<b>"
    assert run.name == "tiny" and run.decode(run.encode(text)) == text
    assert b"".join(map(codec.token_bytes, run.encode(text))) == text.encode()
    assert len(set(codec.labels)) == codec.vocab_size and all(label.split() == [label] for label in codec.labels)
    assert codec.chat("Hi") == "<|end|>Hi<|end|>" and run.encode(codec.chat("Hi"))[0] == 0
    [ending] = codec.endings("The cat sat on ")
    assert ending.lead == run.encode("The cat sat on") and run.encode(" the")[0] in ending.tokens
    assert all(each.startswith("The cat sat on ") for each in run.sample(20, "The cat sat on ", 2, seed=0))
    [*_, [long]] = run.stream(1, TEXT * 12, 60, top_k=3, seed=0)  # past the context, in the prompt and after it
    assert len(long.ids) == 60 and len(run.score(TEXT * 12).targets) == len(run.encode(TEXT * 12)) - 1


def test_models_that_are_out_of_use_leave_memory(tmp_path, monkeypatch):
    runs = [charlm.pull(save_tiny(tmp_path / name)) for name in "abc"]
    models = [weakref.ref(run.shared_model()) for run in runs]
    assert [model() is None for model in models] == [True, False, False]
    assert runs[2].shared_model() is models[2]()
    monkeypatch.setattr(memory, "IDLE_SECONDS", 0.05)
    until(lambda: models[2]() is None)
