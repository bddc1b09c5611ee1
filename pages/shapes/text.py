"""The text box of the Tree and Convolution tabs."""

from charlm.runs.run import Run
from viz.ui import page, texts


def pick_text(run: Run, default: str, most: int, width: int = 240, disabled: bool = False) -> str:
    text = texts.box([run.tokenizer], default[-most:], width=width, disabled=disabled)
    if len(run.encode(text)) > most and not disabled:
        page.note(f"The picture shows the last {most:,} tokens of this text.")
    return text
