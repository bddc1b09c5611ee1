"""Mu-law: one recording in a few levels, evenly spaced or close together where it is quiet."""

import plotly.graph_objects as go

from charlm.analysis import sound
from charlm.data.audio.corpus import Sounds
from charlm.data.sources import load_corpus
from charlm.models import mu_law
from pages.sound import choice
from viz.sound.levels import linear_and_mu_law
from viz.ui import controls, page, speaking
from viz.ui.chart import scrub
from viz.ui.corpus import usual_sound

LEVELS = (4, 8, 16, 32, 64, 128, 256)


def show() -> None:
    page.hint("Play all three. Even at 256 levels, only mu-law keeps the quiet part clean.", levels=256)
    corpus = load_corpus(usual_sound())
    assert isinstance(corpus, Sounds)
    page.credit(corpus.source)
    words = {clip.labels[-1]: clip.labels for clip in corpus.clips}
    with controls.row():
        usual = next(word for word in choice.USUAL_WORDS if word in words)
        word = controls.select("Recording", "clip", list(words), usual, width=130)
        choice.offer_download("digits")
    [samples] = speaking.recorded(corpus, [words[word]])

    def draw(levels: int) -> go.Figure:
        return linear_and_mu_law(
            samples, f"a recording of “{word}”" if corpus.source == "digits" else f"the note {word}", levels
        )

    scrub(draw, LEVELS, "levels", "levels", 16)
    page.explain(
        r"""
        $$y = \operatorname{sign}(x) \, \frac{\ln(1 + 255 \, |x|)}{\ln 256}$$

        A softmax over all 65,536 values of a 16-bit sample would be too large, so each sample $x$ is rounded to one of
        256 levels. Mu-law spaces them evenly in $y$, which puts most of them where sound is quiet. The noise is what
        the rounding changes. With mu-law it rises and falls with the sound, which hides it.
        """,
        mu_law.compand,
        mu_law.quantise,
        sound.in_linear_levels,
        sound.signal_to_noise,
    )
