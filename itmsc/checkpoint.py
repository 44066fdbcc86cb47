"""Checkpoints: a folder of safetensors shards and one JSON manifest. Nothing is ever unpickled."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from huggingface_hub import split_torch_state_dict_into_shards
from pydantic import ValidationError
from torch import Tensor

from itmsc.backbones import download
from itmsc.config import LORA_SCALE, ModelConfig, Settings
from itmsc.errors import InputError, ModelError
from itmsc.files import replacing
from itmsc.model.captioner import Captioner
from itmsc.model.system import System

FORMAT_VERSION = 1
MANIFEST = "config.json"
SHIPPED = Path(__file__).parent / "weights"

_SHARD_BYTES = 14_000_000
_ENCODER = "text_encoder."
_LORA_A, _LORA_B = ".lora_A.default.weight", ".lora_B.default.weight"


class Manifest(Settings):
    format_version: int
    name: str
    terms: str
    model: ModelConfig
    shards: dict[str, str]  # file name to SHA-256
    vocabulary: list[str] | None = None  # the built-in captioner's words
    recipe: dict[str, Any] = {}  # the settings that trained it


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    manifest: Manifest
    tensors: dict[str, Tensor]

    def build(self, text_dtype: torch.dtype = torch.float32) -> System:
        """The model's parts, on pretrained backbones, not yet holding this checkpoint's weights."""
        system = System(self.manifest.model, text_dtype)
        if self.manifest.vocabulary is not None:
            system.captioner = self.build_captioner(system.picture_width)
        return system

    def build_captioner(self, picture_width: int) -> Captioner:
        memories = len(self.tensors.get("captioner.memory", ()))
        return Captioner(self.manifest.vocabulary or [], picture_width, memories)

    def restore(self, system: System) -> None:
        """Load the weights. If `system` has no LoRA layers, the adapters are merged into it."""
        state, tensors = system.state_dict(), dict(self.tensors)
        adapted = [name.removesuffix(_LORA_A) for name in tensors if name.endswith(_LORA_A)]
        try:
            for layer in adapted:
                if layer + _LORA_A not in state:
                    a, b = (tensors.pop(layer + part).float() for part in (_LORA_A, _LORA_B))
                    state[layer + ".weight"].addmm_(b, a, alpha=LORA_SCALE)
            odd = tensors.keys() ^ _own_weights(system).keys()
            if odd or (self.manifest.model.lora_rank and not adapted):
                raise KeyError(min(odd, default="LoRA"))
            system.load_state_dict(tensors, strict=False)
        except (KeyError, RuntimeError) as error:
            raise ModelError(
                f"The weights in {self.folder} do not fit its config and backbones: {error}"
            ) from error


def _own_weights(system: System) -> dict[str, Tensor]:
    """Everything but the frozen text backbone, which the manifest names."""
    return {
        name: tensor
        for name, tensor in system.state_dict().items()
        if not (system.config.lora_rank and name.startswith(_ENCODER) and ".lora_" not in name)
    }


def locate(name: str | Path | None) -> Path:
    """The folder of a shipped checkpoint, a path or a hub id."""
    shipped = {folder.name: folder for folder in sorted(SHIPPED.iterdir()) if folder.is_dir()}
    if name is None or name in shipped:
        return shipped[str(name or "default")]
    if Path(name).is_dir():
        return Path(name)
    on_hub = isinstance(name, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)
    if not on_hub or Path(name).exists():
        raise ModelError(
            f"“{name}” is not a checkpoint folder, a hub id or a shipped checkpoint "
            f"({', '.join(shipped)})."
        )
    return download(str(name), None, [MANIFEST, "weights*.safetensors"])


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


def read_checkpoint(name: str | Path | None) -> Checkpoint:
    folder = locate(name)
    manifest = read_manifest(folder)
    tensors: dict[str, Tensor] = {}
    for shard, checksum in manifest.shards.items():
        path = folder / Path(shard).name
        content = path.read_bytes() if path.is_file() else b""
        try:
            if hashlib.sha256(content).hexdigest() != checksum:
                raise safetensors.SafetensorError
            tensors |= safetensors.torch.load(content)
        except safetensors.SafetensorError as error:
            raise ModelError(
                f"The checkpoint file {path} is missing or corrupt. Copy or download it again."
            ) from error
    return Checkpoint(folder, manifest, tensors)


def check_destination(folder: Path) -> None:
    """Saving replaces the whole folder, so it must not hold anything but a checkpoint."""
    ours = re.compile(
        rf"{MANIFEST}|weights.*\.safetensors|README\.md|report\.(json|png)|\.DS_Store"
    )
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        read_manifest(folder)
        if all(ours.fullmatch(file.name) for file in folder.iterdir()):
            return
    except ModelError:
        pass
    raise InputError(f"“{folder}” holds files that are not a checkpoint's. Choose a new folder.")


def save_checkpoint(
    system: System,
    folder: Path,
    *,
    name: str,
    terms: str,
    recipe: dict[str, Any],
    extras: dict[str, bytes],
) -> None:
    """Write the folder whole or not at all. Large tensors are stored in half precision."""
    check_destination(folder)
    tensors = {
        key: (tensor.half() if tensor.is_floating_point() and tensor.numel() > 4096 else tensor)
        .cpu()
        .contiguous()
        for key, tensor in _own_weights(system).items()
    }
    split = split_torch_state_dict_into_shards(
        tensors, filename_pattern="weights{suffix}.safetensors", max_shard_size=_SHARD_BYTES
    )
    with replacing(folder) as draft:
        draft.mkdir()
        shards = {}
        for shard, keys in split.filename_to_tensors.items():
            content = safetensors.torch.save({key: tensors[key] for key in keys})
            (draft / shard).write_bytes(content)
            shards[shard] = hashlib.sha256(content).hexdigest()
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            name=name,
            terms=terms,
            model=system.config,
            shards=shards,
            vocabulary=system.captioner.vocabulary if system.captioner else None,
            recipe=recipe,
        )
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")
        for file, content in extras.items():
            (draft / file).write_bytes(content)
