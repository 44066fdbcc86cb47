"""Fetch pretrained models once, and find them on disk after that."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

from itmsc.config import Backbone
from itmsc.errors import ModelError

_WEIGHTS = "model*.safetensors"
_FILES = ["*.json", "*.txt", "*.model", "*.codes", "*.jinja", _WEIGHTS]


def download(name: str, revision: str | None, files: list[str], weights: str) -> Path:
    """A hub model's folder. Once its `weights` are on disk, the network is not asked again."""
    snapshot = partial(
        snapshot_download, name, revision=revision, allow_patterns=files, ignore_patterns=["*/*"]
    )
    try:
        with suppress(LocalEntryNotFoundError):
            folder = Path(snapshot(local_files_only=True))
            if any(folder.glob(weights)):
                return folder
        return Path(snapshot())
    except Exception as error:  # The hub client and its HTTP library share no base class.
        raise ModelError(
            f"Could not download the model {name} ({type(error).__name__}). Check the name, your "
            "connection and your disk space, then try again. To work offline, run "
            f"`hf download {name}` on a connected machine and copy its Hugging Face cache here."
        ) from error


def fetch(backbone: Backbone) -> Path:
    """The folder that holds a backbone, downloaded with a progress bar on first use."""
    folder = Path(backbone.name)
    if not folder.is_dir():
        folder = download(backbone.name, backbone.revision, _FILES, _WEIGHTS)
    if not any(folder.glob(_WEIGHTS)):
        # A shared checkpoint names its own backbones, so pickled ones are never opened.
        raise ModelError(
            f"{backbone.name} has no safetensors weights. If you trust it, load it with "
            "Transformers, call `save_pretrained(folder)` on the model and on its tokenizer or "
            "processor, and name that folder."
        )
    return folder


def pin(backbone: Backbone) -> Backbone:
    """The same backbone, named so that it means the same weights later and from anywhere."""
    folder = fetch(backbone)
    if Path(backbone.name).is_dir():
        return Backbone(name=str(folder.resolve()))
    return Backbone(name=backbone.name, revision=folder.name)
