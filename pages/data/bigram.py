"""The counted bigram table of a corpus, beside the one that a run learned."""

import math

import numpy as np
import plotly.graph_objects as go
from streamlit.delta_generator import DeltaGenerator

from charlm.analysis import corpus as analysis
from charlm.data.bigram import CountedBigram, counted_bigram, counted_bigram_loss
from charlm.data.corpus import Corpus
from charlm.data.dataset import prepare
from charlm.runs import store
from charlm.runs.run import Run
from viz import corpus as figures
from viz.ui import page, runs, url
from viz.ui.chart import chart
from viz.ui.vocabulary import TOKENIZER_NAMES, pick_tokenizer, pick_tokens


def bigram_tab(corpus: Corpus, row: DeltaGenerator) -> None:
    asked = url.get("tokenizer", None, {name: name for name in TOKENIZER_NAMES}.__getitem__)

    def fits(run: Run) -> bool:
        s = run.settings
        return s.model == "bigram" and run.data.hash == corpus.hash and asked in (None, s.tokenizer)

    with row:
        trained = any(fits(run) and run.snapshots for run in (*store.list_runs(), *store.examples()))
        run = runs.pick_run(fits, "a bigram on this data", "names-bigram") if trained else None
        if (tokenizer := pick_tokenizer(run.settings.tokenizer if run else "char")) != "char":
            url.pin(tokenizer=tokenizer)
        dataset = run.dataset() if run else prepare(corpus, tokenizer)
        ids = np.array(pick_tokens(dataset.tokenizer))
    counted, labels, val = counted_bigram(dataset), [dataset.tokenizer.labels[id] for id in ids], dataset.splits["val"]
    on_stage = url.presenting()

    def title(name: str, loss: float) -> str:
        bits = loss * val.targets / val.characters / math.log(2)
        return f"{name}: val loss {loss:.3f}" + ("" if on_stage else f", {bits:.2f} bits per character")

    tables = {title("Counted", counted_bigram_loss(dataset)): counted.probabilities(ids[:, None], ids)}

    def draw(step: int | None) -> go.Figure:
        learned = {}
        if run:
            logits = run.shared_model(step).get_parameter("embedding.weight").detach()
            learned[title("Learned", analysis.table_loss(logits, dataset))] = logits[ids].softmax(-1)[:, ids].numpy()
        return figures.bigrams(tables | learned, counted.counts(ids[:, None], ids), labels)

    if run:
        page.hint("Press play: step by step, training finds the same table that counting pairs gives at once.")
        runs.step_chart(run, draw, "bigram")
    else:
        page.hint("Train a bigram on this data, and its table appears beside the counted one.")
        chart(draw(None), "bigram")
    formula = r"$$P(b \mid a) = \frac{\mathrm{count}(a, b) + k_a P(b)}{\mathrm{count}(a) + k_a}$$"
    words = (
        "This is the probability that $b$ follows $a$. $k_a$ is the number of different tokens seen after $a$. Its "
        "term leaves a small probability for pairs that never occurred (Witten-Bell smoothing)."
    )
    page.explain(formula + words, CountedBigram, model=run.settings if run else None)
