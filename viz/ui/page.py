"""What every page has: a title and lead, tabs, one hint, notes, and the closed expander with the source."""

import html
import inspect
import re
import textwrap
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from charlm import waiting
from charlm.config import ModelSettings
from charlm.data import sources
from charlm.errors import CharlmError
from charlm.own.trust import Untrusted
from viz import terms
from viz.ui import controls, trusting, url


class Remark(NamedTuple):
    sentence: str
    serious: bool  # a message, and not just a note


@dataclass
class Slots:
    """Fixed places above the page. What is put in them never shifts the charts below to a new mount."""

    title: DeltaGenerator
    actions: DeltaGenerator
    tabs: DeltaGenerator
    hint: DeltaGenerator
    notes: DeltaGenerator
    progress: DeltaGenerator
    remarks: list[Remark] = field(default_factory=list)  # what the page has said, for a rehearsal


def lay_out() -> None:
    with st.container(key="top", gap=None):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            title = st.container()
            actions = st.container(horizontal=True, width="content", vertical_alignment="center", key="actions")
        with st.container(horizontal=True, vertical_alignment="center", gap="medium", wrap=False, key="guide"):
            tabs = st.container(width="content")
            hint = st.container(horizontal=True, vertical_alignment="center", wrap=False, key="hint")
        notes, progress = st.container(gap=None), st.container(key="progress").empty()
    st.session_state["slots"] = Slots(title, actions, tabs, hint, notes, progress)
    url.view().note = note


def header(title: str, lead: str) -> None:
    """The page's name and its one sentence. A slide has its own title and note instead."""
    if not url.presenting():
        heading(title, _inline(lead))


def heading(title: str, lead_html: str) -> None:
    slots().title.html(f'<div class="heading"><h1>{html.escape(title)}</h1><p>{lead_html}</p></div>')


def tabs(labels: Mapping[str, str], apart: Collection[str] = ()) -> str:
    """Up to four tabs, as {URL value: label}. Returns the open one, and the page draws only that.

    Tabs share their parameters, but for those in `apart`: each tab comes back with its own value of these.
    """
    tab, view, left = controls.choice("tab", labels)[0], url.view(), url.trail().left

    def swap() -> None:
        left[f"{view.page}/{tab}"] = {key: view.params[key] for key in apart if key in view.params}
        own = left.get(f"{view.page}/{url.get('tab', tab)}", {})
        url.update(**{key: own.get(key) for key in apart})

    with slots().tabs:
        return controls.segmented("Tabs", "tab", labels, label_visibility="collapsed", on_change=swap)


def hint(sentence: str, **params: object) -> None:
    """The one "try this". With parameters, a button beside it sets them."""
    if url.presenting():
        return
    with slots().hint:
        st.html(f'<p class="hint"><b>Try this</b> {_inline(sentence)}</p>', width="content")
        if params:
            st.button("Show me", type="tertiary", on_click=url.update, kwargs=params, key="show-me")


def note(sentence: str) -> None:
    """A quiet line under the title, as plain text."""
    _remember(Remark(sentence, serious=False))
    slots().notes.html(f'<p class="note" role="status">{terms.explained(sentence)}</p>')


def credit(*corpora: str | None) -> None:
    """Name the makers of these built-in corpora, where they ask for that."""
    if makers := sources.credit(*corpora):
        slots().notes.html(f'<p class="credit">Recordings: {html.escape(makers)}</p>')


def with_progress() -> AbstractContextManager[None]:
    """Long work in this block gets a bar, which floats over the page."""
    place = slots().progress
    return waiting.watched(lambda words, share: place.progress(share, literal(words)) if share < 1 else place.empty())


def message(sentence: str, kind: str = "") -> None:
    """A calm box in place of what cannot be shown, as plain text."""
    _remember(Remark(sentence, serious=True))
    st.html(f'<p class="message {kind}" role="alert">{html.escape(sentence)}</p>')


@contextmanager
def contained() -> Iterator[None]:
    """A CharlmError in this block becomes a message in its place, and the rest of the page goes on."""
    try:
        yield
    except Untrusted as error:
        message(trusting.WARNING)
        trusting.offer(error.code)
    except CharlmError as error:
        message(str(error))


def text(content: str, *, mono: bool = False, muted: bool = False) -> None:
    """Any text exactly as it is, white space included. Use it for all that a user wrote or named."""
    st.html(f'<div class="text{" mono" * mono}{" muted" * muted}">{html.escape(content)}</div>')


def stats(figures: Mapping[str, str]) -> None:
    """A line of large figures with small labels, as plain text."""
    st.html(stats_html(figures))


def stats_html(figures: Mapping[str, str]) -> str:
    def cell(label: str, value: str) -> str:
        title = f' title="{html.escape(meaning)}"' if (meaning := terms.meaning_in(label)) else ""
        return f"<div{title}><dt>{html.escape(label)}</dt><dd>{html.escape(value)}</dd></div>"

    return f'<dl class="stats">{"".join(map(cell, figures, figures.values()))}</dl>'


def duration(seconds: float, tenths: bool = True) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if tenths and seconds < 10 else f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def literal(content: str) -> str:
    """Text that Markdown leaves alone, for a user's words inside a widget's label."""
    return re.sub(r"([!-/:-@\[-`{-~])", "\\\\\\1\u2060", content)  # the joiner breaks up links and :directives:


def explain(markdown: str, *shown: Any, model: ModelSettings | None = None) -> None:
    """The closed expander: formulas (Markdown with $TeX$), the page's terms, the model's code, and other source."""
    if url.presenting():
        return
    expander = st.expander("Formulas, terms and source", key="explain", on_change="rerun", type="compact")
    if not expander.open:
        return
    from charlm.analysis.source import class_code, model_code  # it loads torch

    listed = "".join(f"- **{term}**: {meaning}\n" for term, meaning in terms.of_page(url.view().page).items())
    # Markdown takes a formula of several lines only if each $$ has a line of its own.
    formulas = re.sub(r"\s*\$\$\s*", "\n$$\n", textwrap.dedent(markdown))
    expander.markdown(f"{formulas}\n\n{listed}")
    if model:
        expander.caption("The model's code")
        expander.code(model_code(model), language="python")
    for source in shown:
        is_layer = inspect.isclass(source) and hasattr(source, "forward")
        expander.code(class_code(source) if is_layer else textwrap.dedent(inspect.getsource(source)), language="python")


def slots() -> Slots:
    return st.session_state["slots"]


def _remember(remark: Remark) -> None:
    if "slots" in st.session_state and remark not in slots().remarks:
        slots().remarks.append(remark)


def _inline(sentence: str) -> str:
    """Plain text with its terms explained, but for `code` in backticks."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", terms.explained(sentence))
