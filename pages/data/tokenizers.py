"""One text under each tokenizer."""

import streamlit as st

from charlm.analysis.corpus import Piece, gpt2_pieces, pieces
from charlm.data.bpe import GPT2_FILES, GPT2_SIZE
from charlm.data.corpus import Corpus
from charlm.data.dataset import prepare
from charlm.data.tokenizers import label
from charlm.errors import CharlmError
from viz.ui import page
from viz.ui.tokens import tokens
from viz.ui.vocabulary import TOKENIZER_NAMES


def compare_tokenizers(corpus: Corpus, text: str) -> None:
    for kind in ("char", "bpe"):
        tokenizer = prepare(corpus, kind).tokenizer
        _row(kind, tokenizer.vocab_size, pieces(tokenizer, text))
    if all(file.present for file in GPT2_FILES):
        st.session_state.pop("gpt2-failure", None)
    try:
        if "gpt2-failure" not in st.session_state:  # without a network, wait for it only once
            return _row("gpt2", GPT2_SIZE, gpt2_pieces(text))
    except CharlmError as error:
        st.session_state["gpt2-failure"] = str(error)
    page.message(f"GPT-2's vocabulary is missing. {st.session_state['gpt2-failure']}")
    st.button("Try again", on_click=st.session_state.pop, args=("gpt2-failure", None))
    return None


def _row(kind: str, vocab_size: int, cut: list[Piece]) -> None:
    with st.container(border=True):
        name, about, spelt = st.columns([1, 1.4, 6], vertical_alignment="center")
    with name:
        page.stats({"Tokenizer": TOKENIZER_NAMES[kind]})
    with about:
        page.stats({"Tokens": f"{len(cut):,}", "Vocabulary": f"{vocab_size:,}"})
    with spelt:
        captions = ["?" if piece.id is None else str(piece.id) for piece in cut]
        tokens([label(piece.spelling) for piece in cut], kind, captions=captions, size=1.7 if len(cut) <= 24 else 1.3)
        if unknown := captions.count("?"):
            page.text(f"{unknown} marked ? cannot be encoded: the corpus has no such characters.", muted=True)
