"""Pretrained encoders, tensor in and tensor out. They alone are converted for speed."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from itmsc.config import CELLS, GRID
from itmsc.errors import ModelError


def load_pretrained(kind: Any, folder: Path, **options: Any) -> Any:
    """`from_pretrained`, without its report on the heads and towers that we leave out."""
    transformers.logging.set_verbosity_error()
    try:
        return kind.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # Each file format fails with a type of its own.
        raise ModelError(
            f"Could not read the model in {folder} ({error}). If it was downloaded, delete that "
            "folder to fetch it again."
        ) from error


def load_tokenizer(folder: Path) -> Any:
    tokenizer = load_pretrained(transformers.AutoTokenizer, folder)
    # Without its files, a tokenizer loads all the same, and knows no word.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ModelError(f"The model in {folder} lacks its tokenizer's files.")
    return tokenizer


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise ModelError(f"Could not read {path}: {error}") from error


def picture_width(folder: Path) -> int:
    """The width of a picture backbone's features, without loading its weights."""
    config = load_pretrained(transformers.AutoConfig, folder)
    if config.model_type == "resnet":
        return int(config.hidden_sizes[-1])
    return int(getattr(config, "vision_config", config).hidden_size)


class TextEncoder(nn.Module):
    """BERT, RoBERTa or a relative."""

    def __init__(self, folder: Path, dtype: torch.dtype) -> None:
        super().__init__()
        self.model = load_pretrained(transformers.AutoModel, folder, dtype=dtype)
        if hasattr(self.model, "pooler"):
            self.model.pooler = None
        self.width: int = self.model.config.hidden_size
        self._has_segments = getattr(self.model.config, "type_vocab_size", 0) > 1

    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor, middle: bool = False) -> Tensor:
        """(B, L) -> (B, L, width): the last layer, or a middle one, which knows more grammar."""
        extra = {"token_type_ids": segments} if self._has_segments else {}
        out = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=middle, **extra)
        if middle:
            return out.hidden_states[len(out.hidden_states) * 3 // 5].float()
        return out.last_hidden_state.float()


class PictureEncoder(nn.Module):
    """SigLIP, ResNet (Eq. 5) or a ViT such as CLIP."""

    mean: Tensor
    std: Tensor

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.kind = _read_json(folder / "config.json")["model_type"]
        tower = {"siglip": "SiglipVisionModel", "clip": "CLIPVisionModel"}.get(self.kind)
        self.model = load_pretrained(
            getattr(transformers, tower or "AutoModel"), folder, dtype=torch.float32
        )
        self.model.use_head = False  # `forward` pools for itself
        processor = _read_json(folder / "preprocessor_config.json")
        self.register_buffer("mean", torch.tensor(processor["image_mean"]))
        self.register_buffer("std", torch.tensor(processor["image_std"]))

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 224, 224, 3) bytes -> (B, 1 + 49, D): the whole picture, then its cells by row."""
        scaled = ((pixels / 255 - self.mean) / self.std).permute(0, 3, 1, 2)
        out = self.model(pixel_values=scaled.to(self.model.dtype))
        states = out.last_hidden_state
        if self.kind == "resnet":
            states = states.flatten(2).transpose(1, 2)
        size, count, width = states.shape
        block = int(count**0.5) // GRID
        patches = states[:, -CELLS * block**2 :]  # without any class token
        blocks = patches.reshape(size, GRID, block, GRID, block, width).transpose(2, 3)
        blocks = blocks.reshape(size, CELLS, block**2, width)
        pool = self.model.head if self.kind == "siglip" else partial(torch.mean, dim=1)
        # One picture at a time: in low precision, the head rounds by the size of its batch.
        pooled = [torch.cat([pool(patches[row, None]), pool(blocks[row])]) for row in range(size)]
        return torch.stack(pooled).float()


class PhraseEncoder(nn.Module):
    """SigLIP's text tower, which puts text in the space of its pictures."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        if _read_json(folder / "config.json")["model_type"] != "siglip":
            raise ModelError(
                "The locator, calibrated gate and built-in captioner need a SigLIP picture "
                f"backbone, and {folder} holds another kind."
            )
        self.model = load_pretrained(transformers.SiglipTextModel, folder, dtype=torch.float32)
        self.length: int = self.model.config.max_position_embeddings

    def forward(self, ids: Tensor) -> Tensor:
        """(B, length), padded in full as SigLIP was trained -> (B, D), of unit length."""
        return nn.functional.normalize(self.model(input_ids=ids).pooler_output.float(), dim=-1)
