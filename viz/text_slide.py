"""A text slide as static HTML. It holds no script, and fetches nothing: formulas are MathML, which browsers draw."""

import html
import re
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from charlm.talks.slides import Slide

LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)
MACRO = re.compile(r"\\(def|\w*new\w*(command|environment)|DeclareMath)")  # a few lines of them can expand without end
LAYOUT = re.compile(
    "display(style)?|scriptlevel|math(variant|size|color)|stretchy|fence|form|accent(under)?|movablelimits|largeop"
    "|(min|max)size|[lr]space|width|height|depth|linethickness|column(align|spacing)"
)


def slide_html(slide: Slide, click: int) -> str:
    """The body and the image. Parts that are still to come keep their room, so that nothing moves."""
    parts = (
        f'<div class="part{" later" * (number > click)}">{markdown_html(part)}</div>'
        for number, part in enumerate(slide.parts)
    )
    words = f'<div class="words">{"".join(parts)}</div>' if slide.body.strip() else ""
    image = f'<img src="{html.escape(slide.image)}" alt="{html.escape(slide.title)}">' if slide.image else ""
    return f'<div class="text-slide">{words}{image}</div>'


@lru_cache(maxsize=256)
def markdown_html(markdown: str) -> str:
    """Raw HTML and images stay text, and a link leads only to a web or mail address."""
    parser = MarkdownIt("js-default").disable("image")
    parser.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True, renderer=_formula)
    parser.validateLink = lambda url: bool(LINK.match(url))  # type: ignore[method-assign]
    return parser.render(markdown).replace("<a href=", '<a target="_blank" rel="noreferrer" href=')


def _formula(tex: str, options: dict[str, Any]) -> str:
    """One that cannot be read is shown as it was typed."""
    try:
        if MACRO.search(tex):
            raise ValueError(tex)
        math = convert_to_element(tex, display="block" if options["display_mode"] else "inline")
    except Exception:  # the converter's errors have no common base
        return f"<code>{html.escape(tex)}</code>"
    for element in math.iter():
        element.text = element.text and html.unescape(element.text)  # its symbols come as entities
        element.attrib = {name: value for name, value in element.attrib.items() if LAYOUT.fullmatch(name)}
    return ElementTree.tostring(math, encoding="unicode", method="html")
