"""A checkpoint's `config.json`: what the model is made of, and which files hold its weights."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from itmsc.config import ModelConfig, Settings
from itmsc.errors import ModelError

# Version 2 adds `model.reads_writing`, `model.presence_head` and `reports`. Their defaults are
# version 1's behaviour, so it opens unchanged.
FORMAT_VERSION = 2
MANIFEST = "config.json"


class Manifest(Settings):
    format_version: int
    name: str
    terms: str
    model: ModelConfig
    shards: dict[str, str]  # file name to SHA-256
    vocabulary: list[str] | None = None  # the built-in captioner's words
    recipe: dict[str, Any] = {}  # the settings that trained it
    reports: dict[str, str] = {}  # the SHA-256 of each other file that the trainer wrote


def read_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise ModelError(f"The checkpoint in {folder} needs a newer ITMSC. Upgrade to open it.")
        return Manifest.model_validate(fields)
    except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
        raise ModelError(
            f"{folder} is not an ITMSC checkpoint: its {MANIFEST} is missing or damaged."
        ) from error
