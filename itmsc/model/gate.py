"""The calibrated similarity of a tweet to its picture and caption, in place of Eq. 10."""

import torch
from torch import Tensor, nn

# The parts that a post can have: (picture, caption).
CASES = ((True, True), (True, False), (False, True))


class Gate(nn.Module):
    """The probability that a picture and caption are the tweet's own and not a stranger's.

    Its weights are fitted by logistic regression and then frozen.
    """

    means: Tensor  # (3, D): the average tweet, picture and caption
    weights: Tensor  # (cases, 2 parts, 3 measures)
    biases: Tensor  # (cases,)

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(3, width))
        self.register_buffer("weights", torch.zeros(len(CASES), 2, 3))
        self.register_buffer("biases", torch.zeros(len(CASES)))

    def measures(self, tweet: Tensor, picture: Tensor, caption: Tensor) -> Tensor:
        """Unit vectors (B, D) -> (B, 2, 3), for the picture and for the caption.

        First comes its cosine with the tweet. The other two say how well each side matches just
        anything, which lets the gate discount bland tweets and pictures.
        """
        tweet, parts = tweet[:, None], torch.stack([picture, caption], 1)
        products = (tweet * parts, tweet * self.means[1:], parts * self.means[0])
        return torch.stack([product.sum(-1) for product in products], -1)

    def forward(self, measures: Tensor, present: Tensor) -> Tensor:
        """The measures, and which of the two parts each post has (B, 2) -> (B,), from 0 to 1."""
        case = (~present[:, 1]).long() + 2 * (~present[:, 0] & present[:, 1])
        return ((measures * self.weights[case]).sum((1, 2)) + self.biases[case]).sigmoid()
