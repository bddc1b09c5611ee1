import numpy as np
import pytest

from charlm.analysis import sound


def test_a_full_tone_is_0_db_at_its_frequency():
    levels = sound.spectrogram(np.sin(2 * np.pi * 1000 * np.arange(800) / 8000), hop=100)
    assert levels.shape == (65, 8)
    assert (levels[:, 4].argmax() * 8000 / 128, levels[:, 4].max()) == pytest.approx((1000, 0), abs=0.01)


def test_linear_noise_follows_the_textbook_and_mu_law_keeps_quiet_sound():
    tone = np.sin(np.arange(20_000))
    assert sound.signal_to_noise(tone, sound.in_linear_levels(tone, 256)) == pytest.approx(6.02 * 8 + 1.76, abs=0.4)
    quiet = tone / 50
    assert sound.signal_to_noise(quiet, sound.in_linear_levels(quiet, 256)) == pytest.approx(49.9 - 34, abs=1)
    assert sound.signal_to_noise(quiet, sound.in_mu_law_levels(quiet, 256)) > 34
