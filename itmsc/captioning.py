"""Captioners that are not part of a checkpoint's own weights."""

from collections.abc import Callable

import torch

from itmsc.backbones import fetch
from itmsc.checkpoint import read_checkpoint
from itmsc.config import SHIPPED_CAPTIONER, Backbone, ModelConfig
from itmsc.fast import speed_up
from itmsc.features import Features
from itmsc.hardware import stacked
from itmsc.model.encoders import picture_width
from itmsc.model.hub_captioner import HubCaptioner
from itmsc.pictures import Pixels
from itmsc.stores import Store

Describe = Callable[[list[Pixels]], list[str]]


def outside_captioner(
    config: ModelConfig, device: torch.device, fast: bool, store: Store
) -> Describe | None:
    """A hub model, or the shipped weights' decoder. `store` keeps the latter's picture features."""
    if isinstance(config.captioner, Backbone):
        return HubCaptioner(fetch(config.captioner), device).describe
    if config.captioner != SHIPPED_CAPTIONER:
        return None
    shipped = read_checkpoint(None)
    backbone = shipped.manifest.model.picture
    assert backbone
    decoder = shipped.build_captioner(picture_width(fetch(backbone)))
    weights = {k: tensor for k, tensor in shipped.tensors.items() if k.startswith("captioner.")}
    torch.nn.ModuleDict({"captioner": decoder}).load_state_dict(weights)
    decoder.eval().requires_grad_(False)
    if fast:
        speed_up(decoder.blocks, device)
    decoder.to(device)
    features = Features(backbone, device, fast, store, store)

    def describe(pictures: list[Pixels]) -> list[str]:
        return decoder.describe(stacked([each[0] for each in features.pictures(pictures)], device))

    return describe
