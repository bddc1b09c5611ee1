import json
import shutil
from pathlib import Path

import pytest

import charlm
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.runs import store
from charlm.runs.record import FORMAT
from charlm.runs.snapshots import snapshot_file

STORED = Path(__file__).parent / "formats"


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", "", ".hidden", "end.", "NUL", "com1.txt", "x" * 61, "latest"])
def test_a_name_that_cannot_be_a_folder_is_refused(tiny, workspace, name):
    with pytest.raises(CharlmError, match="cannot be a run's name"):
        tiny("bigram", name=name)
    assert not list(workspace.rglob("run.json"))


def test_a_taken_name_harms_nothing_and_an_id_survives_renaming(tiny):
    run = tiny("bigram", name="Émile 3")
    with pytest.raises(CharlmError, match="is taken"):
        tiny("mlp", name="émile 3")
    renamed = store.rename(run, "other")
    assert charlm.open_run(run.id) == charlm.open_run("latest") == renamed
    assert renamed.settings.model == "bigram"
    with pytest.raises(CharlmError, match="no longer exists"):
        run.model()


def test_a_corpus_is_kept_until_its_last_run_goes(tiny, tmp_path, workspace):
    file = tmp_path / "mine.txt"
    file.write_text("\n".join(load_corpus("names").items[:200]))
    first, second = tiny("bigram", file), tiny("mlp", file)
    file.unlink()
    store.delete(first)
    assert second.evaluate()[0] == pytest.approx(second.val_loss)
    store.delete(second)
    assert not list(workspace.glob("corpora/*")) and not list(workspace.glob("runs/*"))


def test_damage_is_named_and_spares_the_rest(tiny):
    whole, cut, garbled = (tiny("bigram", name=name) for name in ("whole", "cut", "garbled"))
    file = snapshot_file(cut.folder, cut.result_step)
    file.write_bytes(file.read_bytes()[:100])
    (garbled.folder / "run.json").write_text("{")
    runs, damaged = store.scan()
    assert (runs, [each.name for each in damaged]) == ([cut, whole], ["garbled"])
    with pytest.raises(CharlmError, match="of the run 'cut' is damaged"):
        cut.sample()
    assert len(cut.sample(2, step=0)) == 2
    store.delete(*damaged)
    assert not store.scan()[1]


def test_a_run_from_a_newer_version_is_refused_by_name_and_keeps_its_corpus(tiny, workspace):
    run, other = tiny("bigram", name="future"), tiny("bigram")
    file = run.folder / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": FORMAT + 1}))
    with pytest.raises(CharlmError, match="'future' comes from a newer charlm"):
        charlm.open_run("future")
    store.delete(other)
    assert len(list(workspace.glob("corpora/*"))) == 1


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_stored_runs_of_every_format_open_whole(workspace, version):
    shutil.copytree(STORED / str(version), workspace)
    expected = json.loads((workspace / "expected.json").read_text())
    assert sorted(expected) == sorted(run.name for run in charlm.list_runs())
    for name, then in expected.items():
        run = charlm.open_run(name)
        assert run.evaluate()[0] == pytest.approx(then["val_loss"], abs=1e-4)
        assert run.trace(then.get("text", "an"))["logits"][0, -1].tolist() == pytest.approx(then["logits"], abs=1e-4)
        assert len(run.metrics()) == run.record.step + 1 and all(run.model(step) for step in run.snapshots)
        if run.status == "paused":
            assert charlm.resume(run).val_loss == pytest.approx(then["resumed_val_loss"], abs=0.01)
            assert json.loads((run.folder / "run.json").read_text())["format"] == FORMAT


def test_the_examples_are_small_whole_and_keep_the_lectures_architecture():
    sounds = [run for run in store.examples() if run.settings.family.hears]
    texts = [run for run in store.examples() if run not in sounds]
    assert sum(map(store.disk_bytes, texts)) <= 20e6 and sum(map(store.disk_bytes, sounds)) <= 6e6
    assert all(run.id == run.name and run.speak(seconds=0.01) for run in sounds)
    for run in texts:
        assert (run.id, len(run.snapshots), run.settings.family.departures(run.data.listed)) == (run.name, 10, [])
        assert sorted(file.name for file in run.folder.iterdir()) == ["metrics.jsonl", "run.json", "snapshots"]
        assert run.sample(max_tokens=3)
        with pytest.raises(CharlmError, match="ships with charlm"):
            store.delete(run)
