import base64
import io
import json
import re

import numpy as np
import pytest
import soundfile

from viz import player, theme
from viz.sound.recordings import Shown, side_by_side

HISS = np.random.default_rng(0).uniform(-1, 1, 4000)


def heard(button):
    return soundfile.read(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)', button)[1])))[0]


def test_hiss_is_turned_down_and_a_whisper_is_not_turned_up():
    hiss = heard(player.button("hiss", HISS))
    assert (hiss.std(), hiss[0], hiss[-1]) == pytest.approx((0.1, 0, 0), abs=0.005)
    assert heard(player.button("whisper", HISS / 100)).max() == pytest.approx(0.005, abs=1e-4)


def test_a_figure_carries_its_sound_as_text_and_can_be_muted():
    picture = side_by_side([Shown('"><b>', theme.BLUE, HISS)]).to_json()
    [sound] = json.loads(picture)["layout"]["meta"]["sounds"]
    assert (len(heard(sound["html"])), sound["end"], "<b>" in sound["html"]) == (4000, 0.5, False)
    assert 'data-sound=""' in json.loads(player.muted(picture))["layout"]["meta"]["sounds"][0]["html"]
