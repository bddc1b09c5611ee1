"""Running a page without a browser."""

import html
import json
import re

from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash


def open_page(name, **params):
    """Run a page with these URL parameters. A control is then `app.slider(key="url-KEY")` and so on."""
    app = AppTest.from_string("import app; app.main()", default_timeout=60)
    app.query_params.update({key: str(value) for key, value in params.items()})
    app._page_hash = calc_hash(name)  # `switch_page` would have to run the first page before this one
    app.run()
    assert not app.exception, [(error.message, error.stack_trace) for error in app.exception]
    return app


def component(app, name):
    """The data sent to the component with this Streamlit key, such as "tokens-text"."""
    mounted = {element.proto.id.split("-", 2)[2]: element.proto for element in app.get("bidi_component")}
    return json.loads(mounted[name].bytes)


def figure(app, key):
    """A chart's figure as a dict. `viz.export.array` decodes its arrays."""
    return component(app, f"chart-{key}")["figure"]


def texts(app, kind=""):
    """The text of everything made by `viz.ui.page`; `kind` picks "note", "message", "hint", "text" or "stats"."""
    bodies = [element.proto.body for element in app.get("html") if f'class="{kind}' in element.proto.body]
    return [html.unescape(re.sub("<[^>]*>", "", body)) for body in bodies if not body.startswith("<style")]
