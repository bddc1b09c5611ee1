"""Store with each built-in slide the controls that its view has, so that a copy of it can be given more of them.

Run it after changing a page's controls: `python -m scripts.talk_labels [TALK]...`. A slide whose pretrained model is
not in the workspace keeps the labels that it has.
"""

import json
import sys

from streamlit.testing.v1 import AppTest

from charlm import paths
from charlm.talks import slides, store
from viz.ui import url


def controls_of(talk_id: str, number: int) -> dict[str, str]:
    app = AppTest.from_string("import app; app.main()", default_timeout=120)
    app.session_state["trail"] = url.opened("talk", {"talk": talk_id, "slide": str(number)})
    return dict(app.run().session_state["trail"].view.controls)


def main(talk_ids: list[str]) -> None:
    for talk_id in talk_ids or store.BUILT_IN:
        talk = store.read(talk_id)
        talk.slides = [
            slide.model_copy(update={"labels": controls_of(talk_id, number) or slide.labels})
            for number, slide in enumerate(talk.slides, start=1)
        ]
        content = json.dumps(
            {"format": slides.FORMAT} | talk.model_dump(exclude_defaults=True), indent=2, ensure_ascii=False
        )
        (paths.bundled() / "talks" / f"{talk_id}.json").write_text(content + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
