import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from charlm import CharlmError, list_runs
from charlm.config import choices
from charlm.data.sources import load_corpus
from charlm.own import mistakes
from charlm.presets import find_preset
from charlm.runs.planning import plan


def planned(file, **changes):
    return plan(file, load_corpus("names"), changes, "cpu", run_code=True)


@pytest.mark.filterwarnings("ignore:`torch.jit")
@pytest.mark.parametrize(
    ("init", "forward", "said"),
    [
        ("", "x = x + x.mean(1, keepdim=True)", "position 0 changes with the token at position 1"),
        ("", "x = x.clone(); x[:, 3:4] += x[:, 6:7].sum(1, True)", "position 3 changes with the token at position 6"),
        ("self.gate = nn.Parameter(torch.zeros(1))", "x = x + self.gate * x.roll(-1, 1)", "can see the future"),
        ("self.bn = nn.BatchNorm1d(C)", "x = self.bn(x.mT).mT", "see the future in training mode"),
        ("self.gru = nn.GRU(C, C)", "x, _ = self.gru(x)", "rows of a batch see each other .*batch_first"),
        ("self.more = [nn.Linear(C, C)]", "x = self.more[0](x)", "not registered.*nn.ModuleList"),
        ("self.calls = 0", "self.calls += 1; x = x * self.calls", "remembers something from call to call"),
        ("", "return self.out(x).mT", r"must return .*\(2, 8, 27\).* but it gave the shape \(2, 27, 8\)"),
        ("", "return None", "gave nothing"),
        ("self.table.sparse = True", "", "leave out sparse=True"),
        ("", "return self.out(x).detach()", "no gradient flows"),
        ("", "x = x / 0", "first loss is nan"),
        ("self.w = torch.ones(3, 5)", "x = x @ self.w", r"line 13, `x = x @ self.w`: .* x is \(2, 8, 16\), self.w is"),
        ("self.mid = nn.Linear(3, 5)", "x = self.mid(x)", r"line 13.*in_features=3.* was given \(2, 8, 16\)"),
        ("self.at = nn.Parameter(torch.ones(8, C))", "x = x + self.at", "line 13.*fewer tokens than block_size"),
        ("raise SystemExit", "", "line 9, `raise SystemExit`: it ends the program"),
        ("import my_layers", "", "line 9.*one file"),
        ("self.big = nn.Linear(10**5, 10**6)", "", "line 9.*(too large|allocate memory)"),
        ("self.out = torch.jit.trace(self.out, torch.ones(C))", "", "leave out torch.compile and torch.jit"),
        ("", "x = (", r"mine.py, line 13: '\(' was never closed"),
    ],
)
def test_a_model_that_could_only_mislead_is_refused(bigram, init, forward, said):
    with pytest.raises(CharlmError, match=said):
        planned(bigram(init, forward))
    assert not list_runs()


@pytest.mark.parametrize(
    ("init", "forward", "said"),
    [
        ("self.spare = nn.Linear(2, 2)", "", "no gradient reaches spare.weight, spare.bias"),
        ("", "x = x * 30", "far above ln 27 = 3.3"),
        ("", "return self.out(x).softmax(-1)", "returns probabilities"),
        ("", "x = F.dropout(x, 0.1)", "random in eval mode"),
    ],
)
def test_a_doubtful_model_gets_a_remark(bigram, init, forward, said):
    (remark,) = planned(bigram(init, forward)).notes
    assert said in remark


def test_weights_that_start_at_zero_are_no_fault(bigram):
    assert planned(bigram("nn.init.zeros_(self.out.weight)", "x = x.cumsum(1)")).notes == ()


@pytest.mark.parametrize(
    "result", ["{'loss': None, 'logits': self.out(x)}", "x.sum(), self.out(x)", "self.out(x).squeeze()"]
)
def test_logits_are_found_in_what_forward_returns(bigram, result):
    assert planned(bigram(forward=f"return {result}")).notes == ()


def test_complex_buffers_stay_complex(bigram):
    file = bigram("self.register_buffer('turn', torch.tensor(1j))")
    assert planned(file).settings.family.build(27).model.turn == 1j


def test_a_keyword_that_build_ignores_gets_a_remark(write):
    file = write("def build(vocab_size, block_size, width=3): return nn.Embedding(vocab_size, vocab_size)")
    assert "build never uses width" in planned(file).notes[0]


def test_a_file_leaves_the_process_as_it_was_and_draws_from_the_runs_seed(write, capsys):
    file = write("""
        import os, pprint, random, numpy as np
        pprint.pprint(os.path.dirname(__file__))
        torch.set_default_dtype(torch.float64)
        torch.set_grad_enabled(False)
        def build(vocab_size, block_size):
            weights = np.random.randn(vocab_size, vocab_size) * random.random()
            return nn.Embedding.from_pretrained(torch.tensor(weights), freeze=False)
    """)
    before = random.getstate(), np.random.get_state()[1].tolist()
    family = planned(file).settings.family
    first, again, other = (family.build(27, seed=seed).model.weight for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert (torch.get_default_dtype(), torch.is_grad_enabled(), capsys.readouterr().out) == (torch.float32, True, "")
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_defaults_may_be_sums_or_come_from_a_config_class(write):
    file = write("""
        class Config:
            block_size: int = 12
            n_embd = 2 * 12
        def build(vocab_size, block_size=Config.block_size, hidden=4 * Config.n_embd, odd=1 // 0, word="a" * 9): ...
    """)
    s = find_preset(file).settings
    assert (s.block_size, s.family.keywords) == (12, {"hidden": 96})


def test_an_error_during_training_fails_only_the_run(tiny, bigram):
    with pytest.raises(CharlmError, match=r"line 13, .*AssertionError"):
        tiny(bigram(forward="assert len(idx) != 5"), batch_size=5)
    assert list_runs()[0].status == "failed"


def test_keywords_become_settings_by_parsing_alone(write):
    file = write("""
        from typing import Literal
        WIDTH = 40
        raise RuntimeError("it ran")
        def build(vocab_size, block_size=5, width=WIDTH, dropout=0, *, norm: Literal["RMS", "none"] = "RMS",
                  tied=False, word="a", sizes=(1, 2)): ...
    """)
    s = find_preset(file).settings
    assert s.relevant().items() >= {"block_size": 5, "width": 40, "dropout": 0.0, "norm": "RMS", "tied": False}.items()
    assert not {"sizes", "n_embd", "embedding_scale"} & s.relevant().keys()
    assert (choices("norm", s), choices("width", s)) == (["RMS", "none"], [10, 20, 30, 40, 60, 80, 160])
    keywords = s.changed({"dropout": "0.5", "tied": "true", "word": "B"}).family.keywords
    assert keywords == {"width": 40, "dropout": 0.5, "norm": "RMS", "tied": True, "word": "B"}
    for change, said in {
        ("width", "x"): "width must be a whole number, not 'x'",
        ("norm", "layer"): "norm must be RMS or none",
        ("widht", "3"): "did you mean width",
        ("n_embd", "3"): "n_embd has no effect on mine.py",
    }.items():
        with pytest.raises(CharlmError, match=said):
            s.changed(dict([change]))


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("x = 1", "must define build"),
        ("def build(vocab_size, block_size): ...\nfor i in range(9): loss.backward()", "line 5: this would train"),
        ("def build(vocab_size, block_size): ...\ndef main():\n while 1: x.backward()\nmain()", "line 7: this would"),
        ("def build(vocab_size, block_size): ...\nopen('absent.txt')", "FileNotFoundError.* Line 5 runs .*__main__"),
        ("def build(vocab_size, block_size): ...\ninput()", "cannot ask for input.* Line 5 runs"),
        ("def build(vocab_size, block_size): return nn.Embedding(65, 65)", "65.*build never uses vocab_size"),
        ("def build(vocab_size, block_size): return nn.Bilinear(2, 2, 2)", "also needs input2: give it a default"),
        ("def build(V): ...", "first two arguments"),
        ("def build(vocab_size, block_size, n): ...", "n of build needs a default"),
        ("def build(vocab_size, block_size, lr=0.1): ...", "uses the name lr itself"),
        ("def build(vocab_size, block_size): return 3", "must return an nn.Module"),
        ("def build(vocab_size, block_size): return nn.ReLU()", "no parameters"),
    ],
)
def test_a_file_without_a_proper_build_gets_a_sentence(write, source, said):
    with pytest.raises(CharlmError, match=said):
        planned(write(source))


@pytest.mark.parametrize(("where", "line"), [("init", 9), ("forward", 13)])
def test_an_endless_loop_is_ended_with_its_line_on_any_thread(bigram, monkeypatch, where, line):
    planned(bigram())  # the first model also pays for torch's imports
    monkeypatch.setattr(mistakes, "SECONDS", 0.3)
    monkeypatch.setattr(mistakes, "TOKENS_A_SECOND", 1e9)
    with ThreadPoolExecutor() as pool, pytest.raises(CharlmError, match=f"line {line}, `while self: pass`: .* forever"):
        pool.submit(planned, bigram(**{where: "while self: pass"})).result()
