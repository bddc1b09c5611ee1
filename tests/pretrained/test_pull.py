import errno
import hashlib
import io
import json
import shutil
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import httpx2
import huggingface_hub
import pytest
from huggingface_hub.utils import _http

import charlm
from charlm.pretrained import memory
from charlm.pretrained.offered import OFFERED, Offer
from charlm.runs import pulled
from charlm.talks import bundle, offline
from charlm.talks import store as talks
from charlm.talks.slides import Slide, Talk
from tests.language_models import save_tiny

COMMIT = "ab" * 20


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("models") / "tiny")


class Hub:
    """Hugging Face with the one model `some/Tiny`, behind the client's transport."""

    def __init__(self, folder):
        self.files = {file.name: file.read_bytes() for file in folder.iterdir()} | {"modeling.py": b"1 / 0"}
        self.requests, self.fault = [], lambda request: None

    def configure(self, **changes):
        self.files["config.json"] = json.dumps(json.loads(self.files["config.json"]) | changes).encode()

    def sent(self, name):
        return any(each.method == "GET" and each.url.path.endswith(name) for each in self.requests)

    def __call__(self, request):
        self.requests.append(request)
        path = request.url.path
        if answer := self.fault(request):
            return answer
        if "/some/Tiny/" not in path:
            return httpx2.Response(401, headers={"X-Error-Code": "RepoNotFound"})
        if "/tree/" in path:
            rows = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in self.files.items()]
            return httpx2.Response(200, json=rows)
        if (data := self.files.get(path.rpartition("/")[2])) is None:
            return httpx2.Response(404, headers={"X-Error-Code": "EntryNotFound"})
        headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(data).hexdigest(), "Content-Length": str(len(data))}
        return httpx2.Response(200, headers=headers, content=data if request.method == "GET" else b"")


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    served = Hub(folder)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    for module in ("utils._http", "file_download"):  # the client waits between its retries
        monkeypatch.setattr(
            f"huggingface_hub.{module}.time", SimpleNamespace(**vars(_http.time) | {"sleep": lambda _: 0})
        )
    huggingface_hub.set_client_factory(lambda: httpx2.Client(transport=httpx2.MockTransport(served)))
    memory.release_idle(0)
    yield served
    huggingface_hub.set_client_factory(_http.default_client_factory)


def unplugged(request):
    raise httpx2.ConnectError("no route")


def test_pull_then_use_without_a_network(hub, cli):
    seen = []
    run = charlm.pull("some/Tiny", progress=lambda done, total: seen.append((done, total)))
    assert (run.name, run.source.revision) == ("tiny", COMMIT) and seen[-1][0] == seen[-1][1] > 40_000
    assert not hub.sent("modeling.py")
    hub.requests.clear()
    memory.release_idle(0)
    assert cli("pull some/Tiny --json")["run"] == "tiny"
    assert cli("sample tiny --prompt 'The cat' --max-tokens 4 --json")["samples"][0]["text"].startswith("The cat")
    assert cli("score tiny 'The cat sat' --json")["loss"] == charlm.open_run("tiny").score("The cat sat").loss
    assert [(row["run"], row["status"]) for row in cli("runs --json")] == [("tiny", "pretrained")]
    assert "is a pretrained model" in cli("eval tiny", 2) and "no chat template" in cli("sample tiny --chat", 2)
    assert "is taken" in cli("train bigram --name Tiny", 2)
    assert not hub.requests

    hub.fault = unplugged
    assert "Deleted tiny" in cli("delete tiny") and not pulled.listed()
    assert charlm.pull("some/Tiny", "again").source == run.source  # from the cache


def test_a_cleared_cache_says_how_to_get_it_back(hub, cli, tmp_path):
    run = charlm.pull("some/Tiny", "mine")
    shutil.rmtree(tmp_path / "cache")
    memory.release_idle(0)
    hub.requests.clear()
    assert "`charlm pull some/Tiny --name mine`" in cli("sample mine", 2) and not hub.requests
    assert cli("runs --json")[0]["status"] == "missing"
    assert cli("pull some/Tiny --name mine --json")["id"] == run.id
    assert all(COMMIT in each.url.path for each in hub.requests if "/some/Tiny/" in each.url.path)
    assert run.sample(1, "The", 2)


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"n_embd": 65536, "n_layer": 40}, "too much for the"),
        ({"model_type": "bert", "architectures": ["BertForMaskedLM"]}, "is an encoder"),
        ({"model_type": "t5", "is_encoder_decoder": True}, "encoder-decoder"),
        ({"architectures": ["GPT2ForSequenceClassification"]}, "needs a causal language model"),
        ({"model_type": "mine", "auto_map": {"AutoConfig": "modeling.Config"}}, "is never run"),
        ({"quantization_config": {"quant_method": "gptq"}}, "quantized"),
        ({"transformers_weights": "adapter_model.bin"}, "only safetensors"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_before_it_downloads(hub, cli, changes, words):
    hub.configure(**changes)
    assert words in cli("pull some/Tiny", 2)
    assert not hub.sent("model.safetensors") and not pulled.listed()


def test_each_failure_gets_its_sentence(hub, cli, monkeypatch):
    assert "There is no model 'some/other'" in cli("pull some/other", 2)
    assert "neither a folder nor" in cli("pull ../no/such/folder", 2)
    hub.fault = unplugged
    assert "cannot be reached" in cli("pull some/Tiny", 2)
    hub.fault = lambda request: httpx2.Response(403, headers={"X-Error-Code": "GatedRepo"})
    assert "is gated" in cli("pull some/Tiny", 2)

    def weights(fault):
        hub.fault = lambda request: request.method == "GET" and "safetensors" in request.url.path and fault(request)

    def full(request):
        raise OSError(errno.ENOSPC, "No space left on device")

    weights(unplugged)
    assert "cut off" in cli("pull some/Tiny", 2)
    weights(lambda request: httpx2.Response(200, content=b"half"))
    assert "cut off" in cli("pull some/Tiny", 2)
    weights(full)
    assert "is full" in cli("pull some/Tiny", 2)
    weights(lambda request: None)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
        assert "has only" in cli("pull some/Tiny", 2)
    hub.files["pytorch_model.bin"] = hub.files.pop("model.safetensors")
    assert "no weights in safetensors" in cli("pull some/Tiny", 2) and not pulled.listed()
    hub.files["model.safetensors"] = hub.files["pytorch_model.bin"]
    assert cli("pull some/Tiny --json")["run"] == "tiny"


def test_a_folder_that_changes_or_is_incomplete(folder, tmp_path, cli):
    own = shutil.copytree(folder, tmp_path / "own")
    charlm.pull(own)
    config = json.loads((own / "config.json").read_text())
    (own / "config.json").write_text(json.dumps(config | {"n_layer": 3}))
    memory.release_idle(0)
    assert "has changed or is gone" in cli("sample own", 2)
    assert "lacks 12 of" in cli(f"pull '{own}'", 2)
    (own / "model.safetensors").write_bytes(b"cut")
    assert "cannot be loaded" in cli(f"pull '{own}'", 2)
    assert "no config.json" in cli(f"pull '{tmp_path}'", 2)


def test_listing_imports_neither_torch_nor_transformers(folder):
    charlm.pull(folder)
    code = "import sys; from charlm.runs import pulled; [run] = pulled.listed(); assert run.roles.heads == [4, 4]"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert not {{'torch', 'transformers'}} & set(sys.modules)"], check=True
    )


def test_a_talk_names_its_model_and_only_preparing_it_downloads(hub, folder, tmp_path, monkeypatch):
    models = charlm.pull("some/Tiny"), charlm.pull(folder, "private")
    talk = Talk(title="T", slides=[Slide(title="A", page="attention", params={"run": each.id}) for each in models])
    packed = bundle.pack(talk)
    with zipfile.ZipFile(io.BytesIO(packed)) as file:
        assert not any(str(folder).encode() in file.read(name) for name in file.namelist())
    monkeypatch.setenv("CHARLM_HOME", str(tmp_path / "other"))
    shutil.rmtree(tmp_path / "cache")
    hub.requests.clear()
    for _ in range(2):
        opened = talks.load(bundle.unpack(io.BytesIO(packed), "talk.zip"))
    [model] = pulled.listed()
    assert opened.slides[0].params["run"] == model.id and not model.source.present and not hub.requests
    assert (
        list(offline.fetch_lacking(offline.lacking(*opened.slides), print).values()) == [None] and model.source.present
    )


def test_an_address_or_a_short_name_stands_for_the_id(hub, cli, monkeypatch):
    monkeypatch.setitem(OFFERED, "some/Tiny", Offer("Tiny-1", "", 1, 1))
    assert "`charlm pull some/Tiny`" in cli("sample tiny", 2) and not hub.requests
    run = charlm.pull("tiny", "mine")
    assert run.source.origin == "some/Tiny"
    for typed in ("TINY-1", "some/tiny", " https://huggingface.co/some/Tiny/tree/main", "hf.co/some/Tiny?library=x"):
        assert charlm.pull(typed) == charlm.open_run(typed) == run
