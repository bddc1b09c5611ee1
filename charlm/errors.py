"""The one error that users are meant to see, and a check of what Python's callers pass."""

from numbers import Integral, Real


class CharlmError(Exception):
    """A problem that the user can put right. The message is one sentence, and names the cause."""


def check_numbers(whole: bool = False, **given: object) -> None:
    """None stands for a default."""
    for name, value in given.items():
        if value is not None and not isinstance(value, Integral if whole else Real):
            raise CharlmError(f"{name} must be a {'whole ' * whole}number, not {value!r:.40}.")
