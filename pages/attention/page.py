"""Attention: which earlier tokens each token looks at, how that is computed, and what happens without it."""

from pages.attention import all_heads, averaging, one_head, what_if
from viz.ui import page

page.header("Attention", "Each token chooses which earlier tokens to look at, and takes a weighted average of them.")
tab = page.tabs(
    {"all": "All heads", "one": "One head", "what-if": "What if", "averaging": "Averaging"}, ["mask", "view"]
)
{"all": all_heads, "one": one_head, "what-if": what_if, "averaging": averaging}[tab].show()
