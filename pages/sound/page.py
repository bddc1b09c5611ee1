"""Sound: a WaveNet that speaks, one sample at a time."""

from pages.sound import conditioning, levels, listen, moment
from viz.ui import page

page.header("Sound", "A WaveNet predicts sound as it would text: one sample after another, 8,000 of them a second.")
TABS = {"listen": "Listen", "samples": "Sample by sample", "mulaw": "Mu-law", "conditioning": "Conditioning"}
{"listen": listen, "samples": moment, "mulaw": levels, "conditioning": conditioning}[page.tabs(TABS)].show()
