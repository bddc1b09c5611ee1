"""From what a run recorded of its corpus back to the corpus."""

from collections.abc import Iterable

from charlm.config import Settings
from charlm.data import store
from charlm.data.corpus import Corpus
from charlm.data.dataset import Dataset
from charlm.data.extending import prepare_with
from charlm.data.preparing import prepare_for
from charlm.data.sources import SOURCES, load_corpus
from charlm.data.tokenizers import Tokenizer
from charlm.errors import CharlmError
from charlm.runs.record import Data


def stored_corpus(key: str) -> Corpus | None:
    """By its hash, or the start of that."""
    return next((store.kept(hash) for hash in store.hashes() if hash.startswith(key)), None)


def find_corpus(data: Data) -> Corpus | None:
    if corpus := stored_corpus(data.hash):
        return corpus
    if data.source in SOURCES and SOURCES[data.source].available:
        corpus = load_corpus(data.source)
        return corpus if corpus.hash == data.hash else None
    return None


def dataset_of(name: str, data: Data, s: Settings, tokenizer: Tokenizer, inherited: bool = False) -> Dataset:
    """An `inherited` vocabulary is a parent's, and cannot be made again from the corpus alone."""
    if (corpus := find_corpus(data)) is None:
        fetch = (
            f": `charlm data {data.source}` downloads it"
            if data.source in SOURCES and SOURCES[data.source].downloaded
            else ""
        )
        raise CharlmError(
            f"This needs the corpus of the run {name!r}, {data.name}, which is not on this computer{fetch}."
        )
    dataset = prepare_with(corpus, tokenizer) if inherited else prepare_for(corpus, s, tokenizer.marks)
    if dataset.tokenizer.tokens != tokenizer.tokens:
        raise CharlmError(f"The vocabulary of the run {name!r} does not fit its corpus, {data.name}.")
    return dataset


def lists_of(earlier: Iterable[Data], tokenizer: Tokenizer) -> list[Dataset]:
    """Those of a run's earlier corpora that are lists, and are on this computer."""
    return [prepare_with(corpus, tokenizer) for data in earlier if data.listed and (corpus := find_corpus(data))]
