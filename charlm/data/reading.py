"""From a user's files or strings to a clean corpus."""

import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PureWindowsPath
from typing import NamedTuple

from charlm.data import layout, records, workbooks
from charlm.data.corpus import BREAK, KINDS, MIN_ITEMS, ChoiceNeeded, Corpus, quoted
from charlm.data.decoding import NotText, clean, decode, refuse_other_formats
from charlm.data.tables import Column, read_column
from charlm.errors import CharlmError

MAX_BYTES = 50 * 2**20  # unpacked, and of all files together
MAX_ALPHABET = 20_000
MIN_CHARACTERS = 100
MOST_NOTES = 12
LIST_NAME = "Python list"

_BULLET = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]+", re.MULTILINE)
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)


class File(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True)
class ReadAs:
    """The user's options. What is None is worked out from the file."""

    kind: str | None = None
    column: str | None = None
    encoding: str | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        if self.kind not in (None, *KINDS):
            raise ChoiceNeeded(f"--kind is items, paragraphs or text, not {self.kind!r}.", "kind", KINDS)


@dataclass(frozen=True)
class _Read:
    """One file. Its cells are ready for the corpus, while plain text has to wait for the kind of all the files."""

    name: str
    text: str
    notes: Sequence[str] = ()
    encoding: str | None = None
    column: Column | None = None  # None for plain text

    @property
    def listed(self) -> str:
        return _BULLET.sub("", _HEADING.sub("", self.text)) if self.name.lower().endswith(".md") else self.text


def read_files(files: Sequence[File], how: ReadAs, folder: str | None = None, left_out: Sequence[str] = ()) -> Corpus:
    """Several files as one corpus, in the order given. In a `folder`, those that hold no text are left out.

    Raises `ChoiceNeeded` where only the user can tell whether a list, a table or running text is meant.
    """
    files = [File(base_name(file.name), file.content) for file in files]
    name = folder or files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    check_bytes(sum(len(file.content) for file in files), name)
    check_bytes(sum(map(_unpacked_size, files)), f"Unpacked, {name}")
    reads, left_out = [], list(left_out)
    for file in files:
        try:
            reads.append(_read(file, how, alone=len(files) == 1))
        except NotText:
            if folder is None:
                raise
            left_out.append(file.name)
    if not (reads := [read for read in reads if read.text]):
        name = f"The folder {name}" if folder else name
        raise CharlmError(f"{name} has no text, only {quoted(left_out)}." if left_out else f"{name} is empty.")
    notes = [f"Read {len(reads):,} files: {quoted([read.name for read in reads], 3)}."] if len(files) > 1 else []
    notes += [f"Left out, as they are not plain text: {quoted(left_out, 3)}."] if left_out else []
    corpus = _corpus(reads, name, how, notes)
    return replace(corpus, files=tuple(file.name for file in files)) if len(files) > 1 and not folder else corpus


def read_strings(strings: Sequence[str], how: ReadAs) -> Corpus:
    """Each string is an item, and keeps its line breaks."""
    if how != ReadAs(how.kind):
        raise CharlmError("column, encoding and header are for files, not for a list of strings.")
    check_bytes(sum(len(each.encode(errors="replace")) + 1 for each in strings), f"The {LIST_NAME}")
    text = _from_cells((clean(each, f"The {LIST_NAME}") for each in strings), how.kind or "paragraphs")
    return _corpus([_Read(LIST_NAME, text, column=Column(None, (), [], []))], LIST_NAME, how, [])


def list_columns(files: Sequence[File], how: ReadAs) -> list[str]:
    """What `column` can be, by the first file: nothing, unless it is a table that can be read."""
    try:
        column = _open(files[0], ReadAs(None, None, how.encoding, how.header), alone=True).column
        return column.choices if column else []
    except CharlmError as error:
        return list(error.choices) if isinstance(error, ChoiceNeeded) and error.option == "column" else []


def base_name(path: str) -> str:
    return PureWindowsPath(path.encode(errors="replace").decode()).name  # splits at either kind of slash


def check_bytes(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise CharlmError(f"{name} is larger than the limit of {MAX_BYTES // 2**20} MB.")


def _unpacked_size(file: File) -> int:
    packed = file.name.lower().endswith(workbooks.SUFFIXES)
    return workbooks.unpacked_size(file.content, file.name) if packed else len(file.content)


def _read(file: File, how: ReadAs, alone: bool) -> _Read:
    read = _open(file, how, alone)
    if read.column is None:
        return read
    values, kind = read.column.cells, how.kind or "items"
    if records.is_json(read.text, file.name):
        kind = how.kind or "paragraphs"
        values = (each if each.isascii() and each.isprintable() else clean(each, file.name) for each in values)
    text = _from_cells(values, kind)
    return replace(read, text=text, notes=[*read.notes, *read.column.notes], column=replace(read.column, cells=()))


def _open(file: File, how: ReadAs, alone: bool) -> _Read:
    """Tell the format, and find the column if it has any."""
    name, content = file
    refuse_other_formats(name, content)
    if name.lower().endswith(workbooks.SUFFIXES):
        return _Read(name, "", column=workbooks.read_sheet(content, name, how.column, how.header))
    text, encoding, notes = decode(content, name, how.encoding)
    if not text or text.isspace():
        return _Read(name, "")
    if (book := layout.without_licence(text)) != text:
        notes.append("Kept only what lies between Project Gutenberg's START and END lines, without the licence.")
    return _Read(name, book, notes, encoding, _find_column(book, name, how, alone) if book.strip() else None)


def _find_column(text: str, name: str, how: ReadAs, alone: bool) -> Column | None:
    if name.lower().endswith(records.SUFFIXES) or (how.kind != "text" and records.is_json(text, name)):
        return records.read_field(text, name, how.column)
    told = how.column is not None or how.header is not None
    if not told and how.kind in (None, "items") and (items := layout.run_on_list(text)) and not layout.has_cells(text):
        return Column(None, items, ["Read as a list on one line; if it is running text, set --kind to text."], [])
    if name.lower().endswith((".csv", ".tsv")) or (how.kind in (None, "items") and layout.has_tabs(text)):
        return read_column(text, name, how.column, how.header)
    if how.kind is not None and not told:
        return None
    table = text if layout.has_cells(text) else layout.counts_as_table(text)
    if table is None:
        return read_column(text, name, how.column, how.header) if told and alone else None
    whole = "to keep whole lines, set --kind to items"
    try:
        column = read_column(table, name, how.column, how.header)
        if not told and (column.name or "").isdecimal() and layout.has_long_lines(table):
            raise ChoiceNeeded(f"{name} could be a table; set --column to {column.name}.", "column", column.choices)
    except ChoiceNeeded as error:
        raise error if told else ChoiceNeeded(f"{error} Or, {whole}.", error.option, error.choices) from None
    column.notes.extend([] if told else [f"Read as a table; {whole}."])
    return column


def _corpus(reads: list[_Read], name: str, how: ReadAs, notes: list[str]) -> Corpus:
    kind = how.kind or _guess_kind(reads, name)
    notes += [note for read in reads for note in read.notes]
    if kind == "text" and how.kind is None:
        notes.append("Read as running text; for a list, set --kind to items (one a line) or paragraphs.")
    texts = [read.text if read.column or kind == "text" else _from_plain(read, kind) for read in reads]
    text = unicodedata.normalize("NFC", "\n".join(filter(None, texts)))
    encodings, columns = {read.encoding for read in reads}, {read.column and read.column.name for read in reads}
    corpus = Corpus(
        name,
        "text" if kind == "text" else "items",
        text,
        encoding=encodings.pop() if len(encodings) == 1 else None,
        column=(columns.pop() or None) if len(columns) == 1 else how.column,
        notes=tuple(dict.fromkeys(notes))[:MOST_NOTES],
        header=how.header,
    )
    check_size(corpus)
    if corpus.kind == "items":
        return corpus
    from charlm.data.repeats import noting_repeats

    return noting_repeats(corpus)


def _guess_kind(reads: list[_Read], name: str) -> str:
    """That of the files taken together, unless some of them are plainly of another."""
    plain = [read for read in reads if read.column is None][:1000]
    examples = dict([("items", read.name) for read in reads if read.column][:1])
    for read in plain if len(reads) > 1 else ():
        if len(read.text) > 500:
            with suppress(ChoiceNeeded):
                examples.setdefault(layout.guess_kind(read.listed, read.name), read.name)
    if plain and len(examples) < 2:
        together = "\n\n".join(read.listed[: 2_000_000 // len(plain)] for read in plain)
        examples.setdefault(layout.guess_kind(together, name), plain[0].name)
    if len(examples) > 1:
        mixed = f"{examples['items']} looks like a list, but {examples['text']} like running text"
        raise ChoiceNeeded(f"{mixed}; leave one out, or set --kind.", "kind", KINDS)
    return next(iter(examples))


def _from_plain(read: _Read, kind: str) -> str:
    return _from_cells(layout.BLANK_LINES.split(read.text) if kind == "paragraphs" else io.StringIO(read.listed), kind)


def _from_cells(values: Iterable[str], kind: str) -> str:
    if kind == "text":
        return _join(value.strip() for value in values)
    whole = kind == "paragraphs"
    return _join(
        BREAK.join(filter(None, map(str.rstrip, value.strip().split("\n"))))
        if whole and "\n" in value.strip()
        else " ".join(value.replace("\u200b", "").split())
        for value in values
    )


def _join(lines: Iterable[str]) -> str:
    """The filled lines as one string, without holding millions of small ones at once."""
    filled = filter(None, lines)
    return "\n".join(iter(lambda: "\n".join(islice(filled, 100_000)), ""))


def check_size(corpus: Corpus) -> None:
    """Refuse a corpus that is too short to split, or has too many distinct characters."""
    name, text = corpus.name, corpus.text
    if not text.isascii():
        alphabet: set[str] = set()
        for start in range(0, len(text), 1_000_000):
            alphabet.update(text[start : start + 1_000_000])
            if len(alphabet) - (corpus.kind == "items") > MAX_ALPHABET:
                raise CharlmError(f"{name} has more than the limit of {MAX_ALPHABET:,} distinct characters.")
    if corpus.kind == "text":
        if len(text) < MIN_CHARACTERS:
            raise CharlmError(f"{name} is too short: it has {len(text)} of the {MIN_CHARACTERS} characters needed.")
        return
    different: set[str] = set()
    for item in layout.filled_lines(text):
        different.add(item)
        if len(different) == MIN_ITEMS:
            return
    where = f"Column {quoted([corpus.column])} of {name}" if corpus.column else name
    raise CharlmError(f"{where} is too short: it has {len(different)} of the {MIN_ITEMS} different items needed.")
