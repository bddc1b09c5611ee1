"""Sample: text from any run and step, one token at a time or all at once, and the loss of any text."""

import streamlit as st

from charlm import sampling
from charlm.runs.inspectable import Inspectable
from charlm.sampling import Sampling
from pages.sample import generate, score, step_by_step
from pages.sample import options as ask
from pages.sample.generate import Job
from viz.ui import controls, page, runs, url
from viz.ui.component import asset

MOST_ITEMS, MOST_PASSAGES, LONGEST = 1000, 20, 5000
SMALL = "shakespeare-transformer"
DRAWING = r"""
$$p_i = \frac{e^{x_i / T}}{\sum_j e^{x_j / T}}$$

The logits $x$ are divided by the temperature $T$ before the softmax. At 0 the likeliest token always wins. Top-k then
keeps the $k$ likeliest tokens, and top-p keeps only as many of those as it takes for their probabilities to add up to
$p$. The probabilities that are left are scaled to add up to 1 again.
"""


def order(*models: Inspectable) -> list[tuple[str, int, int | None, Sampling, bool]]:
    """The controls that say what each model samples: prompt, number, length, how to draw, and only_new."""
    items = all(run.tokenizer.boundary is not None for run in models)
    prompts, temperature = ask.prompts(*models), ask.temperature()
    judged = items and all(run.corpus() is not None for run in models)
    only_new = judged and controls.toggle("Only new", "only_new", help="Leave out repeats, and the items of the data")
    ask.again()
    with controls.more():
        most, usual = (MOST_ITEMS, 40) if items else (MOST_PASSAGES, 2)
        n = controls.number("Samples", "n", 1, most, usual // len(models))
        lengths = {run.tokenizer.sample_length for run in models}
        longest, alike = max(*lengths, LONGEST // (5 if items else 1)), items or len(lengths) == 1
        label = "Length, in tokens" if alike else "Length, in tokens (0 leaves it to each model)"
        length = controls.number(label, "max_tokens", int(alike), longest, max(lengths) * alike)
        top_k, top_p = ask.cut_offs(max(run.tokenizer.vocab_size for run in models))
        how = Sampling(temperature, top_k, top_p, ask.seed())
    return [(prompt, n, length or None, how, only_new) for prompt in prompts]


def generate_tab() -> None:
    with controls.row():
        run = runs.pick_model()
        step = runs.step_slider(run)
        [wanted] = order(run)
    page.hint(
        f"Lower the temperature to 0.5: the text gets safer{', and less of it is new' * bool(run.data)}.",
        temperature=0.5,
    )
    chat = run.tokenizer.chats and url.get("chat", "true") == "true"
    if chat:
        generate.template(run, wanted[0])
    generate.show([Job(run, step, *wanted, with_prompt=not chat)])
    page.explain(DRAWING, sampling.probabilities, sampling.draw, model=run.settings)


def steps_tab() -> None:
    page.hint("Drag the temperature. Then press Draw, or click a bar to choose that token yourself.")
    with controls.row():
        run = runs.pick_model()
        [prompt] = ask.prompts(run)
        top_k, top_p = ask.cut_offs(run.tokenizer.vocab_size)
        with controls.more():
            step, seed = runs.step_slider(run), ask.seed()
    temperature, _ = controls.choice("temperature", ask.temperatures(), 1.0)
    step_by_step.show(run, step, prompt, Sampling(temperature, top_k, top_p, seed))
    page.explain(DRAWING, sampling.probabilities, sampling.draw, model=run.settings)


def score_tab() -> None:
    page.hint("The more orange a token, the more it surprised the model. Click one to follow its loss.")
    with controls.row():
        run = runs.pick_model()
        text = score.ask_text(run)
        with controls.more():
            controls.toggle("Several lines", "lines")
            formulas = controls.details("The logits, the logarithm and the bits")
        scored, at = score.choose(run, text, formulas)
    score.show(run, text, scored, at, formulas)
    page.explain(
        r"""
        $$p = \frac{e^{x_\text{target}}}{\sum_j e^{x_j}} \qquad \text{loss} = \frac{1}{N} \sum_{t=1}^{N} -\ln p_t \qquad
        \text{bits per character} = \frac{N \cdot \text{loss}}{\text{characters} \cdot \ln 2}$$

        The loss is a mean over tokens, so two runs' losses can be compared only if they have the same tokenizer. Bits
        per character can be compared between any runs. In a list, the model also has to predict where an item ends,
        and that end counts as one character.
        """,
        model=run.settings,
    )


def pair_tab() -> None:
    shared, (left, right) = controls.row(), st.columns(2, gap="medium")
    with left, controls.row():
        run = runs.pick_model(named=False)
        step = runs.step_slider(run)
    with right, controls.row():
        if "other" not in url.view().params and not run.data:  # at first, a small model beside a pretrained one
            url.pin(other=SMALL)
        elif "other" not in url.view().params:  # or the same run part of the way through its training
            url.pin(other=run.id, other_step=url.get("other_step", str(run.snapshots[len(run.snapshots) // 2])))
        other = runs.pick_model(key="other", label="Other run", named=False)
        other_step = runs.step_slider(other, "other_step", "Its step")
    with shared:
        wanted = order(run, other)
    page.hint("Move a step slider: the random numbers stay, and only the model changes.")
    generate.show([Job(run, step, *wanted[0]), Job(other, other_step, *wanted[1])])
    page.explain(DRAWING, sampling.probabilities, sampling.draw, model=run.settings)


st.html(f"<style>{asset('style.css', beside=__file__)}</style>")
page.header(
    "Sample", "A model only gives probabilities for the next token. Text comes from drawing one, again and again."
)
tab = page.tabs({"generate": "Generate", "steps": "Step by step", "score": "Score a text", "pair": "Side by side"})
{"generate": generate_tab, "steps": steps_tab, "score": score_tab, "pair": pair_tab}[tab]()
