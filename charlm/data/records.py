"""One field of strings out of JSON or JSON Lines."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from charlm.data.corpus import MIN_ITEMS, ChoiceNeeded, quoted
from charlm.data.headers import folded, holds_words
from charlm.data.tables import Column, unfenced
from charlm.errors import CharlmError

SUFFIXES = (".json", ".jsonl", ".ndjson")
_OPENING = re.compile(r'\s*(?:\[\s*)*(?:\{\s*"[^"\n]*"\s*:|(?<=[\[\s])"[^"\n]*"\s*,)')  # of JSON under another name
_SPACE = re.compile(r"\s*")


def is_json(text: str, name: str) -> bool:
    start = unfenced(text[:1000]).lstrip()
    return name.lower().endswith(SUFFIXES) or bool(start.startswith(("[", "{")) and _OPENING.match(start))


def read_field(text: str, filename: str, wanted: str | None) -> Column:
    """The strings at the path `wanted`, such as `author.name`, else at the only path that holds words."""
    fields: dict[str, list[str]] = defaultdict(list)
    try:
        for value in _values(unfenced(text)):
            if isinstance(value, dict) and len(value) >= MIN_ITEMS and not fields:
                value = _words_of_counts(value)
            _gather(value, "", fields, inside_list=False)
    except json.JSONDecodeError as error:
        raise CharlmError(f"Line {error.lineno} of {filename} is not valid JSON: {error.msg.lower()}.") from None
    except RecursionError:
        raise CharlmError(f"{filename} is nested too deeply to be a list.") from None
    most = max(map(len, fields.values()), default=0)
    lists = [path for path, values in fields.items() if len(values) >= max(2, min(most, MIN_ITEMS))]
    if not lists:
        raise CharlmError(f"{filename} holds no list of strings, and no records with a field of text.")
    wordy = [path for path in lists if holds_words(fields[path][:500])] or lists
    found = wordy if wanted is None else [path for path in lists if folded(path) == folded(wanted)]
    if len(found) != 1:
        problem = "has several fields" if wanted is None else f"has no single field {quoted([wanted])}"
        raise ChoiceNeeded(f"{filename} {problem}; set --column to one of {quoted(wordy, 12)}.", "column", lists)
    chosen = wanted is None and len(fields) > 1
    notes = [f"Read the field {quoted(found)}, the only list of words; for another, set --column."] if chosen else []
    return Column(found[0] or None, fields[found[0]], notes, list(filter(None, lists)))


def _values(text: str) -> Iterator[Any]:
    """One value after the other. Numbers stay as they were written."""
    decode, at = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode, 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = decode(text, space.end())
        yield value


def _words_of_counts(value: dict[str, Any]) -> Any:
    """The keys of {"emma": 12, "ava": 9, ...}."""
    return list(value) if all(isinstance(count, str) and count.isdecimal() for count in value.values()) else value


def _gather(value: Any, path: str, fields: dict[str, list[str]], inside_list: bool) -> None:
    if isinstance(value, str):
        fields[path].append(value)
    elif isinstance(value, list) and inside_list and len(value) < MIN_ITEMS:  # a row of a table
        for number, each in enumerate(value, start=1):
            _gather(each, f"{path}.{number}".lstrip("."), fields, False)
    elif isinstance(value, list):
        for each in value:
            _gather(each, path, fields, True)
    elif isinstance(value, dict):
        for key, each in value.items():  # numbers as keys count the rows, as pandas writes them
            _gather(each, path if key.isdecimal() else f"{path}.{key}" if path else key, fields, False)
