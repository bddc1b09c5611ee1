import io
import shutil
from unittest.mock import Mock

import pytest

import charlm
from charlm.runs import archive
from tests.pages.driving import control, figure, open_page, texts


@pytest.fixture(autouse=True)
def idle_worker(monkeypatch, workspace):
    """Runs are made, but no process trains them."""
    monkeypatch.setattr("charlm.runs.worker._worker", Mock(home=workspace, devices=["cpu"], _closed=False, queue=list))


def test_a_file_is_parsed_when_chosen_and_run_when_trained(bigram, tmp_path):
    mark = tmp_path / "mark"
    marking = f"open({str(mark)!r}, 'w').close()"
    outside = bigram(marking, name="outside.py")
    assert control(open_page("train", preset=outside), "preset").value == "wavenet"

    bigram(marking, name="home/models/mine.py")
    app = open_page("train", preset="mine.py", width=8)
    open_page("compare", tab="sweeps", vary="width", **{"from": "mine.py"})
    assert not mark.exists()
    bigram(marking, "x = (", name="home/models/mine.py")
    assert "mine.py, line 13" in texts(app.button(key="train").click().run(), "message")[0]
    bigram(marking, "x = x.flip(1)", name="home/models/mine.py")
    assert "can see the future" in texts(app.button(key="train").click().run(), "note")[0]
    bigram(marking, "x = x / 2", name="home/models/mine.py")
    app.button(key="train").click().run()
    (run,) = charlm.list_runs()
    assert run.settings.width == 8 and "x = x / 2" in run.settings.family.code.source


def test_pages_show_untrusted_code_and_run_it_only_after_the_click(tiny, bigram, tmp_path, workspace):
    mark = tmp_path / "mark"
    archive.export_run(
        tiny(bigram(f"open({str(mark)!r}, 'w').close()", "x = self.out(x).tanh()[..., :16]")), file := io.BytesIO()
    )
    shutil.rmtree(workspace)
    mark.unlink()
    run = archive.import_run(file)
    for name in ("compare", "train", "flow", "sample", "shapes", "embeddings", "attention", "normalization", "health"):
        app = open_page(name, run=run.id)
        assert not mark.exists(), name
    assert app.code[0].value == run.settings.family.code.source.strip()
    app.button(key=f"trust-{run.settings.family.code.hash}").click().run()
    assert figure(app, "activations") and mark.exists()


@pytest.mark.parametrize(("name", "tab", "key"), [("health", "updates", "updates"), ("shapes", "layers", "layers")])
def test_a_layers_name_stays_text_in_a_chart(tiny, bigram, name, tab, key):
    run = tiny(bigram("self.more = nn.ModuleDict({'<u>': nn.Linear(C, C)})", "x = self.more['<u>'](x)"))
    drawn = figure(open_page(name, tab=tab, run=run.id, model="run"), key)
    drawn["layout"].pop("meta", None)  # this and `customdata` are never drawn
    words = str([drawn["layout"], *({**trace, "customdata": None} for trace in drawn["data"])])
    assert "&lt;u&gt;" in words and "<u>" not in words


def test_blocks_that_differ_are_not_drawn_as_one(tiny, bigram):
    blocks = "nn.Sequential(nn.Linear(C, C)), nn.Sequential(nn.Linear(C, 2), nn.Linear(2, C))"
    run = tiny(bigram(f"self.blocks = nn.Sequential({blocks})", "x = self.blocks(x)"))
    tables = figure(open_page("shapes", run=run.id, model="run"), "layers")["layout"]["meta"]["tables"]
    counts = {table["layer"]: table["parameters"] for table in tables}
    assert (counts["model.blocks.0.0"], counts["model.blocks.1.0"]) == (16 * 16 + 16, 16 * 2 + 2)
