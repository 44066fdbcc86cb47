"""Fetch pretrained models once, and find them on disk after that."""

import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

from huggingface_hub import get_cached_repo_tree, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import CachedRepoTreeNotFoundError, LocalEntryNotFoundError

from itmsc.config import Backbone
from itmsc.errors import ModelError
from itmsc.runtime.caches import digest

# Every file of the shipped checkpoints' backbones. The README's Space header preloads these.
SHIPPED_BACKBONES = {
    Backbone(name=name, revision=revision): ["config.json", "model.safetensors", *files.split()]
    for name, revision, files in (
        (
            "FacebookAI/roberta-base",
            "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
            "merges.txt tokenizer.json tokenizer_config.json vocab.json",
        ),
        (
            "google/siglip-base-patch16-224",
            "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            "preprocessor_config.json special_tokens_map.json spiece.model tokenizer.json "
            "tokenizer_config.json",
        ),
        (
            "google-bert/bert-base-uncased",
            "86b5e0934494bd15c9632b12f734a8a67f723594",
            "tokenizer.json tokenizer_config.json vocab.txt",
        ),
        (
            "microsoft/resnet-50",
            "34c2154c194f829b11125337b98c8f5f9965ff19",
            "preprocessor_config.json",
        ),
    )
}
LISTING_SECONDS = 60.0

_WEIGHTS = "model*.safetensors"
_FILES = ["*.json", "merges.txt", "vocab.txt", "*.model", "*.codes", "*.jinja", _WEIGHTS]


def _all_named(files: list[str]) -> bool:
    return not any("*" in file for file in files)


def _on_disk(name: str, revision: str | None, files: list[str]) -> Path | None:
    """The model's folder, if none of its `files` is missing from the cache."""
    if _all_named(files):
        found = [try_to_load_from_cache(name, file, revision=revision) for file in files]
        return Path(str(found[0])).parent if all(isinstance(each, str) for each in found) else None
    with suppress(CachedRepoTreeNotFoundError, LocalEntryNotFoundError):
        # Without the repository's listing, part of a model would pass for the whole.
        get_cached_repo_tree(name, revision=revision)
        return _snapshot(name, revision, files, offline=True)
    return None


def _snapshot(name: str, revision: str | None, files: list[str], offline: bool = False) -> Path:
    folder = snapshot_download(
        name,
        revision=revision,
        allow_patterns=files,
        ignore_patterns=["*/*"],
        local_files_only=offline,
    )
    return Path(str(folder))


def _within(seconds: float, work: Callable[[], Path]) -> Path:
    """Raises `TimeoutError` after that long. Unlike a pool's thread, this one lets Python exit."""
    outcome: Future[Path] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="hub listing", daemon=True).start()
    return outcome.result(seconds)


def download(name: str, revision: str | None, files: list[str]) -> Path:
    """A hub model's folder. Once all of its `files` are on disk, the network is not asked again."""
    try:
        if folder := _on_disk(name, revision, files):
            return folder
        # The hub client times out on a file, but would wait for ever for a repository's listing.
        listed = _within(LISTING_SECONDS, partial(_snapshot, name, revision, ["config.json"]))
        folder = _snapshot(name, listed.name, files)
        # With the hub out of reach, its client returns whatever is on disk.
        if _all_named(files) and not _on_disk(name, listed.name, files):
            raise LocalEntryNotFoundError("Only part of the model is on disk.")
        return folder
    except Exception as error:  # The hub client and its HTTP library share no base class.
        pinned = f" --revision {revision}" if revision else ""
        raise ModelError(
            f"Could not download the model {name} ({type(error).__name__}). Check the name, your "
            "connection and your disk space, then try again. To work offline, run `hf download "
            f"{name}{pinned}` on a connected machine and copy its Hugging Face cache here."
        ) from error


def fetch(backbone: Backbone) -> Path:
    """The folder that holds a backbone, downloaded with a progress bar on first use."""
    folder = Path(backbone.name)
    if not folder.is_dir():
        folder = download(backbone.name, backbone.revision, SHIPPED_BACKBONES.get(backbone, _FILES))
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
