"""A sound as a button, for a page or a figure. `viz/ui/player.js` plays it."""

import base64
import html
import re
import zlib

import numpy as np

from charlm.data.audio.corpus import RATE, wav

MOST_PEAK = 0.5
MOST_RMS = 0.1  # of any tenth of a second: an untrained model's hiss has three times that
FADE = RATE // 250  # samples, so that neither end clicks

_INLINE = re.compile(r"data:audio(?:/|\\u002f)wav;base64,(?:[\w+/=]|\\u002f)*")


def _quiet(samples: np.ndarray) -> np.ndarray:
    """The sound at a level that startles nobody."""
    tenths = np.pad(samples, (0, -len(samples) % (RATE // 10))).reshape(-1, RATE // 10)
    rms = np.sqrt((tenths**2).mean(axis=1).max())
    gain = 1 / max(1 / MOST_PEAK, np.abs(samples).max() / MOST_PEAK, rms / MOST_RMS)
    to_end = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    return samples * gain * np.minimum(1, to_end / FADE)


def quiet_wav(samples: np.ndarray) -> bytes:
    return wav(_quiet(samples))


def button(label: str, sound: np.ndarray | str, name: str = "", face: str = "") -> str:
    """HTML that plays samples, or what lies at an address. `face` is HTML that stands beside the icon.

    A sound goes on for as long as a button with its `name` is on the page.
    """
    source = sound if isinstance(sound, str) else _address(sound)
    name = name or str(zlib.crc32(f"{label} {source}".encode()))
    given = {"class": "sound", "value": name, "aria-label": f"Play {label}", "data-sound": source}
    attributes = " ".join(f'{key}="{html.escape(value)}"' for key, value in given.items())
    return f"<button {attributes}><i></i>{face}</button>"


def _address(samples: np.ndarray) -> str:
    return f"data:audio/wav;base64,{base64.b64encode(quiet_wav(samples)).decode()}"


def muted(text: str) -> str:
    """HTML or a figure's JSON without its sounds. Their buttons stay, and are disabled."""
    return _INLINE.sub("", text)
