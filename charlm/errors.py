"""The one error that users are meant to see."""


class CharlmError(Exception):
    """A problem that the user can put right. The message is one sentence, and names the cause."""
