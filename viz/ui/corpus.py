"""Choosing the data, in the same way on every page."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from charlm.data.audio.corpus import Sounds
from charlm.data.corpus import Corpus
from charlm.data.reading import File, ReadAs
from charlm.data.sources import SOURCES, load_corpus
from charlm.data.store import KEY_LENGTH
from charlm.errors import CharlmError
from charlm.runs import store
from charlm.runs.corpora import stored_corpus
from charlm.runs.record import Data
from charlm.runs.run import Run
from charlm.talks import store as talks
from viz.ui import controls, page, url

DEFAULT = "names"
MOST_HELD = 20
MOST_HELD_BYTES = 240 * 2**20


@dataclass(frozen=True)
class OwnFile:
    """What the user uploaded or pasted, and how they asked for it to be read."""

    files: tuple[File, ...]
    how: ReadAs = field(default_factory=ReadAs)
    folder: str | None = None  # its name, if they came as one

    @property
    def size(self) -> int:
        return sum(len(file.content) for file in self.files)


# In the server's memory only, newest last: a reload finds them again, and the disk sees none until it is trained on.
_held: dict[str, tuple[Corpus, OwnFile | None]] = {}
_holding = threading.Lock()


def data_key(corpus: Corpus | Data) -> str:
    """The value of the URL parameter `data` for a corpus, or for a run's `data`."""
    return corpus.source if corpus.source in SOURCES else corpus.hash[:KEY_LENGTH]


def select_data(key: str) -> None:
    """Make this the chosen data, here and on the pages visited next."""
    url.view().passing.pop("unread", None)  # a file that was still waiting for a choice
    url.update(data=key)


def hold(corpus: Corpus, file: OwnFile | None = None) -> None:
    """Offer a user's corpus in the list, in place of any other reading of the same file, and choose it.

    Sound is read in one way only, and so is held without its files.
    """
    with _holding:
        for key, (_, other) in list(_held.items()):
            if (other and file and other.files == file.files) or key == data_key(corpus):
                del _held[key]
        _held[data_key(corpus)] = corpus, file
        while len(_held) > MOST_HELD or sum(map(_size, _held.values())) > MOST_HELD_BYTES:
            del _held[next(iter(_held))]
    select_data(data_key(corpus))


def release(corpus: Corpus) -> None:
    with _holding:
        _held.pop(data_key(corpus), None)


def _size(entry: tuple[Corpus, OwnFile | None]) -> int:
    corpus, file = entry
    return sum(clip.samples.nbytes for clip in corpus.clips) if isinstance(corpus, Sounds) else file.size if file else 0


def held(key: str) -> Corpus | None:
    return _held.get(key, (None, None))[0]


def file_of(corpus: Corpus) -> OwnFile | None:
    return _held.get(data_key(corpus), (None, None))[1]


def usual_sound() -> str:
    """The built-in sound to show where none is chosen. It needs no download."""
    return "digits" if SOURCES["digits"].available else "notes"


def pick_corpus(
    width: int = 240, on_change: Callable[[], object] = lambda: None, sound: bool | None = False, default: str = DEFAULT
) -> Corpus:
    """The list of corpora, and the chosen one. One that does not open gives way to the default, with a note.

    It lists those that are `sound`, those that are not, or with None all.
    """
    default = usual_sound() if sound else default
    own: dict[str, Corpus | Run] = {key: corpus for key, (corpus, _) in reversed(_held.copy().items())}
    for run in store.scan()[0]:
        if run.data.source not in SOURCES:
            own.setdefault(data_key(run.data), run)
    labels = {name: name if source.available else f"{name} (download)" for name, source in SOURCES.items()}
    names = {key: _name(each.data if isinstance(each, Run) else each) for key, each in own.items()}
    names |= {key: name for key, name in talks.slide_corpora().items() if key not in names}
    for key, name in names.items():
        labels[key] = f"{name} ({key[:6]})" if name in labels.values() else name

    if sound is not None:
        labels = {key: label for key, label in labels.items() if is_sound(key) == sound}

    if len(asked := url.view().params.get("data", "")) == 64:  # a whole hash
        url.pin(data=asked[:KEY_LENGTH])
    key, _ = controls.choice("data", labels, url.chosen("data") if url.chosen("data") in labels else default)
    try:
        corpus = load_corpus(key) if key in SOURCES else _open(key, own.get(key))
    except CharlmError as error:
        page.note(f"{error} Showing {default} instead.")
        url.pin(data=None)
        key, corpus = default, load_corpus(default)
    if key in SOURCES:
        labels[key] = key  # it has been downloaded by now
    if key != DEFAULT:
        url.pin(data=key)  # so that a copy of the address shows the same

    def changed() -> None:
        select_data(url.get("data", key))
        on_change()

    controls.select("Data", "data", labels, key, width=width, on_change=changed)
    return corpus


def is_sound(key: str) -> bool:
    """Whether this value of the parameter `data` names sound."""
    of_runs = (run.data for run in store.scan()[0] if data_key(run.data) == key)
    about = SOURCES.get(key) or held(key) or next(of_runs, None) or stored_corpus(key)
    return about is not None and about.kind == "sound"


def _name(about: Corpus | Data) -> str:
    return f"{about.name}: {about.column}" if about.column else about.name


def _open(key: str, own: Corpus | Run | None) -> Corpus:
    if not isinstance(own, Run):
        return own or talks.open_corpus(key)
    if (corpus := own.corpus()) is None:
        raise CharlmError(f"{own.data.name} is not on this computer: the run {own.name!r} came without it.")
    return corpus
