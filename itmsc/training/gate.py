"""Calibrate the similarity gate: each post's own picture against strangers' pictures."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from itmsc.model.gate import CASES, Gate
from itmsc.model.system import Query

FEWEST_POSTS = 20
_STRANGERS = 5
_SHRINKAGE = 0.01


def _logistic_regression(measures: Tensor, own: Tensor) -> Tensor:
    """Weights, then the bias, by Newton's method. Both classes count equally."""
    x, y = pad(measures.double(), (0, 1), value=1), own.double()
    importance = 0.5 / torch.where(own, y.mean(), 1 - y.mean())
    penalty = torch.diag(pad(torch.full_like(x[0, 1:], _SHRINKAGE), (0, 1), value=1e-9))
    fitted = torch.zeros_like(x[0])
    for _ in range(25):
        p = (x @ fitted).sigmoid()
        gradient = x.T @ (importance * (p - y)) + penalty @ fitted
        fitted -= torch.linalg.solve(x.T * (importance * p * (1 - p)) @ x + penalty, gradient)
    return fitted.float()


def fit_gate(gate: Gate, posts: list[Query]) -> None:
    """`posts` each have a tweet and a picture. Those with a caption teach its part too."""
    tweets = torch.stack([post.tweet for post in posts if post.tweet is not None]).float()
    pictures = torch.stack([post.picture[0] for post in posts if post.picture is not None]).float()
    pictures = normalize(pictures, dim=-1)
    described = torch.tensor([post.caption is not None for post in posts])
    captions = torch.zeros_like(tweets)
    if described.any():
        captions[described] = torch.stack(
            [p.caption for p in posts if p.caption is not None]
        ).float()
    caption_mean = captions.sum(0) / described.sum().clamp(min=1)
    device = gate.means.device
    gate.cpu().means.copy_(torch.stack([tweets.mean(0), pictures.mean(0), caption_mean]))

    order = torch.randperm(len(posts), generator=torch.Generator().manual_seed(0))
    others = torch.cat([order.roll(shift) for shift in range(1 + _STRANGERS)])
    own = order.repeat(1 + _STRANGERS)
    measures = gate.measures(tweets[own], pictures[others], captions[others])
    for case, parts in enumerate(CASES):
        used = torch.tensor(parts)
        if parts[1] and described.sum() < FEWEST_POSTS:  # too few captions to learn their part
            used[1] = False
        if not used.any():
            continue
        rows = described[others] if used[1] else torch.ones_like(others, dtype=torch.bool)
        fitted = _logistic_regression(measures[rows][:, used].flatten(1), (own == others)[rows])
        gate.weights[case, used], gate.biases[case] = fitted[:-1].view(-1, 3), fitted[-1]
    gate.to(device)
