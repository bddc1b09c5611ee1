"""What a model's file says about itself. Nothing here runs it."""

import ast
import math
import warnings
from contextlib import suppress
from functools import lru_cache
from operator import add, floordiv, mul, sub, truediv
from typing import Any, NamedTuple

from pydantic import ValidationError

from charlm.errors import CharlmError
from charlm.own.code import MOST_KEYWORDS, Code, Keyword

SIGNATURE = "build(vocab_size, block_size, ...)"
GUARD = 'put the script under `if __name__ == "__main__":`'
ARITHMETIC: dict[type, Any] = {ast.Add: add, ast.Sub: sub, ast.Mult: mul, ast.Div: truediv, ast.FloorDiv: floordiv}
OFTEN_FRACTIONS = ("dropout", "scale", "eps")  # `dropout=0` is not meant as a whole number


class Parsed(NamedTuple):
    code: Code
    help: str  # the first line of its docstring
    block_size: object  # the default that `build` gives it, if any


@lru_cache(maxsize=64)
def parse(name: str, source: str) -> Parsed:
    try:
        with warnings.catch_warnings(action="ignore"):  # they come when it is compiled
            tree = ast.parse(source, name)
    except SyntaxError as error:
        line = f": {error.text.strip()}" if error.text and error.text.strip() else "."
        raise CharlmError(f"{name}, line {error.lineno or 1}: {error.msg}{line}") from None
    except (ValueError, RecursionError, MemoryError):
        raise CharlmError(f"{name} cannot be read as Python.") from None
    builds = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == "build"]
    if not builds:
        raise CharlmError(f"{name} must define {SIGNATURE}, which returns the model: `charlm new` writes an example.")
    if script := _training(tree):
        raise CharlmError(f"{name}, line {script.lineno}: this would train whenever a model is built, so {GUARD}.")
    arguments, constants = _arguments(builds[-1]), _constants(tree.body[: tree.body.index(builds[-1])])
    where = f"{name}, line {builds[-1].lineno}"
    if [argument.arg for argument, _ in arguments[:2]] != ["vocab_size", "block_size"]:
        raise CharlmError(f"{where}: the first two arguments must be those of {SIGNATURE}.")
    if bare := [argument.arg for argument, default in arguments[2:] if default is None]:
        raise CharlmError(f"{where}: the argument {bare[0]} of build needs a default, such as {bare[0]}=32.")
    found = (_keyword(argument, _value(default, constants)) for argument, default in arguments[2:])
    try:
        code = Code(name=name, source=source, keywords=tuple(filter(None, found)))
    except ValidationError:
        limits = f"a name that ends in .py, and at most {MOST_KEYWORDS} keywords of up to 60 characters"
        raise CharlmError(f"{name} cannot be a model's file, which has {limits}.") from None
    about = (ast.get_docstring(tree) or "Your own model").partition("\n")[0][:120].rstrip(".")
    return Parsed(code, about, _value(arguments[1][1], constants))


def about_unused(code: Code) -> str | None:
    """A sentence, if `build` takes a size and never reads it. That happens where the classes read globals."""
    with warnings.catch_warnings(action="ignore"):
        *_, build = (node for node in ast.parse(code.source).body if getattr(node, "name", "") == "build")
    read = {node.id for node in ast.walk(build) if isinstance(node, ast.Name)}
    unused = [name for name in ("vocab_size", *(each.name for each in code.keywords)) if name not in read]
    if not unused or read & {"locals", "vars"}:
        return None
    way = "If the classes read globals, begin build with `globals().update(locals())`."
    return f"{code.name}: build never uses {', '.join(unused)}. {way}"


def _training(tree: ast.Module) -> ast.stmt | None:
    """A statement that always runs, and has a training loop or calls a function with one."""
    functions: set[str] = set()
    for node in tree.body:
        loops = (each for each in ast.walk(node) if isinstance(each, ast.For | ast.While))
        called = {getattr(each.func, "id", "") for each in ast.walk(node) if isinstance(each, ast.Call)}
        if called & functions or any(".backward(" in ast.unparse(loop) for loop in loops):
            if isinstance(node, ast.FunctionDef):
                functions.add(node.name)
            elif not isinstance(node, ast.If | ast.ClassDef):
                return node
    return None


def _arguments(function: ast.FunctionDef) -> list[tuple[ast.arg, ast.expr | None]]:
    a = function.args
    positional = [*a.posonlyargs, *a.args]
    defaults = [*[None] * (len(positional) - len(a.defaults)), *a.defaults, *a.kw_defaults]
    return list(zip([*positional, *a.kwonlyargs], defaults, strict=True))


def _constants(statements: list[ast.stmt]) -> dict[str, Any]:
    """Sizes are set at the top of the file or in a config class, so a default may be `n_embd` or `Config.n_embd`."""
    found: dict[str, Any] = {}
    for node in statements:
        if isinstance(node, ast.ClassDef):
            found |= {f"{node.name}.{name}": value for name, value in _constants(node.body).items()}
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            value = None if isinstance(node, ast.AugAssign) else _value(node.value, found)
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found |= {target.id: value for target in targets if isinstance(target, ast.Name)}
    return found


def _value(node: ast.expr | None, constants: dict[str, Any]) -> Any:
    with suppress(ValueError, TypeError, KeyError, ArithmeticError, RecursionError):
        if isinstance(node, ast.Name | ast.Attribute):
            return constants.get(ast.unparse(node))
        if isinstance(node, ast.BinOp):
            sides = _value(node.left, constants), _value(node.right, constants)
            return ARITHMETIC[type(node.op)](*sides) if max(map(abs, sides)) < 2**26 else None
        return node and ast.literal_eval(node)
    return None


def _keyword(argument: ast.arg, default: Any) -> Keyword | None:
    """None for an argument that keeps its default, such as a tuple or a class."""
    if type(default) not in (bool, int, float, str) or argument.arg[0] == "_" or default in (math.inf, -math.inf):
        return None
    note = argument.annotation
    written = ast.unparse(note) if note else "float" * argument.arg.endswith(OFTEN_FRACTIONS)
    if type(default) is int and written == "float":
        default = float(default)
    choices: tuple[Any, ...] = ()
    if isinstance(note, ast.Subscript) and ast.unparse(note.value).endswith("Literal"):
        listed = _value(note.slice, {})
        if isinstance(listed, tuple) and default in listed and all(isinstance(each, str) for each in listed):
            choices = listed
    return Keyword(name=argument.arg, default=default, choices=choices)
