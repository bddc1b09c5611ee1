"""The manual's examples run, and its reference tables are current."""

import re
from pathlib import Path

import pytest
import typer

import charlm
from charlm.cli import app
from scripts import settings_doc

MANUAL, SOUND = ((Path(__file__).parent.parent / "docs" / name).read_text("utf-8") for name in ("cli.md", "sound.md"))


def blocks(language, page=MANUAL):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_commands_run(cli):
    for line in "".join(blocks("sh")).splitlines():
        assert cli(line.removeprefix("charlm "))
    assert [run.name for run in charlm.list_runs()] == ["wavenet-tuned-reverse-1", "first"]


@pytest.mark.parametrize("code", blocks("python", MANUAL + SOUND), ids=["training", "figures", "sound"])
def test_the_python_examples_run(code):
    exec(code, {})  # they hold their own assertions


def test_every_command_and_option_is_named():
    for name, command in typer.main.get_command(app).commands.items():
        rows = [line for line in MANUAL.splitlines() if re.match(rf"\|[^|]*`{name}[ `]", line)]
        assert rows, name
        named = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", rows[0]))  # in the table of commands
        named |= (
            {"--kind", "--column", "--encoding", "--header", "--no-header"} if re.search(r"\bD`", rows[0]) else set()
        )
        named |= {"--json"} if rows[1:] else set()  # in the table of what that prints
        for option in command.params:
            spellings = [word for word in (*option.opts, *option.secondary_opts) if word.startswith("-")]
            assert not spellings or named & set(spellings), (name, spellings)
        assert named <= {word for option in command.params for word in (*option.opts, *option.secondary_opts)}, name


def test_the_settings_page_is_current():
    stored = settings_doc.FILE.read_text(encoding="utf-8")
    assert stored == settings_doc.page(), "run `python -m scripts.settings_doc`"
