"""A corpus of sound: what was understood of it, and its clips to see and to hear."""

from functools import lru_cache

import numpy as np
import plotly.graph_objects as go

from charlm.data.audio.corpus import RATE, Sounds
from charlm.data.audio.summary import describe_sound
from viz import theme
from viz.sound.recordings import Shown, side_by_side
from viz.ui import controls, page, speaking
from viz.ui.chart import scrub

AT_ONCE = 4  # clips
STRETCH = 2 * RATE  # samples of a recording without labels in one of them
LETTERS = 10  # of a word in the title of one

_facts = lru_cache(maxsize=4)(describe_sound)


def summary(corpus: Sounds) -> None:
    facts = _facts(corpus)
    page.credit(corpus.source)
    if corpus.notes:
        page.note(" ".join(corpus.notes))
    shown = {"Kind": "Sound", "Clips": f"{facts['clips']:,}", "Length": page.duration(corpus.seconds)}
    shown |= {kind.title(): f"{len(facts[kind]):,}" for kind in ("speakers", "words") if facts[kind]}
    shown |= {
        "Samples a second": f"{RATE:,}",
        "Samples in train / val": "{train:,} / {val:,}".format(**facts["splits"]),
    }
    with controls.row():
        words = speaking.pick_voice(dict.fromkeys(clip.labels for clip in corpus.clips))
        page.stats(shown)

    def draw_word(word: str) -> go.Figure:
        takes = [clip.samples for clip in corpus.clips if clip.labels == words[word]]
        most = int(speaking.MOST_SECONDS * RATE)
        name = word if len(word) <= LETTERS else f"{word[: LETTERS - 1]}…"
        return side_by_side(
            [
                _shown(f"“{name}”, take {i} of {len(takes)}", take, take[:most])
                for i, take in enumerate(takes[:AT_ONCE], start=1)
            ]
        )

    def draw_stretches(second: int) -> go.Figure:
        starts = range(second * RATE, len(whole), STRETCH)[:AT_ONCE]
        return side_by_side(
            [Shown(f"From {_clock(at // RATE)}", theme.BLUE, whole[at : at + STRETCH]) for at in starts]
        )

    if words:
        scrub(draw_word, list(words), "clips", "word", param="word")
    else:
        whole = _whole(corpus)
        seconds = range(0, -(-len(whole) // RATE), AT_ONCE * STRETCH // RATE)
        scrub(draw_stretches, {second: _clock(second) for second in seconds}, "clips", "from", param="from")


def _shown(title: str, take: np.ndarray, start: np.ndarray) -> Shown:
    caption = f"the start of its {len(take) / RATE:,.0f} seconds" if len(start) < len(take) else ""
    return Shown(title, theme.BLUE, start, caption=caption)


@lru_cache(maxsize=1)
def _whole(corpus: Sounds) -> np.ndarray:
    return np.concatenate([clip.samples for clip in corpus.clips])


def _clock(second: int) -> str:
    return f"{second // 60}:{second % 60:02}"
