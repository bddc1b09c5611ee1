"""Embeddings: the vectors that a model learns for its tokens and positions."""

import plotly.graph_objects as go
import streamlit as st

from charlm.analysis import embeddings
from charlm.runs.inspectable import Inspectable
from charlm.runs.run import Run
from pages.embeddings import words
from pages.embeddings.tables import pick, table
from viz import embeddings as figures
from viz.ui import controls, page, runs, url
from viz.ui.vocabulary import pick_tokens

NEIGHBOURS = 8
MOST_POSITIONS = 256
VIEWPOINT = "Look at every step from the direction that shows the last step best. If off, each step gets its own"


@st.cache_resource(max_entries=8, show_spinner=False, hash_funcs={Run: hash})
def maps(run: Run, steps: list[int], ids: list[int], one_plane: bool) -> dict[int, embeddings.Map]:
    tables = [table(run, step)[ids].astype(float) for step in steps]
    return dict(zip(steps, embeddings.maps(tables, one_plane), strict=True))


def map_tab() -> None:
    with (row := controls.row()):
        run = pick()
    if not isinstance(run, Run):  # with no corpus to say which tokens are common, the user types some
        return words.map_view(run, row)
    flat = {"run": "names-2d", "step": None, "token": None}
    page.hint("Press play, and watch the vowels gather. Or see a model whose embeddings have just 2 numbers.", **flat)
    with row:
        labels, width = run.tokenizer.labels, table(run, run.result_step).shape[1]
        ids = pick_tokens(run.tokenizer, usual=100, most=400)
        commonest = run.tokenizer.commonest(len(labels))
        letter = next((id for id in commonest if run.tokenizer.token_bytes(id).isalpha()), commonest[0])
        chosen, _ = controls.choice("token", range(len(labels)), letter)
        ids = sorted({*ids, chosen})
        controls.select("Neighbours of", "token", {id: labels[id] for id in ids}, chosen, width=160)
        one_plane = width > 2 and controls.toggle("Hold the viewpoint still", "one_plane", True, help=VIEWPOINT)
    frames = maps(run, run.snapshots, ids, one_plane)

    def draw(step: int) -> go.Figure:
        frame = frames.get(step) or frames[max(frames)]  # a run that trains may just have gained a snapshot
        title = f"Each token's {width} numbers, flattened to a map that keeps {frame.share:.0%} of their spread"
        nearest = embeddings.neighbours(table(run, step), chosen, NEIGHBOURS)
        title = title if width > 2 else "The embeddings themselves"
        return figures.token_map(frame.points, ids, labels, run.tokenizer.tokens, chosen, nearest, title)

    runs.step_chart(run, draw, "map", on_click=lambda click: url.update(token=click.custom))
    page.explain(
        """
        A token's embedding is its row of the model's first table; in a bigram, that row is its logits. With more than
        two numbers in a row, the map shows the two directions in which its tokens differ most (PCA). The title
        gives the share of the variance that these two keep. Neighbours are found by the cosine similarity of all the
        numbers, so they can lie far apart on the map. A label that would cover another is moved aside, and a dot marks
        its true place.
        """,
        embeddings.maps,
        embeddings.principal_plane,
        embeddings.align,
        model=run.settings,
    )
    return None


def similarity_tab() -> None:
    with (row := controls.row()):
        run = pick()
    if not isinstance(run, Run):
        return words.similarity_view(run, row)
    page.hint("Go back to step 0: the vectors are still random, and no two are much alike.", step=0)
    with row:
        ids = sorted(pick_tokens(run.tokenizer), key=lambda id: figures.group(run.tokenizer.token_bytes(id)))
    labels = [run.tokenizer.labels[id] for id in ids]

    def draw(step: int) -> go.Figure:
        rows = table(run, step)[ids]
        return figures.similarity(embeddings.cosine(rows, rows), labels, "token")

    runs.step_chart(run, draw, "similarity")
    page.explain(
        r"$$\cos(a, b) = \frac{a \cdot b}{\lVert a \rVert \, \lVert b \rVert}$$", embeddings.cosine, model=run.settings
    )
    return None


def learns_positions(run: Inspectable) -> bool:
    return run.roles.positions is not None


def positions_tab() -> None:
    with controls.row():
        run = runs.pick_model(learns_positions, "a model with an nn.Embedding of learned positions")
    first = "Press play" if len(run.snapshots) > 1 else "Look along the diagonal"
    page.hint(f"{first}: no one tells the model which positions are neighbours.")
    if run.settings.block_size > MOST_POSITIONS:
        page.note(f"These are the first {MOST_POSITIONS} of {run.settings.block_size:,} positions.")

    def draw(step: int) -> go.Figure:
        rows = table(run, step, run.roles.positions)[:MOST_POSITIONS]
        return figures.similarity(embeddings.cosine(rows, rows), [str(i) for i in range(len(rows))], "position")

    runs.step_chart(run, draw, "positions")
    page.explain(
        """
        A transformer adds a learned vector for the position to each token's embedding. In a list, positions count from
        the start of the item, so those past the longest item are never trained and keep their random directions.
        """,
        embeddings.cosine,
        model=run.settings,
    )


page.header(
    "Embeddings", "Each token has a learned vector, its embedding. Tokens that are used alike end up close together."
)
tab = page.tabs({"map": "Map", "similarity": "Similarity", "positions": "Positions"})
{"map": map_tab, "similarity": similarity_tab, "positions": positions_tab}[tab]()
