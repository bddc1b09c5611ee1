"""The recorded slides as one HTML file, with all that it needs inside it."""

import base64
import hashlib
import html
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

from plotly.offline import get_plotlyjs

from pages.talk.handout.recording import Recorded, Shot
from viz.ui.component import asset

FONTS = {  # the app's own, which come with Streamlit
    "SourceSansVF-Upright": '"Source Sans"',
    "SourceCodeVF-Upright": '"Source Code Pro"',
    "MaterialSymbols-Rounded": '"Material Symbols Rounded"',
}
NO_SOUND = (
    '<div class="stVerticalBlock"><div class="heading"></div>'
    '<p class="message">This slide plays private recordings, so it was left out of the handout.</p></div>'
)


def document(title: str, slides: Sequence[Recorded], *, speaker_notes: bool = False, own_sound: bool = False) -> bytes:
    slides = [slide if own_sound or not slide.own_sound else _without_sound(slide) for slide in slides]
    wanted = {"shots", "speaker_notes"} if speaker_notes else {"shots"}
    talk = {
        "slides": [slide.model_dump(include=wanted) for slide in slides],
        "parts": {name: part for slide in slides for name, part in slide.parts.items()},
    }
    components = {name: source for slide in slides for name, source in slide.scripts.items()}
    modules = [source.replace("export default", f"components.{name} =") for name, source in components.items()]
    scripts = [("", get_plotlyjs()), ("", "const components = {};")]
    scripts += [("module", source) for source in (*modules, asset("viewer.js", __file__))]
    styles = dict.fromkeys(style for slide in slides for style in slide.styles)
    return (
        Template(asset("page.html", __file__))
        .substitute(
            title=html.escape(title),
            contents="".join(
                f'<li><a href="#{number}">{html.escape(slide.title)}</a></li>' for number, slide in enumerate(slides, 1)
            ),
            styles="\n".join([_fonts(), *styles, asset("viewer.css", __file__)]),
            talk=json.dumps(talk, ensure_ascii=False).replace("<", "\\u003c"),
            scripts="\n".join(f'<script type="{kind}">{source}</script>' for kind, source in scripts),
            allowed=" ".join(f"'sha256-{_base64(hashlib.sha256(source.encode()).digest())}'" for _, source in scripts),
        )
        .encode()
    )


def _without_sound(slide: Recorded) -> Recorded:
    """Its pictures go too: a waveform is as good as the recording."""
    shots = [Shot(heading=slide.shots[0].heading, scenes=[NO_SOUND])]
    return slide.model_copy(update={"shots": shots, "parts": {}})


def _fonts() -> str:
    folder, faces = Path(str(files("streamlit"))) / "static" / "static" / "media", []
    for stem, family in FONTS.items():
        source = f"url(data:font/woff2;base64,{_base64(next(folder.glob(f'{stem}.*woff2')).read_bytes())})"
        faces.append(f"@font-face {{ font-family: {family}; font-weight: 100 900; src: {source}; }}")
    return "\n".join(faces)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
