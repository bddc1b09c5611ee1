"""What reaches a terminal, a pipe and a file."""

import io
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from charlm.cli.app import _free
from charlm.cli.common import print_table, write
from charlm.presets import PRESETS
from charlm.runs import reproduce


def charlm(*words, stdout=subprocess.PIPE, **env):
    command = [sys.executable, "-m", "charlm", *map(str, words)]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | env, timeout=120)


@pytest.fixture
def terminal(monkeypatch):
    def attach(columns):
        screen = io.StringIO()
        screen.isatty = lambda: True
        monkeypatch.setattr(sys, "stdout", screen)
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("TERM", "xterm")
        return screen

    return attach


def test_a_table_lines_up_numbers_and_wide_letters_and_takes_no_markup(capsys):
    print_table(("name", "loss", ""), [("猫猫猫", 1234.5, "[bold]a[/] :cat:"), ("b\nc", None, "")])
    assert capsys.readouterr().out.splitlines() == [
        "name         loss",
        "猫猫猫  1,234.500  [bold]a[/] :cat:",
        "b c",
    ]


def test_a_piped_table_is_neither_wrapped_nor_cut(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    lines = cli("presets").splitlines()[1:]
    assert [line.split(maxsplit=2) for line in lines] == [[p.name, p.data, p.help] for p in PRESETS.values()]


@pytest.mark.parametrize(("columns", "widest"), [(80, 80), (20, 72)])
def test_on_a_terminal_only_the_last_column_wraps_and_nothing_is_cut(terminal, columns, widest):
    screen = terminal(columns)
    print_table(("a", "b"), [("x" * 40, "word " * 30)])
    lines = screen.getvalue().splitlines()[1:]
    assert " ".join(lines).split() == ["x" * 40, *["word"] * 30] and max(map(len, lines)) <= widest


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file names")
def test_escape_sequences_are_spelt_out(cli, tiny, tmp_path):
    file = tmp_path / "\x1b[2J.csv"
    file.write_text("\x1b]0;title\x07\n" + "\n".join(f"pet{i}" for i in range(40)))
    tiny("bigram", file, column="\x1b]0;title\x07", name="pets")
    said = [cli(f"data '{file}' --column 1"), cli("runs"), cli(f"export pets '{tmp_path}/p.zip'")]
    for text in (*said, cli(f"data '{file}x'", code=2)):
        assert "\\x1b[2J.csv" in text and "\x1b" not in text and "\x07" not in text


def test_a_sample_is_exact_in_a_pipe_and_harmless_on_a_terminal(capsys, terminal):
    write("a\x1b[2J\tb\n")
    assert capsys.readouterr().out == "a\x1b[2J\tb\n"
    screen = terminal(80)
    write("a\x1b[2J\tb\n")
    assert screen.getvalue() == "a\\x1b[2J\tb\n"


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    (tmp_path / "ж.txt").write_text("\n".join(f"жук{i}" for i in range(40)), encoding="utf-8")
    assert "ж.txt" in charlm("data", tmp_path / "ж.txt", PYTHONIOENCODING="cp1252").stdout.decode("utf-8")
    assert "щ" in charlm("data", tmp_path / "щ", PYTHONIOENCODING="cp1252").stderr.decode("utf-8")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["runs", "--help"])
def test_a_full_disk_under_the_output_is_a_sentence(command):
    with Path("/dev/full").open("w") as full:
        ended = charlm(command, stdout=full)
    assert (ended.returncode, ended.stderr) == (2, b"Cannot write to the output: No space left on device.\n")


def test_a_port_that_answers_is_taken_even_if_it_can_be_bound(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setattr(socket, "create_server", lambda _: socket.socket())  # as on macOS
        assert not _free(other.getsockname()[1])


def test_the_command_that_trains_again_is_quoted_for_windows(tiny, tmp_path, monkeypatch):
    (tmp_path / "Tom & Jo's.csv").write_text("it's $5\n" + "\n".join(f"pet{i}" for i in range(40)))
    run = tiny("bigram", tmp_path / "Tom & Jo's.csv", column="it's $5")
    monkeypatch.setattr(sys, "platform", "win32")
    assert """--data "./Tom & Jo's.csv" --kind=items '--column=it''s $5' --enc""" in reproduce.command(run)
