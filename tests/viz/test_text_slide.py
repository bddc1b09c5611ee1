from html.parser import HTMLParser

import pytest

from charlm.talks.slides import Slide
from viz.text_slide import markdown_html, slide_html


def tags(markdown):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(markdown_html(markdown))
    return found


@pytest.mark.parametrize(
    "markdown",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "[a](javascript:alert(1)) [b](data:text/html,x) [c](/talk) <javascript:alert(1)>",
        "![a](data:image/png;base64,AA) ![b][c]\n\n[c]: //example.org/c.png",
        r"$\text{<img src=x onerror=alert(1)>}$ $\text{&lt;img src=x&gt;}$",
        r"$\href{javascript:alert(1)}{a}$ $$\style{background:url(//example.org)}{a}$$ $\class{stApp}{a}$",
        r"$\def\a{\a\a}\a$ $\frac{<img}$",
    ],
)
def test_nothing_in_the_markdown_runs_or_fetches(markdown):
    for tag, attributes in tags(markdown):
        assert tag in ("p", "span", "div", "code") or tag.startswith("m")
        assert set(attributes) <= {"display", "stretchy", "class"} and "math" in attributes.get("class", "math")


def test_a_remote_image_is_at_most_a_link():
    assert [tag for tag, _ in tags("![a](https://example.org/a.png)")] == ["p", "a"]


def test_formulas_become_mathml_and_prices_stay_text():
    assert "<msqrt><mrow><mi>d</mi></mrow></msqrt><mo>&lt;</mo><mi>α</mi>" in markdown_html(r"$\sqrt{d} < \alpha$")
    assert markdown_html("$5 or $6") == "<p>$5 or $6</p>\n"


def test_each_click_reveals_a_part():
    slide = Slide(title="T", page="text", body="one\n---\ntwo\n```\n---\n```\n---\nthree")
    assert [slide_html(slide, click).count("later") for click in range(len(slide.moments))] == [2, 1, 0]
