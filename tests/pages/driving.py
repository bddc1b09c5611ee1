"""Running a page without a browser."""

import html
import json
import re
import uuid
from functools import cache

from streamlit.components.v2 import manifest_scanner
from streamlit.testing.v1 import AppTest

from viz.ui import url

# Each AppTest would read the metadata of all installed packages, in search of components that charlm does not use.
manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)


def open_page(name, **params):
    """Run a page with these URL parameters."""
    return opened(AppTest.from_string("import app; app.main()", default_timeout=60), name, params)


def opened(app, name, params):
    app.session_state["trail"] = url.opened(name, {key: str(value) for key, value in params.items()})
    assert not app.run().exception, [(error.message, error.stack_trace) for error in app.exception]
    return app


def arrive(app, address, resume=False):
    """Go to an address as Back or the clicker does or, with `resume`, by a page's link."""
    app.session_state["navigation-bar"] = {"visit": {"id": uuid.uuid4().hex, "address": address, "resume": resume}}
    return app.run()


def view(app):
    """The page and the parameters that the address bar has."""
    return app.session_state["trail"].view


def control(app, key):
    """The widget of a URL parameter. Until something else changes that, it is also `app.slider(key="url-KEY")`."""
    return next(widget for widget in app.main if (getattr(widget, "key", None) or "").strip() == f"url-{key}")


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
