"""Shapes: the tensors that flow through a model, and the tree that a WaveNet builds from them."""

import plotly.graph_objects as go
import streamlit as st

from charlm.analysis import shapes, tree
from charlm.analysis.source import model_code
from charlm.families import diagram
from charlm.models.window import FlattenConsecutive
from charlm.presets import PRESETS
from pages.shapes import architecture
from pages.shapes.convolution import convolution_view
from pages.shapes.tree import tree_view
from viz import flatten, parts
from viz import shapes as figures
from viz.ui import controls, page, texts, url
from viz.ui.chart import chart, scrub

BATCHES = (1, 2, 3, 4, 5, 8, 12, 16, 32, 64)
WIDTHS = (25, 50, 100, 150, 200, 300, 400, 500)
FLATTEN_VIEWS = {"numbers": "Which numbers go where", "flat": "Flat MLP or tree"}


def layers_tab() -> None:
    unchanged = dict.fromkeys((*architecture.SIZES, "layer", "batch"))
    page.hint(
        "Click a `Linear` to see its matrix product. Or look at the layers of an MLP.",
        model="lecture-mlp-8",
        **unchanged,
    )
    with controls.row():
        base = architecture.pick_architecture("lecture-wavenet-small")
        width = 88 if base.trained else "stretch"  # beside the list of runs they would otherwise wrap
        batch = controls.select_slider("batch", "batch", BATCHES, 5, width=width)
        rebuilds = base.settings.family.rebuilds
        sizes = architecture.SIZES if rebuilds else ()
        s = (
            architecture.resized(base.settings, sizes[:5], width=width)
            if rebuilds
            else architecture.shortened(base.settings)
        )
        with controls.more():
            code = controls.toggle("Show the code", "code", help="In place of the picture, for a slide")
            s = architecture.resized(s, sizes[5:])
            layers = base.layers(s, batch)
            repeats = shapes.repeats(layers)
            fold = repeats > 1 and not controls.toggle("Show every block", "unfold")
            joined = shapes.heads_joined(shapes.folded(layers) if fold else layers)
            rows = [row for row in joined if not row.name.endswith(".mask")]
            products = {layer.name: layer for layer in rows if layer.product}
            enlarged = not code and controls.select("Enlarge a product", "layer", ["none", *products])
    if code:
        st.code(model_code(s), language="python")
        return
    state = ", resized and untrained" if rebuilds and s != base.settings else "" if base.trained else ", untrained"
    if not url.presenting() and (found := s.family.departures(base.boundary is not None)):
        page.note(f"Unlike in the lecture: {', '.join(found)}.")
    title = f"<b>{parts.escape(base.name)}</b>{state}"
    if enlarged and enlarged in products:
        picture, height = figures.product_blocks(products[enlarged], title), None
    else:
        title += f": {sum(layer.parameters for layer in layers):,} parameters"
        rows = [shapes.inputs(batch, s.block_size), *rows]
        parallel = diagram.parallel(s.family.diagram(), s.family.roles().attention)
        parallel += [] if s.family.diagram() else shapes.side_by_side(rows)
        picture = figures.layer_blocks(rows, title, repeats if fold else 1, parallel)
        height = figures.needed_height(len(rows))
    chart(picture, "layers", height=height, on_click=lambda click: url.update(layer=click.custom or None))
    page.explain(
        "`B` is the number of examples in the batch, and `T` the number of positions, `block_size`. A `Linear` "
        "multiplies only the last axis by its weights, and does the same for every example and position. Where the "
        "picture shows one block in place of several alike, it counts the parameters of them all.",
        model=s,
    )


def flatten_tab() -> None:
    with controls.row():
        view = controls.segmented("View", "view", FLATTEN_VIEWS)
        text = texts.box([], texts.NAME, width=240)
        T = controls.select_slider("positions, T", "T", (4, 6, 8, 9, 12, 16), 8) if view == "numbers" else 8
        C = controls.slider("channels, C", "C", 1, 6, 3) if view == "numbers" else 0
        details = view == "flat" and controls.details("The shapes of the weights, and the lecture's losses")
    if len(text) > T:
        page.note(f"The picture shows the last {T} characters of this text.")
    tokens = list(text.rjust(T, ".")[-T:])
    if view == "numbers":
        page.hint("Drag `n` to the end: joining all positions at once is what an MLP does.", n=T)
        groups = [n for n in range(1, T + 1) if T % n == 0]
        scrub(lambda n: flatten.regrouping(*tree.numbered(T, C, n), tokens), groups, "n", "group size, n", groups[1])
    else:
        page.hint("Compare two models of one size: one layer joins all 8 tokens, or three layers join pairs.")
        scrub(lambda width: flat_and_tree(width, tokens, details), WIDTHS, "width", "n_hidden of the MLP", default=200)
    page.explain(
        "`FlattenConsecutive` changes no number: it only lays `n` rows side by side. For `n = 2` the result equals "
        "`torch.cat([x[:, 0::2], x[:, 1::2]], dim=2)`. The tree beside the MLP is the narrowest one that has at least "
        "as many parameters.",
        FlattenConsecutive,
    )


def flat_and_tree(width: int, tokens: list[str], details: bool) -> go.Figure:
    lectures = PRESETS["lecture-mlp-8"], PRESETS["lecture-wavenet-small"]
    flat, vocab_size = lectures[0].settings.changed({"n_hidden": width}), architecture.VOCABULARIES[lectures[0].data]
    designs = []
    for title, s, lecture in zip(
        ("Flat MLP", "Tree"), (flat, tree.matching_tree(flat, vocab_size)), lectures, strict=True
    ):
        loss = lecture.lecture_loss if flat == lectures[0].settings and s == lecture.settings else None
        designs.append(flatten.Design(title, shapes.untrained_shapes(s, vocab_size, 1), loss))
    return flatten.side_by_side(designs, tokens, details)


page.header("Shapes", "Every layer turns one tensor into another. A WaveNet's layers join the tokens as a tree.")
tab = page.tabs({"layers": "Layers", "tree": "Tree", "flatten": "Flatten", "convolution": "Convolution"}, ["view", "T"])
tabs = {
    "layers": layers_tab,
    "tree": tree_view,
    "flatten": flatten_tab,
    "convolution": convolution_view,
}
tabs[tab]()
