"""Where in a picture a phrase is, and whether it is there at all, from SigLIP's features."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from itmsc.config import CELLS, GRID

_RANK = 96
_CHANNELS = 64
_MAPS = 7
_PHRASE_DROPOUT = 0.1
_BEST_CELLS = (0, 1, 3, 7, 15, 24)
_WRITTEN_SHARE = 0.6  # of the map, for a name that is written in the picture
_WRITTEN_LOGIT = 3.0


def standardise(maps: Tensor) -> Tensor:
    return (maps - maps.mean(-1, keepdim=True)) / (maps.std(-1, keepdim=True) + 1e-6)


def focus(presence: Tensor) -> Tensor:
    """How sharp the attention may be: nearly even, unless the target is probably there."""
    return ((presence - 0.5) / 0.1).clamp(0.02, 1)


def with_written_name(heat: Tensor, presence: Tensor, written: Tensor) -> tuple[Tensor, Tensor]:
    """The locator's logits, given how much of each cell the target's written name covers."""
    found = written.amax(1) > 0
    share = written / written.amax(1, keepdim=True).clamp(min=1e-6)
    mixed = (1 - _WRITTEN_SHARE) * heat.softmax(1) + _WRITTEN_SHARE * normalize(share**2, p=1)
    sure = presence.clamp(min=_WRITTEN_LOGIT)
    return mixed.clamp(min=1e-12).log().where(found[:, None], heat), sure.where(found, presence)


class Locator(nn.Module):
    """Refines SigLIP's cosine between each cell and a phrase.

    One path sees only cosine maps, so it works for any word that SigLIP knows. A learned path adds
    what boxes teach about familiar words and people's names. Training often switches the learned
    path off, which keeps the first strong.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.cell_dropout = nn.Dropout(0)
        self.cell = nn.Linear(width, _RANK)
        self.phrase = nn.Sequential(
            nn.Dropout(_PHRASE_DROPOUT), nn.Linear(width, 256), nn.GELU(), nn.Linear(256, 3 * _RANK)
        )
        self.from_maps = nn.Linear(_MAPS, _CHANNELS)
        self.from_learned = nn.Linear(_RANK, _CHANNELS, bias=False)
        self.positions = nn.Parameter(torch.zeros(CELLS, _CHANNELS))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.GroupNorm(1, _CHANNELS),
                nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1),
                nn.GELU(),
                nn.Conv2d(_CHANNELS, _CHANNELS, 1),
            )
            for _ in range(3)
        )
        self.heat = nn.Linear(_CHANNELS, 1)
        self.seen = nn.Sequential(nn.Linear(len(_BEST_CELLS) + 1, 32), nn.GELU(), nn.Linear(32, 1))
        self.seen_learned = nn.Sequential(nn.Linear(2 * _RANK, 64), nn.GELU(), nn.Linear(64, 1))

    def set_dropout(self, share: float) -> None:
        """Drop this share of the learned path's inputs in training."""
        self.cell_dropout = nn.Dropout(share)
        self.phrase[0] = nn.Dropout(max(share, _PHRASE_DROPOUT))

    def forward(self, pictures: Tensor, phrases: Tensor) -> tuple[Tensor, Tensor]:
        """Pictures (B, 1 + 49, D) and K phrases for each (B, K, D).

        Returns the first phrase's logit for each cell (B, 49), and each phrase's logit of being
        in the picture (B, K).
        """
        size, _, width = pictures.shape
        regions = normalize(pictures, dim=-1)
        cosines = (phrases @ regions.transpose(1, 2)).float()  # (B, K, 1 + 49)
        projected = self.cell(self.cell_dropout(regions)) * width**0.5  # (B, 1 + 49, rank)
        scale, shift, probe = self.phrase(phrases * width**0.5).chunk(3, -1)  # (B, K, rank) each
        kept = torch.ones(size, 1, device=pictures.device)
        if self.training:
            kept = kept.bernoulli(0.7)

        maps = self._maps(regions, cosines[:, 0, 1:])
        learned = projected[:, 1:] * (1 + scale[:, :1]) + shift[:, :1]
        states = self.from_maps(maps) + self.from_learned(learned) * kept[..., None]
        states = (states + self.positions).transpose(1, 2).unflatten(2, (GRID, GRID))
        for block in self.blocks:
            states = states + block(states)
        heat = self.heat(states.flatten(2).transpose(1, 2))[..., 0] + maps[..., 0]

        best = cosines[..., 1:].sort(-1, descending=True).values[..., _BEST_CELLS]
        seen = self.seen(30 * torch.cat([cosines[..., :1], best], -1))[..., 0]
        spot = (probe @ projected.transpose(1, 2) / _RANK**0.5).softmax(-1) @ projected
        evidence = torch.cat([spot * probe, projected[:, :1] * probe + shift], -1)
        return heat.float(), (seen + self.seen_learned(evidence)[..., 0] * kept).float()

    @staticmethod
    def _maps(regions: Tensor, cosines: Tensor) -> Tensor:
        """(B, 49, maps): the match itself, and the match spread over cells that look alike."""
        whole, cells = regions[:, :1], regions[:, 1:]
        centred = normalize(cells - cells.mean(1, keepdim=True), dim=-1)
        alike = (centred @ centred.transpose(1, 2)).float()  # (B, 49, 49)
        match = standardise(cosines)[..., None]
        maps = [
            match,
            30 * cosines[..., None],
            (4 * alike).softmax(-1) @ match,
            (10 * alike).softmax(-1) @ match,
            3 * alike @ (2 * match).softmax(1),
            alike.relu().sum(-1, keepdim=True) / 5 - 1,
            standardise((whole @ cells.transpose(1, 2)).float()).transpose(1, 2),
        ]
        return torch.cat([each.float() for each in maps], -1)
