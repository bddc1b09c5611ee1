"""What a run says. Sound takes about as long to generate as to play, so it is generated once and kept."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from charlm.analysis.sound import moment
from charlm.data.audio.corpus import RATE, Sounds
from charlm.data.audio.mu_law import Labels
from charlm.data.audio.phrases import Phrase
from charlm.runs.run import Run
from viz.ui import controls

if TYPE_CHECKING:
    from charlm.speech import Speech

UNLABELLED_SECONDS = 1.5
MOST_SECONDS = 3.0  # of one clip on a page
USUAL_VOICE = "jackson"  # the speaker of `digits`
STAGE_WORDS = 5
MOST_STAGES = 64  # that are kept

_stages: dict[tuple[Run, int], np.ndarray] = {}


def pick_voice(clips: Collection[Labels]) -> dict[str, Labels]:
    """The words of the chosen voice, each with all its labels. Sound without labels has none."""
    voices = list(dict.fromkeys(labels[0] for labels in clips if len(labels) == 2))
    voice = (controls.select("Voice", "voice", voices, USUAL_VOICE, width=170),) if voices else ()
    return {labels[-1]: labels for labels in clips if labels and labels[:-1] == voice}


def said(
    run: Run, step: int, clips: Sequence[Labels], seed: int = 0, temperature: float | None = None
) -> "list[Speech]":
    """A clip for each tuple of labels."""
    longest = max(run.mu_law.words.get(labels, 0) for labels in clips) / RATE
    seconds = MOST_SECONDS if longest > MOST_SECONDS else None if longest else UNLABELLED_SECONDS
    return _said(run, step, tuple(clips), seconds, seed, temperature)


@lru_cache(maxsize=128)
def _said(
    run: Run, step: int, clips: tuple[Labels, ...], seconds: float | None, seed: int, temperature: float | None
) -> "list[Speech]":
    return run.speak(clips, seconds, temperature, seed, step)


def stage_words(run: Run) -> list[Labels]:
    """What a run is asked to say at every stage of its training. Fine-tuning can be on some of its words alone."""
    corpus = run.corpus() if run.record.parent else None
    trained = {clip.labels for clip in corpus.clips} if isinstance(corpus, Sounds) else run.mu_law.words
    words = [labels for labels in run.mu_law.words if labels in trained]
    return sorted(words, key=lambda labels: labels[:-1] != (USUAL_VOICE,))[:STAGE_WORDS] or [()]


def stage(run: Run, step: int) -> np.ndarray:
    """Those words from one snapshot, one after another."""
    if (samples := known_stage(run, step)) is None:
        clips = [each.samples for each in said(run, step, stage_words(run))]
        samples = _stages[run, step] = Phrase.of([""] * len(clips)).joined(clips)[0]
        for key in list(_stages)[:-MOST_STAGES]:
            _stages.pop(key, None)
    return samples


def known_stage(run: Run, step: int) -> np.ndarray | None:
    """As `stage`, if that takes no generating."""
    return _stages.get((run, step))


def recorded(corpus: Sounds, clips: Sequence[Labels], seed: int = 0) -> list[np.ndarray]:
    """A real clip for each tuple of labels that the corpus has. One that comes again gets another take."""
    found = []
    for i, labels in enumerate(clips):
        if takes := [clip.samples for clip in corpus.clips if clip.labels == labels]:
            take = takes[(seed + clips[:i].count(labels)) % len(takes)]
            most = int(RATE * (MOST_SECONDS if labels else UNLABELLED_SECONDS))
            start = max(0, min(moment(take, 1).start - most // 2, len(take) - most))  # of a long one, its loudest part
            found.append(take[start : start + most])
    return found
