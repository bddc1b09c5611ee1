import io
import shlex
import zipfile

import pytest
import torch

import charlm
from charlm.data.extending import prepare_with
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.own import files
from charlm.runs import archive, reproduce, store

QUICK = {"device": "cpu", "steps": 4}
# Names of another kind than the built-in ones.
TOWNS = [
    start + end
    for start in "Ash Brad Chel Dun Ever Fal Glen Hart Kirk Lang Mil Nor Öster Red Stan".split()  # noqa: SIM905
    for end in "ton ford bury wick ham field worth by mouth ley".split()  # noqa: SIM905
]


@pytest.fixture
def towns(tmp_path):
    (file := tmp_path / "towns.txt").write_text("\n".join(TOWNS), encoding="utf-8")
    return file


@pytest.fixture
def few(tmp_path):
    (file := tmp_path / "few.txt").write_text("\n".join(load_corpus("names").items[:300]))
    return file


def test_on_150_other_names_it_beats_training_from_scratch(tmp_path):
    from zoneinfo import available_timezones

    cities = sorted({zone.split("/")[1] for zone in available_timezones() if zone.startswith(("Europe/", "Asia/"))})
    if len(cities) < 150:
        pytest.skip("needs the time zones' names")
    (file := tmp_path / "cities.txt").write_text("\n".join(cities[:150]).replace("_", " "))
    parent = charlm.open_run("names-wavenet")
    tuned, scratch = charlm.finetune(parent, file, device="cpu"), charlm.train("wavenet", file, device="cpu")
    assert tuned.val_loss < scratch.val_loss
    assert tuned.settings.lr < parent.settings.lr / 2
    assert tuned.record.earlier_loss > tuned.record.parent.earlier_loss == parent.val_loss  # it forgets
    assert tuned.history().earlier_loss.keys() == tuned.history().val_loss.keys()


@pytest.mark.parametrize("preset", ["bigram", "mlp", "gated-wavenet", "gru", "gpt-quick", "gpt.py"])
def test_new_characters_leave_the_known_logits_as_they_were(tiny, few, towns, preset):
    parent = tiny(str(files.template("gpt")) if preset.endswith(".py") else preset, few, block_size=16, lr=0.01)
    child, known = charlm.finetune(parent, towns, **QUICK), parent.data.vocab_size
    assert child.tokenizer.tokens[:known] == parent.tokenizer.tokens and child.tokenizer.knows("Ö")
    assert child.record.parameters == sum(p.numel() for p in child.model().parameters()) > parent.record.parameters
    before, after = parent.trace("ola")["logits"], child.trace("ola", 0)["logits"]
    torch.testing.assert_close(after[..., :known], before)
    torch.testing.assert_close(after[..., -1], before.mean(-1))
    torch.testing.assert_close(child.trace("Öla", 0)["logits"], after)


@pytest.mark.parametrize("tokenizer", ["char", "bpe"])
def test_from_running_text_to_a_list_and_back(tiny, tmp_path, towns, tokenizer):
    (prose := tmp_path / "prose.txt").write_text("\t" + " ".join(load_corpus("names").items[:500]))
    parent = tiny("gpt", prose, kind="text", tokenizer=tokenizer, n_layer=1, n_embd=16)
    same = prepare_with(parent.corpus(), parent.tokenizer)
    assert (same.splits["train"].ids == parent.dataset().splits["train"].ids).all()

    child = charlm.finetune(parent, towns, **QUICK)
    assert child.tokenizer.boundary == 0 and child.decode(child.encode("Österby")) == "Österby"
    assert child.evaluate()[0] == pytest.approx(child.val_loss, abs=1e-5)
    back = charlm.finetune(child, prose, kind="text", **QUICK)
    assert back.evaluate(step=0)[0] == pytest.approx(child.record.earlier_loss, abs=1e-5)
    assert [data.name for data in back.record.earlier] == ["towns.txt"]
    moved = [back.tokenizer.tokens.index(token) for token in parent.tokenizer.tokens]
    torch.testing.assert_close(child.trace("emma", 0)["embedding"][0, 1:], parent.trace("emma")["embedding"][0])
    assert moved != list(range(len(moved)))


def test_the_command_takes_the_data_and_settings_and_code_repeats_it(cli, towns, monkeypatch):
    monkeypatch.chdir(towns.parent)
    said = cli("finetune names-bigram --data towns.txt --set steps=20 --set lr=0.05 --name t --device cpu --json")
    assert (said["run"], said["steps"], said["data"], said["earlier_data"]) == ("t", 20, "towns.txt", "names")
    run = charlm.open_run("t")
    again = cli(shlex.join(shlex.split(reproduce.command(run))[1:]) + " --json")
    assert run.settings.lr == 0.05 and again["val_loss"] == said["val_loss"]
    assert "tokenizer belongs to the model" in cli("finetune t --set tokenizer=bpe", code=2)


def test_a_private_parent_stays_private_and_its_items_are_not_new(tiny, towns):
    parent = tiny("bigram", towns)
    child = charlm.finetune(parent, "names", **QUICK)
    assert child.seen_in(["Ashton", "Ashtonby"]) == [*parent.seen_in(["Ashton"]), None] != [None, None]
    archive.export_run(child, file := io.BytesIO())
    assert b"samples" not in zipfile.ZipFile(file).read("metrics.jsonl")

    store.delete(parent)
    assert archive.import_run(file, "copy").evaluate()[0] == pytest.approx(child.val_loss, abs=1e-5)
    more = charlm.finetune(child, **QUICK)
    assert (more.status, more.record.earlier_loss, more.settings.lr) == ("finished", None, child.settings.lr)


def test_it_says_when_it_has_trained_on_the_validation_items(few):
    notes = charlm.finetune("names-bigram", few, **QUICK).record.notes
    assert any("validation items, in names" in note for note in notes)
    with pytest.raises(CharlmError, match="name the data too"):
        charlm.finetune("names-bigram", kind="text")


@pytest.mark.parametrize("tokenizer", ["char", "bpe"])
def test_items_of_several_lines_keep_the_parents_boundary(tiny, few, tmp_path, tokenizer):
    verses = [f"{town}\n{town.lower()}" for town in TOWNS]
    (file := tmp_path / "verses.txt").write_text("\n\n".join(verses), encoding="utf-8")
    parent = tiny("bigram", few, tokenizer=tokenizer)
    child = charlm.finetune(parent, file, kind="paragraphs", **QUICK)
    assert set(child.decode(child.dataset().splits["val"].ids).strip().split("\n\n")) < set(verses)
    known = parent.data.vocab_size
    torch.testing.assert_close(child.trace("", 0)["logits"][..., :known], parent.trace("")["logits"])
    assert child.record.earlier_loss > 0 and charlm.finetune(child, file, kind="text", **QUICK).record.earlier_loss > 0


def test_the_command_reads_a_list_as_a_list_after_a_parent_of_paragraphs(towns):
    parent = charlm.train("bigram", [f"{town}\nis a town" for town in TOWNS], **QUICK)
    assert "--kind=paragraphs" in reproduce.command(parent)
    assert "--kind=items" in reproduce.command(charlm.finetune(parent, towns, **QUICK))
