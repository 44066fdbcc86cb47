"""Checkpoints: a folder of safetensors shards and one JSON manifest. Nothing is ever unpickled."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
from huggingface_hub import split_torch_state_dict_into_shards
from torch import Tensor, nn

from itmsc.checkpoint.hub import download, fetch, fingerprint
from itmsc.checkpoint.manifest import FORMAT_VERSION, MANIFEST, Manifest, read_manifest
from itmsc.config import LORA_SCALE, ModelConfig
from itmsc.errors import InputError, ModelError
from itmsc.files import replacing
from itmsc.inputs.tokenization import PostTokenizer
from itmsc.model.captioner import Captioner
from itmsc.model.encoders.loading import load_tokenizer
from itmsc.model.encoders.picture import picture_width
from itmsc.model.encoders.text import TextEncoder, text_width
from itmsc.model.system import System
from itmsc.runtime.backends import Runtime
from itmsc.runtime.caches import digest

SHIPPED = Path(__file__).parent.parent / "weights"

_SHARD_BYTES = 14_000_000
_MOVE = "Saving would replace the whole folder, so choose a new one."
_ENCODER, _CAPTIONER = "text_encoder.", "captioner."
_LORA_A, _LORA_B = ".lora_A.default.weight", ".lora_B.default.weight"


def build_system(config: ModelConfig, text_encoder: nn.Module | None = None) -> System:
    """Untrained parts around `text_encoder`, or else around the pretrained one in float32."""
    if text_encoder is None:
        text_encoder = TextEncoder(fetch(config.text))
    pictures = picture_width(fetch(config.picture)) if config.picture else 0
    return System(config, text_encoder, text_width(fetch(config.text)), pictures)


def build_tokenizer(config: ModelConfig) -> PostTokenizer:
    return PostTokenizer(load_tokenizer(fetch(config.text)), config)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    manifest: Manifest
    tensors: dict[str, Tensor]

    def load_system(self, runtime: Runtime) -> System:
        """The frozen model, ready to serve."""
        config = self.manifest.model
        key = digest(fingerprint(config.text), *self.manifest.shards.values())
        encoder = runtime.compile(TextEncoder, key, self._merged_encoder)
        system = build_system(config, encoder)
        self.restore(system)
        system.captioner = self.load_captioner(runtime)
        encoder.load()
        return system.eval().requires_grad_(False).to(runtime.device)

    def load_captioner(self, runtime: Runtime | None = None) -> Captioner | None:
        """The built-in captioner, if there is one. With a `runtime` it is frozen and compiled."""
        if self.manifest.vocabulary is None:
            return None
        tensors = self._part(_CAPTIONER)
        with self._fitting():
            sizes = len(tensors["basis"]), len(tensors["memory"])
            captioner = Captioner(self.manifest.vocabulary, *sizes)
            captioner.load_state_dict(tensors)
        if runtime:
            captioner.compile_with(runtime, digest(*self.manifest.shards.values()))
            captioner.eval().requires_grad_(False).to(runtime.device)
        return captioner

    def restore(self, system: System, *new_parts: str) -> None:
        """Load all but the captioner, and but any `new_parts` that this checkpoint predates."""
        wanted = {name for name in _own_weights(system) if name.split(".")[0] not in new_parts}
        # A compiled encoder has no weights to load: `_merged_encoder` gave it them.
        apart = (_CAPTIONER,) if system.text_encoder.state_dict() else (_CAPTIONER, _ENCODER)
        tensors = {name: t for name, t in self.tensors.items() if not name.startswith(apart)}
        with self._fitting():
            if odd := wanted ^ tensors.keys():
                raise KeyError(min(odd))
            system.load_state_dict(tensors, strict=False)

    def _merged_encoder(self) -> TextEncoder:
        """The text encoder in float32, with any LoRA adapters added into its weights."""
        encoder, tensors = TextEncoder(fetch(self.manifest.model.text)), self._part(_ENCODER)
        with self._fitting():
            if not self.manifest.model.lora_rank:
                encoder.load_state_dict(tensors)
                return encoder
            for name, layer in encoder.named_modules():
                if isinstance(layer, nn.Linear):
                    a, b = (tensors.pop(name + part).float() for part in (_LORA_A, _LORA_B))
                    layer.weight.detach().addmm_(b, a, alpha=LORA_SCALE)
            if tensors:
                raise KeyError(min(tensors))
        return encoder

    def _part(self, prefix: str) -> dict[str, Tensor]:
        return {n.removeprefix(prefix): t for n, t in self.tensors.items() if n.startswith(prefix)}

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        try:
            yield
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


def read_checkpoint(name: str | Path | None) -> Checkpoint:
    folder = locate(name)
    manifest = read_manifest(folder)
    tensors: dict[str, Tensor] = {}
    for shard, checksum in manifest.shards.items():
        path = folder / Path(shard).name
        content = path.read_bytes() if path.is_file() else b""
        try:
            if _checksum(content) != checksum:
                raise safetensors.SafetensorError
            tensors |= safetensors.torch.load(content)
        except safetensors.SafetensorError as error:
            raise ModelError(
                f"The checkpoint file {path} is missing or corrupt. Copy or download it again."
            ) from error
    return Checkpoint(folder, manifest, tensors)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def check_destination(folder: Path) -> None:
    """Saving replaces the whole folder, so it must hold nothing but what the trainer wrote."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        manifest = read_manifest(folder)
    except ModelError as error:
        raise InputError(f"“{folder}” holds files that are not a checkpoint's. {_MOVE}") from error
    for file in folder.iterdir():
        if file.name in (MANIFEST, ".DS_Store", *manifest.shards):
            continue
        if not file.is_file() or _checksum(file.read_bytes()) != manifest.reports.get(file.name):
            raise InputError(
                f"“{file}” is not a checkpoint's own file, or may have been edited. {_MOVE}"
            )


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
            shards[shard] = _checksum(content)
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            name=name,
            terms=terms,
            model=system.config,
            shards=shards,
            vocabulary=system.captioner.vocabulary if system.captioner else None,
            recipe=recipe,
            reports={file: _checksum(content) for file, content in extras.items()},
        )
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")
        for file, content in extras.items():
            (draft / file).write_bytes(content)
