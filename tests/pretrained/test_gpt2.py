import pytest
import torch

import charlm
from charlm.analysis import heads
from charlm.pretrained import memory
from tests.language_models import eager

NO_NETWORK = ("cannot be reached", "did not give out", "cut off")


@torch.no_grad()
def test_real_gpt2():
    """The figures were measured with `transformers` alone."""
    try:
        run = charlm.pull("openai-community/gpt2")
    except charlm.CharlmError as error:
        if any(words in str(error) for words in NO_NETWORK):
            pytest.skip(str(error))
        raise
    assert (run.name, run.summary()["parameters"], run.encode("hii there")) == ("gpt2", 124_439_808, [71, 4178, 612])
    assert run.score("The cat sat on the floor").tokens[-1] == {
        "text": " floor",
        "probability": pytest.approx(0.0764, abs=1e-4),
    }

    trace = run.trace("When Mary and John went to the store, John gave a drink to")
    theirs = eager(run.source.folder)(trace["ids"], output_attentions=True)
    assert trace["logits"][0, -1].softmax(-1)[run.encode(" Mary")] == pytest.approx(0.4460, abs=1e-4)
    torch.testing.assert_close(trace["logits"], theirs.logits, atol=1e-4, rtol=0)
    for layer, wei in enumerate(theirs.attentions):
        torch.testing.assert_close(trace[f"blocks.{layer}.attn.wei"], wei, atol=1e-4, rtol=0)

    habits = heads.habits(run.shared_model(), run.tokenizer, run.settings.family)
    assert heads.ranked(habits["previous"])[0] == (4, 11)
    assert set(heads.ranked(habits["induction"])[:5]) == {(5, 5), (7, 10), (6, 9), (5, 1), (7, 2)}

    assert run.sample(1, "The capital of Fran", 1, temperature=0) == ["The capital of France"]
    assert run.sample(1, "The cat sat on the ", 1, temperature=0) == ["The cat sat on the floor"]
    assert set(run.sample(8, "The cat sat on the", 1, top_k=1)) == {"The cat sat on the floor"}
    memory.release_idle(0)
