"""The text that a model reads: one box for all pages, and the example that it opens on."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import streamlit as st

from charlm.data.codec import Codec
from charlm.data.typed import fit
from charlm.runs.inspectable import Inspectable
from viz.ui import controls, page, url

NAME = "isabella"
EXAMPLES = {  # a short one and a long one
    "names": (NAME, "christopher"),
    "makemore-names": (NAME, "christopher"),
    "reverse": ("abcde>edcb",) * 2,
    "sort": ("dbeac>abcd",) * 2,
    "shakespeare": ("to be or not to", "To be, or not to be, that is the question"),
    "python-docs": ("the class of the", "the class of the object is returned"),
}


@lru_cache(maxsize=32)
def example(run: Inspectable, long: bool = False) -> str:
    """A text that the run can read: one that suits its corpus, or else its tokenizer's own."""
    tokenizer = run.tokenizer
    if run.data and run.data.source in EXAMPLES and (fitted := fit(tokenizer, EXAMPLES[run.data.source][long]).text):
        return fitted
    return tokenizer.example


def box(
    tokenizers: Sequence[Codec],
    default: str,
    label: str = "Text",
    key: str = "text",
    *,
    items: bool = False,
    optional: bool = False,
    **widget: Any,
) -> str:
    """A text box. Returns what all these tokenizers can read of it, and a note says what was changed.

    Where nothing is left, the default is read, unless the text is `optional`. With `items`, each line is one.
    """
    view, earlier = url.view(), st.session_state.setdefault("unreadable", {})
    from_link, typed = key in view.unchecked, view.params.get(key, default)
    text, notes, lost = _read(tokenizers, typed, items)
    was_typed, was_lost = earlier.get((view.page, key), (None, set()))
    earlier[view.page, key] = typed, lost
    if typed == was_typed and not lost <= was_lost and not from_link:  # it was typed for another run
        url.pin(**{key: None})
        page.note(f"The text “{typed[:40]}” cannot be read here, so it was {'replaced' if default else 'removed'}.")
    if (shown := controls.text(label, key, default, **widget)) != typed:
        text, notes, _ = _read(tokenizers, shown, items)
    if not optional and not text.strip("\n"):
        text = default
        notes.append(f"{'That leaves nothing' if notes else 'The text is empty'}, so the picture shows “{default}”.")
    if notes:
        page.note(" ".join(notes))
    return text


def _read(tokenizers: Sequence[Codec], text: str, items: bool) -> tuple[str, list[str], set[str]]:
    """What is read, the sentences about it, and the characters that are left out."""
    notes: list[str] = []
    lost: set[str] = set()
    for tokenizer in tokenizers:
        fitted = fit(tokenizer, text.replace("\n", "") if items else text)
        text = "\n".join(fit(tokenizer, line).text for line in text.split("\n")) if items else fitted.text
        notes += filter(None, [fitted.note])
        lost.update(fitted.left_out)
    for tokenizer in tokenizers[:-1]:  # a later one may have chosen a spelling that this one lacks
        text = "".join(filter(tokenizer.knows, text))
    return text, notes, lost


def chatting(*runs: Inspectable, default: bool = False, **widget: Any) -> bool:
    """Whether a text goes into the chat template. The switch is there only for a model that has one."""
    widget["help"] = "Wrap the text in the marks by which this model knows a user's message, so that it answers"
    return any(run.tokenizer.chats for run in runs) and controls.toggle("Chat template", "chat", default, **widget)
