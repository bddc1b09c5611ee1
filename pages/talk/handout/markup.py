"""What a page drew, as HTML. It has Streamlit's class names, so that the app's own style sheets apply."""

import base64
import hashlib
import html
import json
import re
import zlib
from typing import Any

import pandas as pd
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from streamlit.proto.Block_pb2 import Block as BlockProto
from streamlit.proto.GapSize_pb2 import GapSize
from streamlit.testing.v1.element_tree import Block

from viz.text_slide import markdown_html

PART = "charlm-part:"  # and a hash: it stands for what is stored once, however many scenes show it
FILE = re.compile(r"data:(audio|image)/[\w.+-]+;base64,[A-Za-z0-9+/=]+")
STYLE = re.compile(r"<style>(.*)</style>", re.DOTALL)


class Scene:
    """One run of a page. Buttons are left out, and every other control is frozen at its value."""

    def __init__(self, page: Block) -> None:
        self.heading = ""
        self.parts: dict[str, str] = {}
        self.styles = [style[1] for each in page.root.get("html") if (style := STYLE.fullmatch(each.proto.body))]
        self.scripts: dict[str, str] = {}
        self.sliders: dict[str, dict[str, Any]] = {}  # by their charts
        self.words = ""  # all that can be read in it, among much else
        self.sounds = self.code = False  # whether it has any
        self.html = self._without_files(self._children(page))
        self.words += html.unescape(self.html)

    @property
    def size(self) -> int:
        return len(self.html) + sum(map(len, self.parts.values()))

    def _children(self, block: Block) -> str:
        children = (child for _, child in sorted(block.children.items()))
        return "".join(self._block(each) if isinstance(each, Block) else self._element(each) for each in children)

    def _block(self, block: Block) -> str:
        if block.type in ("popover", "dialog", "expander") or block.key == "navigation":
            return ""
        if not (inner := self._children(block)):
            return ""
        if block.type == "column":
            return f'<div class="stColumn stVerticalBlock" style="flex-grow: {block.proto.weight:.3g}">{inner}</div>'
        flex = block.proto.flex_container
        across = flex.direction == BlockProto.FlexContainer.HORIZONTAL
        gap = GapSize.Name(flex.gap_config.gap_size).lower()
        classes = ["stHorizontalBlock" if across else "stVerticalBlock", f"gap-{gap}", _key_class(block.key)]
        classes += ["fitted"] * block.proto.width_config.use_content
        return f'<div class="{" ".join(classes)}">{inner}</div>'

    def _element(self, element: Any) -> str:
        inner = self._content(element)
        return inner and f'<div class="stElementContainer {_key_class(element.key)}">{inner}</div>'

    def _content(self, element: Any) -> str:
        match element.type:
            case "html" if element.proto.body.startswith('<div class="heading"'):
                self.heading = element.proto.body  # it changes with a click, even where the view does not
                return '<div class="heading"></div>'
            case "html":
                return element.proto.body
            case "bidi_component":
                return self._component(element.proto, element.key)
            case "markdown" | "caption":
                return markdown_html(element.value)
            case "code":
                self.code = True
                code = highlight(element.value, get_lexer_by_name(element.language), HtmlFormatter(nowrap=True))
                return f'<pre class="stCode">{code}</pre>'
            case "dataframe":
                return _table(element.value, json.loads(element.proto.columns))
            case "exception":
                return '<p class="message">charlm met an error of its own on this slide.</p>'
            case _ if (element.key or "").startswith("url-"):
                return _frozen(element)
        return ""

    def _component(self, proto: Any, key: str) -> str:
        name = proto.component_name.removeprefix("charlm_")
        if name == "clicker":  # the viewer turns the pages
            return ""
        self.scripts[name], data = proto.js_content, json.loads(proto.bytes)
        if name == "chart":  # these differ from run to run, and the viewer sets them
            if slider := data["options"]["slider"]:
                self.sliders[key] = slider
            data["options"] |= {"slider": None, "feed": None, "foreseen": None, "subject": None, "clickable": False}
        elif "clickable" in data:
            data["clickable"] = False
        text = self._without_files(json.dumps(data, ensure_ascii=False, separators=(",", ":")))
        self.words += html.unescape(text)
        return (
            f'<div data-component="{name}" data-key="{html.escape(key)}" data-part="{_keep(text, self.parts)}"></div>'
        )

    def _without_files(self, text: str) -> str:
        self.sounds |= "data:audio/" in text
        return FILE.sub(lambda file: PART + _keep(file[0], self.parts), text)


def _keep(text: str, parts: dict[str, str]) -> str:
    name = hashlib.sha256(content := text.encode(errors="replace")).hexdigest()[:16]
    parts[name] = base64.b64encode(zlib.compress(content)).decode()
    return name


def _key_class(key: str | None) -> str:
    return "st-key-" + re.sub(r"[^\w-]", "-", key.strip()) if key else ""


def _frozen(widget: Any) -> str:
    """A control's label and its value."""
    if widget.value in (None, "", []):
        return ""
    spell = getattr(widget, "format_func", None) or _spelt
    value = ", ".join(map(spell, widget.value)) if isinstance(widget.value, list) else spell(widget.value)
    label, kind = markdown_html(widget.label), "typed" if widget.type.startswith("text") else ""
    return f'<dl class="frozen"><dt>{label}</dt><dd class="{kind}">{html.escape(value)}</dd></dl>'


def _spelt(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _table(table: pd.DataFrame, columns: dict[str, Any]) -> str:
    def cell(name: str, value: Any) -> str:
        form = columns.get(name, {}).get("type_config", {}).get("format")
        if pd.isna(value):
            return ""
        return f"{value:,.0f}" if form == "localized" else form % value if form else str(value)

    def row(tag: str, cells: Any) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in cells)}</tr>"

    rows = (row("td", map(cell, table.columns, values)) for values in table.itertuples(index=False))
    return f'<div class="table"><table>{row("th", table.columns)}{"".join(rows)}</table></div>'
