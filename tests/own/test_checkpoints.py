import runpy

import pytest
import torch
import torch.nn.functional as F

import charlm
from charlm.own import files

TEXT = "".join(f"{n} and {n * n}, said the wizard.\n" for n in range(200))
CHARS = sorted(set(TEXT))
SIZES = {"n_layer": 2, "n_head": 2, "n_embd": 8, "block_size": 8, "bias": True, "dropout": 0.0}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "input.txt").write_text(TEXT)


def test_a_nanogpt_checkpoint_becomes_a_run(cli):
    model = runpy.run_path(str(files.template("nanogpt")))["build"](len(CHARS), **SIZES)
    weights = {f"_orig_mod.{name}": each for name, each in model.state_dict().items()}  # as after torch.compile
    weights["_orig_mod.transformer.h.0.attn.bias"] = torch.ones(1, 1, 8, 8).tril()
    arguments = SIZES | {"vocab_size": len(CHARS)}
    torch.save({"model": weights, "model_args": arguments, "best_val_loss": torch.tensor(3.1)}, "ckpt.pt")

    run = charlm.open_run(cli("import ckpt.pt --data input.txt --json")["run"])
    ids = torch.tensor([[CHARS.index(c) for c in "the wiz"]])
    torch.testing.assert_close(run.trace("the wiz")["logits"], model(ids))
    assert run.trace("the wiz")["blocks.1.attn.wei"].shape == (1, 2, 7, 7)
    assert (run.status, run.val_loss) == ("finished", pytest.approx(run.evaluate()[0]))
    cli(f"export {run.name} out.zip")
    assert cli("import out.zip --json")["val_loss"] == run.val_loss
    assert "must be the text that it was trained on" in cli("import ckpt.pt --data names", 2)
    assert "--data" in cli("import ckpt.pt", 2)


def test_any_state_dict_comes_with_its_model(cli, bigram):
    file = bigram()
    model = runpy.run_path(file)["build"](27, width=4)
    torch.save(model.state_dict(), "weights.pt")
    line = "import weights.pt --data names"
    assert "--model" in cli(line, 2)
    assert "its table.weight is (27, 4), and the model's is (27, 16)" in cli(f"{line} --model {file}", 2)
    assert not charlm.list_runs()
    run = charlm.open_run(cli(f"{line} --model {file} --set width=4 --name mine --json")["run"])
    ids = torch.from_numpy(run.dataset().splits["val"].ids).long()
    assert run.val_loss == pytest.approx(F.cross_entropy(model(ids[:-1]), ids[1:]).item())


def test_a_checkpoint_is_never_unpickled_as_objects(cli, tmp_path):
    torch.save(torch.nn.Linear(2, 2), "whole.pt")
    assert "could run code" in cli("import whole.pt --data input.txt", 2)
    (tmp_path / "cut.pt").write_bytes((tmp_path / "whole.pt").read_bytes()[:300])
    assert "cut short" in cli("import cut.pt --data input.txt", 2)
