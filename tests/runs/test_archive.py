import json
import math
import tracemalloc
import zipfile

import pytest
from safetensors.torch import load, save

import charlm
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.runs import archive, reproduce, store
from charlm.runs.archive import export_run, import_run
from charlm.runs.finetuning import plan_finetune
from charlm.runs.loop import execute
from charlm.runs.planning import create
from charlm.runs.record import update_record
from charlm.runs.snapshots import snapshot_file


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


def test_the_samples_of_a_private_corpus_stay_here_and_the_run_still_resumes(run, tmp_path):
    whole, paused = (create(plan_finetune(run, None, {"steps": 12}, "cpu")) for _ in range(2))
    execute(whole), execute(paused, steps=5)
    export_run(paused, tmp_path / "plain.zip")
    export_run(paused, tmp_path / "whole.zip", corpus=True)
    assert import_run(tmp_path / "whole.zip").history().samples == paused.history().samples != {}
    bare = import_run(tmp_path / "plain.zip")
    assert bare.history().samples == {} and bare.history().val_loss == paused.history().val_loss
    assert charlm.resume(bare).history().loss.tolist() == whole.history().loss.tolist()


def test_only_the_chosen_column_leaves_with_a_corpus(tiny, tmp_path):
    rows = [f"{name},{n}" for n, name in enumerate(load_corpus("names").items[:50])]
    (tmp_path / "staff.csv").write_text("\n".join(["Payroll of Acme", "name,pay", *rows]))
    export_run(tiny("bigram", tmp_path / "staff.csv"), tmp_path / "staff.zip", corpus=True)
    assert b"Acme" not in b"".join(members(tmp_path / "staff.zip").values())


def test_a_damaged_run_is_refused_before_it_travels(run, tmp_path):
    snapshot_file(run.folder, 1).write_bytes(b"cut")
    with pytest.raises(CharlmError, match="Step 1 of the run 'pets' is damaged"):
        export_run(run, tmp_path / "cut.zip")
    assert not (tmp_path / "cut.zip").exists()


def test_a_run_from_the_future_does_not_stay_the_latest(run, tiny, tmp_path):
    update_record(run.folder, created=run.record.created + 1e6)
    export_run(run, tmp_path / "ahead.zip")
    store.delete(run)
    import_run(tmp_path / "ahead.zip")
    assert tiny("bigram") == charlm.open_run("latest")


def test_a_member_that_is_larger_than_it_says_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "lying.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as lying:
        lying.writestr("run.json", bytes(30_000_000))
        lying.getinfo("run.json").file_size = 100
    tracemalloc.start()
    with pytest.raises(CharlmError, match="not a whole charlm run archive"):
        import_run(tmp_path / "lying.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000


def edited(**fields):
    return lambda files: {"run.json": json.dumps(json.loads(files["run.json"]) | fields)}


def first_line(**fields):
    return lambda _: {"metrics.jsonl": json.dumps({"step": 1, "seconds": 0, "loss": [3.0]} | fields) + "\n"}


def of_data(**fields):
    return lambda files: edited(data=json.loads(files["run.json"])["data"] | fields)(files)


def not_finite(files):
    name = "snapshots/00000001.safetensors"
    return {name: save({key: tensor * math.nan for key, tensor in load(files[name]).items()})}


def resized(files):
    record = json.loads(files["run.json"])
    record["settings"] |= {"n_hidden": 65536, "n_embd": 16384}
    return {"run.json": json.dumps(record)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _: {"../outside.txt": "x"}, "it holds '../outside.txt'"),
        (lambda _: {"snapshots/../../run.json": "x"}, "it holds"),
        (lambda _: {"model.pkl": "x"}, "upgrade to open it: it holds 'model.pkl'"),
        (lambda files: edited(format=99)(files) | {"model.py": "x"}, r"newer charlm \(format 99\): upgrade"),
        (lambda _: {"run.json": "[]"}, "not a valid record"),
        (lambda _: {"metrics.jsonl": "nonsense\n"}, "damaged"),
        (lambda _: {"metrics.jsonl": " " * 300_000}, "more than the limit"),
        (lambda files: {"snapshots/00000001.safetensors": files["snapshots/00000001.safetensors"][:-9]}, "damaged"),
        (lambda _: {"corpus.json": '{"name": "x", "kind": "text", "text": "x", "notes": []}'}, "its corpus is not"),
        (resized, "do not fit its settings"),
        (not_finite, "not finite"),
        (edited(created=1e300), "not a valid record"),
        (edited(parameters=0), "not a valid record"),
        (edited(step=-1), "not a valid record"),
        (edited(max_snapshots=10**12), "not a valid record"),
        (edited(preset="\ud800"), "not a valid record"),
        (of_data(splits={}), "not a valid record"),
        (of_data(vocab_size=3), "not a valid record"),
        (first_line(val_loss="low"), "metrics.jsonl cannot be read"),
        (first_line(loss=[math.nan]), "metrics.jsonl cannot be read"),
        (first_line(samples=[1]), "metrics.jsonl cannot be read"),
        (first_line(updates=[]), "metrics.jsonl cannot be read"),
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
