"""What a run writes, or says, at each stage of its training."""

import html

import numpy as np

from charlm.runs.metrics import History
from charlm.runs.run import Run
from charlm.runs.worker import worker
from pages.train import said
from viz.loss import Trained
from viz.ui.runs import hears

EARLIER_STEPS = 6
LONG_ITEM = 10  # characters on average, past which two columns would cut items short
NOTHING_WRITTEN = "<h2>What it writes will appear here</h2>"
BLANK = "&nbsp;"


def nothing(sound: bool) -> str:
    return f'<div class="written">{said.NOTHING_SAID if sound else NOTHING_WRITTEN}</div>'


def of_run(run: Run, history: History, parent: Trained | None = None) -> str:
    """As HTML, and without a wait: sound that is not generated yet has only its button."""
    if hears(run):
        return f'<div class="written sound">{_waiting(run) or said.listing(run, history)}</div>'
    layout = run.data.kind + " long" * (run.data.characters["train"] > LONG_ITEM * run.tokenizer.counts[0])
    layout = layout if run.tokenizer.separator == "\n" else "text"  # items of several lines stand as passages
    if run.record.parent and 0 in history.samples:
        inherited = parent and parent.history.samples.get(run.record.parent.step)  # step 0 has the new tokens already
        before = _samples("What it wrote before fine-tuning", inherited or history.samples[0])
        former = "text" if inherited and parent and parent.record.data.kind == "text" else layout
        before = f'<div class="written pair before {former}">{before}</div>'
        return f'{before}<div class="written pair {layout}">{_latest(run, history)}</div>'
    return f'<div class="written {layout}">{_latest(run, history)}{_earlier(history)}</div>'


def _samples(heading: str, texts: list[str]) -> str:
    return f"<h2>{heading}</h2><ul>{''.join(f'<li>{html.escape(text) or BLANK}</li>' for text in texts)}</ul>"


def _waiting(run: Run) -> str:
    if run.status == "queued" and (ahead := worker().queue()[:1]) and ahead != [run] and not ahead[0].tags:
        return f"<h2>This run waits for {html.escape(ahead[0].name)} to end</h2>"
    return ""


def _latest(run: Run, history: History) -> str:
    if (waiting := _waiting(run)) or not history.samples:
        return waiting or NOTHING_WRITTEN
    step = max(history.samples)
    return _samples(f"What it writes at step {step:,}", history.samples[step])


def _earlier(history: History) -> str:
    """A line from each of a few earlier steps, each later than the one before by about the same factor."""
    steps = sorted(history.samples)[:-1]
    wanted = np.geomspace(4, steps[-1] + 4, EARLIER_STEPS) - 4 if steps else ()
    chosen = sorted({steps[np.abs(np.array(steps) - step).argmin()] for step in wanted})
    lines = {step: " ".join(history.samples[step]).replace("\n", "↵") for step in chosen}
    rows = "".join(f"<dt>{step:,}</dt><dd>{html.escape(line)}</dd>" for step, line in lines.items())
    return f"<h2>At earlier steps</h2><dl>{rows}</dl>" if rows else ""
