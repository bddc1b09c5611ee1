"""The Tree tab: a text goes through a trained WaveNet or MLP, level by level."""

from functools import lru_cache

import plotly.graph_objects as go

from charlm.analysis import tree
from charlm.runs.run import Run
from pages.shapes.text import pick_text
from viz import tree as trees
from viz.parts import visible
from viz.ui import controls, page, runs, texts, url

_trace = lru_cache(maxsize=16)(Run.trace)


def tree_view() -> None:
    page.hint("Click a node to see which tokens it covers. Press play, and watch the prediction improve.")
    with controls.row():
        run = runs.pick_run(lambda run: run.settings.family.windowed, "a WaveNet or an MLP", "names-wavenet")
        example = texts.example(run)
        text = pick_text(run, example[:-1] or example, run.settings.block_size)  # the tree guesses the last letter
        tokens = [run.tokenizer.labels[i] for i in run.window(text)]
        nodes = {
            f"{i}.{node}": f"{level.name}, node {node + 1}: {visible(''.join(tokens[level.covers(node)]))[-12:]}"
            for i, level in enumerate(tree.levels(run.settings, _trace(run, text, runs.current_step(run))))
            for node in range(len(level.values))
        }
        level, node = map(int, controls.select("Node", "node", nodes, list(nodes)[-2], width=280).split("."))
        details = controls.details("Shapes, the names of the layers, and how many numbers are saturated")

    def draw(step: int) -> go.Figure:
        values = _trace(run, text, step)
        p = values["logits"][0, -1].softmax(-1)
        return trees.tree(tree.levels(run.settings, values), tokens, (level, node), p, run.tokenizer.labels, details)

    runs.step_chart(
        run, draw, "tree", on_click=lambda click: url.update(node=click.custom) if click.custom in nodes else None
    )
    page.explain(
        "Each node reads the nodes below it, laid side by side. All nodes of a level use the same `Linear` layer. Blue "
        "is positive and orange negative. The strongest colour means ±1 for tanh, and otherwise ±2.",
        model=run.settings,
    )
