"""Pictures whose pleasantness is known, sorted by what they show and how they feel."""

import random
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch.nn.functional import avg_pool2d, normalize

from itmsc.config import GRID
from itmsc.data.images import ImageRef
from itmsc.data.mvsa import LabelledPost
from itmsc.data.shipped_posts import word_lists
from itmsc.data.tables import read_json_lines
from itmsc.model.network import Network
from itmsc.runtime.devices import stacked
from itmsc.training.context import TrainingContext

# On people's scale of 1 to 7: the range of each label, and the value of each mood.
_VALENCE_RANGES = ((1, 3.4), (3.7, 4.8), (5.2, 7))
_MOOD_VALENCE = (2.7, 4.2, 5.7)
_RATED_KINDS = {
    "person": {"person"},
    "animal": {"animal"},
    "scenery": {"outdoors", "room"},
    "object": {"object", "food"},
}
_RATED_WEIGHT = 3  # of a picture that people rated, against one with a mood
_FEWEST_RATED = 8  # of a kind and label, to fill half of its draws
_RIDGE_PENALTY = 1000


class RatedPicture(NamedTuple):
    photo: ImageRef
    valence: float
    by_people: bool
    kind: str  # a key of nouns.json
    noun: str

    @property
    def label(self) -> int | None:
        ranges = enumerate(_VALENCE_RANGES)
        return next((label for label, (low, high) in ranges if low <= self.valence <= high), None)


def read_rated(
    context: TrainingContext, path: str, posts: list[LabelledPost]
) -> list[RatedPicture]:
    """The pictures that `path` rates and those of `posts`, each with the noun that fits it best."""
    assert context.recipe.picture_rows
    images = context.image_source(context.recipe.picture_rows.pictures)
    known = [
        (ImageRef(images, row["image"]), float(row["valence"]), _RATED_KINDS.get(row["kind"]))
        for row in read_json_lines(context.path(path))
    ]
    rated = len(known)
    known += [(p.post.photo, _MOOD_VALENCE[p.mood], None) for p in posts if p.post.photo]
    nouns = [(kind, noun) for kind, each in word_lists("nouns").items() for noun in each]
    wholes = stacked([picture[0] for picture in context.pictures([each[0] for each in known])])
    cosines = normalize(wholes, dim=-1) @ stacked(context.phrases([noun for _, noun in nouns])).T
    orders = (cosines - cosines.mean(0) / 2).argsort(1, descending=True).tolist()
    pictures = []
    for index, ((photo, valence, kinds), order) in enumerate(zip(known, orders, strict=True)):
        kind, noun = next(nouns[n] for n in order if kinds is None or nouns[n][0] in kinds)
        pictures.append(RatedPicture(photo, valence, index < rated, kind, noun))
    return pictures


class PicturePool:
    """Draws a picture of a kind, with each label equally likely."""

    def __init__(self, pictures: list[RatedPicture]) -> None:
        self._groups: dict[tuple[str, int, bool], list[RatedPicture]] = defaultdict(list)
        for picture in pictures:
            if picture.label is not None:
                for kind in [picture.kind] + ["any"] * (picture.kind != "graphic"):
                    self._groups[kind, picture.label, picture.by_people].append(picture)

    def draw(self, kind: str, rng: random.Random, label: int | None = None) -> RatedPicture | None:
        label = rng.randrange(len(_VALENCE_RANGES)) if label is None else label
        rated, others = self._groups[kind, label, True], self._groups[kind, label, False]
        from_rated = rng.random() < min(1, len(rated) / _FEWEST_RATED) / 2
        group = rated if from_rated or not others else others
        return rng.choice(group) if group else None


@torch.no_grad()
def initialise_valence(
    context: TrainingContext, network: Network, pictures: list[RatedPicture]
) -> None:
    """Start Eq. 6's W_V with one strong direction for pleasantness.

    A few thousand pictures are too few for gradient descent to find it among hundreds of others,
    but enough for ridge regression on regions of 3×3 cells.
    """
    assert network.w_v
    cells = stacked([each[1:] for each in context.pictures([p.photo for p in pictures])])
    regions = avg_pool2d(cells.transpose(1, 2).unflatten(2, (GRID, GRID)), 3, 2).flatten(2).mT
    count, regions = regions.shape[1], regions.flatten(0, 1)
    valences = np.repeat([p.valence - _MOOD_VALENCE[1] for p in pictures], count)
    weights = np.repeat([_RATED_WEIGHT if p.by_people else 1 for p in pictures], count)
    ridge = Ridge(_RIDGE_PENALTY, fit_intercept=False).fit(regions.numpy(), valences, weights)
    probe, w_v = torch.from_numpy(ridge.coef_).float(), network.w_v.weight
    spread = (regions @ w_v.cpu().T).std(0).norm() / (regions @ probe).std()
    direction = torch.randn(len(w_v), generator=torch.Generator().manual_seed(0))
    w_v += (spread * torch.outer(normalize(direction, dim=0), probe)).to(w_v.device)
