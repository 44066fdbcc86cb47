"""Calibrate the similarity gate: each post's own picture against strangers' pictures."""

import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import normalize

from itmsc.inference.queries import Query
from itmsc.model.gate import CASES, Gate

FEWEST_POSTS = 20
_STRANGERS = 5
_INVERSE_PENALTY = 100


def fit_gate(gate: Gate, posts: list[Query]) -> None:
    """`posts` each have a tweet and a picture. Those with a caption teach its part too."""
    tweets = torch.stack(
        [post.tweet_phrase for post in posts if post.tweet_phrase is not None]
    ).float()
    pictures = torch.stack([post.picture[0] for post in posts if post.picture is not None]).float()
    pictures = normalize(pictures, dim=-1)
    described = torch.tensor([post.caption_phrase is not None for post in posts])
    captions = torch.zeros_like(tweets)
    if described.any():
        captions[described] = torch.stack(
            [p.caption_phrase for p in posts if p.caption_phrase is not None]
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
        regression = LogisticRegression(
            C=_INVERSE_PENALTY, class_weight="balanced", solver="newton-cholesky"
        ).fit(measures[rows][:, used].flatten(1).double().numpy(), (own == others)[rows].numpy())
        gate.weights[case, used] = torch.from_numpy(regression.coef_).float().view(-1, 3)
        gate.biases[case] = float(regression.intercept_[0])
    gate.to(device)
