"""Embeddings of typed words, for a vocabulary that is too large to draw."""

from functools import lru_cache

import numpy as np
from streamlit.delta_generator import DeltaGenerator

from charlm.analysis import embeddings
from charlm.errors import CharlmError
from charlm.runs.inspectable import Inspectable
from pages.embeddings.tables import table
from viz.embeddings import similarity
from viz.ui import page, texts, url
from viz.ui.chart import chart
from viz.words import word_map

WORDS = "king queen prince man woman Paris London Rome Berlin two three four five Monday Tuesday Friday"
MOST_WORDS, NEIGHBOURS = 40, 10
ABOUT = """
    A word's embedding is its token's row in the model's first table, with the space before it, as inside a sentence.
    The map shows the plane in which the typed words differ most (PCA), and the title gives the share of their variance
    that it keeps. Neighbours come from the whole vocabulary, and are found by the cosine similarity of all the numbers.
    No layer has run yet, so a word has the same place in every sentence.
"""


def map_view(run: Inspectable, row: DeltaGenerator) -> None:
    page.hint("Type words of your own, or click one for its neighbours.")
    with row:
        words = _typed(run)
        chosen = (texts.box([run.tokenizer], words[0], "Neighbours of", "word", width=160).split() or words)[0]
    vectors = _vectors(run, [*words, chosen])[:-1]
    [plane] = embeddings.maps([vectors.astype(float)])
    width = vectors.shape[1]
    title = f"Each word's {width:,} numbers, flattened to a map that keeps {plane.share:.0%} of their spread"
    picture = word_map(plane.points, words, title, chosen, *_nearest(run, chosen))
    chart(picture, "words", on_click=lambda click: url.update(word=click.custom))
    page.explain(ABOUT, embeddings.word_tokens, embeddings.nearest_to)


def similarity_view(run: Inspectable, row: DeltaGenerator) -> None:
    page.hint("Type words in groups: each group becomes a block along the diagonal.")
    with row:
        words = _typed(run)
    vectors = _vectors(run, words)
    chart(similarity(embeddings.cosine(vectors, vectors), words, "token"), "similarity")
    page.explain(ABOUT, embeddings.cosine)


def _typed(run: Inspectable) -> list[str]:
    words = list(dict.fromkeys(texts.box([run.tokenizer], WORDS, "Words", "words").replace(", ", " ").split()))
    if not 2 <= len(words) <= MOST_WORDS:
        raise CharlmError(f"Type 2 to {MOST_WORDS} different words, with spaces between them.")
    return words


def _vectors(run: Inspectable, words: list[str]) -> np.ndarray:
    spelt = {word: embeddings.word_tokens(run.tokenizer, word) or [run.tokenizer.pad] for word in words}
    if several := [word[:20] for word, ids in spelt.items() if len(ids) > 1]:
        page.note(f"A word of several tokens is drawn at the mean of their embeddings: {', '.join(several[:8])}.")
    rows = table(run, run.result_step)
    return np.stack([rows[spelt[word]].mean(0) for word in words])


@lru_cache(maxsize=64)
def _nearest(run: Inspectable, word: str) -> tuple[list[str], np.ndarray]:
    rows, ids = table(run, run.result_step), embeddings.word_tokens(run.tokenizer, word) or [run.tokenizer.pad]
    nearest, cosines = embeddings.nearest_to(rows, rows[ids].mean(0), NEIGHBOURS, but=ids)
    labels = run.tokenizer.labels
    return [labels[id] for id in nearest], cosines
