"""Frozen picture and phrase features, computed once for each distinct input."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from itmsc.checkpoint.hub import fetch, fingerprint
from itmsc.config import Backbone
from itmsc.inputs.pictures import Pixels
from itmsc.model.encoders.phrase import PhraseEncoder, PhraseTokenizer
from itmsc.model.encoders.picture import picture_family
from itmsc.runtime.backends import Runtime
from itmsc.runtime.caches import Cache, digest, get_or_compute, once


class FeatureExtractor:
    """Runs the picture backbone's towers behind caches. Each tower loads when first needed."""

    def __init__(
        self, backbone: Backbone, runtime: Runtime, picture_cache: Cache, phrase_cache: Cache
    ) -> None:
        folder, weights = fetch(backbone), fingerprint(backbone)
        family = picture_family(folder)
        self._picture_cache, self._phrase_cache = picture_cache, phrase_cache
        self._namespace = digest(weights, runtime.precision)[:16]
        self._picture_encoder = runtime.compile(family, weights, partial(family, folder))
        self._phrase_encoder = runtime.compile(
            PhraseEncoder, weights, partial(PhraseEncoder, folder)
        )
        self._tokenizer = once(partial(PhraseTokenizer, folder))

    def load(self, phrases: bool) -> None:
        self._picture_encoder.load()
        if phrases:
            self._tokenizer()
            self._phrase_encoder.load()

    def pictures(self, pictures: Sequence[Pixels]) -> list[Tensor]:
        """One (1 + 49, D) tensor a picture, in half precision on the CPU."""

        def encode(batch: list[Pixels]) -> list[Tensor]:
            return _rows(self._picture_encoder(torch.from_numpy(np.stack(batch))))

        keys = [self._namespace + digest("picture", pixels.tobytes()) for pixels in pictures]
        return get_or_compute(self._picture_cache, keys, pictures, encode, batch_size=4)

    def phrases(self, phrases: Sequence[str]) -> list[Tensor]:
        """One (D,) unit vector a phrase, in half precision on the CPU."""

        def encode(batch: list[str]) -> list[Tensor]:
            ids = self._tokenizer()(batch)
            return _rows(self._phrase_encoder(ids))

        keys = [self._namespace + digest("phrase", phrase) for phrase in phrases]
        return get_or_compute(self._phrase_cache, keys, phrases, encode, batch_size=12)


def _rows(features: Tensor) -> list[Tensor]:
    return [row.clone() for row in features.half().cpu()]
