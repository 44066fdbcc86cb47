"""Caption pictures with whichever captioner a model names."""

from collections.abc import Callable
from functools import partial

from itmsc.checkpoint.hub import fetch
from itmsc.checkpoint.storage import read_checkpoint
from itmsc.config import SHIPPED_CAPTIONER, Backbone, ModelConfig
from itmsc.inference.features import FeatureExtractor
from itmsc.inputs.pictures import Pixels
from itmsc.model.captioner import Captioner
from itmsc.model.encoders.hub_captioner import HubCaptioner
from itmsc.runtime.backends import Runtime
from itmsc.runtime.caches import Cache
from itmsc.runtime.devices import stacked

Describe = Callable[[list[Pixels]], list[str]]


def _describe(decoder: Captioner, features: FeatureExtractor, pictures: list[Pixels]) -> list[str]:
    wholes = [picture[0] for picture in features.pictures(pictures)]
    return decoder.describe(stacked(wholes, decoder.basis.device))


def load_captioner(
    config: ModelConfig, own: Captioner | None, runtime: Runtime, picture_cache: Cache
) -> Describe | None:
    """The model's `own` decoder, the shipped weights' decoder, or a model from the hub."""
    if isinstance(config.captioner, Backbone):
        return HubCaptioner(fetch(config.captioner), runtime.device).describe
    if config.captioner == SHIPPED_CAPTIONER:
        shipped = read_checkpoint(None)
        config, own = shipped.manifest.model, shipped.load_captioner(runtime)
    if own is None or config.picture is None:
        return None
    features = FeatureExtractor(config.picture, runtime, picture_cache, picture_cache)
    return partial(_describe, own, features)
