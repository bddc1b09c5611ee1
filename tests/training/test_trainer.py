import sys

import pytest
import torch
import torch.nn.functional as F

from charlm.data.batches import Rows
from charlm.data.dataset import prepare
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.fast.tape import Tape
from charlm.presets import PRESETS, resolve
from charlm.training import devices
from charlm.training.evaluation import evaluate
from charlm.training.trainer import Trainer

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
fast_bf16 = pytest.mark.skipif(
    not devices.uses_bf16(PRESETS["wavenet"].settings, 27, "cpu"), reason="needs a CPU with fast bf16"
)


def trainer(preset, device="cpu", graph=True, data="names", **changes):
    s = resolve(PRESETS[preset], {"batch_size": 16, **changes})
    dataset = prepare(load_corpus(data))
    return Trainer(
        s.family.build(dataset.tokenizer.vocab_size, dataset.tokenizer.boundary), s, dataset, 0, device, graph
    )


@pytest.mark.parametrize("preset", ["wavenet", "gpt-quick"])
def test_evaluation_is_the_mean_over_every_target_and_changes_nothing(preset):
    s, dataset, t = PRESETS[preset].settings, prepare(load_corpus("names")), trainer(preset)
    for _ in range(3):
        t.advance(0.05)
    before, random = t.weights(), torch.get_rng_state()
    val = Rows(dataset, "val", s)
    loss, count = evaluate(t.model, val)
    assert t.model.training and torch.equal(random, torch.get_rng_state())
    torch.testing.assert_close(t.weights(), before, atol=0, rtol=0)

    ids, targets = val.batch(val.subset())
    whole = F.cross_entropy(t.model.eval()(ids).transpose(1, 2), targets, ignore_index=-1)
    assert (loss, count) == (pytest.approx(whole.item(), abs=1e-5), dataset.splits["val"].targets)
    assert 1500 < evaluate(t.model, val, 2000)[1] <= 2000


@pytest.mark.parametrize("preset", ["wavenet", "gpt", "gru"])
def test_kfac_measures_both_sides_of_every_layer(preset):
    t = trainer(preset, init="normal")
    t.advance(0.01)
    assert all(side.covariance.any() and not side.seen for side in t.optimizers[0].inputs + t.optimizers[0].outputs)


def test_update_ratios_are_measured_on_the_real_step():
    t = trainer("lecture-mlp")
    before = t.weights()["linear1.weight"]
    _, ratios = t.advance_watched(0.1)
    after = t.weights()["linear1.weight"]
    assert ratios["linear1"] == pytest.approx(((after - before).std() / after.std()).item(), rel=1e-4)


@pytest.mark.parametrize("preset", ["wavenet", "gpt", "gpt-quick", "gated-wavenet", "gru"])
def test_bf16_follows_fp32(monkeypatch, preset):
    losses = []
    for bf16 in (False, True):
        monkeypatch.setattr("charlm.training.trainer.uses_bf16", lambda *_, bf16=bf16: bf16)
        t = trainer(preset)
        losses.append(torch.stack([t.advance(0.01) for _ in range(5)]))
    assert not torch.equal(*losses)
    torch.testing.assert_close(*losses, atol=0.05, rtol=0)


@fast_bf16
def test_bf16_is_off_where_it_would_be_emulated(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    assert not devices.uses_bf16(PRESETS["wavenet"].settings, 27, "cpu")


def test_auto_takes_cuda_but_never_mps(monkeypatch):
    monkeypatch.setattr(devices, "available", lambda: ["cpu", "mps"])
    assert (devices.resolve("auto"), devices.resolve("mps")) == ("cpu", "mps")
    with pytest.raises(CharlmError, match="cuda is not available"):
        devices.resolve("cuda")
    monkeypatch.setattr(devices, "available", lambda: ["cpu", "cuda"])
    assert devices.resolve("auto") == "cuda"


@pytest.mark.parametrize("optimizer", ["sgd", "adamw", "muon", "kfac"])
@pytest.mark.parametrize("preset", ["wavenet", "gpt-quick", "gated-wavenet", "gru", "bigram"])
def test_a_step_never_reads_a_number_back(preset, optimizer):
    """A CUDA graph cannot hold a step that waits for a value, or whose shapes depend on one."""
    t = trainer(preset, optimizer=optimizer)
    called = set()

    class Spy(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            called.add(function.__name__)
            return function(*args, **kwargs or {})

    batch, rate = t.batches(0), torch.tensor(0.01)
    with Spy():
        t.update(*batch, rate)
    assert "backward" in called
    assert not called & {"item", "tolist", "numpy", "cpu", "nonzero", "tensor", "__bool__", "__int__", "__float__"}


def replayed_and_eager(*arguments, **changes):
    """The losses of 12 steps with a falling rate, and the state after them."""
    for graph in (True, False):
        t = trainer(*arguments, graph=graph, **changes)
        losses = torch.stack([t.advance(0.01 / (step + 1)) for step in range(12)])
        assert bool(t._replay) == graph
        yield losses, t.state()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=gpu)])
@pytest.mark.parametrize("optimizer", ["sgd", "adamw", "muon", "kfac"])
@pytest.mark.parametrize("preset", ["wavenet", "gpt-quick", "gated-wavenet", "gru", "bigram"])
def test_a_replay_takes_the_same_steps_as_eager(preset, optimizer, device):
    (fast, _), (plain, _) = replayed_and_eager(preset, device, optimizer=optimizer, precision="fp32", block_size=32)
    torch.testing.assert_close(fast, plain, atol=1e-5 if device == "cpu" else 2e-3, rtol=0)


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("data", ["names", "python-docs"])
@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("lecture-wavenet-bug", {"dropout": 0.2, "momentum": 0.5, "weight_decay": 0.1}),
        ("lecture-mlp", {"norm": "layer", "activation": "relu", "n_layer": 2}),
        ("lecture-gpt", {"dropout": 0.2}),
        ("gru", {"cell": "lstm", "dropout": 0.2, "block_size": 6, "n_layer": 2, "n_hidden": 8}),
        ("lecture-one-head", {"block_size": 1, "batch_size": 1}),
        ("gpt-quick", {"dropout": 0.2, "block_size": 40, "batch_size": 4}),
        ("gated-wavenet", {"dropout": 0.2, "block_size": 3, "kernel_size": 3}),
    ],
)
def test_a_replay_leaves_the_same_weights_statistics_and_generator(monkeypatch, preset, changes, data, bf16):
    monkeypatch.setattr("charlm.training.trainer.uses_bf16", lambda *_: bf16)
    fast, plain = replayed_and_eager(preset, data=data, **{"optimizer": "sgd"} | changes)
    torch.testing.assert_close(fast, plain, atol=1e-3 if bf16 else 1e-5, rtol=0)


@pytest.mark.parametrize("fault", ["does nothing", "skips a kernel", "cannot record"])
def test_a_tape_that_fails_its_proof_gives_way_to_eager_steps(monkeypatch, fault):
    eager = trainer("lecture-mlp", graph=False, dropout=0.2)
    expected = [eager.advance(0.1) for _ in range(4)]
    replay = Tape.replay

    def without_the_update(tape):
        tape.calls = [call for call in tape.calls if "sgd" not in str(call.func)]
        replay(tape)

    if fault == "cannot record":
        monkeypatch.setitem(sys.modules, "charlm.fast.tape", None)
    else:
        monkeypatch.setattr(Tape, "replay", without_the_update if fault == "skips a kernel" else lambda _: None)
    t = trainer("lecture-mlp", dropout=0.2)
    assert [t.advance(0.1) for _ in range(4)] == expected
    assert "cannot be replayed" in t.note and eager.note is None


def test_auto_leaves_a_card_on_which_no_kernel_runs(monkeypatch):
    def fails(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nmore")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fails)
    monkeypatch.setattr(devices, "cuda_problem", devices.cuda_problem.__wrapped__)
    assert devices.resolve("auto") == "cpu"
    with pytest.raises(CharlmError, match=r"no kernel image is available for execution on the device\): use cpu"):
        devices.resolve("cuda")


@pytest.mark.parametrize(
    ("own", "file"),
    [
        ("0::/", "memory.max"),
        ("0::/user/app", "user/memory.max"),
        ("5:cpu,cpuacct:/x\n4:memory:/docker/abc", "memory/memory.limit_in_bytes"),
    ],
)
def test_the_memory_check_counts_a_containers_limit_and_evaluation(monkeypatch, tmp_path, own, file):
    (tmp_path / "own").write_text(own)
    (tmp_path / "user/app").mkdir(parents=True)
    (tmp_path / "memory").mkdir()
    (tmp_path / "user/app/memory.max").write_text("max\n")
    (tmp_path / file).write_text("1000000000\n")
    monkeypatch.setattr(devices, "CGROUPS", tmp_path)
    monkeypatch.setattr(devices, "OWN_CGROUPS", tmp_path / "own")
    assert devices.memory_here() == 1e9
    devices.check_memory(PRESETS["wavenet"].settings, 27, "cpu")
    wide = resolve(PRESETS["lecture-mlp"], {"n_hidden": 16_384, "batch_size": 2})  # small but for its evaluation
    with pytest.raises(CharlmError, match="too much for the 1 GB"):
        devices.check_memory(wide, 27, "cpu")
