"""The ITMSC network: Eq. 6 to 13 of An, Zainon and Hao (2023)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from itmsc.config import CELLS, LABELS, ModelConfig
from itmsc.model.attention import CrossAttention, Tokens


@dataclass(frozen=True)
class Inputs:
    sentence: Tokens  # H_S
    target: Tokens  # H_T
    context: Tokens  # H_SD
    grid: Tokens | None = None  # (B, 49, D); a hidden cell, or a row with no picture, is masked
    gate: Tensor | None = None  # (B,): G
    prior: Tensor | None = None  # (B, 49): added to Eq. 9's logits
    focus: Tensor | None = None  # (B,): scales Eq. 9's logits; near 0 evens the attention out


@dataclass(frozen=True)
class Outputs:
    """Logits, and each head's attention. An attention is None where its module did not run."""

    logits: Tensor  # (B, 3)
    target_words: Tensor | None = None  # Eq. 7: (B, heads, L), mean over the target's tokens
    cell_words: Tensor | None = None  # Eq. 8: (B, heads, 49, L)
    target_cells: Tensor | None = None  # Eq. 9: (B, heads, 49), mean over the target's tokens


class Network(nn.Module):
    def __init__(self, config: ModelConfig, text_width: int, picture_width: int | None) -> None:
        super().__init__()
        width, self.fuses = config.width, config.fuses
        sees = picture_width is not None and config.matching

        def layer(wanted: bool) -> CrossAttention | None:
            sizes = (width, config.heads, config.feed_forward, config.dropout)
            return CrossAttention(*sizes) if wanted else None

        self.text = nn.Identity() if width == text_width else nn.Linear(text_width, width)
        self.w_v = nn.Linear(picture_width, width, bias=False) if picture_width else None
        placed = sees and config.cell_positions
        self.positions = nn.Parameter(0.02 * torch.randn(CELLS, width)) if placed else None
        self.target_attention = layer(config.target_attention)
        self.image_attention = layer(config.image_attention and picture_width is not None)
        self.matching = layer(config.matching)
        self.fusion = layer(config.fuses != "sentence")
        self.dropout = nn.Dropout(config.dropout)
        self.norm = nn.LayerNorm(width)
        self.classifier = nn.Linear(width, len(LABELS))
        if self.matching and config.locator:
            # Start from the locator's map, with a picture that changes nothing.
            for weight in (*self.matching.query.parameters(), self.matching.output.weight):
                nn.init.zeros_(weight)

    def forward(self, inputs: Inputs) -> Outputs:
        h_s, h_t, h_sd = (
            Tokens(self.text(tokens.states), tokens.mask)
            for tokens in (inputs.sentence, inputs.target, inputs.context)
        )
        target, h_v = h_t.states, None
        target_words = cell_words = target_cells = None

        if self.target_attention:
            target, attention = self.target_attention(target, h_sd)  # Eq. 7: H_T'
            target_words = h_t.mean(attention)

        if inputs.grid and self.w_v:
            cells = self.w_v(self.dropout(inputs.grid.states))  # Eq. 6: H_V
            if self.positions is not None:
                cells = cells + self.positions
            if self.image_attention:
                cells, cell_words = self.image_attention(cells, h_sd)  # Eq. 8: H_V'
            if inputs.gate is not None:
                cells = cells * inputs.gate[:, None, None]  # Eq. 11
            h_v = Tokens(cells, inputs.grid.mask)

        if self.matching and h_v:
            target, attention = self.matching(target, h_v, inputs.prior, inputs.focus)  # Eq. 9
            target_cells = h_t.mean(attention)
        elif self.matching:
            target = self.matching.without_attention(target)

        first = h_s.states[:, :1]
        if self.fusion:
            parts = [Tokens(target, h_t.mask)]  # H_T''
            parts += [h_s] if self.fuses == "both" else []
            parts += [h_v] if h_v and not self.matching else []  # unmatched cells join as they are
            joined = Tokens(*(torch.cat(part, 1) for part in zip(*parts, strict=True)))
            first, _ = self.fusion(joined.states[:, :1], joined)  # Eq. 12, for H[0] alone

        logits = self.classifier(self.dropout(self.norm(first[:, 0])))  # Eq. 13, before its softmax
        return Outputs(logits.float(), target_words, cell_words, target_cells)
