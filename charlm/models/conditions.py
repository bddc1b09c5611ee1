"""A token of sound carries its condition in its higher bits, so that a batch of it is one (B, T) tensor too.

A bare level is thus a token without a label, at the start of its word. These work on arrays and on tensors.
"""

from typing import Any

MOST_LABELS = 4095  # label 0 is "none"
END = 65_535  # the progress at the end of a word


def condition(first: Any, second: Any, progress: Any) -> Any:
    """What is added to a level: two labels, and how far the word has come, from 0 to `END`."""
    return (progress << 8) + (first << 24) + (second << 36)


def level(ids: Any) -> Any:
    return ids & 255


def progress(ids: Any) -> Any:
    """From 0 to 1."""
    return ((ids >> 8) & END) / END


def labels(ids: Any) -> tuple[Any, Any]:
    return (ids >> 24) & MOST_LABELS, ids >> 36
