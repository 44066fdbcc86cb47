"""Scores runs of words as possible targets, from the text encoder's middle layer."""

import torch
from torch import Tensor, nn

from itmsc.model.attention import CrossAttention, Tokens

KINDS = ("name", "noun")
LONGEST = 7  # words in a suggestion

_WIDTH = 192


class Tagger(nn.Module):
    def __init__(self, text_width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * text_width, _WIDTH))
        self.neighbours = nn.Conv1d(_WIDTH, _WIDTH, 3, padding=1)
        self.context = CrossAttention(_WIDTH, 4, 2 * _WIDTH, 0.1)
        self.edges = nn.Linear(_WIDTH, 3 * _WIDTH)
        self.lengths = nn.Parameter(torch.zeros(LONGEST, _WIDTH))
        self.score = nn.Sequential(nn.GELU(), nn.Linear(_WIDTH, len(KINDS)))

    def forward(self, words: Tokens) -> Tensor:
        """Each word's first and last token (B, W, 2 × width) -> logits (B, W, LONGEST, kinds).

        `[b, i, n]` scores words i to i + n. A run past the last word scores far below zero.
        """
        states = self.project(words.states) * words.mask[..., None]
        states = states + self.neighbours(states.transpose(1, 2)).transpose(1, 2).relu()
        states, _ = self.context(states, Tokens(states, words.mask))
        first, last, inside = self.edges(states).chunk(3, -1)

        def runs(values: Tensor) -> Tensor:  # (B, W, X) -> (B, W, LONGEST, X)
            padded = nn.functional.pad(values, (0, 0, 0, LONGEST - 1))
            return padded.unfold(1, LONGEST, 1).transpose(2, 3)

        spans = first[:, :, None] + runs(last) + runs(inside).cummax(2).values + self.lengths
        return self.score(spans).float().masked_fill(~runs(words.mask[..., None]), -30)
