import math
from collections import Counter
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import charlm
from charlm import sampling
from charlm.config import ModelSettings
from charlm.data.tokenizing import tokenize
from charlm.errors import CharlmError
from charlm.fast.tape import Tape
from charlm.sampling import Sampling, draw, probabilities

P = [0.1, 0.4, 0.05, 0.3, 0.15]
LOGITS = torch.tensor(P, dtype=torch.float64).log() + 3
TRANSFORMER = {"model": "transformer", "norm": "layer", "n_head": 2, "n_layer": 2}
LOCAL = TRANSFORMER | {"positions": "rotary", "token_mix": 2, "local_attention": True, "block_size": 36}
FAMILIES = {
    "bigram": {"model": "bigram"},
    "mlp": {"model": "mlp", "block_size": 3},
    "wavenet": {"model": "wavenet"},
    "wavenet-bug": {"model": "wavenet", "batchnorm_bug": True},
    "gated": {"model": "gated-wavenet", "norm": "layer", "n_layer": 2},
    "gated-bare": {"model": "gated-wavenet", "norm": "none", "kernel_size": 3, "gated": False, "residual": False},
    "gated-too-deep": {"model": "gated-wavenet", "norm": "layer", "n_layer": 4},
    **{cell: {"model": "rnn", "cell": cell, "n_layer": 2} for cell in ("rnn", "gru", "lstm")},
    "learned": TRANSFORMER,
    "rotary-mixed": TRANSFORMER | {"positions": "rotary", "token_mix": 2},
    "bare": TRANSFORMER | {"positions": "none", "residual": False, "feed_forward": False, "dropout": 0.5},
    "context-1": TRANSFORMER | {"block_size": 1},
    "context-1-rotary": TRANSFORMER | {"block_size": 1, "positions": "rotary"},
    "one-block": TRANSFORMER | {"positions": "rotary", "n_layer": 1},
    "local": LOCAL,
    "local-learned": LOCAL | {"positions": "learned"},
    "local-too-deep": LOCAL | {"n_layer": 3},
}


class Made:
    """A model with random weights, large enough for every token of the context to matter."""

    def __init__(self, family, items, kind="char", text="abcdefghij\n"):
        self.tokenizer, _ = tokenize(kind, [text], items, 300)
        s = ModelSettings(**{"n_embd": 8, "n_hidden": 8, "output_scale": 1.5} | FAMILIES[family])
        self.s, self.block_size = s, s.family.context_length
        self.model = s.family.build(self.tokenizer.vocab_size, self.tokenizer.boundary, self.tokenizer.pad).eval()

    def sample(self, prompt="", n=4, length=14, **how):
        return [sample.text for sample in self.samples(prompt, n, length, **how)]

    def samples(self, prompt, n, length, **how):
        *_, samples = sampling.stream(self.model, self.s, self.tokenizer, prompt, n, length, Sampling(**how))
        return samples

    @torch.no_grad()
    def logits(self, text):
        ids = self.tokenizer.encode(text)
        ids = [self.tokenizer.pad, *ids] if self.tokenizer.boundary is not None or not ids else ids
        return self.model(torch.tensor([ids[-self.block_size :]]))[0, -1]

    @torch.no_grad()
    def plain_loop(self, prompt, choose, length=14):
        """One sample, with no cache and no batch."""
        ids = self.tokenizer.context(self.tokenizer.encode(prompt))
        for position in range(length):
            token = choose(self.model(torch.tensor([ids[-self.block_size :]]))[0, -1], position)
            if token == self.tokenizer.boundary:
                break
            ids, prompt = [*ids, token], prompt + self.tokenizer.decode([token])
        return prompt


def normalised(weights):
    return [weight / sum(weights) for weight in weights]


def assert_frequencies(counts, expected):
    """Within 4.5 standard deviations each, and never a token that cannot be drawn."""
    n = sum(counts)
    for count, p in zip(counts, expected, strict=True):
        assert abs(count - n * p) <= 4.5 * math.sqrt(n * p * max(1 - p, 0)) + (p > 0)


@pytest.mark.parametrize(
    ("how", "weights"),
    [
        ({}, P),
        ({"temperature": 0.5}, [p**2 for p in P]),
        ({"temperature": 2}, [p**0.5 for p in P]),
        ({"temperature": 0}, [0, 1, 0, 0, 0]),
        ({"temperature": 5e-324}, [0, 1, 0, 0, 0]),
        ({"temperature": 1e300}, [1] * 5),
        ({"temperature": 0, "top_k": 3, "top_p": 0.9}, [0, 1, 0, 0, 0]),
        ({"top_k": 1}, [0, 1, 0, 0, 0]),
        ({"top_k": 2}, [0, 4, 0, 3, 0]),
        ({"top_k": 5}, P),
        ({"top_k": 10**30}, P),
        ({"top_p": 1}, P),
        ({"top_p": 1e-300}, [0, 1, 0, 0, 0]),
        ({"top_p": 0.39}, [0, 1, 0, 0, 0]),
        ({"top_p": 0.41}, [0, 4, 0, 3, 0]),
        ({"top_p": 0.8}, [0, 0.4, 0, 0.3, 0.15]),
        ({"top_k": 2, "top_p": 0.55}, [0, 1, 0, 0, 0]),  # 0.4 is 0.57 of what top-k left
        ({"temperature": 0.5, "top_p": 0.8}, [0, 16, 0, 9, 0]),  # cooled, two tokens reach 0.88
    ],
)
def test_probabilities_by_hand(how, weights):
    logits = LOGITS.clone()
    assert probabilities(logits, Sampling(**how)).tolist() == pytest.approx(normalised(weights))
    assert torch.equal(logits, LOGITS)


def test_ties_go_to_the_lower_id_and_top_p_stops_once_it_is_reached():
    even = torch.zeros(4)
    assert probabilities(even, Sampling(0)).tolist() == [1, 0, 0, 0]
    assert probabilities(even, Sampling(top_k=2)).tolist() == [0.5, 0.5, 0, 0]
    assert probabilities(even, Sampling(top_p=0.5)).tolist() == [0.5, 0.5, 0, 0]


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    st.lists(st.floats(-6, 6, width=32), min_size=1, max_size=8),
    st.floats(0.2, 3),
    st.none() | st.integers(1, 10),
    st.none() | st.sampled_from([0.137, 0.431, 0.777, 0.953]),
    st.integers(0, 2**32),
)
def test_drawn_frequencies_match_the_stated_distribution(logits, temperature, top_k, top_p, seed):
    ranked = sorted(range(len(logits)), key=lambda i: -logits[i])[:top_k]
    kept, total = {}, 0
    for i, p in zip(ranked, normalised([math.exp(logits[i] / temperature) for i in ranked]), strict=True):
        if top_p is None or total < top_p:
            kept[i], total = p, total + p
    expected = [kept.get(i, 0) / total for i in range(len(logits))]

    p = probabilities(torch.tensor(logits), Sampling(temperature, top_k, top_p))
    assert p.tolist() == pytest.approx(expected, rel=1e-4)
    tokens = draw(p.expand(10_000, -1), torch.arange(10_000), seed, 0)
    assert_frequencies(tokens.bincount(minlength=len(logits)).tolist(), expected)


@pytest.mark.parametrize("family", ["bigram", "wavenet", "gated", "rotary-mixed"])
def test_pairs_of_sampled_tokens_follow_the_chain_rule(family):
    made = Made(family, items=False, text="abc\n")
    texts = made.sample("ab", n=6000, length=2, temperature=1.5, top_k=3, seed=1)

    def chance(before, letter):
        top = made.logits(before).sort(descending=True, stable=True)  # dead ReLUs give ties
        p = dict(zip(top.indices[:3].tolist(), (top.values[:3] / 1.5).softmax(0).tolist(), strict=True))
        return p.get(made.tokenizer.encode(letter)[0], 0)

    pairs = [(x, y) for x in "abc\n" for y in "abc\n"]
    assert_frequencies(
        [texts.count(f"ab{x}{y}") for x, y in pairs], [chance("ab", x) * chance(f"ab{x}", y) for x, y in pairs]
    )


@pytest.mark.parametrize("items", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_fast_path_equals_a_plain_loop(family, items):
    made = Made(family, items)
    for prompt, how in [("", {}), ("abc", {"temperature": 0.8, "top_k": 6, "top_p": 0.9}), ("abcdefghija", {})]:

        def plain(index, how=how, prompt=prompt):
            def choose(logits, position):
                return int(draw(probabilities(logits, Sampling(**how))[None], torch.tensor([index]), 7, position))

            return made.plain_loop(prompt, choose)

        expected = [plain(index) for index in range(4)]
        assert made.sample(prompt, seed=7, **how) == expected
        assert made.sample(prompt, n=1, seed=7, **how) == expected[:1]


@pytest.mark.parametrize("prompt_length", [1, 20, 50])
@pytest.mark.parametrize("family", FAMILIES)
def test_cached_and_replayed_logits_are_those_of_the_whole_window(family, prompt_length):
    made = Made(family, items=False)
    ids = torch.randint(11, (2, 80), generator=torch.Generator().manual_seed(0))
    ids[1, :prompt_length] = ids[0, :prompt_length]
    family = made.s.family
    reader = family.decoder(family.faster(made.model), ids[0, :prompt_length].tolist(), 2, items=False)
    with torch.inference_mode():
        for end in range(prompt_length, 80):
            expected = made.model(ids[:, :end][:, -made.block_size :])[:, -1]
            torch.testing.assert_close(reader.logits(repeats=True), expected, atol=2e-5, rtol=0)
            reader.add(ids[:, end])
    assert made.s.model in ("rnn", "gated-wavenet") or reader.proved


def test_a_local_model_reads_each_token_once():
    made, read = Made("local", items=False), []
    made.model.blocks[0].register_forward_pre_hook(lambda _, given: read.append(given[0].shape[1]))
    made.sample(n=1, length=90)
    assert read == [1] * 90


@pytest.mark.parametrize("family", FAMILIES)
def test_temperature_0_is_greedy_whatever_the_seed(family):
    made = Made(family, items=False)
    greedy = made.plain_loop("ab", lambda logits, _: int(logits.argmax()))
    assert set(made.sample("ab", temperature=0, seed=1) + made.sample("ab", top_k=1, seed=2)) == {greedy}


@pytest.mark.parametrize("items", [True, False])
def test_a_sample_depends_on_its_seed_and_index_alone(items, monkeypatch):
    made = Made("learned", items)
    texts = made.sample(n=12, seed=3)
    assert len(set(texts)) > 6
    assert made.sample(n=12, seed=4) != texts
    assert made.sample(n=12, seed=2**80) != texts
    assert made.sample(n=5, seed=3) == texts[:5]
    assert made.sample(n=12, length=4, seed=3) == [text[:4] for text in texts]
    assert made.sample(n=12, seed=3, top_k=1000) == made.sample(n=12, seed=3, top_p=1) == texts
    monkeypatch.setattr(sampling, "POSITIONS_AT_ONCE", 5 * made.block_size)
    assert made.sample(n=12, seed=3) == texts


def test_items_end_at_the_boundary_and_running_text_does_not():
    items = Made("mlp", items=True).sample("ab", n=50, length=10)
    assert all(item.startswith("ab") and "\n" not in item for item in items)
    assert min(map(len, items)) < max(map(len, items)) == 12
    assert [len(text) for text in Made("mlp", items=False).sample(n=2, length=30)] == [30, 30]


def test_the_stream_grows_into_the_samples():
    made = Made("learned", items=False)
    growing = sampling.stream(made.model, made.s, made.tokenizer, "", 2, 6, Sampling())
    frames = [[sample.text for sample in drawn] for drawn in growing]
    assert frames == [[text[:length] for text in made.sample(n=2, length=6)] for length in range(7)]


def test_characters_of_several_tokens_are_decoded_whole():
    made = Made("bigram", items=False, kind="bpe", text="я\n")
    first, second = made.tokenizer.encode("я")
    table = made.model.embedding.weight.data.zero_()
    table[first, second] = table[second, first] = 100
    assert made.sample("я", n=1, length=4) == ["яяя"]


@pytest.mark.parametrize("family", ["wavenet", "bare"])
def test_sampling_leaves_the_model_and_the_global_generator_alone(family):
    made = Made(family, items=True)
    weights, state = {k: v.clone() for k, v in made.model.state_dict().items()}, torch.get_rng_state()
    made.sample()
    assert all(torch.equal(value, weights[name]) for name, value in made.model.state_dict().items())
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *[({"temperature": bad}, "temperature") for bad in (-1, math.nan, math.inf)],
        *[({"top_p": bad}, "top-p") for bad in (0, 1.01, math.nan)],
        ({"top_k": 0}, "top-k"),
        ({"seed": -1}, "seed"),
        ({"n": 0}, "number of samples"),
        ({"n": 10**9}, "number of samples"),
        ({"length": 0}, "max-tokens"),
        ({"n": 10_000, "length": 10_000}, "limit"),
        ({"prompt": "aZ"}, "'Z'"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(CharlmError, match=words):
        Made("bigram", items=True).sample(**options)


@pytest.mark.parametrize("how", [{}, {"temperature": 0}, {"top_k": 2}, {"top_p": 0.5}])
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_diverged_model_is_refused(value, how):
    made = Made("bigram", items=True)
    made.model.embedding.weight.data[:, 3] = value
    with pytest.raises(CharlmError, match="not finite"):
        made.sample(**how)


def test_an_item_is_cut_only_if_it_would_have_gone_on():
    made = Made("mlp", items=True)
    whole, short = made.sample(n=200, length=500), made.samples("", 200, 5)
    assert [sample.cut for sample in short] == [len(text) > 5 for text in whole]
    assert any(len(text) == 5 for text in whole)


def test_the_usual_length_follows_the_corpus(tiny, tmp_path):
    (tmp_path / "long.txt").write_text("\n".join(f"{n} " + "ab" * 150 for n in range(100, 160)))
    assert tiny("bigram", tmp_path / "long.txt", kind="items").tokenizer.sample_length == 2 * 304
    assert replace(charlm.open_run("latest").tokenizer, longest_item=None).sample_length == 4 * 305  # an older run
    run = tiny("bigram")
    assert max(map(len, run.sample(300, step=0, seed=0))) == 2 * max(map(len, run.corpus().items))


@pytest.mark.parametrize("prompt", ["m", "ma", "mar", "an"])
def test_a_prompt_that_ends_inside_a_token_goes_on_as_unprompted_samples_do(tiny, prompt):
    run = tiny("mlp", tokenizer="bpe", steps=60, batch_size=256, n_hidden=32)
    alone = [text for text in run.sample(20_000, seed=1, max_tokens=4) if text.startswith(prompt)]
    prompted = run.sample(3000, prompt, seed=2, max_tokens=3)
    assert all(text.startswith(prompt) for text in prompted)
    for letter, count in Counter(text[len(prompt) :][:1] for text in alone).most_common(3):
        share, found = count / len(alone), sum(text[len(prompt) :][:1] == letter for text in prompted) / 3000
        assert found == pytest.approx(share, abs=4 * math.sqrt(share * (1 - share) * (1 / len(alone) + 1 / 3000)))


@pytest.mark.parametrize("family", ["wavenet", "learned", "local", "gru"])
@pytest.mark.parametrize("items", [True, False])
def test_a_healed_sample_goes_on_as_the_model_does_after_its_own_tokens(family, items):
    made = Made(family, items, "bpe", "мама maria mara marta amar ma\n" * 9)
    for prompt in ("ma", "amar m", "ма"):
        samples = made.samples(prompt, 30, 3, seed=3)
        assert all(sample.text.startswith(prompt) for sample in samples)
        assert made.sample(prompt, 4, 3, seed=3) == [sample.text for sample in samples[:4]]
        for index, sample in enumerate(samples):
            if len(sample.ids) == 3:
                ids = made.tokenizer.context(sample.lead) + sample.ids[:2]
                p = probabilities(made.model(torch.tensor([ids[-made.block_size :]]))[:, -1].detach(), Sampling())
                assert draw(p, torch.tensor([index]), 3, 2) == sample.ids[2]


@pytest.mark.parametrize("family", ["wavenet", "local"])
def test_a_tape_that_fails_its_proof_changes_no_sample(family, monkeypatch):
    made = Made(family, items=False)
    expected = made.sample(n=2, length=160)
    monkeypatch.setattr(Tape, "replay", lambda _: None)
    with pytest.warns(UserWarning, match="cannot be replayed"):
        assert made.sample(n=2, length=160) == expected
