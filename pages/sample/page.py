"""Sample: text from any run and step, one token at a time or all at once, and the loss of any text."""

import streamlit as st

from charlm import sampling
from charlm.runs.run import Run
from charlm.sampling import Sampling
from pages.sample import generate, score, step_by_step
from pages.sample import options as ask
from pages.sample.generate import Job
from viz.ui import controls, page, runs, url
from viz.ui.component import asset

MOST_ITEMS, MOST_PASSAGES, LONGEST = 1000, 20, 5000
DRAWING = r"""
$$p_i = \frac{e^{x_i / T}}{\sum_j e^{x_j / T}}$$

The logits $x$ are divided by the temperature $T$; at 0 the likeliest token always wins. Top-k then keeps the $k$
likeliest tokens, top-p keeps the fewest of those that add up to $p$, and what is left is scaled to sum to 1.
"""


def order(*models: Run) -> tuple[str, int, int | None, Sampling]:
    """The controls that say what to sample: prompt, number, length, and how to draw."""
    items = all(run.data.kind == "items" for run in models)
    prompt, temperature = ask.prompt(*models), ask.temperature()
    ask.again()
    with controls.more():
        most, usual = (MOST_ITEMS, 40) if items else (MOST_PASSAGES, 2)
        n = controls.number("Samples", "n", 1, most, usual // len(models))
        usual_length = max(run.tokenizer.sample_length for run in models)
        longest = max(usual_length, LONGEST // (5 if items else 1))
        length = controls.number("Length, in tokens", "max_tokens", 1, longest, usual_length)
        top_k, top_p = ask.cut_offs(max(run.data.vocab_size for run in models))
        return prompt, n, length, Sampling(temperature, top_k, top_p, ask.seed())


def generate_tab() -> None:
    page.hint("Cool it to 0.5: safer text, and more of it copied.", temperature=0.5)
    with controls.row():
        run = runs.pick_run()
        step = runs.step_slider(run)
        wanted = order(run)
    generate.show([Job(run, step, *wanted)])
    page.explain(DRAWING, sampling.probabilities, sampling.draw, model=run.settings)


def steps_tab() -> None:
    page.hint("Drag the temperature, then draw or click a bar.")
    with controls.row():
        run = runs.pick_run()
        prompt = ask.prompt(run)
        top_k, top_p = ask.cut_offs(run.data.vocab_size)
        with controls.more():
            step, seed = runs.step_slider(run), ask.seed()
    temperature, _ = controls.choice("temperature", ask.temperatures(), 1.0)
    step_by_step.show(run, step, prompt, Sampling(temperature, top_k, top_p, seed))
    page.explain(DRAWING, sampling.probabilities, sampling.draw, model=run.settings)


def score_tab() -> None:
    page.hint("Point at a token to see what was expected; click it to follow its loss.")
    with controls.row():
        run = runs.pick_run()
        text = score.ask_text(run)
        with controls.more():
            controls.toggle("Several lines", "lines")
        scored, at = score.choose(run, text)
    score.show(run, text, scored, at)
    page.explain(
        r"""
        $$p = \frac{e^{x_\text{target}}}{\sum_j e^{x_j}} \qquad \text{loss} = \frac{1}{N} \sum_{t=1}^{N} -\ln p_t \qquad
        \text{bits per character} = \frac{N \cdot \text{loss}}{\text{characters} \cdot \ln 2}$$

        The loss is a mean over tokens, so it compares only between runs with one tokenizer. Bits per character compare
        between all. The end of an item is a target too, and counts as one character.
        """,
        model=run.settings,
    )


def pair_tab() -> None:
    page.hint("Move a step slider: the random numbers stay, and only the model changes.")
    shared, (left, right) = controls.row(), st.columns(2, gap="medium")
    with left, controls.row():
        run = runs.pick_run()
        step = runs.step_slider(run)
    with right, controls.row():
        if "other" not in url.view().params:  # at first, the same run part of the way through its training
            url.pin(other=run.id, other_step=url.get("other_step", str(run.snapshots[len(run.snapshots) // 2])))
        other = runs.pick_run(key="other", label="Other run")
        other_step = runs.step_slider(other, "other_step", "Its step")
    with shared:
        wanted = order(run, other)
    generate.show([Job(run, step, *wanted), Job(other, other_step, *wanted)])
    page.explain(DRAWING, sampling.probabilities, sampling.draw, model=run.settings)


st.html(f"<style>{asset('style.css', beside=__file__)}</style>")
page.header(
    "Sample", "A model only gives probabilities for the next token. Text comes from drawing one, again and again."
)
tab = page.tabs({"generate": "Generate", "steps": "Step by step", "score": "Score a text", "pair": "Side by side"})
{"generate": generate_tab, "steps": steps_tab, "score": score_tab, "pair": pair_tab}[tab]()
