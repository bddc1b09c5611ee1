"""The dataset that some settings train on: of text, or of sound."""

from charlm.config import ModelSettings
from charlm.data.audio.corpus import Sounds
from charlm.data.audio.dataset import prepare_sound
from charlm.data.corpus import Corpus
from charlm.data.dataset import Dataset, prepare
from charlm.errors import CharlmError


def check_kind(corpus: Corpus, s: ModelSettings) -> None:
    if isinstance(corpus, Sounds) and not s.family.hears:
        raise CharlmError(f"{corpus.name} is sound, and this model reads text: use the preset wavenet-audio.")
    if s.family.hears and not isinstance(corpus, Sounds):
        raise CharlmError(f"{corpus.name} is text, and this model reads sound, such as the corpora digits and notes.")


def prepare_for(corpus: Corpus, s: ModelSettings, marks: bool = True) -> Dataset:
    check_kind(corpus, s)
    if isinstance(corpus, Sounds):
        return prepare_sound(corpus, s.levels)
    return prepare(corpus, s.tokenizer, s.bpe_size, marks)
