"""The speaker's window. It is a page of its own, so the notes are never in the window that the audience sees."""

import html

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from charlm.errors import CharlmError
from charlm.talks import steps, store
from charlm.talks.slides import Slide
from viz import text_slide
from viz.ui.component import asset


def window(request: Request) -> Response:
    try:
        talk = store.load(request.path_params["talk"])
    except CharlmError as error:
        return PlainTextResponse(str(error), status_code=404)
    style = asset("text_slide.css", beside=text_slide.__file__)
    slides = "".join(
        _section(f"{number} / {len(talk.slides)}", slide, following)
        for number, (slide, following) in enumerate(zip(talk.slides, [*talk.slides[1:], None], strict=False), start=1)
    )
    content = asset("speaker_notes.html").replace("/* style */", style).replace("<!-- slides -->", slides)
    return HTMLResponse(content, headers={"Cache-Control": "no-store"})


def _section(place: str, slide: Slide, following: Slide | None) -> str:
    if slide.page == "text":
        clicks = [f"Show: {' '.join(part.replace('*', '').split())[:60]}…" for part in slide.parts[1:]]
    else:
        clicks = [step.note or steps.in_words(step, slide) for step in slide.steps]
    return (
        f"<section hidden><article><h1><small>{place}</small> {html.escape(slide.title)}</h1>"
        f'<p class="notes">{html.escape(slide.speaker_notes)}</p></article><aside>'
        f"{'<h2>Clicks in this slide</h2>' * bool(clicks)}"
        f"<ol>{''.join(f'<li>{html.escape(click)}</li>' for click in clicks)}</ol>"
        f'<h2>Next slide</h2><div class="next">{_preview(following)}</div></aside></section>'
    )


def _preview(slide: Slide | None) -> str:
    if slide is None:
        return "<h3>The end</h3>"
    shown = (
        text_slide.slide_html(slide, len(slide.parts)) if slide.page == "text" else f"<p>{slide.page.title()} page</p>"
    )
    return f"<h3>{html.escape(slide.title)}</h3><p>{html.escape(slide.note)}</p>{shown}"
