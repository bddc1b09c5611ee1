"""Averaging: the lecture's four versions, from a loop to self-attention."""

from charlm.analysis import averaging
from charlm.models.transformer import SelfAttention
from viz import averaging as averaging_figures
from viz.ui import controls, page
from viz.ui.chart import chart


def show() -> None:
    page.hint(
        "Each row of `wei @ x` averages the rows of `x` up to it. Check that on whole numbers.",
        x="digits",
        T=3,
        C=2,
        seed=42,
    )
    with controls.row():
        T = controls.slider("Tokens, T", "T", 2, 16, 8)
        C = controls.slider("Channels, C", "C", 1, 32, 2)
        seed = controls.slider("Seed", "seed", 0, 2000, 1337)
        kind = controls.segmented("x", "x", {"randn": "random", "digits": "digits"})
        versions = averaging.four_versions(T, C, seed, digits=kind == "digits")
        gap = max(float((version.out - versions[0].out).abs().max()) for version in versions[1:3])
        page.stats({"1, 2 and 3 differ by at most": f"{gap:.1g}"})
    chart(averaging_figures.four_versions(versions), "averaging")
    steps = averaging.by_loop, averaging.triangle, averaging.softmax_of_past, averaging.self_attention, SelfAttention
    page.explain(
        "Versions 1 to 3 give every earlier token the same weight. Only self-attention lets the tokens choose.", *steps
    )
