import pytest
import torch

import charlm
from charlm.cli.sample import sample
from charlm.experiments import store as experiments
from charlm.runs import reproduce


def test_train_then_look(cli, tmp_path):
    trained = cli("train wavenet --set steps=8 --set batch_size=16 --seed 3 --device cpu --name w --json")
    assert (trained["run"], trained["status"], trained["steps"], trained["parameters"]) == ("w", "finished", 8, 76_579)
    evaluated = cli("eval w --json")
    assert evaluated["loss"] == pytest.approx(trained["val_loss"])
    assert evaluated["tokens"] == cli("data names --json")["splits"]["val"]
    samples = cli("sample w -n 4 --prompt em --seed 1 --top-k 5 --json")["samples"]
    assert [each["text"] for each in samples] == charlm.open_run("w").sample(4, "em", top_k=5, seed=1)
    assert cli(reproduce.command(charlm.open_run("w"))[7:] + " --json")["val_loss"] == trained["val_loss"]
    assert "snapshots" in cli(f"export w '{tmp_path}/w.zip'")
    cli(f"import '{tmp_path}/w.zip' --name copy")
    cli("delete w")
    assert {row["run"] for row in cli("runs --json")} == {"copy", "wavenet-names-1"}


def test_deleting_a_cell_leaves_its_sweep_whole(cli):
    cells = cli("sweep bigram --grid lr=0.1,0.3 --set steps=3 --device cpu --json")
    assert "keeps the results" in cli(f"delete {cells[0]['run']}")
    sweep = experiments.measured(experiments.listed("sweep")[0])
    assert [cell.loss for cell in sweep.cells] == [cell["val_loss"] for cell in cells]


def test_seen_items_are_marked(cli):
    samples = cli("sample names-wavenet -n 200 --seed 0 --temperature 0.6 --json")["samples"]
    train = set(charlm.open_run("names-wavenet").dataset().train_text.splitlines())
    assert all((each["seen_in"] == "train") == (each["text"] in train) for each in samples)
    assert {"train", None} <= {each["seen_in"] for each in samples}


def test_cut_and_empty_items_get_no_verdict(cli, capsys):
    samples = cli("sample names-bigram -n 200 --max-tokens 4 --seed 0 --step 0 --json")["samples"]
    cut, empty = [each for each in samples if each["cut"]], [each for each in samples if not each["text"]]
    assert {each["seen_in"] for each in cut} == {each["seen_in"] for each in empty} == {"unknown"}
    sample("names-bigram", n=200, max_tokens=4, seed=0, step=0)
    out, err = capsys.readouterr()
    assert out.splitlines() == [each["text"] + "…" * each["cut"] for each in samples]
    assert f" of {200 - len(cut) - len(empty)} are new" in err and f"{len(cut)} reached the limit of 4 tokens" in err


def test_a_prompt_is_fitted_to_the_vocabulary(cli):
    line = "sample names-wavenet --seed 0 --json --prompt"
    assert cli(f"{line} Zoë") == cli(f"{line} zoe")


@pytest.mark.parametrize("tokenizer", ["char", "bpe"])
def test_a_streamed_text_is_the_sampled_one(cli, tiny, tmp_path, tokenizer):
    (tmp_path / "t.txt").write_text(" ".join(f"мама {n} мыла раму" for n in range(99)), encoding="utf-8")
    tiny("bigram", tmp_path / "t.txt", tokenizer=tokenizer)
    line = "sample latest --prompt 'мама 1 мы' --max-tokens 40 --seed 2"
    assert cli(line).startswith("мама 1 мы")
    assert cli(line) == cli(f"{line} --json")["samples"][0]["text"] + "\n"


def test_shapes(cli):
    found = cli("shapes lecture-wavenet-small --data names --batch 5 --json")
    assert found["parameters"] == sum(layer["parameters"] for layer in found["layers"]) == 22_397
    assert [layer["shape"] for layer in found["layers"][:2]] == [[5, 8, 10], [5, 4, 20]]


def test_shapes_allocates_no_activations(cli):
    with torch.profiler.profile(profile_memory=True) as profile:
        found = cli("shapes gpt-quick --set block_size=1024 --set n_head=12 --batch 3 --json")
    assert [3, 12, 1024, 1024] in [layer["shape"] for layer in found["layers"]]
    assert max(event.cpu_memory_usage for event in profile.events()) < 1e6


def test_a_diverged_run_exits_with_1(cli):
    line = "train lecture-gpt --data names --set optimizer=sgd --set lr=1e6 --set steps=50 --json"
    assert cli(line, code=1)["status"] == "diverged"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train gpt --set n_head=5", "n_head 5"),
        ("train", "Missing argument 'PRESET'"),
        ("train gpt --seed x", "--seed"),
        ("trian gpt", "No such command 'trian'"),
        ("data ''", "An empty path"),
        ("train gpt --set steps", "KEY=VALUE"),
        ("train gpt --data nowhere.txt", "nowhere.txt"),
        ("train gpt --steps 5", "`--set steps="),
        ("sample my_model.py", "is a model's file"),
        ("eval nothing", "no run 'nothing'"),
        ("eval names-wavenet --split dev", "no split 'dev'"),
        ("eval shakespeare-transformer", "needs the corpus"),
        ("sample names-wavenet --prompt 'É2'", "has no '2',"),
        ("sample names-wavenet --step 123456", "no snapshot at step 123456"),
        ("sample names-wavenet -n 0", "number of samples"),
        ("resume names-wavenet", "nothing to resume"),
        ("import nowhere.zip", "nowhere.zip"),
    ],
)
def test_bad_input_is_one_sentence(cli, line, cause):
    said = cli(line, code=2)
    assert cause in said and said.count("\n") == 1
