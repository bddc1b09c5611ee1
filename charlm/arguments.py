"""The public functions hold their arguments to their annotations, so that a wrong type is named where it is given."""

import inspect
import operator
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, reduce, wraps
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ParamSpec, TypeVar, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from charlm.errors import CharlmError

P = ParamSpec("P")
R = TypeVar("R")

_WORDS: dict[object, str] = {
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    str: "a string",
    NoneType: "None",
    Callable: "a function",
    Mapping: "a dict",
    **dict.fromkeys((Path, PathLike), "a path"),
    **dict.fromkeys((Iterable, Sequence), "a list"),
}


def typed(function: Callable[P, R]) -> Callable[P, R]:
    """Arguments are converted as settings are: a numpy integer or "3" will do for 3, and 2.5 will not.

    An annotation in quotes names something that is not imported, and is not checked.
    """
    signature = inspect.signature(function)
    kinds = {name: kind for name, kind in function.__annotations__.items() if not isinstance(kind, str)}

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        given = signature.bind_partial(*args, **kwargs)
        for name, value in given.arguments.items():
            given.arguments[name] = _converted(name, value, kinds[name]) if name in kinds else value
        return function(*given.args, **given.kwargs)

    return call


def _converted(name: str, value: object, kind: Any) -> object:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        problems = error.errors()
    for listed in (each for each in _options(kind) if get_origin(each) in (Iterable, Sequence)):
        for problem in problems:
            if at := [part for part in problem["loc"] if isinstance(part, int)]:
                name, value, kind = f"{name}[{at[0]}]", problem["input"], get_args(listed)[0]
                break
    words = " or ".join(_WORDS.get(get_origin(each) or each) or f"a {each.__name__}" for each in _options(kind))
    raise CharlmError(f"{name} must be {words}, not {reprlib.repr(value)} ({type(value).__name__}).")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    """An iterable becomes a list. Else a string would pass for one, and its entries would be checked only when used."""
    eager = (list[get_args(each)] if get_origin(each) is Iterable else each for each in _options(kind))  # type: ignore[misc]
    union: Any = reduce(operator.or_, eager)
    return TypeAdapter(union, config=ConfigDict(arbitrary_types_allowed=True))


def _options(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if isinstance(kind, UnionType) else (kind,)
