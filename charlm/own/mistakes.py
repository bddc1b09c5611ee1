"""An error in a user's file, as a sentence with its line and the shapes there."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import torch
from torch import Tensor, nn

from charlm.errors import CharlmError
from charlm.own.code import Code
from charlm.own.deadline import Overdue, within
from charlm.own.parsing import GUARD

SECONDS, TOKENS_A_SECOND = 20, 50  # slower than any model that could be trained here


def filename(code: Code) -> str:
    """What its frames are called. No real file has this name, whose lines might have changed since."""
    return f"<{code.name}>"


@contextmanager
def explained(code: Code, circumstance: str = "", tokens: int = 0) -> Iterator[None]:
    """For one call of the code, which has more time the more `tokens` it reads."""
    seconds = SECONDS + tokens / TOKENS_A_SECOND
    try:
        with within(seconds):
            yield
    except Overdue as error:
        raise CharlmError(
            _sentence(code, error, f"it has not returned after {seconds:.0f} s, so it may loop forever")
        ) from None
    except (CharlmError, torch.OutOfMemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise CharlmError(_sentence(code, error) + circumstance) from error


def _sentence(code: Code, error: BaseException, what: str = "") -> str:
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [(frame, number) for frame, number in frames if frame.f_code.co_filename == filename(code)]
    said = str(error).strip().partition("\n")[0].rstrip(".")[:300]
    what = what or f"{type(error).__name__}: {said}".rstrip(": ")
    if isinstance(error, SystemExit):
        what = "it ends the program"
    if isinstance(error, ModuleNotFoundError):
        what += " (a model is one file, and can import only what is installed)"
    where, shapes = code.name, []
    if own:
        frame, number = own[-1]
        line = code.source.split("\n")[number - 1].strip()
        where, shapes = f"{code.name}, line {number}, `{line[:160]}`", _shapes(frame, line)
    elif isinstance(error, SyntaxError):
        where = f"{code.name}, line {error.lineno}"
    layer, given = (frames[-1][0].f_locals.get(name) for name in ("self", "input"))
    if isinstance(layer, nn.Module) and isinstance(given, Tensor) and not list(layer.children()):
        shapes.append(f"{layer} was given {tuple(given.shape)}")
    sentence = f"{where}: {what}." + (f" There, {', '.join(shapes)}." if shapes else "")
    outside = isinstance(error, OSError | EOFError | SystemExit | Overdue)  # it reads data, takes options or trains
    if outside and own and own[0][0].f_code.co_name == "<module>":
        sentence += f" Line {own[0][1]} runs whenever a model is built, so {GUARD}."
    return sentence


def _shapes(frame: FrameType, line: str) -> list[str]:
    """Of the tensors that the line names."""
    found = {}
    for name in re.findall(r"(?<![\w.])(?:self\.)?[^\W\d]\w*", line):
        owner, _, attribute = name.rpartition(".")
        value = getattr(frame.f_locals.get(owner), attribute, None) if owner else frame.f_locals.get(name)
        if isinstance(value, Tensor):
            found[name] = f"{name} is {tuple(value.shape)}"
    return list(found.values())
