"""`make install` in a scratch folder, with stand-ins for Python that install nothing."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")

PYTHON = """#!/bin/sh
case $1 in
  --version) echo Python {version} ;;
  -c) exit {too_old} ;;
  -m) rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python; cp pip .venv/bin ;;
esac
"""


@pytest.fixture
def make(tmp_path):
    shutil.copy(Path(__file__).parent.parent / "Makefile", tmp_path)
    files = {"requirements.txt": "", "pyproject.toml": "", "pip": "#!/bin/sh\necho installing\n"}
    files |= {"old": PYTHON.format(version="3.9.6", too_old=1), "new": PYTHON.format(version="3.13.0", too_old=0)}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
        (tmp_path / name).chmod(0o755)
    return lambda python: subprocess.run(
        ["make", "install", f"PYTHON=./{python}"], cwd=tmp_path, capture_output=True, text=True
    )


def test_an_old_python_is_named_and_leaves_nothing(make, tmp_path):
    ended = make("old")
    assert ended.returncode and "needs Python 3.11 or later, but ./old is Python 3.9.6." in ended.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize("damage", ["cp old .venv/bin/python", "rm .venv/bin/python", "rm .venv/bin/pip"])
def test_only_a_broken_venv_is_made_anew(make, tmp_path, damage):
    assert "installing" in make("new").stdout
    assert "installing" not in make("old").stdout
    subprocess.run(damage.split(), cwd=tmp_path, check=True)
    assert "installing" in make("new").stdout
