"""Frozen picture and phrase features, computed once for each distinct input."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from itmsc.backbones import fetch
from itmsc.config import Backbone
from itmsc.fast import speed_up
from itmsc.model.encoders import PhraseEncoder, PictureEncoder, load_tokenizer
from itmsc.pictures import Pixels
from itmsc.stores import Store, digest, through


class Features:
    """Runs the picture backbone's towers behind caches. Each tower loads when first needed."""

    def __init__(
        self,
        backbone: Backbone,
        device: torch.device,
        fast: bool,
        picture_store: Store,
        phrase_store: Store,
    ) -> None:
        self._backbone, self._device, self._fast = backbone, device, fast
        self._picture_store, self._phrase_store = picture_store, phrase_store
        self._name = f"{backbone.name}@{backbone.revision}"

    def _load(self, kind: Callable[[Path], Any]) -> Any:
        encoder = kind(fetch(self._backbone)).eval().requires_grad_(False)
        if self._fast:
            speed_up(encoder.model, self._device)
        return encoder.to(self._device)

    @cached_property
    def picture_encoder(self) -> PictureEncoder:
        return self._load(PictureEncoder)

    @cached_property
    def phrase_encoder(self) -> PhraseEncoder:
        return self._load(PhraseEncoder)

    @cached_property
    def tokenizer(self) -> Any:
        return load_tokenizer(fetch(self._backbone))

    def pictures(self, pictures: Sequence[Pixels]) -> list[Tensor]:
        """One (1 + 49, D) tensor a picture, in half precision on the CPU."""

        def encode(batch: list[Pixels]) -> list[Tensor]:
            return self._run(self.picture_encoder, torch.from_numpy(np.stack(batch)))

        keys = [digest(self._name, "picture", pixels.tobytes()) for pixels in pictures]
        return through(self._picture_store, keys, pictures, encode, batch_size=4)

    def phrases(self, phrases: Sequence[str]) -> list[Tensor]:
        """One (D,) unit vector a phrase, in half precision on the CPU."""

        def encode(batch: list[str]) -> list[Tensor]:
            length = self.phrase_encoder.length
            texts = [phrase[: 16 * length] for phrase in batch]
            ids = self.tokenizer(texts, padding="max_length", truncation=True, max_length=length)
            return self._run(self.phrase_encoder, torch.tensor(ids["input_ids"]))

        keys = [digest(self._name, "phrase", phrase) for phrase in phrases]
        return through(self._phrase_store, keys, phrases, encode, batch_size=12)

    def _run(self, encoder: nn.Module, batch: Tensor) -> list[Tensor]:
        with torch.no_grad():
            return [row.clone() for row in encoder(batch.to(self._device)).half().cpu()]
