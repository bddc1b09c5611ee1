"""Two judges of generated words, and a check that they are not copies of training clips."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F

from charlm.data.audio.corpus import RATE, Clip
from charlm.data.audio.dataset import SoundSplit
from charlm.runs.run import Run
from charlm.speech import Speech

Word = Clip | Speech
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def training_clips(run: Run) -> Sequence[Clip]:
    return cast(SoundSplit, run.dataset().splits["train"]).clips


def coarse_spectrogram(samples: np.ndarray) -> np.ndarray:
    """16 bands at 12 moments, as logarithms, with the clip's loudness and length taken out."""
    x = torch.from_numpy(samples / np.abs(samples).max()).float()
    power = torch.stft(x, 256, 64, window=torch.hann_window(256), return_complex=True).abs().square()
    coarse = F.adaptive_avg_pool2d((power + 1e-3).log()[None], (16, 12)).flatten()
    return ((coarse - coarse.mean()) / coarse.std()).numpy()


def by_neighbours(clips: Sequence[Word], training: Sequence[Clip]) -> float:
    """The share of clips whose word is the commonest among their five nearest training clips."""
    known = np.stack([coarse_spectrogram(clip.samples) for clip in training])

    def heard(clip: Word) -> str:
        nearest = np.square(known - coarse_spectrogram(clip.samples)).sum(1).argsort()[:5]
        return Counter(training[i].labels[-1] for i in nearest).most_common(1)[0][0]

    return float(np.mean([heard(clip) == clip.labels[-1] for clip in clips]))


@cache
def _whisper() -> tuple[Any, Any]:
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    name = "openai/whisper-tiny"
    return WhisperProcessor.from_pretrained(name), WhisperForConditionalGeneration.from_pretrained(name).eval()


@torch.no_grad()
def by_whisper(clips: Sequence[Word]) -> float:
    """The share of clips whose digit whisper-tiny finds the likeliest of the ten as the first word of a transcript."""
    import soxr

    processor, model = _whisper()
    encode = processor.tokenizer.encode
    opening = encode("<|startoftranscript|><|en|><|transcribe|><|notimestamps|>", add_special_tokens=False)
    spellings = [(f" {word}", f" {word.title()}", f" {digit}") for digit, word in enumerate(DIGITS)]
    tokens = torch.tensor([[encode(each, add_special_tokens=False)[0] for each in ways] for ways in spellings])
    right = 0
    for clip in clips:
        sound = soxr.resample(np.pad(clip.samples, RATE // 4), RATE, 16_000)  # it mishears a word that starts at once
        features = processor(sound, sampling_rate=16_000, return_tensors="pt").input_features
        logits = model(features, decoder_input_ids=torch.tensor([opening])).logits[0, -1]
        right += int(logits[tokens].logsumexp(1).argmax()) == int(clip.labels[-1])
    return right / len(clips)


def likeness(clip: Word, training: Sequence[Clip]) -> float:
    """The highest correlation, at any shift, with a training clip of the same word. A copy has 1."""
    alike = [each.samples for each in training if each.labels[-1] == clip.labels[-1]]
    size = len(clip.samples) + max(map(len, alike))
    size = 1 << size.bit_length()
    mine = np.fft.rfft(clip.samples / np.linalg.norm(clip.samples), size).conj()
    return max(np.fft.irfft(np.fft.rfft(x / np.linalg.norm(x), size) * mine).max() for x in alike)
