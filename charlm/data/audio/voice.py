"""A corpus that grows word by word, from recordings in which a word is said several times."""

import io
import re
import unicodedata
import zipfile

from charlm.data.audio import pauses
from charlm.data.audio.corpus import Clip, Sounds, wav
from charlm.data.audio.pauses import LEAST_TAKES
from charlm.data.corpus import Corpus
from charlm.errors import CharlmError

NAME = "my voice"
LONGEST_WORD = 30  # characters
_NO_FOLDER = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[.~]|[. ]$')  # what a folder's name cannot have everywhere


def clips_of(corpus: Corpus) -> tuple[Clip, ...]:
    """Those that were recorded so far: none, if this is another corpus."""
    recorded = isinstance(corpus, Sounds) and corpus.name == NAME and len(corpus.clips[0].labels) == 1
    return corpus.clips if isinstance(corpus, Sounds) and recorded else ()


def with_word(corpus: Corpus, word: str, recording: bytes) -> Sounds:
    """A word that it has already gets more takes."""
    from charlm.data.audio.reading import SoundFile, check_length, read_recording

    word = unicodedata.normalize("NFC", " ".join(word.split()))
    if not 0 < len(word) <= LONGEST_WORD or _NO_FOLDER.search(word):
        raise CharlmError(f"Type the word that you said, in at most {LONGEST_WORD} letters, digits and spaces.")
    takes = pauses.takes(read_recording(SoundFile((), "The recording", recording)))
    if len(takes) < LEAST_TAKES:
        raise CharlmError(
            f"The recording has {len(takes)} of the {LEAST_TAKES} takes needed. Say the word about ten times, "
            "with a clear pause after each, in a quiet room."
        )
    grown = Sounds.of(NAME, [*clips_of(corpus), *(Clip(take, (word,)) for take in takes)])
    check_length(grown.seconds, NAME)
    return grown


def without_word(corpus: Corpus, word: str) -> Sounds | None:
    others = [clip for clip in clips_of(corpus) if clip.labels != (word,)]
    return Sounds.of(NAME, others) if others else None


def as_zip(corpus: Corpus) -> bytes:
    """A folder for each word, which `--data` reads once it is unpacked."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for number, clip in enumerate(clips_of(corpus), start=1):
            folder = _NO_FOLDER.sub("_", clip.labels[0])  # an imported corpus can have any label
            archive.writestr(f"{NAME}/{folder}/{number}.wav", wav(clip.samples))
    return content.getvalue()
