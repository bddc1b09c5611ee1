"""Data: what a corpus holds, and how it becomes the numbers that a model trains on."""

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from charlm.analysis import corpus as analysis
from charlm.data import bpe
from charlm.data.audio.corpus import Sounds
from charlm.data.corpus import Corpus
from charlm.data.dataset import prepare
from pages.data import recording, sound, upload
from pages.data.bigram import bigram_tab
from pages.data.summary import summary
from pages.data.tokenizers import compare_tokenizers
from viz import corpus as figures
from viz.ui import controls, page, texts, url
from viz.ui.chart import scrub
from viz.ui.corpus import data_key, pick_corpus
from viz.ui.vocabulary import TOKENIZER_NAMES, pick_tokenizer


def corpus_tab(corpus: Corpus, row: DeltaGenerator) -> None:
    if isinstance(corpus, Sounds) or recording.is_open():
        page.hint("Record five words of your own, ten times each, and train a model that says them in your voice.")
    else:
        page.hint("Bring your own list, book or recordings: text, CSV, Excel, JSON, WAV or MP3.")
    if not url.presenting():
        with row:
            upload.bring_data(corpus)
            recording.button()
    if recording.is_open():
        recording.show(corpus)
    if upload.waiting_for_user():
        return
    if isinstance(corpus, Sounds):
        sound.summary(corpus)
    else:
        summary(corpus)


def examples_tab(corpus: Corpus, row: DeltaGenerator) -> None:
    with row:
        windowed = controls.segmented("Cut into", "cut", {"windows": "Windows", "batch": "(B, T) batch"}) == "windows"
        dataset = prepare(corpus, controls.choice("tokenizer", TOKENIZER_NAMES)[0])
        first = "emma" if (corpus.source or "").endswith("names") else ""  # the lecture's first example
        text = texts.box([dataset.tokenizer], first, "Start with", "start", optional=True, limit=200)
        count = controls.slider("Rows, B", "B", 1, 12, 8 if windowed else 6)
        with controls.more():
            pick_tokenizer()
            details = windowed and controls.details("The shapes of X and Y")
    page.hint(
        "Drag `block_size`: each example reads further back to predict its next token."
        if windowed
        else "Click a token of y, to see what the model reads in order to predict it."
    )
    at_row, at_column = controls.choice("row", range(12))[0], controls.choice("column", range(16), 3)[0]

    def draw(block_size: int) -> go.Figure:
        x, y = analysis.first_batch(dataset, text, windowed, block_size, count)
        if windowed:
            return figures.windows(x, y, dataset.tokenizer.labels, details)
        return figures.batch(
            x, y, dataset.tokenizer.labels, min(at_row, len(x) - 1), at_column, dataset.tokenizer.boundary
        )

    on_click = None if windowed else lambda click: url.update(row=click.y, column=click.x)
    scrub(draw, range(1, 17), "examples", "block_size", 6 if windowed else 8, param="block_size", on_click=on_click)
    page.explain(
        """
        The MLP and the WaveNet read **windows**: the last `block_size` tokens, filled up on the left where the text is
        shorter. From each window they predict one token. The other models read a **batch** of rows, and predict the
        next token at every position of a row. For a list, a row holds as many whole items as fit, and the model cannot
        see from one item into another. The places left over have the target -1, which the loss ignores. Training reads
        these same rows, in a shuffled order.
        """,
    )


def tokens_tab(corpus: Corpus, row: DeltaGenerator) -> None:
    lecture = {"data": "python-docs", "text": "hii there, tokenization isn't magic"}
    page.hint("The larger the vocabulary, the fewer tokens the same text needs.", **lecture)
    with row:
        text = controls.text("Text", "text", analysis.example_text(prepare(corpus)), limit=500)
    compare_tokenizers(corpus, text)
    page.explain(
        "The numbers under GPT-2's tokens are its original ids. A run keeps only the tokens that its corpus uses, and "
        "numbers them anew.",
        bpe.learn,
    )


page.header("Data", "A model only ever sees numbers: here is your data, and how it is cut into numbered tokens.")
TABS = {"corpus": "Corpus", "examples": "Examples", "bigram": "Bigram", "tokens": "Tokens"}
upload.read_sound()
with controls.row():
    corpus, row = pick_corpus(sound=None), controls.row()
    tab = "corpus" if isinstance(corpus, Sounds) else page.tabs(TABS)
    label, preset = ("Train a bigram", "bigram") if tab == "bigram" else ("Train on this", None)
    unsettled = tab == "corpus" and "unread" in url.view().passing
    if not url.presenting() and st.button(label, type="primary", key="train", disabled=unsettled):
        tokenizer = None if isinstance(corpus, Sounds) else url.view().params.get("tokenizer")
        url.go("train", data=data_key(corpus), preset=preset, tokenizer=tokenizer)
{"corpus": corpus_tab, "examples": examples_tab, "bigram": bigram_tab, "tokens": tokens_tab}[tab](corpus, row)
