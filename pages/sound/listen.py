"""Listen: type a phrase, and hear the model say it beside real recordings."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from charlm.data.audio import phrases
from charlm.data.audio.corpus import Sounds
from charlm.data.audio.mu_law import Labels
from charlm.data.audio.phrases import Phrase
from charlm.data.corpus import quoted
from charlm.runs.run import Run
from pages.sound import choice
from viz import player, theme
from viz.sound.recordings import Shown, side_by_side
from viz.ui import controls, page, runs, speaking, url

MOST_WORDS = 16
OPENINGS = {"Phone number": "555 0127", "Tune": "C4 C4 G4 G4 A4 A4 G4"}


def show() -> None:
    with controls.row():
        run = choice.pick_run()
        words = speaking.pick_voice(run.mu_law.words)
        phrase = _typed(list(words)) if words else Phrase.of([""])
        seed, temperature = choice.pick_draw()
        buttons = st.container(horizontal=True, width="content")
    clips = [words.get(word, ()) for word in phrase.words]
    page.hint("Click the loudspeaker. Then drag the step to 0, where the model knows only hiss.", step=0)

    def says(step: int) -> Shown:
        samples = [each.samples for each in speaking.said(run, step, clips, seed, temperature)]
        return Shown(f"The model at step {step:,}", theme.BLUE, *phrase.joined(samples))

    step = runs.current_step(run)
    now, real = says(step), _real(run, clips, phrase, seed)
    with buttons:
        if not url.presenting():
            name, content = f"{run.name}-step-{step}.wav", player.quiet_wav(now.samples)
            st.download_button("WAV", content, name, "audio/wav", icon=":material/download:", on_click="ignore")
        if not real:
            choice.offer_download(run.data.source)

    def draw(step: int) -> go.Figure:
        return side_by_side([says(step), *real])

    runs.step_chart(run, draw, "listen")
    page.explain(
        r"""
        $$p(x \mid h) = \prod_t p(x_t \mid x_1, \ldots, x_{t-1}, h)$$

        Each sample $x_t$ is drawn from the model's probabilities, and then read back in. The condition $h$ tells it
        the voice, the word and how far the word has come. Each word is generated on its own, and the pauses between
        them are silence. The spectrogram shows which frequencies sound at each moment, over a range of 60 dB.
        """,
        model=run.settings,
    )


def _typed(words: list[str]) -> Phrase:
    """The text box, and the words in it that the model knows."""
    fitting = ((label, text) for label, text in OPENINGS.items() if not phrases.parse(text, words, MOST_WORDS).unknown)
    label, opening = next(fitting, ("Words", " ".join(words[:5])))
    text = controls.text(label, "text", opening, limit=2000, help=page.literal(f"It knows {quoted(words, 30)}."))
    phrase = phrases.parse(text, words, MOST_WORDS + 1)
    if phrase.unknown:
        page.note(f"Left out {quoted(phrase.unknown, 3)}: this model knows only {quoted(words, 10)}.")
    if len(phrase.words) > MOST_WORDS:
        page.note(f"It says only the first {MOST_WORDS} words.")
    return phrases.parse(text if phrase.words else opening, words, MOST_WORDS)


def _real(run: Run, clips: Sequence[Labels], phrase: Phrase, seed: int) -> list[Shown]:
    """The same words from the corpus, if that is here. A word that comes again gets another take."""
    corpus = run.corpus()
    samples = speaking.recorded(corpus, clips, seed) if isinstance(corpus, Sounds) else []
    title = "The corpus's own notes" if run.data.source == "notes" else "Real recordings"
    return [Shown(title, theme.MUTED, *phrase.joined(samples))] if len(samples) == len(clips) else []
