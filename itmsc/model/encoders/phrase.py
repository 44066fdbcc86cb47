"""SigLIP's text tower, which puts text in the space of its pictures."""

from pathlib import Path

import torch
import transformers
from torch import Tensor, nn

from itmsc.errors import ModelError
from itmsc.model.encoders.loading import load_config, load_pretrained


def phrase_length(folder: Path) -> int:
    """How many tokens every phrase is padded to, as in SigLIP's training."""
    config = load_config(folder)
    if config.model_type != "siglip":
        raise ModelError(
            "The locator, calibrated gate and built-in captioner need a SigLIP picture "
            f"backbone, and {folder} holds another kind."
        )
    return int(config.text_config.max_position_embeddings)


class PhraseEncoder(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = load_pretrained(transformers.SiglipTextModel, folder, dtype=torch.float32)

    def forward(self, ids: Tensor) -> Tensor:
        """(B, length) -> (B, D), of unit length."""
        return nn.functional.normalize(self.model(input_ids=ids).pooler_output.float(), dim=-1)
