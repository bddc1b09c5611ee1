import io
import json
import shutil
import zipfile

import pytest
import torch

import charlm
from charlm.experiments import sweeps
from charlm.models import window
from charlm.own.trust import Untrusted
from charlm.presets import as_changes
from charlm.runs import archive, planning
from charlm.runs.examining import NotRun
from charlm.runs.finetuning import plan_finetune
from charlm.runs.loop import execute
from charlm.talks import bundle
from charlm.talks.slides import Slide, Talk


@pytest.fixture
def loud(bigram, tmp_path):
    """A model whose code leaves a mark whenever it runs."""
    mark = tmp_path / "mark"
    return bigram(f"open({str(mark)!r}, 'w').close()"), mark


def edited(file, **changes):
    """The archive, with other values in its record."""
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(new := io.BytesIO(), "w") as writing:
        for name in old.namelist():
            content = old.read(name)
            writing.writestr(name, json.dumps(json.loads(content) | changes) if name == "run.json" else content)
    return new


def test_choosing_a_file_does_not_run_it(loud):
    file, mark = loud
    with pytest.raises(NotRun):
        planning.plan(file, planning.corpus_for(file, None, None, None, None))
    assert not mark.exists()


def test_imported_code_waits_for_trust(cli, loud, workspace, tmp_path):
    file, mark = loud
    corpus = planning.corpus_for(file, None, None, None, None)
    run = planning.create(planning.plan(file, corpus, {"steps": 4}, "cpu", run_code=True), name="gift")
    execute(run, steps=2)
    expected = run.evaluate()[0]
    assert "the model's code, mine.py" in cli(f"export gift {tmp_path / 'gift.zip'}")
    talk = bundle.pack(Talk(title="Gift", slides=[Slide(title="Look", page="sample", params={"run": run.id})]))
    shutil.rmtree(workspace)
    mark.unlink()

    bundle.unpack(io.BytesIO(talk), "talk.zip")
    cli(f"import {tmp_path / 'gift.zip'} --name again")
    cli("runs")
    cli(f"export again {tmp_path / 'passed-on.zip'}")
    assert "class Model" in cli("code gift")
    version, _ = as_changes("", run.settings)
    for line in ("sample gift", "eval again", "resume gift", "score gift emma", f"train {version}"):
        assert "trusted" in cli(line, 2)
    gift = charlm.open_run("gift")
    for attempt in (
        lambda: gift.trace("a"),
        lambda: plan_finetune(gift),
        lambda: planning.plan_again("mine.py", gift.settings, gift.data, "cpu"),
        lambda: gift.settings.family.build(27),
    ):
        with pytest.raises(Untrusted):
            attempt()
    with pytest.raises(charlm.CharlmError, match="not been trusted"):
        sweeps.sweep(version, corpus, {"width": [4]}, run_code=True)
    assert not mark.exists() and gift.status == "paused"

    cli("code again --trust")  # by the hash, so it covers the other run too
    assert gift.evaluate()[0] == expected
    assert cli("resume gift --json")["status"] == "finished"


def test_an_export_of_a_patched_charlm_is_refused(tiny, monkeypatch):
    with monkeypatch.context() as patch:
        plain = window.FlattenConsecutive.forward
        patch.setattr(window.FlattenConsecutive, "forward", lambda self, x: plain(self, x.flip(1)))
        archive.export_run(tiny("wavenet"), file := io.BytesIO())
    with pytest.raises(charlm.CharlmError, match=r"is refused: The run .* is another model here"):
        archive.import_run(file)
    assert len(charlm.list_runs()) == 1
    assert archive.import_run(edited(file, outputs=None)).status == "finished"  # as an older run


def test_rounding_is_no_mismatch(tiny):
    run = tiny("gpt")
    archive.export_run(run, file := io.BytesIO())
    stored = run.record.outputs
    logits = (torch.tensor(stored.logits) * (1 + 2e-5)).tolist()
    assert archive.import_run(edited(file, outputs={"step": stored.step, "logits": logits})).val_loss == run.val_loss


def test_the_check_of_outputs_waits_for_trust(tiny, bigram):
    run = tiny(bigram())
    archive.export_run(run, file := io.BytesIO())
    settings = json.loads(run.settings.model_dump_json())
    settings["code"]["source"] = settings["code"]["source"].replace("self.out(x)", "self.out(x * 1.05)")
    other = archive.import_run(edited(file, settings=settings))
    with pytest.raises(Untrusted):
        other.model()
    with pytest.raises(charlm.CharlmError, match="is another model here"):
        archive.import_run(edited(file, settings=settings), trusted=True)
    with pytest.raises(charlm.CharlmError, match="is another model here"):
        other.sample()
