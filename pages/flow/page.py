"""Flow: the whole model in one picture, forwards and backwards."""

from charlm.analysis import descent, flow, what_if
from pages.flow import picture, update
from viz.ui import page

TILES = """
Each tile has a row for each of the latest tokens, and shows as many of the first channels as fit. Blue is positive and
orange negative. Shapes leave out the batch, which is this one text.
"""


def forward_tab() -> None:
    page.hint("Press Walk to have each part explained in turn. Click a coloured tile to see its numbers.")
    reading = picture.show(backward=False)
    words = r"""
$$x \leftarrow x + \mathrm{branch}(x) \qquad \text{adds} = \|\mathrm{branch}(x)\| \,/\, \|x + \mathrm{branch}(x)\|$$

"Adds" compares the length of the vector that a branch adds with the length of the stream after it, for the blue token.
The logit lens skips the later blocks: it sends the stream straight through the model's last norm and output layer.
"""
    page.explain(words + TILES, what_if.logit_lens, model=reading.run.settings)


def backward_tab() -> None:
    page.hint("Follow the red gradient from right to left. Click a bar to make its token the right answer.")
    picture.show(backward=True)
    words = r"""
$$\text{loss} = -\ln p_\text{target} \qquad \partial\,\text{loss} / \partial\,\text{logits} = p - \text{one\_hot}$$

`one_hot` is 1 for the right token and 0 for all others. The tiles now hold the gradient of this one example's loss. The
broader a band, the larger its gradient, measured as the square root of its sum of squares. Inside the open block, all
bands are drawn a third as broad.
"""
    page.explain(words + TILES, flow.last_loss)


def update_tab() -> None:
    page.hint("Drag the learning rate: a small step lowers the loss, and too large a step overshoots.")
    update.show()
    words = r"""
$$w \leftarrow w - \text{rate} \cdot \partial\,\text{loss} / \partial w$$

Each point of the curve is a forward pass with this one weight changed, on a copy. Training moves all weights at once,
for a whole batch, and so needs a far smaller rate.
"""
    page.explain(words, descent.Example.losses)


page.header("Flow", "A text flows through the whole model to a guess, and the gradient flows back to improve it.")
tab = page.tabs({"forward": "Forward", "backward": "Backward", "update": "One update"}, ["part", "numbers", "token"])
{"forward": forward_tab, "backward": backward_tab, "update": update_tab}[tab]()
