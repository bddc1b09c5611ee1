"""Getting a model's files. This is the only part that touches the network, and only `pull` calls it."""

import errno
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils import tqdm

from charlm.errors import CharlmError
from charlm.pretrained.architecture import check_config
from charlm.pretrained.record import FILE, HUB_ID, Source, fingerprint, in_bytes

Progress = Callable[[int, int], object]  # bytes so far, and in all

TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json")
SMALL_FILES = (
    *TOKENIZER_FILES,
    *("config.json", "generation_config.json", "model.safetensors.index.json", "chat_template.jinja"),
    *("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt"),
)
ANSWER_SECONDS = 30
NO_CONNECTION = (errors.HTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled)


def from_folder(folder: Path) -> Source:
    if not (folder / "config.json").is_file():
        raise CharlmError(f"{folder} holds no model: it has no config.json, as `save_pretrained` writes one.")
    check_config(folder, str(folder))
    files = _needed(str(folder), _listing(folder))
    return Source(origin=str(folder), local=True, revision=fingerprint(folder, list(files)), files=tuple(files.items()))


def check_id(repo: str) -> None:
    if not HUB_ID.fullmatch(repo):
        raise CharlmError(f"{repo!r} is neither a folder nor a Hugging Face id, such as openai-community/gpt2.")


def from_hub(repo: str, revision: str | None, progress: Progress) -> Source:
    """The configuration comes first, so that a model which cannot be used is refused before its weights download."""
    with _explained(repo, "Hugging Face cannot be reached"):
        online = _answers(repo, revision)  # if not, a model that is whole in the cache will do
        config = hub.hf_hub_download(
            repo, "config.json", revision=revision, local_files_only=not online, tqdm_class=_bar(None)
        )
        check_config(folder := Path(config).parent, repo)
        if not (online or any(map(_is_weights, _listing(folder)))):
            raise errors.LocalEntryNotFoundError(repo)
        files = _needed(repo, _remote_listing(repo, folder.name) if online else _listing(folder))
    missing = {name: size for name, size in files.items() if _listing(folder).get(name) != size}
    total, done = sum(missing.values()), 0
    if total > (free := shutil.disk_usage(folder).free):
        raise CharlmError(f"{repo} needs {in_bytes(total)}, and the disk of {_cache()} has only {in_bytes(free)} free.")

    def arrived(count: int) -> None:
        nonlocal done
        done += count
        progress(min(done, total), total)

    with _explained(repo, "The download was cut off"):
        for name in missing:
            damaged, bar = (folder / name).exists(), _bar(arrived)
            hub.hf_hub_download(repo, name, revision=folder.name, force_download=damaged, tqdm_class=bar)
    return Source(origin=repo, local=False, revision=folder.name, files=tuple(files.items()))


def _answers(repo: str, revision: str | None) -> bool:
    """One request. A download would go on trying for half a minute."""
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(repo, "config.json", revision=revision), timeout=ANSWER_SECONDS)
    except errors.HfHubHTTPError:
        raise
    except NO_CONNECTION:
        return False
    return True


def _listing(folder: Path) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in folder.iterdir() if file.is_file()}


def _remote_listing(repo: str, revision: str) -> dict[str, int]:
    entries = hub.list_repo_tree(repo, revision=revision)
    return {entry.path: entry.size for entry in entries if isinstance(entry, hub.RepoFile)}


def _is_weights(name: str) -> bool:
    return name.startswith(("model.", "model-")) and name.endswith(".safetensors") and bool(FILE.fullmatch(name))


def _needed(name: str, listing: Mapping[str, int]) -> dict[str, int]:
    """The files to have, with their sizes; the weights last."""
    weights = ["model.safetensors"] if "model.safetensors" in listing else sorted(filter(_is_weights, listing))
    if not weights:
        raise CharlmError(f"{name} has no weights in safetensors, and other formats are not read: they can run code.")
    if not any(each in listing for each in TOKENIZER_FILES):
        raise CharlmError(f"{name} has no tokenizer: it needs a tokenizer.json beside its weights.")
    return {each: listing[each] for each in (*SMALL_FILES, *weights) if each in listing}


def _bar(arrived: Callable[[int], None] | None) -> type[tqdm]:
    """A progress bar that draws nothing, and passes on each count of bytes."""

    class Bar(tqdm):
        def __init__(self, *_: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), disable=True)
            self.twice = str(options.get("name")).endswith(".transfer")  # the Xet client has two bars for a file

        def update(self, n: float | None = 1) -> None:
            if arrived and not self.twice:
                arrived(int(n or 0))

    return Bar


def _cache() -> str:
    return hub.constants.HF_HUB_CACHE


@contextmanager
def _explained(repo: str, no_connection: str) -> Iterator[None]:
    again = f"{no_connection}, so {repo} is not here yet: check the network, and pull it again."
    verbosity = hub.logging.get_verbosity()
    hub.logging.set_verbosity_error()  # it would tell of each retry
    try:
        yield
    except errors.GatedRepoError:
        raise CharlmError(
            f"{repo} is gated: accept its terms on its Hugging Face page, and sign in with `hf auth login`."
        ) from None
    except (errors.RepositoryNotFoundError, errors.DisabledRepoError, errors.HFValidationError):
        raise CharlmError(f"There is no model {repo!r} on Hugging Face, or it is private: check the id.") from None
    except errors.RevisionNotFoundError:
        raise CharlmError(f"Hugging Face no longer has this revision of {repo}: delete it, and pull again.") from None
    except errors.RemoteEntryNotFoundError:
        raise CharlmError(f"{repo} is no model for `transformers`: it has no config.json, or is not there.") from None
    except NO_CONNECTION as error:
        answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if answer is None:
            raise CharlmError(again) from None
        raise CharlmError(
            f"Hugging Face did not give out {repo} (HTTP {answer.status_code}): check the id, or try later."
        ) from None
    except (OSError, RuntimeError) as error:  # the second is how the Xet client fails
        if getattr(error, "errno", None) == errno.ENOSPC or "No space left" in str(error):
            raise CharlmError(f"The disk of {_cache()} is full: make room, and pull {repo} again.") from None
        if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EDQUOT):
            raise CharlmError(f"Cannot write to {_cache()}: {error.strerror}.") from None
        raise CharlmError(again) from None
    finally:
        hub.logging.set_verbosity(verbosity)
