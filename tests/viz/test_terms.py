"""Terms are explained where they are shown."""

import pytest

from charlm.talks.slides import PAGES
from scripts import glossary
from tests.pages.driving import open_page
from viz import terms
from viz.terms import TERMS


def test_the_longest_term_wins_and_parts_of_words_do_not_count():
    assert terms.meaning_in("final val loss") == TERMS["val loss"]
    assert terms.meaning_in("Tokens") == TERMS["token"]
    assert terms.meaning_in("weights, lossless") is None


def test_the_text_around_a_term_stays_text():
    marked = f'<abbr title="{TERMS["loss"]}">Loss</abbr>'
    assert terms.explained('<img src="x"> Loss & loss') == f"&lt;img src=&quot;x&quot;&gt; {marked} &amp; loss"


@pytest.mark.parametrize("page", PAGES)
def test_every_page_lists_its_terms(page):
    assert terms.of_page(page) or page == "talk"


def test_a_page_explains_its_lead_and_its_figures():
    shown = "".join(element.proto.body for element in open_page("data").get("html"))
    assert f'<abbr title="{TERMS["token"]}">tokens</abbr>' in shown
    assert f'<div title="{TERMS["vocabulary"]}"><dt>Vocabulary</dt>' in shown


def test_the_glossary_is_current():
    assert glossary.FILE.read_text(encoding="utf-8") == glossary.page(), "run `python -m scripts.glossary`"
