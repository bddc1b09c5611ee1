import json
import zipfile

import pytest

import charlm
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.runs import archive, reproduce, store
from charlm.runs.archive import export_run, import_run


@pytest.fixture
def run(tiny, tmp_path):
    (tmp_path / "pets.txt").write_text("\n".join(["secretpet", *load_corpus("names").items[:200]]))
    return tiny("mlp", tmp_path / "pets.txt", name="pets", n_hidden=8, steps=2)


def members(file):
    with zipfile.ZipFile(file) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def test_an_export_holds_no_path_and_no_corpus_unless_asked(run, tmp_path):
    export_run(run, tmp_path / "plain.zip")
    export_run(run, tmp_path / "whole.zip", corpus=True)
    plain = b"".join(members(tmp_path / "plain.zip").values())
    assert b"secretpet" not in plain and tmp_path.name.encode() not in plain
    with pytest.raises(CharlmError, match="exists"):
        export_run(run, tmp_path / "whole.zip")

    samples, loss = run.sample(5, seed=1), run.val_loss
    store.delete(run)
    bare = import_run(tmp_path / "plain.zip")
    assert (bare.name, bare.id, bare.sample(5, seed=1), bare.seen_in(["x"])) == ("pets", run.id, samples, ["unknown"])
    whole = import_run(tmp_path / "whole.zip")
    assert (whole.name, whole.evaluate()[0]) == ("pets-1", pytest.approx(loss)) and whole.id != bare.id
    with pytest.raises(CharlmError, match="is taken"):
        import_run(tmp_path / "plain.zip", "pets")


def resized(files):
    record = json.loads(files["run.json"])
    record["settings"] |= {"n_hidden": 65536, "n_embd": 16384}
    return {"run.json": json.dumps(record)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _: {"../outside.txt": "x"}, "it holds '../outside.txt'"),
        (lambda _: {"snapshots/../../run.json": "x"}, "it holds"),
        (lambda _: {"model.pkl": "x"}, "it holds 'model.pkl'"),
        (lambda _: {"run.json": "[]"}, "not a valid record"),
        (lambda _: {"metrics.jsonl": "nonsense\n"}, "damaged"),
        (lambda _: {"metrics.jsonl": " " * 300_000}, "more than the limit"),
        (lambda files: {"snapshots/00000001.safetensors": files["snapshots/00000001.safetensors"][:-9]}, "damaged"),
        (lambda _: {"corpus.json": '{"name": "x", "kind": "text", "text": "x", "notes": []}'}, "its corpus is not"),
        (resized, "do not fit its settings"),
    ],
)
def test_a_bad_archive_is_refused_and_leaves_nothing(run, tmp_path, monkeypatch, change, cause):
    monkeypatch.setattr(archive, "MAX_BYTES", 200_000)
    export_run(run, tmp_path / "good.zip")
    files = members(tmp_path / "good.zip")
    with zipfile.ZipFile(tmp_path / "bad.zip", "w", zipfile.ZIP_DEFLATED) as bad:
        for name, content in (files | change(files)).items():
            bad.writestr(name, content)
    before = set(tmp_path.rglob("*"))
    with pytest.raises(CharlmError, match=cause):
        import_run(tmp_path / "bad.zip")
    assert set(tmp_path.rglob("*")) == before


def test_the_python_lines_reproduce_a_run(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(reproduce.python(run), {})
    again = charlm.open_run("latest")
    assert again != run and (again.settings, again.val_loss) == (run.settings, run.val_loss)
