"""What was understood about a corpus, as the Data page opens with it."""

from functools import lru_cache
from typing import Any

import streamlit as st

from charlm.analysis.corpus import PASSAGE, length_histogram, repeated_passages
from charlm.data.corpus import BREAK, Corpus
from charlm.data.dataset import describe, prepare
from charlm.data.tokenizers import label
from pages.data.upload import KIND_NAMES, in_page_words
from viz import corpus as figures
from viz.ui import page, url
from viz.ui.chart import chart
from viz.ui.tokens import tokens


@lru_cache(maxsize=4)
def _facts(corpus: Corpus) -> dict[str, Any]:
    dataset = prepare(corpus)
    passages = repeated_passages(dataset) if corpus.kind == "text" else None
    return describe(dataset) | {"histogram": length_histogram(corpus.text), "passages": passages}


def summary(corpus: Corpus) -> None:
    facts = _facts(corpus)
    if corpus.notes:
        page.note(in_page_words(" ".join(corpus.notes), "Read as › "))
    page.stats(_headline(corpus, facts))
    alphabet = [label(character.encode()) for character in facts["alphabet"]]
    opening, charts = st.columns([1, 5] if corpus.read_as == "items" else [1, 2.6], gap="medium")
    with opening.container(key="opening"):
        start = corpus.text[:1500]
        start = start.replace("\n", "\n\n").replace(BREAK, "\n") if corpus.read_as == "paragraphs" else start
        page.text("\n".join(start.split("\n")[:16]), mono=True)
    with charts:
        unit = "items" if corpus.kind == "items" else "lines"
        chart(figures.contents(alphabet, facts["alphabet_counts"], facts["histogram"], unit), "contents", reserve=36)
    whole = st.expander("The whole alphabet, with counts", key="alphabet", on_change="rerun", type="compact")
    if whole.open:
        with whole:
            counts = [f"{count:,}" for count in facts["alphabet_counts"]]
            tokens(alphabet, "alphabet", captions=counts, strengths=[0] * len(counts))


def _headline(corpus: Corpus, facts: dict[str, Any]) -> dict[str, str]:
    shown = {"Kind": KIND_NAMES[corpus.read_as]}
    if corpus.source is None:
        shown |= {
            name: value[:24] for name, value in {"Encoding": corpus.encoding, "Column": corpus.column}.items() if value
        }
    if corpus.kind == "items":
        lengths = facts["lengths"]
        shown |= {"Items": f"{facts['items']:,}", "Duplicates": f"{facts['duplicates']:,}"}
        shown["Mean length"] = f"{lengths['mean']:.1f}"
        overlap = {"Val items also in train": f"{facts['val_in_train']:,} of {facts['split_items']['val']:,}"}
    else:
        shown["Characters"] = f"{facts['characters']:,}"
        overlap = {f"Val passages ({PASSAGE} characters) also in train": "{} of {}".format(*facts["passages"])}
    shown["Vocabulary"] = f"{facts['vocab_size']:,}"
    if url.presenting():
        return shown
    splits = {name: f"{count:,}" for name, count in facts["splits"].items() if count}
    return shown | {f"Tokens in each split: {' / '.join(splits)}": " / ".join(splits.values())} | overlap
