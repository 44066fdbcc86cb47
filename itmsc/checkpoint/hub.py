"""Fetch pretrained models once, and find them on disk after that."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import Path

from huggingface_hub import get_cached_repo_tree, snapshot_download
from huggingface_hub.errors import CachedRepoTreeNotFoundError, LocalEntryNotFoundError

from itmsc.config import Backbone
from itmsc.errors import ModelError
from itmsc.runtime.caches import digest

_WEIGHTS = "model*.safetensors"
_FILES = ["*.json", "*.txt", "*.model", "*.codes", "*.jinja", _WEIGHTS]


def download(name: str, revision: str | None, files: list[str]) -> Path:
    """A hub model's folder. Once all of its `files` are on disk, the network is not asked again."""
    snapshot = partial(
        snapshot_download, name, revision=revision, allow_patterns=files, ignore_patterns=["*/*"]
    )
    try:
        with suppress(CachedRepoTreeNotFoundError, LocalEntryNotFoundError):
            # Without the repository's listing, part of a model would pass for the whole.
            get_cached_repo_tree(name, revision=revision)
            return Path(snapshot(local_files_only=True))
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
        folder = download(backbone.name, backbone.revision, _FILES)
    if not any(folder.glob(_WEIGHTS)):
        # A shared checkpoint names its own backbones, so pickled ones are never opened.
        raise ModelError(
            f"{backbone.name} has no safetensors weights. If you trust it, load it with "
            "Transformers, call `save_pretrained(folder)` on the model and on its tokenizer or "
            "processor, and name that folder."
        )
    return folder


def fingerprint(backbone: Backbone) -> bytes:
    """Identifies a backbone's weights: by their commit on the hub, or by a folder's content."""
    folder = fetch(backbone)
    if not Path(backbone.name).is_dir():
        return digest(backbone.name, folder.name)
    parts = []
    for path in sorted({path for pattern in _FILES for path in folder.glob(pattern)}):
        with path.open("rb") as file:
            parts += [path.name.encode(), hashlib.file_digest(file, "sha256").digest()]
    return digest(*parts)


def pin(backbone: Backbone) -> Backbone:
    """The same backbone, named so that it means the same weights later and from anywhere."""
    folder = fetch(backbone)
    if Path(backbone.name).is_dir():
        return Backbone(name=str(folder.resolve()))
    return Backbone(name=backbone.name, revision=folder.name)
