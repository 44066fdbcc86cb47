"""The cross-modal Transformer layer behind every ATT of the paper."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Tokens(NamedTuple):
    states: Tensor  # (B, L, width)
    mask: Tensor  # (B, L); False at padding

    def mean(self, values: Tensor | None = None) -> Tensor:
        """The mean over real tokens of the states, or of other (B, ..., L, X) values."""
        values = self.states if values is None else values
        weights = self.mask / self.mask.sum(1, keepdim=True)
        return torch.einsum("bl,b...lx->b...x", weights.to(values.dtype), values)


class CrossAttention(nn.Module):
    """Multi-head attention, then a feed-forward, each with a residual and a layer norm.

    Values have no bias, so keys gated to zero or all masked add exactly nothing.
    """

    def __init__(self, width: int, heads: int, feed_forward: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width, bias=False)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, feed_forward), nn.GELU(), nn.Linear(feed_forward, width)
        )
        self.first_norm = nn.LayerNorm(width)
        self.second_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, -1)).transpose(1, 2)  # (B, heads, L, head width)

    def forward(
        self,
        queries: Tensor,
        keys: Tokens,
        prior: Tensor | None = None,
        focus: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """New queries (B, Q, width) and their attention (B, heads, Q, K).

        `prior` (B, K) is added to the logits, and `focus` (B,) then scales them.
        """
        query, key = self._split(self.query(queries)), self._split(self.key(keys.states))
        logits = (query @ key.transpose(2, 3)).float() * query.shape[-1] ** -0.5
        if prior is not None:
            logits = logits + prior[:, None, None]
        if focus is not None:
            logits = logits * focus[:, None, None, None]
        mask = keys.mask[:, None, None]
        attention = logits.masked_fill(~mask, torch.finfo(logits.dtype).min).softmax(-1) * mask
        attended = (attention @ self._split(self.value(keys.states))).transpose(1, 2).flatten(2)
        return self.without_attention(queries + self.dropout(self.output(attended))), attention

    def without_attention(self, states: Tensor) -> Tensor:
        """The norms and feed-forward alone: the whole layer when there is nothing to attend to."""
        states = self.first_norm(states)
        return self.second_norm(states + self.dropout(self.feed_forward(states)))
