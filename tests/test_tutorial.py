"""The tutorial works from top to bottom, with its trainings cut short."""

import re
from pathlib import Path

import charlm
from tests.pages.driving import figure, open_page, texts
from tests.views import page_and_params

TUTORIAL = (Path(__file__).parent.parent / "docs" / "tutorial.md").read_text(encoding="utf-8")


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", TUTORIAL, re.DOTALL | re.MULTILINE))


def test_the_tutorial_can_be_followed(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in blocks("sh").splitlines():
        assert cli(line.removeprefix("charlm ") + " --set steps=20" * line.startswith("charlm train"))
    assert [run.name for run in charlm.list_runs()] == ["shallow", "mine", "first"]
    first = charlm.open_run("first")
    assert first.score("xqzt").loss > first.score("emma").loss + 1

    links = re.findall(r"\(http://localhost:8501(.*?)\)", TUTORIAL)
    assert len(links) == 3
    for page, params in map(page_and_params, links):
        app = open_page(page, **params)
        assert app.get("bidi_component") and not texts(app, "message") + texts(app, "note")
    assert "residual stream" in str(figure(open_page("flow", run="mine"), "flow"))

    exec(blocks("python"), {})  # it holds its own assertions

    file = Path("my_model.py")
    file.write_text(re.sub(".*masked_fill.*\n", "", file.read_text(encoding="utf-8")), encoding="utf-8")
    assert "it can see the future" in cli("train my_model.py", code=2)
