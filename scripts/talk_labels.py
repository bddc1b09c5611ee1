"""Store with each built-in slide the controls that its view has, so that a copy of it can be given more of them.

Run it after changing a page's controls: `python -m scripts.talk_labels`.
"""

import os
import tempfile

from streamlit.testing.v1 import AppTest

from charlm import paths
from charlm.talks import store
from viz.ui import url


def controls_of(number: int) -> dict[str, str]:
    app = AppTest.from_string("import app; app.main()", default_timeout=120)
    app.session_state["trail"] = url.opened("talk", {"talk": "built-in", "slide": str(number)})
    return dict(app.run().session_state["trail"].view.controls)


def main() -> None:
    talk = store.load("built-in")
    talk.slides = [slide.model_copy(update={"labels": controls_of(n)}) for n, slide in enumerate(talk.slides, start=1)]
    content = talk.model_dump_json(indent=2, exclude_defaults=True)
    (paths.bundled() / "talks" / "built-in.json").write_text(content + "\n", encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.environ["CHARLM_HOME"] = empty
        main()
