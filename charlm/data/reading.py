"""From the bytes of a user's file to a clean corpus."""

import codecs
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import PureWindowsPath
from statistics import fmean

from charlm.data.corpus import KINDS, ChoiceNeeded, Corpus, Kind, quoted
from charlm.data.tables import read_column
from charlm.errors import CharlmError

MAX_BYTES = 50 * 2**20
MAX_ALPHABET = 20_000
MIN_ITEMS = 10  # different ones: the fewest that leave one each for validation and test
MIN_CHARACTERS = 100

# A longer list makes the detector misread short Western files.
DETECTED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251", "gb18030")
ENCODINGS = (
    *("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("mac-roman", "cp850", "iso8859-2", "koi8-r", "gb18030", "big5", "cp932", "cp949"),
)  # offered as choices; any encoding that Python knows is accepted

_BULLET = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]+", re.MULTILINE)
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_MARKS = re.compile(r"[^\x00-\u02ff\w]{30,}")  # composing takes quadratic time on a long run of accents
_CLAUSE_ENDS = tuple('.,;:!?)]{}"”»…。，、；：！？」』।؟')


def read_corpus(
    content: bytes, filename: str, kind: str | None = None, column: str | None = None, encoding: str | None = None
) -> Corpus:
    """Read a list, a table or running text. Raises `ChoiceNeeded` where only the user can tell which is meant."""
    path = PureWindowsPath(filename.encode(errors="replace").decode())  # splits at either kind of slash
    name, suffix = path.name, path.suffix.lower()
    if kind not in (None, *KINDS):
        raise ChoiceNeeded(f"--kind is items or text, not {kind!r}.", "kind", KINDS)
    if len(content) > MAX_BYTES:
        raise CharlmError(f"{name} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    text, encoding, notes = _decode(content, name, encoding)

    lines: Iterable[str]
    if column is not None or _is_table(text, name, kind):
        table = read_column(text, name, column)
        lines, column, kind = table.cells, table.name, kind or "items"
        notes += table.notes
        if kind == "text":
            text = _join(cell.strip() for cell in lines)
    else:
        listed = _BULLET.sub("", _HEADING.sub("", text)) if suffix == ".md" and kind != "text" else text
        if kind is None and (kind := _guess_kind(listed, name)) == "text":
            notes.append("Read as running text; if it is a list with one item a line, set --kind to items.")
        lines = io.StringIO(listed if kind == "items" else "")
    if kind == "items":
        text = _join(" ".join(line.replace("\u200b", "").split()) for line in lines)

    corpus = Corpus(name, "items" if kind == "items" else "text", _composed(text), None, encoding, column, tuple(notes))
    check_size(corpus)
    if corpus.kind == "items":
        return corpus
    from charlm.data.repeats import noting_repeats

    return noting_repeats(corpus)


def list_columns(content: bytes, filename: str, encoding: str | None = None) -> list[str]:
    """What `column` can be for this file: nothing, unless it is a table that can be read."""
    try:
        text = _decode(content, filename, encoding)[0]
        return read_column(text, filename, None).choices if _is_table(text, filename, None) else []
    except CharlmError as error:
        return list(error.choices) if isinstance(error, ChoiceNeeded) and error.option == "column" else []


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _decode(content: bytes, name: str, encoding: str | None) -> tuple[str, str, list[str]]:
    """The text with plain line ends, the encoding's usual name, and a note if that was a guess."""
    import chardet

    guessed = encoding is None
    if encoding is None:
        encoding = chardet.detect(content, max_bytes=len(content) or 1, include_encodings=DETECTED)["encoding"]
    binary = CharlmError(f"{name} is a binary file, not text; save it as .txt or .csv first.")
    if encoding is None:
        raise binary
    try:
        encoding = "utf-8" if guessed and encoding == "ascii" else codecs.lookup(encoding).name
        text = content.decode(encoding)
        text.encode()  # a few codecs let half a surrogate pair through
    except LookupError:
        raise ChoiceNeeded(f"--encoding {encoding!r} is not a known text encoding.", "encoding", ENCODINGS) from None
    except ValueError:
        raise ChoiceNeeded(
            f"{name} is not valid {encoding}; set --encoding to the one that it was saved in.", "encoding", ENCODINGS
        ) from None
    if "\0" in text:
        raise binary
    if not text.isascii() and any(
        sum(map(bool, map(unicodedata.combining, run))) > 200 for run in _MARKS.findall(text)
    ):
        raise CharlmError(f"{name} is not readable text: it piles more than 200 accents on top of each other.")
    text = _composed(text.replace("\ufeff", "").removesuffix("\x1a"))
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise CharlmError(f"{name} is empty.")
    notes = []
    if guessed and not encoding.startswith("utf") and not text.isascii():
        unusual = "".join(sorted(character for character in set(text) if not character.isascii()))
        notes.append(f"{encoding} is a guess, and gave the characters {unusual[:64]}; if wrong, set --encoding.")
    return text, encoding, notes


def _filled_lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\n]+", text) if not match[0].isspace())


def _is_table(text: str, name: str, kind: str | None) -> bool:
    if name.lower().endswith((".csv", ".tsv")):
        return True
    lines = list(islice(_filled_lines(text), 200))  # spreadsheets save tables as .txt too, with tabs
    return kind != "text" and len(lines) >= MIN_ITEMS and fmean("\t" in line.strip() for line in lines) > 0.8


def _guess_kind(text: str, name: str) -> Kind:
    """Judge by the shape of the lines. Blank rows and stray spaces never stop a list from being one."""
    raw = list(islice(_filled_lines(text), 5000))
    lines = [line.strip() for line in raw]
    if not lines:
        return "text"
    length = fmean(len(line) for line in lines)
    words = fmean(len(line.split()) for line in lines)
    clauses = fmean(line.endswith(_CLAUSE_ENDS) for line in lines)
    code = fmean(" = " in line for line in lines)
    if length <= 30 and words <= 4 and clauses + code < 0.3:
        return "items"
    indented = fmean(line.startswith(("  ", "\t")) for line in raw)
    paragraphs = text.count("\n\n", 0, sum(map(len, raw))) / len(lines)
    sentences = clauses > 0.5 and (words > 4 or fmean(line[-1] in "。，！？；" for line in lines) > 0.5)
    laid_out = (indented > 0.1 or paragraphs > 0.05) and clauses + code > 0.2
    if len(lines) < MIN_ITEMS or length > 50 or sentences or laid_out:
        return "text"
    raise ChoiceNeeded(
        f"{name} could be a list with one item a line, or running text; set --kind to items or text.",
        "kind",
        KINDS,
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
    for item in _filled_lines(text):
        different.add(item)
        if len(different) == MIN_ITEMS:
            return
    where = f"Column {quoted([corpus.column])} of {name}" if corpus.column else name
    raise CharlmError(f"{where} is too short: it has {len(different)} of the {MIN_ITEMS} different items needed.")
