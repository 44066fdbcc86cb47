"""SigLIP's text tower, which puts text in the space of its pictures."""

from pathlib import Path

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import normalize

from itmsc.errors import ModelError
from itmsc.model.encoders.examples import TEXTS
from itmsc.model.encoders.loading import load_config, load_pretrained, load_tokenizer


class PhraseTokenizer:
    """Pads every phrase to one length: SigLIP was trained so, and reads the padding."""

    def __init__(self, folder: Path) -> None:
        config = load_config(folder)
        if config.model_type != "siglip":
            raise ModelError(
                "The locator, calibrated gate and built-in captioner need a SigLIP picture "
                f"backbone, and {folder} holds another kind."
            )
        self._length = int(config.text_config.max_position_embeddings)
        self._tokenizer = load_tokenizer(folder)

    def __call__(self, phrases: list[str]) -> Tensor:
        texts = [phrase[: 16 * self._length] for phrase in phrases]
        ids = self._tokenizer(texts, padding="max_length", truncation=True, max_length=self._length)
        return torch.tensor(ids["input_ids"])


class PhraseEncoder(nn.Module):
    outlier_share = 0  # of channels that int8 leaves in float32: it is accurate without any

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = load_pretrained(transformers.SiglipTextModel, folder, dtype=torch.float32)
        self._folder = folder

    def forward(self, ids: Tensor) -> Tensor:
        """(B, length) -> (B, D), of unit length. Only the last token needs the last layer's MLP."""
        states, (*layers, last) = self.model.embeddings(ids), self.model.encoder.layers
        for layer in layers:
            states = layer(states, None)
        token = (states + last.self_attn(last.layer_norm1(states))[0])[:, -1]
        token = token + last.mlp(last.layer_norm2(token))
        return normalize(self.model.head(self.model.final_layer_norm(token)).float(), dim=-1)

    def examples(self) -> list[tuple[Tensor, ...]]:
        ids = PhraseTokenizer(self._folder)(TEXTS)
        return [(ids,), (ids[:1],)]
