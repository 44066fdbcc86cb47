"""Whether a picture shows a target, judged from the tweet's words as well as the pixels."""

import torch
from torch import Tensor, nn

_HIDDEN = 64


class PresenceHead(nn.Module):
    """Corrects the locator, which sees the target's name but not its role in the tweet.

    The hotel in "my room at the Hilton" is pictured; the one in "sent from the Hilton" is not.
    """

    def __init__(self, text_width: int) -> None:
        super().__init__()
        self.from_text = nn.Sequential(nn.Dropout(0.1), nn.Linear(text_width, _HIDDEN))
        self.from_match = nn.Linear(2, _HIDDEN)
        self.correction = nn.Linear(_HIDDEN, 1)
        for weight in self.correction.parameters():
            nn.init.zeros_(weight)

    def forward(self, target: Tensor, located: Tensor, similarity: Tensor) -> Tensor:
        """The target's mean state (B, width), the locator's logit and the similarity -> a logit."""
        match = torch.stack([located / 2, similarity.logit(1e-3) / 2], 1)
        hidden = nn.functional.gelu(self.from_text(target) + self.from_match(match))
        return located + 4 * self.correction(hidden)[:, 0].float()


def gate_strength(similarity: Tensor, presence: Tensor) -> Tensor:
    """Eq. 11's G: shut for an absent target, and open for a plainly present one in any tweet."""
    return presence * torch.maximum(similarity, presence)
