import math
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

import charlm
from charlm.analysis import health
from charlm.analysis.probes import fixed_batch
from charlm.analysis.shapes import heads_joined, untrained_shapes
from charlm.data.batches import Rows
from charlm.experiments import comparison
from charlm.runs import planning, reproduce
from charlm.runs.finetuning import plan_finetune
from charlm.runs.loop import execute
from charlm.training.trainer import Trainer


@pytest.fixture
def words(tmp_path):
    names = (Path(__file__).parents[2] / "data" / "names.txt").read_text().split()[::100]
    (tmp_path / "words.txt").write_text("\n".join(names))
    return str(tmp_path / "words.txt")


@pytest.mark.parametrize("how", ["heads", "torch", "gru", "mlp"])
def test_the_lectures_ways_train_and_can_be_looked_into(tiny, strangers, words, how):
    run = tiny(strangers, words, how=how, block_size=8, n_embd=8, n_head=2)
    assert (run.status, run.settings.optimizer, run.record.notes) == ("finished", "adamw", ())
    assert run.evaluate()[0] == pytest.approx(run.val_loss)
    assert len(run.sample(3, "a")) == 3
    assert ("blocks.1.attn.wei" in run.trace("emma")) == (how in ("heads", "torch"))

    model, layers = run.model(), untrained_shapes(run.settings, run.data.vocab_size, 5, 0)
    assert sum(layer.parameters for layer in layers) == run.record.parameters
    assert all(len(layer.axes) == len(layer.shape) for layer in layers)
    expected = {"gru": ("model.gru", (8, 5, 20)), "mlp": ("model.1", (5, 64))}
    assert expected.get(how, ("model.position_table", (8, 8))) in [(layer.name, layer.shape) for layer in layers]

    rows = {layer.name: layer.parameters for layer in heads_joined(layers)}
    assert sum(rows.values()) == run.record.parameters
    assert rows.get("model.blocks.1.sa.heads.*.key") == (8 * 8 if how == "heads" else None)

    ids, targets = fixed_batch(Rows(run.dataset(), "train", run.settings), 100)
    measured = health.activations(model, ids, targets)
    assert {layer.examples for layer in measured} == {int((targets >= 0).sum())}
    assert all(at_weights.std > 0 for _, at_weights in health.gradients(model, ids, targets))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("init", "forward"),
    [
        ("self.gain = nn.Parameter(torch.tensor(1.0))", "x = x * self.gain"),
        ("self.mid = nn.utils.parametrizations.weight_norm(nn.Linear(C, C))", "x = self.mid(x)"),
        ("self.mid = nn.utils.parametrizations.spectral_norm(nn.Linear(C, C))", "x = self.mid(x)"),
    ],
)
def test_a_scalar_and_a_computed_weight_train(tiny, bigram, words, init, forward):
    run = tiny(bigram(init, forward), words, optimizer="muon")
    first, last = (dict(run.model(step).named_parameters()) for step in (0, run.settings.steps))
    assert not any(torch.equal(first[name], last[name]) for name in first)
    assert len(run.sample(2)) == 2 and "model.out" in run.trace("emma")


def test_a_weight_that_was_transposed_trains_as_its_plain_copy(tiny, bigram, words):
    def trained(layout):
        file = bigram(f"self.out.weight = nn.Parameter(torch.randn(C, V).T{layout})")
        return tiny(file, words, optimizer="sgd").model().model.out.weight

    torch.testing.assert_close(trained(""), trained(".contiguous()"))


def test_items_do_not_see_each_other(tiny, strangers, words):
    run = tiny(strangers, words, block_size=32, n_embd=8, n_head=2, lr=0.03)
    model, total = run.model(), 0
    for item in run.dataset().splits["val"].part.text.split():
        ids = torch.tensor([0, *run.encode(item), 0])
        total += F.cross_entropy(model(ids[None, :-1])[0], ids[1:], reduction="sum").item()
    assert run.val_loss == pytest.approx(total / run.data.splits["val"], abs=1e-5)


def test_items_longer_than_the_context_keep_all_their_targets(tiny, bigram, words):
    run = tiny(bigram(), words, block_size=3)
    assert run.evaluate()[1] == run.data.splits["val"]


@pytest.mark.parametrize(
    ("init", "added"),
    [
        ("", "torch.zeros(16)"),
        ("self.shift = torch.zeros(16)", "self.shift"),
        ("globals()['shift'] = torch.zeros(16)", "shift"),
        ("self.device = 'cpu'", "torch.zeros(16, device=self.device)"),
    ],
)
def test_tensors_that_are_no_buffers_follow_the_model_to_its_device(tiny, bigram, words, init, added):
    model = tiny(bigram(init, f"x = x + {added}"), words, device="cpu").model().to("meta")
    assert model(torch.zeros(2, 3, dtype=torch.long, device="meta")).is_meta


def test_a_strangers_module_is_never_put_on_a_tape(tiny, bigram, words):
    run = tiny(bigram(), words)
    assert not Trainer(run.model(), run.settings, run.dataset(), 0, "cpu").graph
    assert not run.settings.family.decoder(run.model(), [0], 1, False).taping


def test_globals_prints_and_a_seed_at_the_top_work_as_in_the_lecture(cli, write, words):
    file = write("""
        n_embd = 8
        device = "cuda"
        torch.manual_seed(1337)

        class Bigram(nn.Module):
            def __init__(self):
                super().__init__()
                self.table, self.head = nn.Embedding(vocab_size, n_embd), nn.Linear(n_embd, vocab_size)

            def forward(self, idx, targets):
                print("forward")
                logits = self.head(self.table(idx) + torch.zeros(n_embd, device=device)).view(-1, vocab_size)
                return logits, F.cross_entropy(logits, targets.view(-1))

        def build(vocab_size, block_size, n_embd=n_embd):
            globals().update(locals())
            return Bigram()
    """)
    line = f"train {file} --data {words} --device cpu --set steps=3 --json"
    first, wide, other = (charlm.open_run(cli(line + more)["run"]) for more in ("", " --set n_embd=16", " --seed 1"))
    assert not torch.equal(first.model(0).model.table.weight, other.model(0).model.table.weight)
    narrow, broad = first.model(), wide.model()
    assert (narrow.model.table.embedding_dim, broad.model.table.embedding_dim) == (8, 16)
    assert narrow(torch.zeros(1, 2).long()).shape == broad(torch.zeros(1, 2).long()).shape


@pytest.mark.parametrize("optimizer", ["adamw", "sgd", "muon", "kfac"])
def test_tied_frozen_and_idle_weights_and_infinite_masks_pause_and_resume(tiny, bigram, words, optimizer):
    file = bigram(
        "self.out.weight = self.table.weight; self.idle, self.hidden = nn.Linear(2, 2), nn.Linear(C, C); "
        "self.frozen = nn.Linear(C, C).requires_grad_(False); self.register_buffer('mask', torch.zeros(2, 2).log())",
        "x = 0.1 * F.dropout(self.hidden(self.frozen(x)), 0.2, self.training)",
    )
    whole = tiny(file, words, optimizer=optimizer)
    corpus = planning.corpus_for(file, words, None, None, None)
    changes = {"optimizer": optimizer, "steps": 6, "batch_size": 8}
    run = planning.create(planning.plan(file, corpus, changes, "cpu", run_code=True))
    execute(run, steps=3)
    assert charlm.resume(run).val_loss == whole.val_loss
    assert torch.equal(run.model().model.frozen.weight, run.model(0).model.frozen.weight)


def test_a_run_keeps_the_code_that_it_was_trained_with(cli, tiny, bigram, words):
    old = tiny(bigram(), words)
    new = tiny(file := bigram(forward="x = x * 2"), words, width=8)
    Path(file).unlink()
    assert charlm.open_run(old.name).evaluate()[0] == pytest.approx(old.val_loss)
    assert "+        x = x * 2" in comparison.code_difference(old, new).splitlines()
    assert comparison.differences([old, new, tiny("bigram", words)])["width"] == [16, 8, None]
    again = cli(reproduce.command(old).removeprefix("charlm ").replace("./words.txt", words) + " --json")
    assert again["val_loss"] == old.val_loss
    assert plan_finetune(new).settings.width == 8
    with pytest.raises(charlm.CharlmError, match="width belongs to the model"):
        plan_finetune(new, None, {"width": 4})


def test_keywords_are_axes_of_a_sweep(cli, bigram, words):
    cells = cli(f"sweep {bigram()} --grid width=4,8 --data {words} --set steps=2 --device cpu --json")
    V = charlm.open_run(cells[0]["run"]).data.vocab_size
    assert [cell["parameters"] for cell in cells] == [2 * V * 4 + V, 2 * V * 8 + V]


@pytest.mark.parametrize("like", ["gpt", "wavenet"])
def test_a_new_file_is_short_and_passes_the_checks(cli, tiny, tmp_path, words, like):
    file = tmp_path / "new.py"
    cli(f"new {file} --like {like}")
    assert 50 <= len(file.read_text().splitlines()) <= 65
    run = tiny(file, words, n_embd=8)
    assert run.record.notes == () and run.val_loss < math.log(run.data.vocab_size) + 0.3
    assert len(run.sample(2)) == 2
    assert "is there already" in cli(f"new {file}", 2)


def test_the_manuals_commands_run(cli, tmp_path, monkeypatch, words):
    manual = (Path(__file__).parents[2] / "docs" / "own-model.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for line in manual.split("```sh\n")[1].split("```")[0].splitlines():
        assert cli(line.removeprefix("charlm ") + f" --data {words}" * ("steps" in line))
