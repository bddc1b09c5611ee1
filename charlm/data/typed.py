"""Fitting what someone typed to a vocabulary: `Sarah` and `zoë` for a model that has only read a to z."""

import re
import unicodedata
from dataclasses import dataclass

from charlm.data.codec import Codec
from charlm.data.corpus import quoted

_LETTER = re.compile(".[\u0300-\u036f]*", re.DOTALL)  # with any accents that Unicode cannot compose onto it


@dataclass(frozen=True)
class Fitted:
    text: str  # the tokenizer can encode it
    replaced: dict[str, str]  # what was typed, and what stands for it
    left_out: tuple[str, ...]

    @property
    def note(self) -> str | None:
        """One sentence about what was changed, if anything was. It quotes the typed characters."""
        changes = []
        if self.replaced:
            changes.append(f"reads {quoted(list(self.replaced))} as {quoted(list(self.replaced.values()))}")
        if self.left_out:
            changes.append(f"leaves out {quoted(self.left_out)}")
        return f"The model knows only the characters of its data, so it {', and '.join(changes)}." if changes else None


def fit(tokenizer: Codec, typed: str) -> Fitted:
    """An unknown character gives way to its other case, or to its letter without the accent, or else is left out."""
    letters = _LETTER.findall(unicodedata.normalize("NFC", typed.replace("\r\n", "\n")))
    read = {
        letter: next((each for each in _spellings(letter) if all(map(tokenizer.knows, each))), "")
        for letter in dict.fromkeys(letters)
    }
    return Fitted(
        "".join(read[letter] for letter in letters),
        {letter: spelling for letter, spelling in read.items() if spelling not in (letter, "")},
        tuple(letter for letter, spelling in read.items() if not spelling),
    )


def fit_whole(tokenizer: Codec, typed: str) -> Fitted:
    """As `fit`, but a text that would lose a character is refused, as `encode` refuses it."""
    fitted = fit(tokenizer, typed)
    tokenizer.encode("".join(fitted.left_out))
    return fitted


def _spellings(letter: str) -> list[str]:
    """The closest first. Case folding spells ß as ss."""
    forms = (letter, _without_accent(letter))
    cases = (case for form in forms for case in (form, form.lower(), form.upper(), form.casefold()))
    return [unicodedata.normalize("NFC", case) for case in cases]


def _without_accent(letter: str) -> str:
    """By its name, since ø and ł do not decompose: LATIN SMALL LETTER O WITH STROKE."""
    if not letter[0].isalpha():
        return letter
    base = _LETTER.findall(unicodedata.normalize("NFD", letter))
    if len(base) > 1:  # a Hangul syllable comes apart into letters, none of which is an accent
        return letter
    try:
        return unicodedata.lookup(unicodedata.name(base[0][0]).partition(" WITH ")[0])
    except (KeyError, ValueError):
        return base[0][0]
