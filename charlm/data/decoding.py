"""From bytes to clean text."""

import codecs
import re
import unicodedata

from charlm.data.corpus import ChoiceNeeded
from charlm.errors import CharlmError

# A longer list makes the detector misread short Western files.
DETECTED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251", "gb18030")
ENCODINGS = (
    *("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("mac-roman", "cp850", "iso8859-2", "koi8-r", "gb18030", "big5", "cp932", "cp949"),
)  # offered as choices; any encoding that Python knows is accepted

_FORMATS = {
    "an RTF document": (".rtf",),
    "a Word document": (".doc", ".docx"),
    "a PDF document": (".pdf",),
    "a formatted document": (".odt", ".pages", ".epub"),
    "a kind of spreadsheet that cannot be read": (".xls", ".xlsb", ".ods", ".numbers"),
    "an archive": (".zip", ".gz", ".bz2", ".xz", ".7z", ".tar", ".rar"),
}
_COLOURS = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)")
_MARKS = re.compile(r"[^\x00-\u02ff\w]{30,}")  # composing takes quadratic time on a long run of accents


class NotText(CharlmError):
    """A file of a format that is not read."""


def refuse_other_formats(name: str, content: bytes = b"") -> None:
    suffix = ".rtf" if content.startswith(b"{\\rtf") else ".pdf" if content.startswith(b"%PDF-") else name.lower()
    for what, suffixes in _FORMATS.items():
        if suffix.endswith(suffixes):
            fix = "unpack it" if what == "an archive" else "save it as plain text (.txt) or as a table (.csv, .xlsx)"
            raise NotText(f"{name} is {what}; {fix} first.")


def decode(content: bytes, name: str, encoding: str | None) -> tuple[str, str, list[str]]:
    """The clean text, the encoding's usual name, and notes on what was guessed or removed."""
    guessed = encoding is None
    try:
        encoding = codecs.lookup(_detect(content, name) if encoding is None else encoding).name
        text = content.decode(encoding)
    except LookupError:
        raise ChoiceNeeded(f"--encoding {encoding!r} is not a known text encoding.", "encoding", ENCODINGS) from None
    except ValueError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        cut = ", as it ends inside a character" if "unexpected end" in str(error) else ""
        fix = "repair that line, or set --encoding to the one that the file was saved in"
        raise ChoiceNeeded(
            f"Line {line} of {name} is not valid {encoding}{cut}; {fix}.", "encoding", ENCODINGS
        ) from None
    text, colours = _COLOURS.subn("", text)
    text = clean(text.removesuffix("\x1a"), name)
    notes = ["Removed the terminal's colour codes."] if colours else []
    if guessed and not encoding.startswith("utf") and not text.isascii():
        unusual = "".join(sorted(character for character in set(text) if not character.isascii()))
        notes.append(f"{encoding} is a guess, and gave the characters {unusual[:64]}; if wrong, set --encoding.")
    return text, encoding, notes


def _detect(content: bytes, name: str) -> str:
    import chardet

    plain = content.replace(b"\x1b[", b"[")  # colour codes would pass for binary data
    found = chardet.detect(plain, max_bytes=len(plain) or 1, include_encodings=DETECTED)["encoding"]
    if found is None:
        raise _binary(name)
    if found.lower().startswith("utf"):
        return found
    # One bad byte rules UTF-8 out for chardet, and no code page may stand in for a file that is mostly UTF-8.
    valid = content.decode(errors="ignore")
    return (
        "utf-8" if len(valid) - len(content.decode("ascii", "ignore")) >= len(content) - len(valid.encode()) else found
    )


def clean(text: str, name: str) -> str:
    """Composed, and with plain line ends."""
    if "\0" in text:
        raise _binary(name)
    if not text.isascii():
        if re.search("[\ud800-\udfff]", text):
            raise CharlmError(f"{name} holds half of a character (a lone surrogate), which is not text.")
        if any(sum(map(bool, map(unicodedata.combining, run))) > 200 for run in _MARKS.findall(text)):
            raise CharlmError(f"{name} is not readable text: it piles more than 200 accents on top of each other.")
    text = unicodedata.normalize("NFC", text.replace("\ufeff", ""))
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _binary(name: str) -> NotText:
    return NotText(f"{name} is a binary file, not text; save it as .txt or .csv first.")
