"""Downloads, by the real hub client from a stand-in hub on loopback."""

import hashlib
import http.server
import json
import shutil
import threading
import time
from contextlib import suppress
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants, file_download, hf_hub_download
from huggingface_hub.utils import _http

from itmsc import ModelError
from itmsc.checkpoint import hub
from itmsc.checkpoint.storage import locate
from itmsc.config import Backbone

ROBERTA, NAMED = next(iter(hub.SHIPPED_BACKBONES.items()))
OTHER = Backbone(name="some/model")
UNWANTED = ["dict.txt", "README.md", "pytorch_model.bin", "onnx/config.json"]
FILES = {name: f"content of {name}".encode() for name in [*NAMED, *UNWANTED, "weights.safetensors"]}


class StandIn(http.server.BaseHTTPRequestHandler):
    """Every repository holds `FILES`. A path that ends with a key of `faults` fails or hangs."""

    def do_GET(self):
        path, server = self.path.partition("?")[0], self.server
        server.asked.append(path)
        fault = next((kind for end, kind in server.faults.items() if path.endswith(end)), None)
        if fault and self.command == "GET":
            with suppress(OSError):  # the client may have given up
                self.send_error(404 if fault == "hangs" and server.released.wait() else 500)
            return None
        if "/tree/" in path:
            listing = [
                {"type": "file", "path": name, "size": len(data), "oid": self.tag(data)}
                for name, data in FILES.items()
            ]
            content = json.dumps(listing).encode()
        elif path.startswith("/api/"):
            content = json.dumps({"id": "some/model", "sha": ROBERTA.revision}).encode()
        else:
            content = FILES[path.split("/", 5)[-1]]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", self.tag(content))
        self.send_header("X-Repo-Commit", ROBERTA.revision)
        self.end_headers()
        return self.command == "GET" and self.wfile.write(content)

    do_HEAD = do_GET

    def tag(self, content):
        return hashlib.sha1(content).hexdigest()

    def log_message(self, *_):
        pass


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.asked, server.faults, server.released = [], {}, threading.Event()
        url = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        impatient = SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
        for module in (_http, file_download):
            monkeypatch.setattr(module, "time", impatient)
        monkeypatch.setenv("no_proxy", "*")
        huggingface_hub.close_session()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.released.set()
        for thread in threading.enumerate():
            if thread.name == "hub listing":
                thread.join()
        server.shutdown()
        huggingface_hub.close_session()


def names(folder):
    return sorted(path.name for path in folder.rglob("*"))


@pytest.mark.parametrize("backbone", [ROBERTA, OTHER])
def test_a_backbone_s_own_files_are_downloaded_once(stand_in, backbone):
    folder = hub.fetch(backbone)
    assert names(folder) == sorted(NAMED)
    stand_in.asked.clear()
    assert hub.fetch(backbone) == folder and hub.pin(backbone).revision == ROBERTA.revision
    assert stand_in.asked == []


def test_a_checkpoint_is_downloaded_once(stand_in):
    assert names(locate("you/model")) == ["config.json", "weights.safetensors"]
    stand_in.asked.clear()
    assert locate("you/model").is_dir() and stand_in.asked == []


def test_what_a_space_preloads_is_enough_with_no_request_and_no_write(stand_in, tmp_path):
    for file in NAMED:
        hf_hub_download(ROBERTA.name, file, revision=ROBERTA.revision)
    stand_in.asked.clear()
    before = names(tmp_path)
    assert names(hub.fetch(ROBERTA)) == sorted(NAMED)
    assert stand_in.asked == [] and names(tmp_path) == before


@pytest.mark.parametrize("backbone", [ROBERTA, OTHER])
@pytest.mark.parametrize("where", [ROBERTA.revision, "vocab.json"], ids=["listing", "file"])
@pytest.mark.parametrize("fault", ["fails", "hangs"])
def test_a_bad_download_is_explained_and_then_resumed(
    stand_in, monkeypatch, backbone, where, fault
):
    stand_in.faults[where] = fault
    with monkeypatch.context() as hurried:
        if fault == "hangs" and where == "vocab.json":
            hurried.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.2)
        elif fault == "hangs":
            hurried.setattr(hub, "LISTING_SECONDS", 0.2)
        with pytest.raises(ModelError, match=f"Could not download.*hf download {backbone.name}"):
            hub.fetch(backbone)
    stand_in.faults.clear()
    assert names(hub.fetch(backbone)) == sorted(NAMED)


def test_part_of_a_backbone_never_passes_for_the_whole(stand_in, monkeypatch):
    folder = hub.fetch(ROBERTA)
    (folder / "vocab.json").unlink()
    shutil.rmtree(folder.parent.parent / "trees")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="Could not download"):
        hub.fetch(ROBERTA)
