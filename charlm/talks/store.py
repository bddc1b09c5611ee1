"""The talks of a workspace, one JSON file each.

Every edit reads the file anew under a lock, and names its slide by id, so two tabs or two apps lose nothing.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from charlm import paths
from charlm.data import store as corpora
from charlm.data.corpus import Corpus
from charlm.errors import CharlmError
from charlm.files import patiently, write_atomic, writing
from charlm.pretrained.offered import OFFERED
from charlm.runs import pulled
from charlm.runs.corpora import stored_corpus
from charlm.runs.locks import workspace
from charlm.runs.store import drop_unused_corpora
from charlm.talks import slides
from charlm.talks.shown import shown, with_names
from charlm.talks.slides import Slide, Step, Talk

BUILT_IN = ("built-in", "next-word", "wavenet")
FIRST = "mine"  # the talk that slides go to until there is another; it is made when its first slide is


def load(talk_id: str) -> Talk:
    """A slide may name a pretrained model by its Hugging Face id, which gives way to that model once it is here."""
    talk = read(talk_id)
    here = {model.source.origin: model.id for model in pulled.listed() if model.source.origin in OFFERED}
    talk.slides = [slide.with_runs(here) if here.keys() & slide.values else slide for slide in talk.slides]
    return talk


def read(talk_id: str) -> Talk:
    """As it is stored."""
    path = paths.bundled() / "talks" / f"{talk_id}.json" if talk_id in BUILT_IN else _path(talk_id)
    try:
        return slides.parse(patiently(path.read_bytes), path.name)
    except FileNotFoundError:
        if talk_id == FIRST:
            return Talk(title="My talk")
        raise CharlmError("That talk is no longer here.") from None
    except OSError as error:
        raise CharlmError(f"Cannot read {path}: {error.strerror}.") from error


def own_talks() -> dict[str, Talk | CharlmError]:
    """The user's talks by id, the last edited first. A damaged one gives its error, and hides no other."""
    found: list[tuple[int, str, Talk | CharlmError]] = []
    for path in _folder().glob("*.json"):
        with suppress(FileNotFoundError):  # deleted just now
            edited = path.stat().st_mtime_ns
            try:
                found.append((edited, path.stem, load(path.stem)))
            except CharlmError as error:
                found.append((edited, path.stem, error))
    return {talk_id: talk for _, talk_id, talk in sorted(found, reverse=True)}


def readable_talks() -> dict[str, Talk]:
    return {talk_id: talk for talk_id, talk in own_talks().items() if isinstance(talk, Talk)}


def slides_using(run_id: str) -> list[str]:
    """The slides that show this run, each in words such as 'My talk, slide 3: The tree'."""
    return [
        f"{talk.title}, slide {number}: {slide.title}"
        for talk in readable_talks().values()
        for number, slide in enumerate(talk.slides, start=1)
        if run_id in slide.values
    ]


def slide_corpora() -> dict[str, str]:
    """The names of the user's own corpora that slides show, by their keys. Some may not be on this computer."""
    every = [slide for talk in readable_talks().values() for slide in talk.slides]
    found = {slide.data: slide.shows[slide.data] for slide in every if slide.data}
    unnamed = found.keys() - {key for slide in every for key in slide.names}
    return found | {key: corpus.label for key in unnamed if (corpus := stored_corpus(key))}


def open_corpus(key: str) -> Corpus:
    """One of `slide_corpora`."""
    if (corpus := stored_corpus(key)) is None:
        name = slide_corpora().get(key, "a file")
        raise CharlmError(f"The talk came without its data, {name}: save it again with its corpora, and open that.")
    return corpus


def control_labels(slide: Slide) -> dict[str, str]:
    """The controls that a slide can keep. A copy of a built-in slide is offered those of its original too."""
    every = (each for talk_id in BUILT_IN for each in read(talk_id).slides)
    originals = [each.labels for each in every if (each.id, each.page) == (slide.id, slide.page)]
    return {key: key for key in slide.controls} | slide.labels | (originals[0] if originals else {})


def create(talk: Talk) -> str:
    """Store a talk beside the others, and return its id."""
    talk_id = slides.new_id()
    _save(talk_id, talk)
    return talk_id


def delete(talk_id: str) -> None:
    with _changing_corpora(), _locked():
        patiently(lambda: _path(talk_id).unlink(missing_ok=True))


def retitle(talk_id: str, title: str) -> None:
    with _editing(talk_id) as talk:
        talk.title = title


def add_slide(talk_id: str, slide: Slide, at: int | None = None, corpus: Corpus | None = None) -> int:
    """Put a slide at the end, or at an index, and return how many there are then.

    `corpus` is the user's own that it shows, if that may not be stored yet. It is kept for as long as the slide is.
    """
    with _changing_corpora(), _editing(talk_id) as talk:
        if corpus:
            corpora.keep(corpus)
        slide = with_names(slide, shown(slide).names())
        talk.slides.insert(len(talk.slides) if at is None else at, slide)
    return len(talk.slides)


def edit_slide(talk_id: str, slide_id: str, **fields: object) -> None:
    with _editing(talk_id) as talk:
        index = _index(talk, slide_id)
        talk.slides[index] = talk.slides[index].model_copy(update=fields)


def find_slide(talk_id: str, slide_id: str) -> tuple[int, Slide]:
    """Its number, from 1, and the slide."""
    talk = load(talk_id)
    index = _index(talk, slide_id)
    return index + 1, talk.slides[index]


def edit_steps(talk_id: str, slide_id: str, edit: Callable[[list[Step]], list[Step]]) -> None:
    with _editing(talk_id) as talk:
        index = _index(talk, slide_id)
        slide = talk.slides[index].model_copy(update={"steps": edit(talk.slides[index].steps)})
        if len(slide.steps) > slides.MOST_STEPS:
            raise CharlmError(f"A slide can have at most {slides.MOST_STEPS} steps.")
        talk.slides[index] = with_names(slide, shown(slide).names())


def move_slide(talk_id: str, slide_id: str, by: int) -> None:
    with _editing(talk_id) as talk:
        index = _index(talk, slide_id)
        talk.slides.insert(max(index + by, 0), talk.slides.pop(index))


def remove_slide(talk_id: str, slide_id: str) -> tuple[Slide, int, Corpus | None]:
    """Returns what `add_slide` needs to put it back."""
    with _changing_corpora(), _editing(talk_id) as talk:
        index = _index(talk, slide_id)
        slide = talk.slides.pop(index)
        return slide, index, stored_corpus(slide.data) if slide.data else None


def _folder() -> Path:
    return paths.home() / "talks"


def _path(talk_id: str) -> Path:
    if talk_id in BUILT_IN:
        raise CharlmError("A built-in talk cannot be changed; make a copy of it first.")
    if not re.fullmatch(r"[\w\- ]{1,60}", talk_id):
        raise CharlmError(f'"{talk_id[:60]}" is not the id of a talk.')
    return _folder() / f"{talk_id}.json"


def _index(talk: Talk, slide_id: str) -> int:
    ids = [slide.id for slide in talk.slides]
    if slide_id not in ids:
        raise CharlmError("That slide has been deleted in the meantime.")
    return ids.index(slide_id)


def _save(talk_id: str, talk: Talk) -> None:
    content = talk.model_dump_json(indent=1).encode()
    slides.parse(content, "The result")  # never store what could not be read back
    write_atomic(_path(talk_id), content, durable=True)


@contextmanager
def _locked() -> Iterator[None]:
    with writing(_folder()):
        _folder().mkdir(parents=True, exist_ok=True)
        with FileLock(_folder() / ".lock", timeout=10):
            yield


@contextmanager
def _changing_corpora() -> Iterator[None]:
    """Afterwards, a corpus that no run and no slide names is gone."""
    with workspace():
        try:
            yield
        finally:
            drop_unused_corpora()


@contextmanager
def _editing(talk_id: str) -> Iterator[Talk]:
    with _locked():
        talk = read(talk_id)
        yield talk
        _save(talk_id, talk)
