import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from charlm.data.tokenizing import tokenize
from charlm.data.typed import fit, fit_whole
from charlm.errors import CharlmError


def knowing(alphabet, kind="char", items=False):
    return tokenize(kind, [alphabet + "\n"], items, 40)[0]


@pytest.mark.parametrize(
    ("alphabet", "typed", "read"),
    [
        (string.ascii_lowercase, "Sarah", "sarah"),
        (string.ascii_uppercase, "Zoë", "ZOE"),
        (string.ascii_letters, "E\u0301mile", "Emile"),
        (string.ascii_lowercase + "é", "Émile", "émile"),  # the other case is closer than the bare letter
        (string.ascii_lowercase, "SørenŁukaszStraußİpek", "sorenlukaszstraussipek"),
        (string.ascii_lowercase, "ẹ\u0301", "e"),
        ("алён", "Алёна", "алёна"),
        ("ален", "алёна", "алена"),
        (string.ascii_lowercase, "mary-ann 2🙂", "maryann"),
        ("a=b", "a≠b", "ab"),  # a stroke through a sign is no accent
        ("\u1100", "가", ""),
    ],
)
def test_the_closest_spelling_is_taken(alphabet, typed, read):
    assert fit(knowing(alphabet), typed).text == read


def test_the_note_names_each_change_once():
    tokenizer = knowing(string.ascii_lowercase, items=True)
    assert fit(tokenizer, "emma").note is None
    assert fit(tokenizer, "AA ë\n").note == (
        "The model knows only the characters of its data, so it reads 'A', 'ë' as 'a', 'e', and leaves out ' ', '\\n'."
    )


def test_fitting_whole_refuses_only_what_it_cannot_replace():
    tokenizer = knowing(string.ascii_lowercase)
    assert fit_whole(tokenizer, "Zoë").text == "zoe"
    with pytest.raises(CharlmError, match=r"has no '2', as"):
        fit_whole(tokenizer, "Zoë2")


@pytest.mark.parametrize("kind", ["char", "bpe"])
@settings(deadline=None, derandomize=True, max_examples=60)
@given(typed=st.text(st.characters(max_codepoint=0x500) | st.characters()))
def test_any_fitted_text_can_be_encoded_and_needs_no_more_fitting(kind, typed):
    tokenizer = knowing("abcdefoé Sж\u0301", kind)
    text = fit(tokenizer, typed).text
    assert tokenizer.decode(tokenizer.encode(text)) == text
    assert fit(tokenizer, text).note is None
