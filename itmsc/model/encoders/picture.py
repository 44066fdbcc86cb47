"""The picture encoders of Eq. 5. To add a family, subclass `PictureEncoder` and list it below."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from itmsc.config import CELLS, GRID
from itmsc.errors import ModelError
from itmsc.inputs.pictures import SIDE
from itmsc.model.encoders.examples import example_pictures
from itmsc.model.encoders.loading import load_config, load_pretrained, read_json


def _averaging(size: int, wanted: int) -> Tensor:
    """(wanted, size): adaptive average pooling as a matrix, since ONNX has no such operator."""
    starts, places = torch.arange(wanted)[:, None] * size, torch.arange(size) * wanted
    overlaps = ((places + wanted > starts) & (places < starts + size)).float()
    return overlaps / overlaps.sum(1, keepdim=True)


class PictureEncoder(nn.Module):
    """Normalises pixels, and pools a family's feature map to the whole picture and its 49 cells."""

    transformers_class = "AutoModel"
    mean: Tensor
    std: Tensor

    def __init__(self, folder: Path) -> None:
        super().__init__()
        kind = getattr(transformers, self.transformers_class)
        self.model = load_pretrained(kind, folder, dtype=torch.float32)
        processor = read_json(folder / "preprocessor_config.json")
        self.register_buffer("mean", 255 * torch.tensor(processor["image_mean"]))
        self.register_buffer("std", 255 * torch.tensor(processor["image_std"]))

    @staticmethod
    def width(config: Any) -> int:
        """The features' width, from the backbone's config."""
        raise NotImplementedError

    def feature_map(self, images: Tensor) -> Tensor:
        """(B, 3, 224, 224) -> (B, side, side, D)."""
        raise NotImplementedError

    def pool(self, regions: Tensor) -> Tensor:
        """(B, regions, patches, D) -> (B, regions, D)."""
        return regions.mean(2)

    def examples(self) -> list[tuple[Tensor, ...]]:
        pictures = example_pictures(2)
        return [(pictures,), (pictures[:1],)]

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 224, 224, 3) bytes -> (B, 1 + 49, D): the whole picture, then its cells by row."""
        patches = self.feature_map(((pixels - self.mean) / self.std).permute(0, 3, 1, 2))
        side, width = map(int, patches.shape[2:])
        whole = self.pool(patches.reshape(-1, 1, side**2, width))
        block = max(1, side // GRID)
        if side != block * GRID:  # such as a patch-14 backbone's 16 × 16
            shares = _averaging(side, block * GRID).to(patches)
            patches = torch.einsum("ri,bijd->brjd", shares, patches)
            patches = torch.einsum("cj,brjd->brcd", shares, patches)
        blocks = patches.reshape(-1, GRID, block, GRID, block, width).transpose(2, 3)
        return torch.cat([whole, self.pool(blocks.reshape(-1, CELLS, block**2, width))], 1)


class ConvNetEncoder(PictureEncoder):
    """ResNet, as in the paper, or ConvNeXt."""

    @staticmethod
    def width(config: Any) -> int:
        return int(config.hidden_sizes[-1])

    def feature_map(self, images: Tensor) -> Tensor:
        return self.model(pixel_values=images).last_hidden_state.permute(0, 2, 3, 1)


class ViTEncoder(PictureEncoder):
    """A vision Transformer whose patches come after any class and register tokens."""

    @staticmethod
    def width(config: Any) -> int:
        return int(getattr(config, "vision_config", config).hidden_size)

    def feature_map(self, images: Tensor) -> Tensor:
        config = self.model.config
        resized = {"interpolate_pos_encoding": True} if config.image_size != SIDE else {}
        side = SIDE // config.patch_size
        states = self.model(pixel_values=images, **resized).last_hidden_state
        return states[:, -side * side :].reshape(-1, side, side, config.hidden_size)


class CLIPEncoder(ViTEncoder):
    transformers_class = "CLIPVisionModel"


class SigLIPEncoder(ViTEncoder):
    """Each region goes through SigLIP's own pooling head, which puts it in the phrases' space."""

    transformers_class = "SiglipVisionModel"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.model.use_head = False  # `pool` calls it

    def pool(self, regions: Tensor) -> Tensor:
        """What the head computes. Its one query is fixed, so no patch needs a key or a value."""
        head, attention = self.model.head, self.model.head.attention
        split = (3, attention.num_heads, attention.head_dim, -1)
        w_query, w_key, w_value = attention.in_proj_weight.reshape(split)
        b_query, _, b_value = attention.in_proj_bias.reshape(split)
        query = (w_query @ head.probe.reshape(-1, 1) + b_query) * attention.head_dim**-0.5
        probes = (query * w_key).sum(1)  # (heads, D)
        mixed = (regions @ probes.T).transpose(2, 3).softmax(3) @ regions  # (B, regions, heads, D)
        values = mixed.transpose(1, 2) @ w_value.transpose(1, 2) + b_value.transpose(1, 2)
        pooled = attention.out_proj(values.transpose(1, 2).flatten(2))
        return pooled + head.mlp(head.layernorm(pooled))


FAMILIES: dict[str, type[PictureEncoder]] = {  # by the config's `model_type`
    "siglip": SigLIPEncoder,
    **dict.fromkeys(["clip", "clip_vision_model"], CLIPEncoder),
    **dict.fromkeys(["vit", "deit", "beit", "dinov2", "dinov2_with_registers"], ViTEncoder),
    **dict.fromkeys(["resnet", "regnet", "convnext", "convnextv2"], ConvNetEncoder),
}


def picture_family(folder: Path) -> type[PictureEncoder]:
    kind = read_json(folder / "config.json").get("model_type")
    if kind not in FAMILIES:
        raise ModelError(
            f"The picture backbone in {folder} is of the type “{kind}”. "
            f"The known types are {', '.join(FAMILIES)}."
        )
    return FAMILIES[kind]


def picture_width(folder: Path) -> int:
    """The width of a picture backbone's features, without loading its weights."""
    return picture_family(folder).width(load_config(folder))
