"""The built-in corpora, and the one way to open a corpus by name or by path."""

import itertools
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from charlm import paths
from charlm.data.corpus import Corpus, Kind
from charlm.data.downloads import Download, fetch
from charlm.data.folders import are_paths, read_paths
from charlm.data.reading import ReadAs, read_strings
from charlm.errors import CharlmError

Given = str | Path | Iterable[str | Path]  # what `data` can be

TASK_LETTERS = "abcdefghij"
TASK_LENGTH = 5


@dataclass(frozen=True)
class Source:
    name: str
    kind: Kind
    origin: Download | Callable[[], str] | None  # None for generated sound
    credit: str = ""  # to be shown with it, and with every model of it

    @property
    def downloaded(self) -> bool:
        """Whether it is fetched on first use, rather than shipped or generated."""
        return isinstance(self.origin, Download)

    @property
    def megabytes(self) -> int:
        return self.origin.megabytes if isinstance(self.origin, Download) else 0

    @property
    def available(self) -> bool:
        """Whether it opens without a network."""
        return not isinstance(self.origin, Download) or self.origin.present


def _names() -> str:
    return (paths.bundled() / "names.txt").read_text(encoding="utf-8")


def _python_docs() -> str:
    from pydoc_data.topics import topics

    # Some topics repeat others word for word, which would put training text into the validation split.
    paragraphs = (paragraph for _, topic in sorted(topics.items()) for paragraph in topic.strip().split("\n\n"))
    return "\n\n".join(dict.fromkeys(paragraphs)) + "\n"


def _task(
    questions: Iterable[tuple[str, ...]], share: float, answer: Callable[[tuple[str, ...]], Iterable[str]]
) -> str:
    draw = random.Random(0).random  # the one method whose sequence Python promises to keep
    return "\n".join(f"{''.join(letters)}>{''.join(answer(letters))}" for letters in questions if draw() < share)


def _reverse() -> str:
    """Letters may repeat, so only their position tells which to copy."""
    return _task(itertools.product(TASK_LETTERS, repeat=TASK_LENGTH), 0.2, reversed)


def _sort() -> str:
    """Letters never repeat, so each letter of the answer has one place to look."""
    return _task(itertools.permutations(TASK_LETTERS, TASK_LENGTH), 0.5, sorted)


_MAKEMORE = Download(
    "names.txt",
    "https://raw.githubusercontent.com/karpathy/makemore/988aa59e4d8fefa526d06f3b453ad116258398d4/names.txt",
    "0a30b5557f192f32ab962680889aac5f6fda0f4cecf40a6d0b5694f58ea8cc4d",
)
_SHAKESPEARE = Download(
    "tinyshakespeare.txt",
    "https://raw.githubusercontent.com/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e"
    "/data/tinyshakespeare/input.txt",
    "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
)

_RECORDINGS = "recordings/*.wav"
_DIGITS = Download(
    "fsdd.zip",
    "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/26eb9aaf76e81b692f806f9140c2d2777410d7a1.zip",
    "ddb17656a0bca4c5ddace082be188ca630516dc2ef1110afe3c4e9cc71173de4",
    members=_RECORDINGS,
    megabytes=17,
)
_DIGITS_CREDIT = "Free Spoken Digit Dataset, by Zohar Jackson and its contributors (CC BY-SA 4.0)"

SOURCES: dict[str, Source] = {
    source.name: source
    for source in (
        Source("names", "items", _names),
        Source("python-docs", "text", _python_docs),
        Source("reverse", "items", _reverse),
        Source("sort", "items", _sort),
        Source("makemore-names", "items", _MAKEMORE),
        Source("shakespeare", "text", _SHAKESPEARE),
        Source("notes", "sound", None),
        Source("digits", "sound", _DIGITS, _DIGITS_CREDIT),
        Source("digits-all", "sound", _DIGITS, _DIGITS_CREDIT),
    )
}


def credit(*sources: str | None) -> str:
    """What has to be named beside these corpora, or a model of them; mostly nothing."""
    return "; ".join(dict.fromkeys(filter(None, (SOURCES[name].credit for name in sources if name in SOURCES))))


def load_corpus(
    data: Given,
    kind: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
) -> Corpus:
    """A built-in by its name, a file, a folder, or a list of paths or of items.

    A file called `names` is reached as `./names` or as a Path.
    """
    how = ReadAs(kind, column, encoding, header)
    if isinstance(data, str) and data in SOURCES:
        source = SOURCES[data]
        if how != ReadAs(how.kind) or how.kind not in (None, source.kind):
            raise CharlmError(f"{data} is built in: --kind, --column, --header and --encoding are for your own files.")
        return _built_in(source, paths.downloads())
    given = [data] if isinstance(data, str | Path) else list(data)
    if not isinstance(data, str) and not are_paths(given):
        return read_strings(list(map(str, given)), how)
    try:
        return read_paths(given, how)
    except FileNotFoundError as error:
        built_in = ", ".join(SOURCES)
        raise CharlmError(f"{error.filename} is neither a file nor one of the built-in corpora ({built_in}).") from None
    except (OSError, ValueError, RuntimeError) as error:
        where = getattr(error, "filename", None) or given[0]
        raise CharlmError(f"Cannot read {where}: {getattr(error, 'strerror', None) or error}.") from error


@cache
def _built_in(source: Source, _download_folder: Path) -> Corpus:
    origin = source.origin
    if origin is None or source.kind == "sound":
        return _built_in_sound(source)
    text = fetch(origin)[0].read_text(encoding="utf-8") if isinstance(origin, Download) else origin()
    return Corpus(source.name, source.kind, text.strip() if source.kind == "items" else text, source.name, "utf-8")


def _built_in_sound(source: Source) -> Corpus:
    from charlm.data.audio import built_in
    from charlm.data.audio.corpus import Sounds

    if isinstance(source.origin, Download):
        clips = built_in.digits(fetch(source.origin)[0], _RECORDINGS, "jackson" if source.name == "digits" else None)
    else:
        clips = built_in.notes()
    return Sounds.of(source.name, clips, source.name)
